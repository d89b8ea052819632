package deeds

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/reaction"
)

// Uses names the saved states that a task could run, and the groups that it could run on.
// That is all of them where it cannot be told ahead.
func (o *Doer) Uses(ctx context.Context, t Task) (used []client.Ref, err error) {
	names, closed := []string(nil), t.Client == reaction.Wheel
	if t.Local() && !slices.ContainsFunc(t.Args, reaction.IsTemplate) {
		if names, closed, err = o.Gate.Reach(ctx, t.Function, saltargs.Join(saltargs.Parse(t.Args))); err != nil {
			return nil, err
		}
	}
	if !closed {
		names = []string{"*"}
	}
	for _, name := range names {
		used = append(used, client.Ref{Kind: client.KindSavedState, Name: name})
	}
	if on := t.Selector(); on.TargetType == client.ByGroup {
		used = append(used, client.Ref{Kind: client.KindGroup, Name: on.Target})
	}
	if t.Client == reaction.Runner {
		used = append(used, client.Ref{Kind: client.KindGroup, Name: "*"})
	}
	return used, nil
}
