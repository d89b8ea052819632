package api

import (
	"context"
	"net/http"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/target"
)

// longest keeps a number of seconds from overflowing a Duration.
const longest = 100 * 365 * 24 * time.Hour

func (s *Server) jobRoutes() {
	s.route("POST /jobs", onLeader, access.Run, "Start a job.", exchange(s.submit).with(
		client.IdempotencyHeader+": For a day, a request with the same key gives the same job."))
	s.route("GET /jobs", onLeader, access.Read, "List jobs, newest first.", answer(s.listJobs).with(
		"before: A job id: the last one of the page before.", "limit: 50 unless set, and at most 1000.", "function: A glob for the function.",
		"state: Only jobs in this state.", "calls: true also lists the calls of runners."))
	s.route("GET /jobs/{jid}", onLeader, access.Read, "Get a job with its results.", answer(func(r *http.Request) (client.Job, error) {
		job, err := s.Jobs.Job(r.Context(), r.PathValue("jid"))
		return showJob(r, job), err
	}))
	s.route("GET /jobs/{jid}/watch", onLeader, access.Read, "Stream a job's progress.", lines(s.watch).with("patience: End once every open target has been silent for these seconds."))
	s.route("POST /jobs/{jid}/cancel", onLeader, access.Run, "Cancel a job: one's own, or as an operator any.", answer(s.cancel))
	s.route("POST /targets", onLeader, access.Read, "Resolve a target, and send nothing.", exchange(func(r *http.Request, selector client.Selector) (client.Preview, error) {
		return s.preview(r.Context(), selector)
	}))
}

func (s *Server) cancel(r *http.Request) (client.Job, error) {
	ctx, jid := r.Context(), r.PathValue("jid")
	if denied := caller.Of(ctx).Need(access.Operate, "cancel another user's job"); denied != nil {
		job, err := s.Jobs.Summary(ctx, jid)
		if err == nil && job.User != user(r) {
			err = s.Audit.Refuse(ctx, denied, "job.cancel", jid)
		}
		if err != nil {
			return client.Job{}, err
		}
	}
	job, err := s.Jobs.Cancel(ctx, user(r), jid)
	return showJob(r, job), err
}

// preview keeps targets by pillar from those who may not read it, since each answer would tell them a little.
func (s *Server) preview(ctx context.Context, selector client.Selector) (client.Preview, error) {
	if who := caller.Of(ctx); !who.Rights.Has(access.Operate) {
		matcher, err := target.Compile(selector.Target, selector.TargetType, target.Options{Delimiter: selector.Delimiter, Lenient: true})
		if err == nil && matcher.UsesPillar() {
			return client.Preview{}, s.Audit.Refuse(ctx, who.Need(access.Operate, "match nodes by their pillar"), "target.preview", "")
		}
	}
	return s.Gate.Preview(ctx, selector)
}

func (s *Server) submit(r *http.Request, request client.JobRequest) (client.Job, error) {
	if err := pack(&request.Call); err != nil {
		return client.Job{}, err
	}
	job, err := s.Once.Submit(r.Context(), r.Header.Get(client.IdempotencyHeader), request)
	return showJob(r, job), err
}

func (s *Server) listJobs(r *http.Request) ([]client.Job, error) {
	limit, err := number(r, "limit")
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	list, err := s.Jobs.Jobs(r.Context(), client.JobQuery{
		Before: query.Get("before"), Limit: int(limit), Function: query.Get("function"), State: client.State(query.Get("state")),
		Calls: query.Get("calls") == "true",
	})
	for i := range list {
		list[i] = showJob(r, list[i])
	}
	return list, err
}

func seconds(n float64) time.Duration {
	return duration.Seconds(min(n, longest.Seconds()))
}

func (s *Server) watch(r *http.Request, send func(...client.JobProgress) error) error {
	patience, err := number(r, "patience")
	if err != nil {
		return err
	}
	who := caller.Of(r.Context())
	visible := who.Rights.Has(access.Operate)
	if !visible {
		job, err := s.Jobs.Summary(r.Context(), r.PathValue("jid"))
		if err != nil {
			return err
		}
		visible = who.MaySee(job.User, job.Function)
	}
	return s.Jobs.Watch(r.Context(), r.PathValue("jid"), seconds(patience), func(line client.JobProgress) error {
		for i, t := range line.Targets {
			line.Targets[i] = showTarget(r, t, visible)
		}
		return send(line)
	})
}
