package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/compile/show"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/orchestrate"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/reaction"
	"github.com/brinemesh/brine/policy/run"
	"github.com/brinemesh/brine/policy/state"
	"github.com/brinemesh/brine/policy/state/basic"
)

// node gives the master as the node on which a run's states are compiled and run.
func (j *journal) node() (*funcs.Node, error) {
	view, err := j.config.Pillars.View(j.ctx, "")
	if err != nil {
		return nil, err
	}
	settings, node := view.Settings(), view.MasterNode().Copy()
	states := state.NewTable(j.hostStates(settings.BrineTemplateCommands), basic.All(), orchestrate.States(j))
	runner := &run.Runner{States: states, Journal: j}
	node.Table = node.Table.With(runner.Funcs(), show.All(), j.funcs())
	node.PlainPillar = true
	node.FreshPillar = func(ctx context.Context, pillarenv string, override *value.Map) (*value.Map, error) {
		packed, err := view.Render(ctx, pillar.Request{ID: node.ID, Grains: node.Grains, Pillarenv: pillarenv, Override: override})
		if err != nil {
			return nil, err
		}
		return packed.Map()
	}
	timeout, _ := settings.Opts.Get("timeout").(int64)
	j.patience = max(time.Duration(timeout)*time.Second, leastPatience)
	return node, nil
}

// leastPatience lets a step outlast a relay's restart, unless it has a timeout of its own.
const leastPatience = 15 * time.Second

type anyArgs struct {
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Any arguments."`
}

// Check implements [state.Checker].
func (anyArgs) Check() error {
	return errors.New("it would change the leading master's own machine; target a node with salt.state or salt.function, or set brine_template_commands: true")
}

func (s *Service) hostStates(allowed bool) (states []*state.Func) {
	if s.config.HostStates == nil {
		return nil
	}
	table := s.config.HostStates()
	for _, name := range table.Names() {
		f := table.Lookup(name)
		if !allowed {
			f = state.Define(name, "Not available on a master.", state.Idle[anyArgs])
		}
		states = append(states, f)
	}
	return states
}

type runnerArgs struct {
	Name   string     `arg:"name,required" help:"The function."`
	Args   any        `arg:"arg" help:"A list of its arguments."`
	Kwargs *value.Map `arg:"kwarg" help:"A dict of its keyword arguments."`
	Full   bool       `arg:"full_return" help:"Return the whole record of the call."`
	More   *value.Map `arg:"kwargs,kwargs" help:"More keyword arguments."`
}

type wheelArgs struct {
	Name   string     `arg:"name,required" help:"The function."`
	Args   []any      `arg:"args,rest" help:"Its arguments."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Its keyword arguments."`
}

type sendArgs struct {
	Tag  string     `arg:"tag,required" help:"The event's tag."`
	Data *value.Map `arg:"data" help:"Its data."`
	More *value.Map `arg:"kwargs,kwargs" help:"More data."`
}

type fireArgs struct {
	Data *value.Map `arg:"data,required" help:"The event's data."`
	Tag  string     `arg:"tag,required" help:"Its tag."`
}

type sleepArgs struct {
	Seconds float64 `arg:"length,required" help:"Seconds to wait."`
}

// funcs are what an orchestration's templates and states may call beyond those of pillar.
func (s *Service) funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("saltutil.runner", "Call a runner.", s.callRunner),
		funcs.Define("saltutil.wheel", "Call a wheel function, and return the whole record of the call.", func(c *funcs.Call, a wheelArgs) (any, error) {
			return s.call(c, orchestrate.Call{Wheel: true, Fun: a.Name, Args: saltargs.Join(a.Args, a.Kwargs)})
		}),
		funcs.Define("event.send", "Fire an event.", func(c *funcs.Call, a sendArgs) (any, error) {
			data := a.Data.Clone()
			data.Update(a.More)
			return s.fire(c, fireArgs{data, a.Tag})
		}),
		funcs.Define("test.sleep", "Wait.", func(c *funcs.Call, a sleepArgs) (any, error) {
			return wake.Sleep(c.Ctx, duration.Seconds(a.Seconds)), context.Cause(c.Ctx)
		}),
		funcs.Define("event.fire_master", "Fire an event.", s.fire),
	}
}

func (s *Service) callRunner(c *funcs.Call, a runnerArgs) (any, error) {
	kwargs := a.Kwargs.Clone()
	kwargs.Update(a.More)
	if resumable(a.Name) {
		return nil, fmt.Errorf("%s cannot be called from here: make it a step, with salt.runner", a.Name)
	}
	record, err := s.call(c, orchestrate.Call{Fun: a.Name, Args: saltargs.Join(value.Listed(a.Args), kwargs)})
	if a.Full {
		return record, err
	}
	return record.Get("return"), err
}

// call gives a call's record, in the shape of its ret event.
func (s *Service) call(c *funcs.Call, call orchestrate.Call) (*value.Map, error) {
	request, err := runnerRequest(call)
	if err != nil {
		return nil, err
	}
	result, err := s.config.Calls.Run(c.Ctx, request)
	if err != nil {
		return nil, err
	}
	returned, err := value.Packed(result.PackedReturn).Unpack()
	record := jobs.CallRecord(cmp.Or(request.Client, reaction.Runner)+"."+call.Fun, result.JID, caller.Of(c.Ctx).User, request.PackedArgs)
	record.Update(value.MapOf("return", returned, "success", result.Retcode == 0))
	return record, err
}

func (s *Service) fire(c *funcs.Call, a fireArgs) (any, error) {
	data, err := value.Pack(value.MapOf("id", c.ID, "tag", a.Tag, "data", a.Data.Clone()))
	if err != nil {
		return nil, err
	} else if a.Tag == "" || len(a.Tag) > endpoint.MaxTag || len(data) > endpoint.MaxEvent {
		return nil, fmt.Errorf("an event needs a tag of 1 to %d bytes, and data of at most %d", endpoint.MaxTag, endpoint.MaxEvent)
	}
	return true, s.config.Events.Fire(c.Ctx, events.Event{Tag: a.Tag, Time: sitewire.At(time.Now()), Data: data})
}
