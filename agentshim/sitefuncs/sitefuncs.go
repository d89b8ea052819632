// Package sitefuncs holds the execution functions through which a node tells its
// masters something: events, its share of the mine, and jobs for its peers. [All]
// lists them.
package sitefuncs

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Masters answer a node's commands.
type Masters interface {
	Call(ctx context.Context, command string, load *value.Map) (any, error)
}

// Site is the node's way to its masters.
type Site interface {
	Masters
	Event(ctx context.Context, tag string, data any) error
}

// All returns every function of this package.
func All(site Site) []*funcs.Func {
	return slices.Concat(eventFuncs(site, true), Mine(site), publishFuncs(site))
}

// Confined returns those for a node that has no process of its own, and so no environment.
func Confined(site Site) []*funcs.Func {
	return slices.Concat(eventFuncs(site, false), Mine(site))
}

type fireArgs struct {
	Data any    `arg:"data,required" help:"The event's data."`
	Tag  string `arg:"tag,required" help:"The event's tag."`
}

type sendArgs struct {
	Tag         string     `arg:"tag,required" help:"The event's tag."`
	Data        *value.Map `arg:"data" help:"The event's data."`
	WithEnv     any        `arg:"with_env,keyword" help:"Add the environment: True, or a list of names."`
	WithGrains  any        `arg:"with_grains,keyword" help:"Add the grains: True, or a list of keys."`
	WithPillar  any        `arg:"with_pillar,keyword" help:"Add the pillar: True, or a list of keys."`
	WithEnvOpts bool       `arg:"with_env_opts,keyword" help:"Add saltenv and pillarenv."`
	More        *value.Map `arg:"kwargs,kwargs" help:"More data."`
}

func eventFuncs(site Site, ownProcess bool) []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("event.fire_master", "Fire an event on the masters.", func(c *funcs.Call, a fireArgs) (any, error) {
			return true, site.Event(c.Ctx, a.Tag, a.Data)
		}),
		funcs.Define("event.send", "Fire an event on the masters, with facts about the node if asked.", func(c *funcs.Call, a sendArgs) (any, error) {
			if value.Truthy(a.WithEnv) && !ownProcess {
				return nil, errors.New("this node has no environment; leave out with_env")
			}
			return true, site.Event(c.Ctx, a.Tag, a.data(c))
		}),
	}
}

func (a sendArgs) data(c *funcs.Call) *value.Map {
	data := &value.Map{}
	add := func(name string, wanted any, from *value.Map) {
		if !value.Truthy(wanted) {
			return
		}
		if keys, some := value.Items(wanted); some {
			from = subset(from, keys)
		}
		data.Set(name, from)
	}
	add("environ", a.WithEnv, environment())
	add("grains", a.WithGrains, c.Grains)
	add("pillar", a.WithPillar, c.Pillar)
	if a.WithEnvOpts {
		data.Update(value.MapOf("saltenv", c.Opts.Get("saltenv"), "pillarenv", c.Opts.Get("pillarenv")))
	}
	data.Update(a.More)
	for key, detail := range c.Published.All() {
		data.Set("__pub_"+value.Str(key), detail)
	}
	data.Update(a.Data)
	return data
}

func subset(from *value.Map, keys []any) *value.Map {
	some := &value.Map{}
	for _, key := range keys {
		if v, ok := from.Lookup(key); ok {
			some.Set(key, v)
		}
	}
	return some
}

func environment() *value.Map {
	all := &value.Map{}
	for _, setting := range os.Environ() {
		name, text, _ := strings.Cut(setting, "=")
		all.Set(name, text)
	}
	return all
}
