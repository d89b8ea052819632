package agent

import (
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

type refreshPillarArgs struct {
	Wait       any `arg:"wait" help:"Makes no difference: the agent always waits."`
	Timeout    any `arg:"timeout" help:"Makes no difference: the agent waits a minute for its relay."`
	CleanCache any `arg:"clean_cache" help:"Makes no difference: pillar is always rendered anew."`
}

type refreshGrainsArgs struct {
	Pillar     bool `arg:"refresh_pillar,keyword" default:"true" help:"Refresh the pillar too, which gives the masters the new grains."`
	CleanCache any  `arg:"clean_pillar_cache,keyword" help:"Makes no difference: pillar is always rendered anew."`
}

// saltutilFuncs are the functions that manage the agent itself.
func (a *agent) saltutilFuncs() []*funcs.Func {
	refresh := funcs.Define("saltutil.refresh_pillar", "Fetch the node's pillar anew.", func(c *funcs.Call, _ refreshPillarArgs) (any, error) {
		return true, a.facts.refreshPillar(c.Ctx)
	})
	return append(jobrun.Funcs(func(*funcs.Call) []jobrun.Open { return a.jobs.list() }),
		refresh, refresh.Alias("saltutil.pillar_refresh"),
		funcs.Define("saltutil.refresh_grains", "Gather the node's grains anew.", func(c *funcs.Call, args refreshGrainsArgs) (any, error) {
			if err := a.facts.refreshGrains(c.Ctx); err != nil || !args.Pillar {
				return true, err
			}
			return true, a.facts.refreshPillar(c.Ctx)
		}),
	)
}
