// Package gate is the one way in for jobs. [Gate.Submit] checks a request,
// resolves its targets under the newest revision, and commits it in the name of
// the caller that the context carries.
package gate

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/target"
)

// Gate holds its collaborators, and is safe for concurrent use.
type Gate struct {
	Fleet     *fleet.Fleet
	Jobs      *jobs.Store
	Revisions *revision.Store
	// Select tries a matcher on every accepted node, under a revision.
	Select func(ctx context.Context, revision string, m *target.Matcher) (matched, undecided []string, err error)
	Log    *slog.Logger
}

// Submit starts a job. Its arguments must be in PackedArgs.
func (g *Gate) Submit(ctx context.Context, request client.JobRequest) (client.Job, error) {
	return g.SubmitFor(ctx, request, jobs.Cause{})
}

// SubmitFor is Submit for a job whose cause must advance in the same raft entry.
func (g *Gate) SubmitFor(ctx context.Context, request client.JobRequest, cause jobs.Cause) (client.Job, error) {
	ready, err := g.Prepare(ctx, request)
	if err != nil {
		return client.Job{}, err
	}
	ready.Cause = cause
	return g.Jobs.Submit(ctx, ready)
}

// Prepare takes a request through the gate, for a command that begins the job itself with [jobs.Store.Begin].
func (g *Gate) Prepare(ctx context.Context, request client.JobRequest) (jobs.Ready, error) {
	who := caller.Of(ctx)
	if who.User == "" {
		return jobs.Ready{}, client.Errorf(client.CodeUnauthorized, "a job needs a caller")
	}
	job, err := check(request)
	if err != nil {
		return jobs.Ready{}, err
	}
	picked, err := g.resolve(ctx, job.Selector)
	if err != nil {
		return jobs.Ready{}, err
	}
	if len(picked.Matched) == 0 {
		return jobs.Ready{}, g.noMatch(job.Selector, picked)
	}
	job.User, job.Origin, job.IDs = who.User, who.Origin, slices.Concat(picked.Matched, picked.Strangers)
	if request.Subset > 0 {
		job.IDs = g.subset(picked.Matched, request.Subset)
	}
	return g.Jobs.Prepare(ctx, job)
}

// subset picks n nodes at random, those that are in reach first.
func (g *Gate) subset(ids []string, n int) []string {
	var up, away []string
	for _, i := range rand.Perm(len(ids)) {
		if g.Fleet.Presence.Find(ids[i]).Up() {
			up = append(up, ids[i])
		} else {
			away = append(away, ids[i])
		}
	}
	return append(up, away...)[:min(n, len(ids))]
}
