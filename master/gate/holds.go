package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/effect"
	"github.com/brinemesh/brine/policy/hold"
)

// holdable reports whether locks and windows apply. Neither keeps anybody from stopping a job.
func (r *review) holdable() bool {
	return r.effect == effect.Change && r.job.Fun != "saltutil.kill_job" && r.job.Fun != "saltutil.term_job"
}

// meetHolds refuses a change that a lock or a window is in the way of, unless it can wait or has an override.
func (r *review) meetHolds(ctx context.Context) error {
	if !r.holdable() {
		return nil
	}
	switch r.holds = r.holdsOn(ctx, r.job.IDs); {
	case ctx.Err() != nil || len(r.holds) == 0:
		return ctx.Err()
	case r.job.Override != "":
		r.notices = append(r.notices, "overridden: "+describe(r.holds))
	case r.job.Queue > 0:
		r.notices = append(r.notices, "the job waits: "+describe(r.holds))
	default:
		return apierr.Held("%s; nothing was sent: use --queue to wait, or as an admin --override REASON", describe(r.holds))
	}
	return nil
}

// holdsOn lists what keeps changes off any of some nodes now.
func (g *Gate) holdsOn(ctx context.Context, ids []string) (holds []client.Hold) {
	controls := g.Control.For(ctx, func() []string { return slices.Sorted(slices.Values(ids)) })
	for _, h := range hold.Compile(controls).At(g.Jobs.Now().Std()) {
		holds = append(holds, client.Hold(h))
	}
	return holds
}

func describe(holds []client.Hold) string {
	first := holds[0]
	text := fmt.Sprintf("%s is %s", first.Nodes[0], first.Why)
	if more := len(first.Nodes) - 1; more > 0 {
		text = fmt.Sprintf("%s and %d more are %s", first.Nodes[0], more, first.Why)
	}
	if len(holds) > 1 {
		text += fmt.Sprintf(", and the %s '%s' is in the way too", holds[1].Kind, holds[1].Name)
	}
	return text
}
