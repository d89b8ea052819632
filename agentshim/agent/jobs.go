package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/agentshim/journal"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

const (
	// maxJobs is how many jobs may be open. Those that manage jobs get some more room.
	maxJobs, spareJobs = 1024, 64
	// syncAfter is how long a result may wait for the relay before it is synced to disk.
	syncAfter = 50 * time.Millisecond
)

// jobs is the jobs that are open.
type jobs struct {
	slots chan struct{} // one is held by each job that runs

	mu   sync.Mutex
	open map[string]jobrun.Open
}

func newJobs(atOnce int64) *jobs {
	if atOnce <= 0 || atOnce > maxJobs {
		atOnce = maxJobs
	}
	return &jobs{slots: make(chan struct{}, atOnce), open: map[string]jobrun.Open{}}
}

func (j *jobs) add(job jobrun.Open) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.open) >= maxJobs+spareJobs || len(j.open) >= maxJobs && !jobrun.Manages(job.Fun) {
		return fmt.Errorf("%d jobs are open already; end some with saltutil.kill_job", maxJobs)
	}
	j.open[job.JID] = job
	return nil
}

func (j *jobs) remove(jid string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.open, jid)
}

// list returns the open jobs, oldest first.
func (j *jobs) list() []jobrun.Open {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(maps.Values(j.open), func(a, b jobrun.Open) int { return strings.Compare(a.JID, b.JID) })
}

func (j *jobs) ids() (jids []string) {
	for _, job := range j.list() {
		jids = append(jids, job.JID)
	}
	return jids
}

// awaitTurn waits for a slot, which the caller must release.
func (j *jobs) awaitTurn(ctx context.Context, job *endpoint.Job) (release func(), err error) {
	if jobrun.Manages(job.Fun) {
		return func() {}, nil
	}
	select {
	case j.slots <- struct{}{}:
		return func() { <-j.slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// take starts a job, unless it has been seen before.
func (a *agent) take(ctx context.Context, conn link.Conn, job *endpoint.Job, started func()) {
	if !endpoint.ValidJID(job.JID) {
		a.log.Warn("a job with a malformed id was dropped", "jid", fmt.Sprintf("%.40q", job.JID))
		return
	}
	switch err := a.journal.Begin(job.JID); {
	case errors.Is(err, journal.ErrRepeat):
		a.log.Warn("a job came again, and was not run again", "jid", job.JID)
		return
	case errors.Is(err, journal.ErrFull):
		_ = a.send(ctx, conn, jobrun.NotRun(job, err)) // if this is lost, the relay calls the job unknown
		return
	case err != nil:
		a.log.Warn("a job could not be noted on disk", "jid", job.JID, "error", err)
	}
	life, stop := context.WithCancelCause(a.life)
	refusal := a.jobs.add(jobrun.Open{Job: job, Stop: stop})
	a.workers.Go(func() {
		defer stop(nil)
		switch {
		case refusal != nil:
			a.finish(jobrun.NotRun(job, refusal))
		case job.Fun == upgradeFunction:
			a.runUpgrade(life, job, started)
		default:
			a.finish(a.work(life, job, started))
		}
	})
}

func (a *agent) work(ctx context.Context, job *endpoint.Job, started func()) endpoint.Result {
	started() // one that waits for its turn counts as running
	release, err := a.jobs.awaitTurn(ctx, job)
	if err != nil {
		return jobrun.NotRun(job, err)
	}
	defer release()
	a.log.Info("running a job", "jid", job.JID, "function", job.Fun, "user", job.User)
	return jobrun.Execute(ctx, a.facts.forJob(ctx), job)
}

// finish keeps a result before it closes the job, so that a relay always finds one or the other.
func (a *agent) finish(result endpoint.Result) {
	if err := a.journal.Finish(result); err != nil {
		a.log.Warn("a result could not be written to disk", "jid", result.JID, "error", err)
	}
	a.jobs.remove(result.JID)
	a.finished.Fire()
	wake.Sleep(a.life, syncAfter)
	if err := a.journal.Sync(result.JID); err != nil {
		a.log.Warn("a result could not be synced to disk", "jid", result.JID, "error", err)
	}
}
