package pillars

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

// tables returns what templates can call, without brine_template_commands and with it.
func (s *Service) tables() (sandboxed, trusted *funcs.Table) {
	var refused []*funcs.Func
	for _, f := range s.config.Commands {
		refused = append(refused, refusal(f.Name))
	}
	sandboxed = funcs.NewTable(refused, builtin.All(), fileFuncs(), []*funcs.Func{
		funcs.Define("saltutil.runner", "Call a runner that only reads.", s.runner),
		funcs.Define("mine.get", "Return nothing, as in Salt: pillar reads the mine through saltutil.runner.", emptyMine),
	})
	return sandboxed, sandboxed.With(s.config.Commands)
}

type anyArgs struct {
	Args   []any      `arg:"args,rest" help:"Any arguments."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Any keyword arguments."`
}

func refusal(name string) *funcs.Func {
	return funcs.Define(name, "Not available on a master.", func(*funcs.Call, anyArgs) (any, error) {
		return nil, fmt.Errorf("%s would reach the master's own machine; to allow that, set brine_template_commands: true", name)
	})
}

func emptyMine(c *funcs.Call, _ anyArgs) (any, error) {
	c.Logger().WarnContext(c.Ctx, "mine.get gives nothing in pillar; call salt.saltutil.runner('mine.get', tgt=..., fun=...)", "node", c.ID)
	return &value.Map{}, nil
}

// templateRunners lists the runners that templates may call. None starts a job.
func templateRunners() []string {
	return []string{"cache.fetch", "cache.grains", "cache.list", "cache.mine", "cache.pillar", "mine.get", "pillar.show_pillar"}
}

type runnerArgs struct {
	Name   string     `arg:"name,required" help:"The runner."`
	Args   any        `arg:"arg" help:"A list of its arguments."`
	Kwargs *value.Map `arg:"kwarg" help:"A dict of its keyword arguments."`
	More   *value.Map `arg:"kwargs,kwargs" help:"More of those."`
}

func (s *Service) runner(c *funcs.Call, a runnerArgs) (any, error) {
	if s.config.Runner == nil || !slices.Contains(templateRunners(), a.Name) {
		return nil, fmt.Errorf("a template cannot call the runner '%s', only %s", a.Name, strings.Join(templateRunners(), ", "))
	}
	args, isList := value.Items(a.Args)
	if !isList && a.Args != nil {
		return nil, fmt.Errorf("arg must be a list, not %s", value.TypeName(a.Args))
	}
	kwargs := a.Kwargs.Clone()
	kwargs.Update(a.More)
	if r := renderingOf(c.Ctx); r != nil {
		r.world = true
	}
	result, err := s.config.Runner(c.Ctx, a.Name, args, kwargs)
	if err != nil {
		return nil, err
	}
	packed, err := value.Pack(result) // the template gets a copy, with nothing left packed
	if err != nil {
		return nil, err
	}
	return packed.Unpack()
}
