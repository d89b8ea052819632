// Package node holds the states that change what a node knows of itself: its
// grains and its environment. [All] lists them.
package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return []*state.Func{
		state.Define("grains.exists", "Fail unless a grain exists.", func(c *state.Call, a grainArgs) (state.Plan, error) {
			if _, ok := a.look(c); !ok {
				return state.Plan{}, state.Failf("Grain does not exist")
			}
			return state.Settled("Grain exists"), nil
		}),
		state.Define("grains.present", "Give a grain a value.", planPresent),
		state.Define("grains.absent", "Set a grain to None, or remove it.", planAbsent),
		state.Define("grains.list_present", "Have values in a grain that is a list.", planListPresent),
		state.Define("grains.list_absent", "Keep values out of a grain that is a list.", planListAbsent),
		state.Define("grains.append", "Add a value to an existing grain that is a list.", planAppend),
		state.Define("environ.setenv", "Set environment variables for the rest of the run.", planSetenv),
	}
}

type grainArgs struct {
	Name      string `arg:"name,required" help:"Path of the grain."`
	Delimiter string `arg:"delimiter" default:":" help:"Separates the steps of the path."`
}

type valueArgs struct {
	grainArgs
	Value any `arg:"value,required" help:"The value."`
}

type presentArgs struct {
	valueArgs
	Force bool `arg:"force" help:"Also replace a list or dict, or put one in place of a plain value."`
}

type absentArgs struct {
	grainArgs
	Destructive bool `arg:"destructive" help:"Remove the key too."`
	Force       bool `arg:"force" help:"Also remove a list or dict."`
}

type appendArgs struct {
	valueArgs
	Convert bool `arg:"convert" help:"Make a list of a grain that is none."`
}

func (a grainArgs) path() string { return strings.ReplaceAll(a.Name, a.Delimiter, ":") }

func (a grainArgs) look(c *state.Call) (any, bool) { return value.Traverse(c.Grains, a.path(), ":") }

// set stores a grain, and returns the top-level grain that holds it.
func (a grainArgs) set(c *state.Call, v any, force, destructive bool) (*value.Map, error) {
	returned, err := c.Invoke("grains.set", []any{a.path(), v}, value.MapOf("force", force, "destructive", destructive))
	outcome, _ := returned.(*value.Map)
	if err == nil && outcome.Get("result") == false {
		err = errors.New(outcome.Text("comment"))
	}
	return outcome.Map("changes"), err
}

// plan is that of a change which a preview and a real run report alike.
func (a grainArgs) plan(c *state.Call, v any, force, destructive bool, changes *value.Map, would, did string) state.Plan {
	return state.Plan{Report: state.Report{Comment: would, Changes: changes}, Apply: func() (state.Report, error) {
		if _, err := a.set(c, v, force, destructive); err != nil {
			return state.Report{}, err
		}
		return state.Report{Comment: did, Changes: changes}, nil
	}}
}

func planPresent(c *state.Call, a presentArgs) (state.Plan, error) {
	old, exists := a.look(c)
	if exists && value.Equal(old, a.Value) {
		return state.Settled("Grain is already set"), nil
	}
	preview := state.Report{Comment: "Grain " + a.path() + " is set to be added", Changes: value.MapOf("new", a.path())}
	if exists {
		preview = state.Report{Comment: "Grain " + a.path() + " is set to be changed", Changes: value.MapOf("changed", value.MapOf(a.path(), a.Value))}
	}
	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		changes, err := a.set(c, a.Value, a.Force, false)
		return state.Report{Comment: "Set grain " + a.path() + " to " + value.Str(a.Value), Changes: changes}, err
	}}, nil
}

func planAbsent(c *state.Call, a absentArgs) (state.Plan, error) {
	name := a.path()
	switch old, exists := a.look(c); {
	case !exists:
		return state.Settled("Grain %s does not exist", name), nil
	case a.Destructive:
		return a.plan(c, nil, a.Force, true, value.MapOf("deleted", name), "Grain "+name+" is set to be deleted", "Grain "+name+" was deleted"), nil
	case old == nil:
		return state.Settled("Grain is already set"), nil
	}
	return a.plan(c, nil, a.Force, false, value.MapOf("grain", name, "value", nil),
		"Value for grain "+name+" is set to be deleted (None)", "Value for grain "+name+" was set to None"), nil
}

func (a grainArgs) list(c *state.Call) ([]any, error) {
	old, _ := a.look(c)
	items, isList := value.Items(old)
	if !isList && value.Truthy(old) {
		return nil, state.Failf("Grain %s is not a valid list", a.path())
	}
	return items, nil
}

func planListPresent(c *state.Call, a valueArgs) (state.Plan, error) {
	items, err := a.list(c)
	lacking := slices.DeleteFunc(slices.Clone(value.Listed(a.Value)), func(v any) bool { return value.Contains(items, v) })
	if err != nil || len(lacking) == 0 {
		return state.Settled("Value %s is already in grain %s (or pending)", value.Str(a.Value), a.path()), err
	}
	added := a.Value
	if _, isList := value.Items(added); isList {
		added = value.NewList(lacking...)
	}
	old, exists := a.look(c)
	preview := fmt.Sprintf("Value %s is set to be appended to grain %s", value.Str(added), a.path())
	if !exists {
		old, preview = "", "Grain "+a.path()+" is set to be added"
	}
	return state.Plan{Report: state.Report{Comment: preview, Changes: value.MapOf("new", old)}, Apply: func() (state.Report, error) {
		stored, err := a.set(c, value.NewList(slices.Concat(items, lacking)...), true, false)
		if err != nil {
			return state.Report{}, err
		}
		return state.Report{Comment: "Append value " + value.Str(added) + " to grain " + a.path(), Changes: value.MapOf("new", stored)}, nil
	}}, nil
}

func planListAbsent(c *state.Call, a valueArgs) (state.Plan, error) {
	items, err := a.list(c)
	if err != nil || len(items) == 0 {
		return state.Settled("Grain %s does not exist", a.path()), err
	}
	var found []any
	var would, did []string
	for _, v := range value.Listed(a.Value) {
		line := "Value " + value.Str(v)
		if value.Contains(items, v) {
			found = append(found, v)
			would, did = append(would, line+" in grain "+a.path()+" is set to be deleted"), append(did, line+" was deleted from grain "+a.path())
		} else {
			line += " is absent from grain " + a.path()
			would, did = append(would, line), append(did, line)
		}
	}
	if found == nil {
		return state.Settled("%s", strings.Join(did, "\n")), nil
	}
	kept := slices.DeleteFunc(slices.Clone(items), func(item any) bool { return value.Contains(found, item) })
	return a.plan(c, value.NewList(kept...), true, false, value.MapOf("deleted", found), strings.Join(would, "\n"), strings.Join(did, "\n")), nil
}

func planAppend(c *state.Call, a appendArgs) (state.Plan, error) {
	old, exists := a.look(c)
	_, isList := value.Items(old)
	items, text := value.Listed(old), value.Str(a.Value)
	switch {
	case !exists:
		return state.Plan{}, state.Failf("Grain %s does not exist", a.path())
	case !isList && !a.Convert:
		return state.Plan{}, state.Failf("Grain %s is not a valid list", a.path())
	case isList && value.Contains(items, a.Value):
		return state.Settled("Value %s is already in the list for grain %s", text, a.path()), nil
	}
	more, several := value.Items(a.Value)
	if !several {
		more = []any{a.Value}
	}
	return a.plan(c, value.NewList(slices.Concat(items, more)...), true, false, value.MapOf("added", a.Value),
		"Value "+text+" in grain "+a.path()+" is set to be added", "Value "+text+" was added to grain "+a.path()), nil
}
