package risk

import (
	"context"
	"slices"
)

// RedFiles lists the paths of an environment's red SLS, sorted.
func (r *Rater) RedFiles(ctx context.Context, env string) (red []string, err error) {
	a := r.begin(ctx, env)
	for _, sls := range a.list(env).names {
		if a.pathOf(env, sls) == "" { // a dot in its path puts it out of reach
			continue
		}
		state, err := r.State(ctx, env, sls)
		if err != nil {
			return nil, err
		}
		if state.Level == Red {
			red = append(red, state.File)
		}
	}
	slices.Sort(red)
	return red, a.failure()
}
