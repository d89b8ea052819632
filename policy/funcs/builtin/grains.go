package builtin

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type grainKeyArgs struct {
	Key string `arg:"key,required" help:"Path to look up, such as dns:domain."`
}

type grainsGetArgs struct {
	grainKeyArgs
	Default   any    `arg:"default" default:"" help:"What to return if there is nothing there."`
	Delimiter string `arg:"delimiter" default:":" help:"Separates the steps of the path."`
	Ordered   bool   `arg:"ordered" default:"true" help:"With False, return a copy."`
}

type sanitizeArgs struct {
	Sanitize bool `arg:"sanitize" help:"Hide the names and serial number that identify the host."`
}

type grainsItemArgs struct {
	Keys      []any  `arg:"args,rest" help:"Paths to look up."`
	Default   any    `arg:"default" default:"" help:"What to return for a path with nothing there."`
	Delimiter string `arg:"delimiter" default:":" help:"Separates the steps of a path."`
	sanitizeArgs
}

type grainsEqualsArgs struct {
	grainKeyArgs
	Value any `arg:"value,required" help:"Value to compare with, as text."`
}

type grainsFilterArgs struct {
	Lookup *value.Map `arg:"lookup_dict,required" help:"Choices, keyed by globs."`
	Grain  string     `arg:"grain" default:"os_family" help:"Path of the grain that chooses."`
	layers
}

func grainsFuncs() []*funcs.Func {
	get := funcs.Define("grains.get", "Return the grain at a path.", func(c *funcs.Call, a grainsGetArgs) (any, error) {
		found := traverseOr(c.Grains, a.Key, a.Delimiter, a.Default)
		if !a.Ordered {
			found = value.Copy(found)
		}
		return found, nil
	})
	return []*funcs.Func{
		get, get.Alias("grains.fetch"),
		funcs.Define("grains.item", "Return the grains at some paths.", func(c *funcs.Call, a grainsItemArgs) (any, error) {
			return a.apply(pick(c.Grains, a.Keys, a.Delimiter, a.Default)), nil
		}).WithOut("nested"),
		funcs.Define("grains.items", "Return every grain.", func(c *funcs.Call, a sanitizeArgs) (any, error) {
			return a.apply(c.Grains.Clone()), nil
		}).WithOut("nested"),
		funcs.Define("grains.ls", "List the names of the grains.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return slices.Sorted(slices.Values(c.Grains.Names())), nil
		}),
		funcs.Define("grains.has_value", "Tell whether a grain exists.", func(c *funcs.Call, a grainKeyArgs) (any, error) {
			_, ok := value.Traverse(c.Grains, a.Key, ":")
			return ok, nil
		}),
		funcs.Define("grains.equals", "Tell whether a grain has a value.", func(c *funcs.Call, a grainsEqualsArgs) (any, error) {
			return value.Str(a.Value) == value.Str(traverseOr(c.Grains, a.Key, ":", "")), nil
		}),
		funcs.Define("grains.filter_by", "Choose from a dict by a grain.", func(c *funcs.Call, a grainsFilterArgs) (any, error) {
			return a.choose(a.Lookup, traverseOr(c.Grains, a.Grain, ":", &value.List{}))
		}),
	}
}

func (a sanitizeArgs) apply(grains *value.Map) *value.Map {
	if !a.Sanitize {
		return grains
	}
	for name, grain := range grains.All() {
		switch name {
		case "id", "fqdn":
			grains.Set(name, "MINION.DOMAINNAME")
		case "host", "localhost", "nodename":
			grains.Set(name, "MINION")
		case "domain":
			grains.Set(name, "DOMAINNAME")
		case "serialnumber":
			serial := value.Str(grain)
			shown := len(serial) * 3 / 4
			grains.Set(name, serial[:shown]+strings.Repeat("X", len(serial)-shown))
		}
	}
	return grains
}
