package nodedata

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

type clearFunctionArgs struct {
	selectArgs
	Function string `arg:"clear_mine_func_flag" help:"The mine function to clear."`
}

// eraser drops one kind of a node's data.
type eraser func(ctx context.Context, id string) error

func (r Runners) cacheFuncs() []*funcs.Func {
	clearer := func(name, doc string, erasers ...eraser) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a selectArgs) (any, error) { return r.clear(c, a, erasers...) })
	}
	return []*funcs.Func{
		funcs.Define("cache.grains", "Return the grains that nodes last sent.", r.heldGrains),
		funcs.Define("cache.pillar", "Return the pillar that targets are matched against.", r.heldPillar),
		funcs.Define("cache.mine", "Return all that nodes share through the mine, ACLs included.", r.heldMine),
		clearer("cache.clear_grains", "Drop the grains of nodes, until they next send them.", r.ForgetGrains),
		clearer("cache.clear_pillar", "Have this master render pillar anew for the next target.", r.dropPillar),
		clearer("cache.clear_mine", "Drop all that nodes share through the mine.", r.Mine.Flush),
		clearer("cache.clear_all", "Drop the grains, pillar and mine data of nodes.", r.ForgetGrains, r.dropPillar, r.Mine.Flush),
		funcs.Define("cache.clear_mine_func", "Drop one mine function of nodes.", func(c *funcs.Call, a clearFunctionArgs) (any, error) {
			if a.Function == "" {
				return false, nil
			}
			return r.clear(c, a.selectArgs, func(ctx context.Context, id string) error { return r.Mine.Delete(ctx, id, a.Function) })
		}),
	}
}

func (r Runners) heldGrains(c *funcs.Call, a selectArgs) (any, error) {
	view, ids, err := r.choose(c.Ctx, a)
	byID := value.NewMap(len(ids))
	for _, id := range ids {
		grains, err := view.Grains(id)
		if err != nil && !errors.Is(err, target.ErrUnknown) {
			return nil, err
		}
		byID.Set(id, grains.Clone())
	}
	return byID, err
}

func (r Runners) heldPillar(c *funcs.Call, a selectArgs) (any, error) {
	view, ids, err := r.choose(c.Ctx, a)
	if err != nil {
		return nil, err
	}
	return view.Held(c.Ctx, ids)
}

func (r Runners) heldMine(c *funcs.Call, a selectArgs) (any, error) {
	_, ids, err := r.choose(c.Ctx, a)
	if err != nil {
		return nil, err
	}
	shared, err := r.Mine.Dump(c.Ctx, ids)
	return shared, blameCaller(err)
}

// clear returns False without a target, as Salt does, and clears nothing.
func (r Runners) clear(c *funcs.Call, a selectArgs, erasers ...eraser) (any, error) {
	if a.Target == nil {
		return false, nil
	}
	_, ids, err := r.choose(c.Ctx, a)
	for _, id := range ids {
		for _, erase := range erasers {
			if err := erase(c.Ctx, id); err != nil {
				return nil, err
			}
		}
	}
	return true, err
}

func (r Runners) dropPillar(_ context.Context, id string) error {
	r.Pillars.Drop(id)
	return nil
}
