package runners

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

type anyArgs struct {
	Args   []any      `arg:"args,rest" help:"Any arguments."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Any keyword arguments."`
}

type sleepArgs struct {
	Seconds float64 `arg:"s_time" default:"10" help:"How many seconds."`
}

type localityArgs struct {
	Locality string `arg:"locality" default:"us" help:"us or uk."`
}

type configArgs struct {
	Key       string `arg:"key,required" help:"The path to look up."`
	Default   any    `arg:"default" default:"" help:"What to return if there is no such option."`
	Delimiter string `arg:"delimiter" default:":" help:"Separates the path's steps."`
}

type eventArgs struct {
	Tag  string     `arg:"tag,required" help:"The event's tag."`
	Data *value.Map `arg:"data" help:"A dict to send with it."`
}

type errorArgs struct {
	Name    string `arg:"name" help:"The kind of error."`
	Message string `arg:"message" help:"Its text."`
}

type matchArgs struct {
	Expression string `arg:"expr,required" help:"A compound target."`
	ID         string `arg:"minion_id,required" help:"A node's id."`
}

func (r *Runners) smallFuncs() []*funcs.Func {
	arg := funcs.Define("test.arg", "Return the arguments.", func(_ *funcs.Call, a anyArgs) (any, error) {
		return value.MapOf("args", a.Args, "kwargs", a.Kwargs), nil
	})
	return []*funcs.Func{
		arg, arg.Alias("test.raw_arg"),
		funcs.Define("test.sleep", "Wait, and return True.", sleep),
		funcs.Define("test.stdout_print", "Print foo, and return bar.", func(*funcs.Call, funcs.None) (any, error) { return printed{"foo\n", "bar"}, nil }),
		funcs.Define("error.error", "Fail with a message, if a name is given.", raise),
		funcs.Define("reactor.list", "Return the option reactor.", func(c *funcs.Call, _ funcs.None) (any, error) {
			items, _ := value.Items(c.Opts.Get("reactor"))
			return items, nil
		}),
		funcs.Define("reactor.is_leader", "Return True: runners run on the master that reacts.", func(*funcs.Call, funcs.None) (any, error) { return true, nil }),
		funcs.Define("test.metasyntactic", "Return a list of placeholder names.", metasyntactic),
		funcs.Define("test.get_opts", "Return the master's config.", func(c *funcs.Call, _ funcs.None) (any, error) { return c.Opts, nil }),
		funcs.Define("config.get", "Look up an option of the master's config.", configGet),
		funcs.Define("event.send", "Add an event to the log.", r.sendEvent),
		funcs.Define("match.compound_matches", "Say whether a compound target picks a node.", r.compoundMatches),
		funcs.Define("doc.runner", "Return the documentation of every runner.", r.docs),
	}
}

func sleep(c *funcs.Call, a sleepArgs) (any, error) {
	if a.Seconds > 0 {
		wake.Sleep(c.Ctx, seconds(c, a.Seconds, ""))
	}
	return true, context.Cause(c.Ctx)
}

func metasyntactic(_ *funcs.Call, a localityArgs) (any, error) {
	switch a.Locality {
	case "us":
		return []string{"foo", "bar", "baz", "qux", "quux", "quuz", "corge", "grault", "garply", "waldo", "fred", "plugh", "xyzzy", "thud"}, nil
	case "uk":
		return []string{"wibble", "wobble", "wubble", "flob"}, nil
	}
	return nil, nil
}

func raise(_ *funcs.Call, a errorArgs) (any, error) {
	if a.Name == "" {
		return &value.Map{}, nil
	}
	return nil, apierr.Invalid("%s: %s", a.Name, a.Message)
}

func configGet(c *funcs.Call, a configArgs) (any, error) {
	if option, ok := value.Traverse(c.Opts, a.Key, a.Delimiter); ok {
		return option, nil
	}
	return a.Default, nil
}

func (r *Runners) sendEvent(c *funcs.Call, a eventArgs) (any, error) {
	if a.Tag == "" {
		return nil, apierr.Invalid("an event needs a tag")
	}
	data, err := value.Pack(a.Data.Clone())
	if err != nil {
		return nil, err
	}
	return true, r.master.Fire(c.Ctx, a.Tag, data)
}

func (r *Runners) compoundMatches(c *funcs.Call, a matchArgs) (any, error) {
	preview, err := r.master.Preview(c.Ctx, selector(a.Expression, "compound"))
	switch {
	case err != nil && !client.HasCode(err, client.CodeNoMatch):
		return nil, err
	case slices.Contains(preview.Matched, a.ID):
		return value.MapOf("res", a.ID), nil
	}
	return value.MapOf("res", false), nil
}

func (r *Runners) docs(*funcs.Call, funcs.None) (any, error) {
	docs := value.NewMap(0)
	for _, name := range r.node.Table.Names() {
		f, _ := r.node.Table.Lookup(name)
		docs.Set(name, f.Help())
	}
	return docs, nil
}
