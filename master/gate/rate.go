package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/effect"
	"github.com/brinemesh/brine/policy/risk"
)

// fewNodes is for how many nodes pillar is rendered merely to tell a yellow highstate from a harmless one.
const fewNodes = 100

func (g *Gate) raterOf(ctx context.Context, at revision.Revision) (*risk.Rater, error) {
	states, err := g.Revisions.States(ctx, at)
	if err != nil {
		return nil, err
	}
	return g.raters.For(states)
}

// Reach is [risk.Rater.Reach] under the newest revision.
func (g *Gate) Reach(ctx context.Context, fun string, args []any) (names []string, closed bool, _ error) {
	current, _ := g.Revisions.Refresh(ctx) // after an error it is the last good one, which jobs use too
	rater, err := g.raterOf(ctx, current)
	if err != nil {
		return nil, false, err
	}
	return rater.Reach(ctx, risk.Job{Function: fun, Args: args})
}

// rate finds the job's risk at its revision. A read has none.
func (r *review) rate(ctx context.Context) error {
	if r.effect == effect.Read {
		return nil
	}
	rater, err := r.raterOf(ctx, r.revision)
	if err != nil {
		return err
	}
	job := risk.Job{Function: r.job.Fun, Args: r.args}
	if r.job.Rating, err = rater.Job(ctx, job); err != nil {
		return fmt.Errorf("rate the job's risk: %w", err)
	}
	// That was by all that the top files name. If it matters, ask what they give these nodes.
	level := r.job.Rating.Level
	matters := level == risk.Red || level == risk.Yellow && len(r.job.IDs) <= fewNodes
	if saltenv, plain := highstateOf(effect.Calls(r.job.Fun, r.args)); plain && matters {
		if job.Top = r.top(ctx, saltenv); job.Top != nil {
			r.job.Rating, err = rater.Job(ctx, job)
		}
	}
	return err
}

// highstateOf reports whether a job has one highstate, whose top files the masters can render as the nodes will.
func highstateOf(calls []effect.Call) (saltenv string, plain bool) {
	calls = slices.DeleteFunc(calls, func(c effect.Call) bool {
		named := len(c.Args) > 0 && value.Truthy(c.Args[0]) || value.Truthy(c.Kwargs.Get("mods"))
		return c.Fun != "state.highstate" && c.Fun != "state.top" && (c.Fun != "state.apply" || named)
	})
	if len(calls) != 1 || calls[0].Fun == "state.top" {
		return "", false
	}
	kwargs := calls[0].Kwargs
	return kwargs.Text("saltenv"), !slices.ContainsFunc([]string{"pillar", "pillarenv", "localconfig"}, func(key string) bool { return kwargs.Get(key) != nil })
}

// top gives the SLS that the top files give the job's nodes, or nil if that cannot be told for one of them.
func (r *review) top(ctx context.Context, saltenv string) map[string][]string {
	view, err := r.Pillars.View(ctx, r.revision.ID)
	if err != nil {
		return nil
	}
	ids := slices.DeleteFunc(slices.Clone(r.job.IDs), func(id string) bool { return r.Fleet.SiteOf(id) == "" })
	top, err := view.StateTop(ctx, ids, saltenv)
	if err != nil {
		r.Log.DebugContext(ctx, "a highstate is rated by all that the top files name", "cause", err)
	}
	return top
}
