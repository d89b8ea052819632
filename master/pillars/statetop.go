package pillars

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/pillar"
)

// StateTop gives, by environment, every SLS or glob that the top files give any
// of some nodes, going by their last grains and their pillar.
func (v *View) StateTop(ctx context.Context, ids []string, saltenv string) (map[string][]string, error) {
	var mu sync.Mutex
	top := map[string][]string{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(rendersPerView)
	for _, id := range ids {
		group.Go(func() error {
			names, err := v.stateTop(ctx, id, saltenv)
			if err != nil {
				return fmt.Errorf("the top files of %s: %w", id, err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, name := range names {
				if !slices.Contains(top[name.Env], name.SLS) {
					top[name.Env] = append(top[name.Env], name.SLS)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return top, nil
}

func (v *View) stateTop(ctx context.Context, id, saltenv string) (names []compile.Name, err error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	known, as := &node{ctx: ctx, view: v, id: id}, v.MasterNode()
	if as.Pillar, err = known.Pillar(); err != nil {
		return nil, err
	}
	grains, err := known.Grains()
	if err != nil {
		return nil, err
	}
	if as.Opts, err = v.revision.States.Options().Map(); err != nil {
		return nil, err
	}
	as.ID, as.Grains = id, value.Copy(grains).(*value.Map) // a template may change them
	as.Opts.Set("id", id)
	if saltenv = cmp.Or(saltenv, v.requestFor(id).Saltenv); saltenv != "" {
		as.Opts.Set("saltenv", saltenv)
	}
	_, late := v.compile(ctx, id, func(ctx context.Context, _ *pillar.Compiler) {
		as.Files = stateFiles{v.revision.States, &renderingOf(ctx).uses}
		names, err = compile.New(as.NewCall(ctx)).Top()
	})
	return names, cmp.Or(late, err)
}
