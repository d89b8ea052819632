package nodedata

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/funcs"
)

type commandArgs struct {
	Function string     `arg:"fun,required" help:"The function."`
	Args     []any      `arg:"args,rest" help:"Its arguments."`
	Kwargs   *value.Map `arg:"kwargs,kwargs" help:"Its keyword arguments."`
}

func (r Runners) commandFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("salt.cmd", "Run on the master a function that its templates may call.", func(c *funcs.Call, a commandArgs) (any, error) {
		if err := caller.Of(c.Ctx).Need(access.Admin, "run a function on a master"); err != nil {
			return nil, err
		}
		view, err := r.Pillars.View(c.Ctx, "")
		if err != nil {
			return nil, err
		}
		result, err := view.MasterNode().Copy().NewCall(c.Ctx).Invoke(a.Function, a.Args, a.Kwargs)
		if err != nil {
			return nil, apierr.Invalid("%v", err)
		}
		return result, nil
	})}
}
