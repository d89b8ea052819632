package nodedata

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/target"
)

type showTopArgs struct {
	ID      string `arg:"minion" help:"The node for which to render it."`
	Saltenv string `arg:"saltenv" default:"base" help:"The state environment."`
}

type showPillarArgs struct {
	ID        string     `arg:"minion" default:"*" help:"A node's id, which need not exist."`
	Saltenv   string     `arg:"saltenv,keyword" default:"base" help:"The state environment."`
	Pillarenv string     `arg:"pillarenv,keyword" help:"Read only this pillar environment."`
	Grains    *value.Map `arg:"kwargs,kwargs" help:"Grains to add to the node's, or to replace."`
}

type pillarCacheArgs struct {
	Target string `arg:"minion" default:"*" help:"A glob for the nodes."`
}

func (r Runners) pillarFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("pillar.show_top", "Return the merged top file of pillar, or why it cannot be rendered.", r.showTop),
		funcs.Define("pillar.show_pillar", "Render a node's pillar anew, from its last grains.", r.showPillar),
		funcs.Define("pillar.show_pillar_cache", "Return the pillar that targets are matched against.", func(c *funcs.Call, a pillarCacheArgs) (any, error) {
			return r.heldPillar(c, selectArgs{a.Target, "glob"})
		}),
		funcs.Define("pillar.clear_pillar_cache", "Have this master render pillar anew for the next target.", func(c *funcs.Call, a pillarCacheArgs) (any, error) {
			return r.clear(c, selectArgs{a.Target, "glob"}, r.dropPillar)
		}),
	}
}

// requestFor starts a request with a copy of the node's grains. As in Salt, an
// unknown node has its id as its fqdn.
func (r Runners) requestFor(ctx context.Context, id, saltenv string) (*pillars.View, pillar.Request, error) {
	view, err := r.Pillars.View(ctx, "")
	if err != nil {
		return nil, pillar.Request{}, err
	}
	grains, err := view.Grains(id)
	if errors.Is(err, target.ErrUnknown) {
		grains, err = value.MapOf("fqdn", id), nil
	}
	return view, pillar.Request{ID: id, Grains: grains.Clone(), Saltenv: saltenv}, err
}

func (r Runners) showTop(c *funcs.Call, a showTopArgs) (any, error) {
	view, request, err := r.requestFor(c.Ctx, a.ID, a.Saltenv)
	if err != nil {
		return nil, err
	}
	if a.ID == "" {
		request.Grains = view.AnyGrains()
	}
	top, failures, err := view.Top(c.Ctx, request)
	if len(failures) == 0 {
		return top, err
	}
	texts := make([]string, len(failures))
	for i, failure := range failures {
		texts[i] = failure.Error()
	}
	return texts, err
}

func (r Runners) showPillar(c *funcs.Call, a showPillarArgs) (any, error) {
	view, request, err := r.requestFor(c.Ctx, a.ID, a.Saltenv)
	if err != nil {
		return nil, err
	}
	request.Pillarenv = a.Pillarenv
	request.Grains.Update(a.Grains)
	return view.Render(c.Ctx, request)
}
