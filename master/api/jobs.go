package api

import (
	"net/http"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// longest keeps a number of seconds from overflowing a Duration.
const longest = 100 * 365 * 24 * time.Hour

func (s *Server) jobRoutes() {
	s.route("POST /jobs", onLeader, access.Operate, "Start a job.", exchange(s.submit))
	s.route("GET /jobs", onLeader, access.Read, "List jobs, newest first.", answer(s.listJobs))
	s.route("GET /jobs/{jid}", onLeader, access.Read, "Get a job with its results.", answer(func(r *http.Request) (client.Job, error) {
		job, err := s.Jobs.Job(r.Context(), r.PathValue("jid"))
		return showJob(r, job), err
	}))
	s.route("GET /jobs/{jid}/watch", onLeader, access.Read, "Stream a job's progress.", lines(s.watch))
	s.route("POST /jobs/{jid}/cancel", onLeader, access.Operate, "Cancel a job.", answer(func(r *http.Request) (client.Job, error) {
		job, err := s.Jobs.Cancel(r.Context(), user(r), r.PathValue("jid"))
		return showJob(r, job), err
	}))
	s.route("POST /targets", onLeader, access.Read, "Resolve a target, and send nothing.", exchange(func(r *http.Request, selector client.Selector) (client.Preview, error) {
		return s.Gate.Preview(r.Context(), selector)
	}))
}

func (s *Server) submit(r *http.Request, request client.JobRequest) (client.Job, error) {
	if err := pack(&request.Call); err != nil {
		return client.Job{}, err
	}
	return s.Gate.Submit(r.Context(), request)
}

func (s *Server) listJobs(r *http.Request) ([]client.Job, error) {
	limit, err := number(r, "limit")
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	list, err := s.Jobs.Jobs(r.Context(), client.JobQuery{
		Before: query.Get("before"), Limit: int(limit), Fun: query.Get("fun"), State: client.State(query.Get("state")),
		Calls: query.Get("calls") == "true",
	})
	for i := range list {
		list[i] = showJob(r, list[i])
	}
	return list, err
}

func seconds(n float64) time.Duration {
	return time.Duration(min(n, longest.Seconds()) * float64(time.Second))
}

func (s *Server) watch(r *http.Request, send func(...client.Progress) error) error {
	patience, err := number(r, "patience")
	if err != nil {
		return err
	}
	return s.Jobs.Watch(r.Context(), r.PathValue("jid"), seconds(patience), func(line client.Progress) error {
		for i := range line.Targets {
			show(r, &line.Targets[i].PackedReturn, &line.Targets[i].Return)
		}
		return send(line)
	})
}
