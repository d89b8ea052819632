// Package gate is the one way in for jobs. [Gate.Submit] checks a request,
// resolves its targets, authorises that list, rates the risk, applies the rules
// for approvals, windows and locks, and commits the job in the name of the caller
// that the context carries. Every job, and every refusal by those rules, is audited.
//
// [Gate.Judge] tells what Submit would do. [Gate.Permit] lets one approval cover
// several jobs, and [Gate.Approve] is the second person's word. [Gate.Grant] is
// for the jobs that a site starts by itself.
package gate

import (
	"context"
	"log/slog"

	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/control"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/risk"
)

// Gate holds its collaborators, and is safe for concurrent use.
type Gate struct {
	Fleet     *fleet.Fleet
	Jobs      *jobs.Store
	Revisions *revision.Store
	Pillars   *pillars.Service
	Groups    *groups.Store
	Control   *control.Store
	Audit     *audit.Log
	Renew     caller.Renew
	Log       *slog.Logger

	raters risk.Raters
}

// Submit starts a job. Its arguments must be in PackedArgs.
func (g *Gate) Submit(ctx context.Context, request client.JobRequest) (client.Job, error) {
	return g.SubmitFor(ctx, request, jobs.Cause{})
}

// SubmitFor is Submit for a job whose cause must advance in the same raft entry.
func (g *Gate) SubmitFor(ctx context.Context, request client.JobRequest, cause jobs.Cause) (client.Job, error) {
	r, err := g.pass(ctx, request)
	if err != nil {
		return client.Job{}, err
	}
	ready, err := g.Jobs.Prepare(ctx, r.job)
	if err != nil {
		return client.Job{}, err
	}
	ready.Cause = cause
	job, err := g.Jobs.Submit(ctx, ready)
	job.Notices = r.notices
	return job, err
}

// Prepare takes a request through the gate, for a command that begins the job itself with [jobs.Store.Begin].
func (g *Gate) Prepare(ctx context.Context, request client.JobRequest) (jobs.Ready, error) {
	r, err := g.pass(ctx, request)
	if err != nil {
		return jobs.Ready{}, err
	}
	return g.Jobs.Prepare(ctx, r.job)
}

func (g *Gate) pass(ctx context.Context, request client.JobRequest) (*review, error) {
	r, err := g.examine(ctx, request)
	return r, g.audited(ctx, "job.submit", request, err)
}

// audited records an error if it is a refusal by the rules. A permit's holder
// asks again until a hold has gone, and audits that itself, once.
func (g *Gate) audited(ctx context.Context, action string, request client.JobRequest, err error) error {
	if client.HasCode(err, client.CodeForbidden) || client.HasCode(err, client.CodeHeld) && permitOf(ctx) == "" {
		err = g.Audit.Refuse(ctx, err, action, "", "function", request.Function, "target", request.Target, "override", request.Override)
	}
	return err
}

// Judge tells what Submit would do with a request. It sends and records nothing.
func (g *Gate) Judge(ctx context.Context, request client.JobRequest) (client.Verdict, error) {
	r, err := g.examine(ctx, request)
	v := client.Verdict{
		Preview: r.picked, Revision: r.revision.ID, Effect: r.effect.String(), Risk: r.job.Rating.Level.String(), Findings: jobs.Hazards(r.job.Rating),
		Holds: r.holds, Notices: r.notices, Decision: client.WouldRun,
	}
	switch {
	case client.HasCode(err, client.CodeForbidden), client.HasCode(err, client.CodeHeld), client.HasCode(err, client.CodeNoMatch):
		v.Decision, v.Reason = client.WouldRefuse, err.Error()
	case err != nil:
		return v, err
	case r.job.Ask != nil:
		v.Decision = client.WouldAsk
	case len(r.holds) > 0 && r.job.Terms.Holdable:
		v.Decision = client.WouldWait
	}
	return v, nil
}

type permitKey struct{}

// Permitted gives a context whose jobs are covered by a permit from [Gate.Permit], or refused.
func Permitted(ctx context.Context, permit string) context.Context {
	return context.WithValue(ctx, permitKey{}, permit)
}

func permitOf(ctx context.Context) string {
	permit, _ := ctx.Value(permitKey{}).(string)
	return permit
}

type pinKey struct{}

// Pinned gives a context whose jobs use a revision, and rescan no folders. The
// revision must be a recent one, or one that an open job or a permit keeps.
func Pinned(ctx context.Context, revision string) context.Context {
	return context.WithValue(ctx, pinKey{}, revision)
}

// revision gives the one that ctx is pinned to, or else the newest.
func (g *Gate) revision(ctx context.Context) (revision.Revision, error) {
	if id, _ := ctx.Value(pinKey{}).(string); id != "" {
		return g.Revisions.Get(ctx, id)
	}
	current, err := g.Revisions.Refresh(ctx)
	if err != nil {
		g.Log.WarnContext(ctx, "a job goes ahead with the last good revision", "error", err)
	}
	return current, nil
}
