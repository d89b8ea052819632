package builtin

import (
	"errors"

	"github.com/brinemesh/brine/policy/funcs"
)

type mineGetArgs struct {
	Target      any    `arg:"tgt,required" help:"Nodes to ask about."`
	Function    any    `arg:"fun,required" help:"Name under which they share the data, or a list of names."`
	Kind        string `arg:"tgt_type" default:"glob" help:"Kind of the target."`
	ExcludeSelf bool   `arg:"exclude_minion" help:"Leave this node out."`
}

func mineFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("mine.get", "Return what nodes have shared through the mine, by id.", func(c *funcs.Call, a mineGetArgs) (any, error) {
			if c.Mine == nil {
				return nil, errors.New("the mine cannot be read from here")
			}
			shared, err := c.Mine.Get(c.Ctx, a.Target, a.Kind, a.Function)
			if shared = shared.Clone(); a.ExcludeSelf {
				shared.Delete(c.ID)
			}
			return shared, err
		}),
	}
}
