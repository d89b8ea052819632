package deeds

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/reaction"
)

const savedState = "saved-state"

// Uses names the saved states that a task could run. That is all of them, unless
// it reads no state at all, or applies only saved states that reach no other file.
func (o *Doer) Uses(ctx context.Context, t Task) (used []client.Ref, _ error) {
	all := []client.Ref{{Kind: savedState, Name: "*"}}
	switch {
	case t.Client == reaction.Runner || slices.ContainsFunc(t.Args, func(word string) bool { return strings.Contains(word, "salt://") }):
		return all, nil
	case !strings.Contains(t.Function, "state."):
		return nil, nil
	}
	args, kwargs := saltargs.Parse(t.Args)
	if kwargs.Delete("test"); t.Function != "state.apply" && t.Function != "state.sls" || len(args) != 1 || kwargs.Len() > 0 {
		return all, nil
	}
	for _, name := range funcs.Words(args[0]) {
		if used = append(used, client.Ref{Kind: savedState, Name: name}); !o.standsAlone(ctx, used[len(used)-1]) {
			return all, nil
		}
	}
	return used, nil
}

// standsAlone reports whether a saved state exists in base, and has no word by which an SLS reaches another file.
func (o *Doer) standsAlone(ctx context.Context, state client.Ref) bool {
	var spec client.SavedStateSpec
	found, err := o.Resources.Get(caller.With(ctx, caller.Automation("resource", "check")), state)
	if err != nil || found.ManagedBy != "" || json.Unmarshal(found.Spec, &spec) != nil || spec.Env != "" {
		return false
	}
	return !slices.ContainsFunc([]string{"include", "import", "extends", "salt://", "salt[", "salt.", "state."}, func(word string) bool {
		return strings.Contains(spec.Content, word)
	})
}
