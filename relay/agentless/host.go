package agentless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/brinemesh/brine/agentshim/agentserver"
	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

// maxJobs is how many jobs a host may have open, and jobsAtOnce how many of them run.
const maxJobs, jobsAtOnce = 64, 4

// host is an endpoint.Node.
type host struct {
	*Hosts
	id    string
	store Store
	ctx   context.Context
	end   context.CancelCauseFunc
	turns chan struct{}
	jobs  []jobrun.Open // oldest first; each until the relay has its result

	attaching sync.Mutex
}

func (h *host) report(trouble string) {
	h.attaching.Lock()
	defer h.attaching.Unlock()
	if h.ctx.Err() == nil {
		h.Report(h.id, h, trouble)
	}
}

func (h *host) Close() {
	h.attaching.Lock()
	defer h.attaching.Unlock()
	h.end(errDropped)
	h.Site.Detach(h.id, h)
}

func (h *host) Deliver(job *endpoint.Job) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return context.Cause(h.ctx)
	}
	ctx, stop := context.WithCancelCause(h.ctx)
	ahead := len(h.jobs)
	h.jobs = append(h.jobs, jobrun.Open{Job: job, Stop: stop})
	h.workers.Go(func() {
		defer stop(nil)
		h.finish(h.work(ctx, job, ahead))
	})
	return nil
}

func (h *host) work(ctx context.Context, job *endpoint.Job, ahead int) endpoint.Result {
	if jobrun.Manages(job.Fun) {
		// Only the relay knows all of a host's jobs.
		own := jobrun.Funcs(func(*funcs.Call) []jobrun.Open { return h.open() })
		if slices.ContainsFunc(own, func(f *funcs.Func) bool { return f.Name == job.Fun }) {
			node := funcs.Node{ID: h.id, Grains: &value.Map{}, Pillar: &value.Map{}, Opts: &value.Map{}, Table: funcs.NewTable(own), Log: h.Log}
			return jobrun.Execute(ctx, &node, job)
		}
	}
	if ahead >= maxJobs {
		return jobrun.NotRun(job, fmt.Errorf("%d jobs are waiting for the host already; end some with saltutil.kill_job", maxJobs))
	}
	if err := wake.Take(ctx, h.turns); err != nil {
		return jobrun.NotRun(job, err)
	}
	defer func() { <-h.turns }()
	return h.visit(ctx, job)
}

func (h *host) visit(ctx context.Context, job *endpoint.Job) endpoint.Result {
	login, err := h.store.Login(ctx)
	if err != nil {
		return jobrun.NotRun(job, fmt.Errorf("get the host's login from the masters: %w", err))
	}
	s, err := h.connect(ctx, login)
	if err != nil {
		if ctx.Err() == nil {
			h.report(fmt.Sprintf("%.500s", err))
		}
		return jobrun.NotRun(job, err)
	}
	defer s.ssh.Close()
	h.report("")
	h.Site.Started(h.id, job.JID)
	result, err := agentserver.Visit(ctx, h.Site, s.link, agentwire.Visit{ID: h.id, Options: login.Options, Job: job})
	if err != nil {
		text := fmt.Sprintf("The job was cut off, and may have run in part: %v", s.explain(cmp.Or(context.Cause(ctx), err)))
		return jobrun.ResultOf(job, funcs.Result{Value: text, Retcode: 1, Out: "nested"})
	}
	return result
}

// finish offers a result to the relay until it is taken, and then closes its job.
func (h *host) finish(result endpoint.Result) {
	jobrun.Offer(h.life, h.Site, h.id, result)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.jobs = slices.DeleteFunc(h.jobs, func(job jobrun.Open) bool { return job.JID == result.JID })
}

func (h *host) open() []jobrun.Open {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.jobs)
}

func (h *host) Running(context.Context) (jids []string, _ error) {
	for _, job := range h.open() {
		jids = append(jids, job.JID)
	}
	return jids, nil
}

// Recover finds nothing, since a job stays open until the relay has its result.
func (h *host) Recover(context.Context, string) (*endpoint.Result, error) { return nil, nil }

func (h *host) Grains(context.Context) (value.Packed, error) {
	return nil, errors.New("a host with no agent tells its grains with each job")
}
