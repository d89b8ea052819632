// Package plugins offers a master's hook to the features that take plugins.
// Package hook runs the processes.
package plugins

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

// Plugins is safe for concurrent use.
type Plugins struct {
	Pool *hook.Pool
	// Settings gives the newest options.
	Settings func(context.Context) (*saltconf.Master, error)
	// Grains gives a node's last grains.
	Grains func(id string) (*value.Map, error)
	Log    *slog.Logger
}

// Ask has a plugin answer a request, under the newest options.
func (p *Plugins) Ask(ctx context.Context, request hook.Request) (any, error) {
	settings, err := p.Settings(ctx)
	if err != nil {
		return nil, err
	}
	return p.Pool.Ask(ctx, settings.Opts, request)
}

// Tops answers a node's request for what master_tops gives it. A minion takes any
// error for "nothing", and would apply half a highstate. So a failure is answered
// with the name of an SLS that cannot exist, which stops the run.
func (p *Plugins) Tops(ctx context.Context, ask sitewire.NodeRequest) (sitewire.Answer, error) {
	chosen, err := p.TopsOf(ctx, ask.ID)
	if err != nil {
		p.Log.ErrorContext(ctx, "master_tops failed", "node", ask.ID, "error", err)
		chosen = value.MapOf("base", []string{"(master_tops failed: see the log of the master)"})
	}
	packed, failure := value.Pack(chosen)
	return sitewire.Answer{Value: packed, Broken: err != nil}, failure
}

// TopsOf gives the SLS that master_tops adds to a node's highstate, by environment.
func (p *Plugins) TopsOf(ctx context.Context, id string) (*value.Map, error) {
	settings, err := p.Settings(ctx)
	if err != nil {
		return nil, err
	}
	grains, err := p.Grains(id)
	if err != nil && !errors.Is(err, target.ErrUnknown) {
		return nil, err
	}
	chosen := &value.Map{}
	for name := range settings.MasterTops.All() {
		got, err := p.Pool.Ask(ctx, settings.Opts, hook.Request{Kind: hook.Tops, Name: value.Str(name), Fields: value.MapOf("id", id, "grains", grains.Clone())})
		if err != nil {
			return nil, err
		}
		envs, isMap := got.(*value.Map)
		if !isMap && value.Truthy(got) {
			return nil, fmt.Errorf("the master_tops '%s' gave a %s, not a dict", name, value.TypeName(got))
		}
		for env, names := range envs.All() {
			chosen.Set(env, value.From(append(value.Strings(chosen.Get(value.Str(env))), value.Strings(names)...)))
		}
	}
	return chosen, nil
}

type anyArgs struct {
	Args   []any      `arg:"args,rest" help:"For the plugin."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"For the plugin."`
}

// Runner gives the runner of a name, as the hook has it. The runners that it calls
// in turn go through call, and so act for the same caller.
func (p *Plugins) Runner(name string, call func(ctx context.Context, name string, args []any, kwargs *value.Map) (any, error)) *funcs.Func {
	return funcs.Define(name, "A runner of brine_plugins.", func(c *funcs.Call, a anyArgs) (any, error) {
		if strings.HasPrefix(name, "saltutil.sync_") {
			defer p.Pool.Retire() // they hold the code from before
		}
		fields := value.MapOf("args", value.NewList(a.Args...), "kwargs", a.Kwargs.Clone(), "jid", c.Published.Text("jid"), "user", caller.Of(c.Ctx).User)
		return p.Ask(c.Ctx, hook.Request{Kind: hook.Runner, Name: name, Fields: fields, Patient: true, SetRetcode: c.SetRetcode,
			Serve: func(name string, args []any, kwargs *value.Map) (any, error) { return call(c.Ctx, name, args, kwargs) },
		})
	})
}
