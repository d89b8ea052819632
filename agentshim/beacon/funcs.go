package beacon

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type testArgs struct {
	Test bool `arg:"test,keyword" help:"Only tell what would be done."`
}

type nameArgs struct {
	Name string `arg:"name,required" help:"The beacon's name."`
	testArgs
}

type defineArgs struct {
	nameArgs
	Config any `arg:"beacon_data,required" help:"Its configuration: a list of dicts."`
}

type formArgs struct {
	YAML bool `arg:"return_yaml" default:"true" help:"Return YAML in place of data."`
}

type listArgs struct {
	formArgs
	Pillar bool `arg:"include_pillar" default:"true" help:"Show those from the pillar."`
	Opts   bool `arg:"include_opts" default:"true" help:"Show the others."`
}

// Funcs returns the functions that manage a node's beacons.
func Funcs() []*funcs.Func {
	all := []*funcs.Func{
		funcs.Define("beacons.list", "List the node's beacons.", list),
		funcs.Define("beacons.list_available", "List the kinds of beacon that the node has.", func(c *funcs.Call, a formArgs) (any, error) {
			if a.YAML {
				return "beacons:\n- " + strings.Join(available(c), "\n- ") + "\n", nil
			}
			return available(c), nil
		}),
		funcs.Define("beacons.add", "Add a beacon, until the agent restarts.", add),
		funcs.Define("beacons.modify", "Replace a beacon's configuration.", modify),
		funcs.Define("beacons.delete", "Remove a beacon.", func(c *funcs.Call, a nameArgs) (any, error) {
			if a.Test {
				return standing.Outcome(true, "Beacon: %s would be deleted.", a.Name), nil
			}
			return standing.Outcome(true, "Deleted beacon: %s.", a.Name), Book.Put(c, false, a.Name, nil)
		}),
		funcs.Define("beacons.save", "Save the beacons that are not from the pillar.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return standing.Outcome(true, "Beacons saved to %s.", Book.Path(c.Node)), Book.Edit(c, true, func(standing.Entries) {})
		}),
		funcs.Define("beacons.reset", "Remove the beacons that are not from the pillar.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return standing.Outcome(true, "Beacon configuration reset."), Book.Edit(c, false, func(e standing.Entries) { e.Own.Clear() })
		}),
	}
	for verb, on := range map[string]bool{"Enable": true, "Disable": false} {
		name := "beacons." + strings.ToLower(verb)
		all = append(all,
			funcs.Define(name, verb+" all beacons.", func(c *funcs.Call, _ funcs.None) (any, error) {
				return standing.Outcome(true, "%sd beacons on minion.", verb), Book.Edit(c, false, func(e standing.Entries) { e.Own.Set("enabled", on) })
			}),
			funcs.Define(name+"_beacon", verb+" a beacon.", func(c *funcs.Call, a nameArgs) (any, error) { return a.switchTo(c, verb+"d", on) }))
	}
	return all
}

// Find returns a beacon's configuration, or nil.
func Find(c *funcs.Call, name string) (any, error) {
	entries, err := Book.Read(c.Node)
	return entries.All().Get(name), err
}

// Switched returns a configuration that is enabled or disabled.
func Switched(config any, on bool) *value.List {
	items, _ := value.Items(config)
	items = slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		m, _ := item.(*value.Map)
		return m.Len() == 1 && m.Has("enabled")
	})
	return value.NewList(append(items, value.MapOf("enabled", on))...)
}

func list(c *funcs.Call, a listArgs) (any, error) {
	entries, err := Book.Read(c.Node)
	if !a.Pillar {
		entries.Pillar = nil
	}
	if !a.Opts {
		entries.Own = nil
	}
	if err != nil || !a.YAML {
		return entries.All(), err
	}
	return Book.YAML(entries.All())
}

func add(c *funcs.Call, a defineArgs) (any, error) {
	if old, err := Find(c, a.Name); err != nil || old != nil {
		return standing.Outcome(true, "Beacon %s is already configured.", a.Name), err
	}
	if err := Validate(c, a.Name, a.Config); err != nil {
		return standing.Outcome(false, "Beacon %s configuration invalid, not adding.\n%v", a.Name, err), nil
	}
	if a.Test {
		return standing.Outcome(true, "Beacon: %s would be added.", a.Name), nil
	}
	return standing.Outcome(true, "Added beacon: %s.", a.Name), Book.Put(c, false, a.Name, a.Config)
}

func modify(c *funcs.Call, a defineArgs) (any, error) {
	old, err := Find(c, a.Name)
	if err != nil || old == nil {
		return standing.Outcome(false, "Beacon %s is not configured.", a.Name), err
	}
	switch err := Validate(c, a.Name, a.Config); {
	case err != nil:
		return standing.Outcome(false, "Beacon %s configuration invalid, not modifying.\n%v", a.Name, err), nil
	case value.Equal(old, a.Config):
		return standing.Outcome(true, "Job %s in correct state", a.Name), nil
	case a.Test:
		return standing.Outcome(true, "Beacon: %s would be modified.", a.Name), nil
	}
	return standing.Outcome(true, "Modified beacon: %s.", a.Name), Book.Put(c, false, a.Name, a.Config)
}

func (a nameArgs) switchTo(c *funcs.Call, done string, on bool) (any, error) {
	old, err := Find(c, a.Name)
	switch {
	case err != nil || old == nil:
		return standing.Outcome(false, "Beacon %s is not currently configured.", a.Name), err
	case a.Test:
		return standing.Outcome(true, "Beacon %s would be %s.", a.Name, strings.ToLower(done)), nil
	}
	return standing.Outcome(true, "%s beacon %s on minion.", done, a.Name), Book.Put(c, false, a.Name, Switched(old, on))
}
