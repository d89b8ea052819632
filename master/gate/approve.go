package gate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
)

// Permit takes some calls through the gate once, for jobs that are yet to come.
// The first request picks the nodes. A later request that names the permit may
// make any of the calls on any of those nodes, at the permit's revision, and meets
// only the caller's rights, locks and windows again. End it with [jobs.Store.Release].
func (g *Gate) Permit(ctx context.Context, subject string, requests ...client.JobRequest) (client.Approval, error) {
	if subject == "" || len(requests) == 0 {
		return client.Approval{}, errors.New("a permit needs a subject and a request")
	}
	first, err := g.pass(ctx, requests[0])
	if err != nil {
		return client.Approval{}, err
	}
	calls := []jobs.Job{first.job}
	for _, request := range requests[1:] {
		request.Selector, request.Subset = client.Selector{Target: strings.Join(first.job.IDs, ","), TargetType: "list"}, 0
		request.Override, request.QueueSeconds = first.request.Override, first.request.QueueSeconds
		next, err := g.pass(Pinned(ctx, first.revision.ID), request)
		if err != nil {
			return client.Approval{}, err
		}
		calls = append(calls, next.job)
	}
	return g.Jobs.Permit(ctx, subject, calls)
}

// Approve lets a job or a permit go ahead. The caller must be a second person who could run it.
func (g *Gate) Approve(ctx context.Context, id, reason string) (client.Approval, error) {
	return g.decide(ctx, "job.approve", jobs.Decision{ID: id, Approve: true, Reason: reason})
}

// Reject ends a job or a permit that awaits approval. Whoever could run it may.
func (g *Gate) Reject(ctx context.Context, id, reason string) (client.Approval, error) {
	return g.decide(ctx, "job.reject", jobs.Decision{ID: id, Reason: reason})
}

func (g *Gate) decide(ctx context.Context, action string, d jobs.Decision) (decided client.Approval, err error) {
	d.By, d.Persons = audit.By(ctx), caller.Of(ctx).Persons()
	if err = g.mayDecide(ctx, d); err == nil {
		decided, err = g.Jobs.Decide(ctx, d)
	}
	if client.HasCode(err, client.CodeForbidden) || client.HasCode(err, client.CodeHeld) {
		err = g.Audit.Refuse(ctx, err, action, d.ID)
	}
	return decided, err
}

// CouldRun refuses a caller who lacks the right to any call of an approval, on any of its nodes.
func (g *Gate) CouldRun(ctx context.Context, asked client.Approval) error {
	for _, call := range asked.Calls {
		if err := caller.Of(ctx).MayRun(call.Function, listOf(call.PackedArgs), asked.Nodes, g.among(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gate) mayDecide(ctx context.Context, d jobs.Decision) error {
	if err := checkReason(d.Reason); err != nil {
		return err
	}
	if d.Approve && slices.Contains(d.Persons, caller.Anybody) {
		return apierr.Forbidden("a login by a shared secret does not prove who %s is, and so cannot approve: log in another way", d.By.User)
	}
	asked, err := g.Jobs.Bound(ctx, d.ID)
	if err != nil {
		return err
	}
	if who := caller.Of(ctx); who.Unattended {
		return apierr.Forbidden("only a person can decide on a job, and %s is none", who.User)
	}
	if err := g.CouldRun(ctx, asked.Approval); err != nil {
		return err
	}
	if !d.Approve || !asked.Prompt || asked.State != client.AwaitingApproval {
		return nil
	}
	if holds := g.holdsOn(ctx, asked.Nodes); len(holds) > 0 {
		return apierr.Held("%s; the job goes on waiting: approve it when it can run", describe(holds))
	}
	return nil
}
