package state_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/policy/state"
)

type lampArgs struct {
	Name   string `arg:"name,required" help:"The lamp."`
	Colour string `arg:"colour" default:"white" help:"Its colour."`
}

func (a lampArgs) Check() error {
	if a.Colour == "black" {
		return errors.New("no lamp is black")
	}
	return nil
}

func lamp() *state.Func {
	return state.Define("lamp.lit", "Light a lamp.", func(_ *state.Call, a lampArgs) (state.Plan, error) {
		return state.Settled("%s is %s", a.Name, a.Colour), nil
	})
}

func TestArgumentsAreCheckedBeforeAPlanIsMade(t *testing.T) {
	for want, args := range map[string]*value.Map{
		"hall is white":                    value.MapOf("name", "hall"),
		"no lamp is black":                 value.MapOf("name", "hall", "colour", "black"),
		"missing required argument 'name'": {},
		"unsupported argument 'watts'":     value.MapOf("name", "hall", "watts", 40),
	} {
		plan, err := lamp().Plan(nil, args)
		if got := plan.Comment; err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %q, %v; want %q", value.Repr(args), got, err, want)
		}
		if checked := lamp().Check(args); (checked == nil) != (err == nil) {
			t.Errorf("%s: Check gave %v, but Plan %v", value.Repr(args), checked, err)
		}
	}
}

func TestATableDescribesItself(t *testing.T) {
	table := state.NewTable([]*state.Func{lamp().OnWatch(lamp()), lamp().Alias("candle.lit")})
	if !table.CanWatch("lamp") || table.CanWatch("candle") {
		t.Error("only the module with a watch handler can watch")
	}
	node := &funcs.Node{Table: funcs.NewTable(state.Funcs(func(*funcs.Call) *state.Table { return table }))}
	modules, err := funcstest.Run(t, node, "sys.list_state_modules")
	if err != nil || !slices.Equal(value.Strings(modules.Value), []string{"candle", "lamp"}) {
		t.Errorf("the modules are %s, %v", value.Repr(modules.Value), err)
	}
	docs, err := funcstest.Run(t, node, "sys.state_doc lamp")
	if err != nil || !strings.Contains(value.Repr(docs.Value), "colour: Its colour.") {
		t.Errorf("the documentation is %s, %v", value.Repr(docs.Value), err)
	}
}
