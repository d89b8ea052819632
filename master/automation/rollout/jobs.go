package rollout

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/policy/waves"
)

// send creates a job for some nodes, in the entry that notes it.
func (d *driver) send(ctx context.Context, call waves.Call, in noting) error {
	if soon(d.heldTill, d.now()) {
		d.wakeAt(d.heldTill)
		return nil
	}
	if held, err := d.awaitApproval(ctx); held || err != nil {
		return err
	}
	var ids []string
	for _, n := range in.Nodes {
		ids = append(ids, n.ID)
	}
	request := d.request(client.Selector{Target: strings.Join(ids, ","), TargetType: "list"}, call)
	in.ID, in.Time = d.header.ID, d.config.Jobs.Now()
	job, err := d.config.Gate.SubmitFor(gate.Permitted(ctx, d.header.ID), request, d.launch(in))
	if err != nil {
		return d.refused(ctx, in, err)
	}
	for _, n := range in.Nodes {
		*d.byID[n.ID] = n.sent(job.JID)
	}
	d.watch(ctx, job.JID, ids)
	return nil
}

// awaitApproval reports whether the rollout must wait for a second person, or has been turned down.
func (d *driver) awaitApproval(ctx context.Context) (held bool, _ error) {
	if d.header.Waves > 0 {
		return false, nil
	}
	switch permit, err := d.config.Jobs.Approval(ctx, d.header.ID); {
	case client.HasCode(err, client.CodeNotFound):
		return true, d.commit(ctx, noting{Halt: "its approval has lapsed"})
	case err != nil || permit.State == client.Approved:
		return false, err
	case permit.State == client.AwaitingApproval:
		return true, nil // the decision wakes the driver
	default:
		return true, d.commit(ctx, noting{Halt: "its approval was " + string(permit.State)})
	}
}

func (d *driver) hold(ctx context.Context, why string) error {
	d.heldTill = d.now().Add(askAgain)
	if d.wakeAt(d.heldTill); d.header.Reason == why || d.header.State != client.Running {
		return nil
	}
	return d.commit(ctx, noting{Held: why, By: audit.By(ctx)})
}

// refused deals with a job that the gate did not let through.
func (d *driver) refused(ctx context.Context, in noting, err error) error {
	refusal, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok || refusal.Code == client.CodeUncertain:
		return err
	case refusal.Code == client.CodeHeld || refusal.Code == client.CodeUnavailable:
		return d.hold(ctx, refusal.Message)
	case refusal.Code != client.CodeNoMatch: // which means only that their keys are gone
		in.Halt = refusal.Message
	}
	for i, n := range in.Nodes {
		in.Nodes[i] = n.end(client.Failed, refusal.Message, d.config.Jobs.Now())
	}
	return d.commit(ctx, in)
}

// outcome is the last word on a node's job, or why there is none.
type outcome struct {
	client.Target
	err error
}

func (d *driver) watchOpenJobs(ctx context.Context) {
	open := map[string][]string{}
	for _, n := range d.nodes {
		if n.Job != "" {
			open[n.Job] = append(open[n.Job], n.ID)
		}
	}
	for jid, ids := range open {
		d.watch(ctx, jid, ids)
	}
}

func (d *driver) watch(ctx context.Context, jid string, ids []string) {
	tell := func(o outcome) {
		select {
		case d.outcomes <- o:
		case <-ctx.Done():
		}
	}
	d.watchers.Go(func() {
		awaited := map[string]bool{}
		for _, id := range ids {
			awaited[id] = true
		}
		err := d.Await(ctx, jid, seconds(d.Plan.TimeoutSeconds, usualTimeout), func(t client.Target) {
			if awaited[t.ID] {
				delete(awaited, t.ID)
				tell(outcome{Target: t})
			}
		})
		if err != nil && !client.HasCode(err, client.CodeNotFound) {
			tell(outcome{err: err})
			return
		}
		for id := range awaited {
			tell(outcome{Target: client.Target{ID: id, State: client.Unknown, Reason: "its job has no record of it"}})
		}
	})
}

// settle notes an outcome, and all others that have come.
func (d *driver) settle(ctx context.Context, o outcome) error {
	var changed []node
	for more := true; more; {
		if o.err != nil {
			return o.err
		}
		n := d.after(*d.byID[o.ID], outcomeOf(o.Target))
		if n.State == client.Failed && o.State == client.Unreachable && n.Place.Stage == waves.StageRun {
			n.State = client.Unreachable
		}
		changed = append(changed, n)
		select {
		case o = <-d.outcomes:
		default:
			more = false
		}
	}
	return d.commit(ctx, noting{Nodes: changed})
}

func outcomeOf(t client.Target) waves.Outcome {
	if !t.State.Returned() {
		unsent := t.State == client.Unreachable || t.State == client.Expired || t.State == client.Cancelled
		return waves.Outcome{Missing: "no result: " + cmp.Or(t.Reason, "its job is "+string(t.State)), Unsent: unsent}
	}
	o := waves.Outcome{Retcode: t.Retcode}
	if o.Retcode == 0 && t.State == client.Failed {
		o.Retcode = 1
	}
	o.Value, _ = value.Packed(t.PackedReturn).Unpack() // the retcode is enough to judge by
	return o
}

// after takes a node to its next stage, or its end.
func (d *driver) after(n node, o waves.Outcome) node {
	now := d.config.Jobs.Now()
	next, failure := d.course.After(n.Place, n.Family, o, now.Std())
	if failure != "" {
		return n.end(client.Failed, failure, now)
	}
	if n.Place, n.Job = next, ""; next.Stage == "" {
		return n.end(client.Succeeded, "", now)
	}
	return n
}
