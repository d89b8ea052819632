// Package gate is the one way in for jobs. [Gate.Submit] checks a request,
// resolves its targets under the newest revision, and commits it in the name of
// the [Caller] that the context carries.
package gate

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/target"
)

// Caller is who asks, and by which way.
type Caller struct {
	User   string
	Origin string // one of the jobs.From constants
}

type callerKey struct{}

// As gives a context that acts for a caller who has been identified.
func As(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf gives the caller that ctx acts for, or the zero one.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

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
	caller := CallerOf(ctx)
	if caller.User == "" {
		return client.Job{}, client.Errorf(client.CodeUnauthorized, "a job needs a caller")
	}
	job, err := check(request)
	if err != nil {
		return client.Job{}, err
	}
	picked, err := g.resolve(ctx, job.Selector)
	if err != nil {
		return client.Job{}, err
	}
	if len(picked.Matched) == 0 {
		return client.Job{}, g.noMatch(job.Selector, picked)
	}
	job.User, job.Origin, job.IDs = caller.User, caller.Origin, slices.Concat(picked.Matched, picked.Strangers)
	if request.Subset > 0 {
		job.IDs = g.subset(picked.Matched, request.Subset)
	}
	return g.Jobs.Submit(ctx, job)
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
