package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/lint"
	"github.com/brinemesh/brine/policy/risk"
)

// state is all that is reported of one SLS.
type state struct {
	*lint.SLS
	risk.Rating
	unparsable bool
}

// rate adds the risk of each SLS, on whichever node.
func rate(ctx context.Context, node *funcs.Node, checked map[string]*lint.SLS) (map[string]state, error) {
	rater := risk.New(node.Files, risk.Options{Opts: node.Opts, Pillar: node.Pillar, Cache: node.Engine.Cache})
	states := map[string]state{}
	for name, sls := range checked {
		rated, err := rater.State(ctx, "base", name)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			unread := risk.Finding{Level: risk.Yellow, File: sls.File, Line: 1, Reason: "it cannot be rated: " + err.Error()}
			rated = &risk.State{Rating: risk.Rating{Level: risk.Yellow, Findings: []risk.Finding{unread}}}
		}
		states[name] = state{sls, rated.Rating, rated.Unparsable != ""}
	}
	return states, nil
}

// risks lists each finding once, and then counts the SLS that have any.
func (r *outcome) risks(o *options) string {
	var text strings.Builder
	count, shown := map[risk.Level]int{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.States)) {
		s := r.States[name]
		if s.unparsable && s.Level < risk.Red { // its error says more
			continue
		}
		count[s.Level]++
		for _, f := range s.Findings {
			if line := fmt.Sprintf("%s:%d: %s: %s [risk]\n", o.path("states", f.File), f.Line, f.Level, f.Reason); !shown[line] {
				shown[line] = true
				text.WriteString(line)
			}
		}
	}
	if len(shown) > 0 {
		fmt.Fprintf(&text, "Risk: %d SLS red, %d yellow.\n", count[risk.Red], count[risk.Yellow])
	}
	return text.String()
}
