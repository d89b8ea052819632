package funcs_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

type sharedArgs struct {
	Count int `arg:"count" default:"3" help:"How many."`
}

type typedArgs struct {
	Name string `arg:"name,required" help:"Whose."`
	sharedArgs
	Data  *value.Map     `arg:"data,keyword" help:"What."`
	Loud  bool           `arg:"loud,keyword" help:"How."`
	Spare funcs.Optional `arg:"spare,keyword" help:"Otherwise."`
}

type openArgs struct {
	Rest []any      `arg:"args,rest" help:"Anything."`
	More *value.Map `arg:"kwargs,kwargs" help:"Anything by name."`
}

func newNode() *funcs.Node {
	return &funcs.Node{Table: funcs.NewTable([]*funcs.Func{
		funcs.Define("t.typed", "Shows its arguments.", func(_ *funcs.Call, a typedArgs) (any, error) {
			return []any{a.Name, a.Count, a.Data.Len(), a.Loud, a.Spare.Or("absent")}, nil
		}),
		funcs.Define("t.open", "Shows its arguments.", func(_ *funcs.Call, a openArgs) (any, error) { return []any{a.Rest, a.More}, nil }),
		funcs.Define("t.again", "Calls itself.", func(c *funcs.Call, _ funcs.None) (any, error) { return c.Invoke("t.again", nil, nil) }),
		funcs.Define("t.kwargs", "Returns its keywords.", func(_ *funcs.Call, a openArgs) (any, error) { return a.More, nil }),
	})}
}

func TestArgumentsBindAsInPython(t *testing.T) {
	for line, want := range map[string]string{
		"t.typed a": "['a', 3, 0, False, 'absent']",
		"t.typed 80 None 'data={a: 1}' loud=1 spare=None": "['80', 3, 1, True, None]",
		"t.typed count=5 name=a __pub_jid=1":              "['a', 5, 0, False, 'absent']",
		"t.open 1 a=2 args=3":                             "[[1], {'a': 2, 'args': 3}]",
		"t.typed":                                         "missing required argument 'name'",
		"t.typed a name=b":                                "multiple values for argument 'name'",
		"t.typed a 1 {}":                                  "takes 2 positional arguments but 3 were given",
		"t.typed a colour=red":                            "unknown or unsupported argument 'colour'",
		"t.typed [a]":                                     "'name' must be text, not list",
		"t.typed a many":                                  "'count' must be a whole number, not str",
		"t.typed a data=word":                             "'data' must be a dict, not str",
		"t.again":                                         "more than 64 deep",
		"t.lost":                                          "'t.lost' is not available.",
	} {
		result, err := funcstest.Run(t, newNode(), line)
		got := value.Repr(result.Value)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) || (err == nil) != (result.Retcode == 0) {
			t.Errorf("%s: got %s, status %d; want %s", line, got, result.Retcode, want)
		}
	}
}

func TestAResultThatSaysItFailedFailsTheJob(t *testing.T) {
	for line, want := range map[string]int{"t.kwargs result=False": 1, "t.kwargs success=None": 1, "t.kwargs result=True": 0} {
		if result, _ := funcstest.Run(t, newNode(), line); result.Retcode != want {
			t.Errorf("%s: the status is %d, want %d", line, result.Retcode, want)
		}
	}
}

func TestAWrongCallShowsTheRightOne(t *testing.T) {
	_, err := funcstest.Run(t, newNode(), "t.typed")
	wrong, ok := errors.AsType[*funcs.ArgumentError](err)
	if want := "call it as t.typed(name, count=3, *, data=None, loud=False, spare=None)"; !ok || wrong.Hint() != want {
		t.Errorf("got %v, want the hint %s", err, want)
	}
}

func TestACopyHasItsOwnDataButKeepsItsLinks(t *testing.T) {
	grains := value.MapOf("roles", []string{"web"})
	own := (&funcs.Node{Grains: grains, Opts: value.MapOf("grains", grains)}).Copy()
	own.Grains.Set("rack", 1)
	if grains.Has("rack") || !own.Opts.Map("grains").Has("rack") || own.Pillar == nil {
		t.Errorf("the original has %s, the copy's options %s", value.Repr(grains), value.Repr(own.Opts))
	}
}

func TestWithLeavesATableAsItWas(t *testing.T) {
	table := newNode().Table
	f, _ := table.Lookup("t.open")
	if more := table.With([]*funcs.Func{f.Alias("t.other")}); !slices.Contains(more.Names(), "t.other") || slices.Contains(table.Names(), "t.other") {
		t.Errorf("the tables have %v and %v", table.Names(), more.Names())
	}
}

func TestStateNames(t *testing.T) {
	if got := fmt.Sprint(funcs.StateNames([]string{"a.sls", "a/b/init.sls", "a/init.sls", "a/map.jinja"})); got != "[a a.b]" {
		t.Errorf("got %s", got)
	}
}
