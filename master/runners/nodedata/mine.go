package nodedata

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/mine"
	"github.com/brinemesh/brine/policy/funcs"
)

type mineGetArgs struct {
	Target     any    `arg:"tgt,required" help:"The nodes to ask about."`
	Function   any    `arg:"fun,required" help:"The name under which they share a value, or a list of names."`
	TargetType string `arg:"tgt_type" default:"glob" help:"How the target is read."`
}

type mineUpdateArgs struct {
	Target     any    `arg:"tgt,required" help:"The nodes to update."`
	TargetType string `arg:"tgt_type" default:"glob" help:"How the target is read."`
	Clear      bool   `arg:"clear" help:"Drop the values that the update does not bring."`
	Functions  any    `arg:"mine_functions" help:"The functions to run, instead of the configured ones."`
}

func (r Runners) mineFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("mine.get", "Return what nodes share through the mine. The ACLs apply to the master's id.", func(c *funcs.Call, a mineGetArgs) (any, error) {
			shared, err := r.Mine.Get(c.Ctx, mine.Query{Reader: c.ID, Target: a.Target, TargetType: a.TargetType, Function: a.Function})
			return shared, blameCaller(err)
		}),
		funcs.Define("mine.update", "Have nodes run their mine functions now.", func(c *funcs.Call, a mineUpdateArgs) (any, error) {
			settings := value.MapOf("clear", a.Clear, "mine_functions", a.Functions)
			return c.Invoke("salt.execute", []any{a.Target, "mine.update"}, value.MapOf("tgt_type", a.TargetType, "kwarg", settings))
		}),
	}
}
