package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/merge"
)

var errNotDict = errors.New("only dicts can be merged, and None is not one")

type placeArgs struct {
	InPlace     bool `arg:"in_place" default:"true" help:"Change dest itself, not a copy."`
	ConvertNone bool `arg:"convert_none" default:"true" help:"Take None as an empty dict."`
}

type defaultsMergeArgs struct {
	Dest       *value.Map `arg:"dest,required" help:"Dict to merge into."`
	Src        *value.Map `arg:"src,required" help:"Dict whose values win."`
	MergeLists bool       `arg:"merge_lists" help:"Join lists instead of replacing them."`
	placeArgs
}

type defaultsUpdateArgs struct {
	Dest       *value.Map `arg:"dest,required" help:"Dict of dicts."`
	Defaults   *value.Map `arg:"defaults,required" help:"Dict to lay under each of them."`
	MergeLists bool       `arg:"merge_lists" default:"true" help:"Join lists instead of replacing them."`
	placeArgs
}

type defaultsGetArgs struct {
	Key     string `arg:"key,required" help:"A formula's folder, then a path within its defaults."`
	Default any    `arg:"default" default:"" help:"What to return if there is nothing there."`
}

type deepcopyArgs struct {
	Source any `arg:"source,required" help:"Data to copy."`
}

type strategyArgs struct {
	Strategy   string `arg:"strategy" default:"smart" help:"One of smart, recurse, aggregate, overwrite, list and none."`
	Renderer   string `arg:"renderer" default:"yaml" help:"If it ends in yamlex, smart means aggregate."`
	MergeLists bool   `arg:"merge_lists" help:"Join lists instead of replacing them."`
}

type mergeArgs struct {
	A *value.Map `arg:"obj_a,required" help:"Dict to start from."`
	B *value.Map `arg:"obj_b,required" help:"Dict whose values win."`
	strategyArgs
}

type mergeAllArgs struct {
	List any `arg:"lst,required" help:"Dicts, of which later ones win."`
	strategyArgs
}

type updateArgs struct {
	Dest       *value.Map `arg:"dest,required" help:"Dict to change."`
	Upd        *value.Map `arg:"upd,required" help:"Dict whose values win."`
	Recursive  bool       `arg:"recursive_update" default:"true" help:"Merge nested dicts instead of replacing them."`
	MergeLists bool       `arg:"merge_lists" help:"Join lists instead of replacing them."`
}

func mergeFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("defaults.get", "Look up a value in a formula's defaults.yaml or defaults.json.", defaultsGet),
		funcs.Define("defaults.merge", "Merge one dict into another, at every depth.", func(_ *funcs.Call, a defaultsMergeArgs) (any, error) {
			dest, err := a.target(a.Dest, a.Src)
			if err != nil {
				return nil, err
			}
			return merge.Update(dest, a.Src, a.MergeLists), nil
		}),
		funcs.Define("defaults.update", "Lay defaults under each dict of a dict.", defaultsUpdate),
		funcs.Define("defaults.deepcopy", "Return a copy that shares nothing with the original.", func(_ *funcs.Call, a deepcopyArgs) (any, error) {
			return value.Copy(a.Source), nil
		}),
		funcs.Define("slsutil.merge", "Return two dicts merged by a strategy.", func(_ *funcs.Call, a mergeArgs) (any, error) {
			return a.merge(a.A, a.B)
		}),
		funcs.Define("slsutil.merge_all", "Return a list of dicts merged by a strategy.", func(_ *funcs.Call, a mergeAllArgs) (_ any, err error) {
			all := &value.Map{}
			dicts, _ := value.Items(a.List)
			for i := 0; err == nil && i < len(dicts); i++ {
				next, _ := dicts[i].(*value.Map)
				all, err = a.merge(all, next)
			}
			return all, err
		}),
		funcs.Define("slsutil.update", "Merge one dict into another, and return that.", func(_ *funcs.Call, a updateArgs) (any, error) {
			switch {
			case a.Dest == nil || a.Upd == nil:
				return nil, errNotDict
			case a.Recursive:
				return merge.Update(a.Dest, a.Upd, a.MergeLists), nil
			}
			a.Dest.Update(a.Upd)
			return a.Dest, nil
		}),
	}
}

func (s strategyArgs) merge(a, b *value.Map) (*value.Map, error) {
	if a == nil || b == nil {
		return nil, errNotDict
	}
	strategy := merge.Strategy(s.Strategy)
	if strategy == merge.Smart && strings.HasSuffix(s.Renderer, "yamlex") {
		strategy = merge.Aggregate
	}
	return merge.Merge(a, b, strategy, s.MergeLists), nil
}

// target is the dict that a defaults function changes.
func (p placeArgs) target(dest, other *value.Map) (*value.Map, error) {
	switch {
	case dest == nil && p.InPlace, (dest == nil || other == nil) && !p.ConvertNone:
		return nil, errNotDict
	case p.InPlace:
		return dest, nil
	}
	return value.Copy(dest.Clone()).(*value.Map), nil
}

func defaultsUpdate(_ *funcs.Call, a defaultsUpdateArgs) (any, error) {
	dest, err := a.target(a.Dest, a.Defaults)
	for name, entry := range dest.All() {
		own, ok := entry.(*value.Map)
		if !ok && (entry != nil || !a.ConvertNone) {
			return nil, fmt.Errorf("%s is a %s, not a dict", value.Repr(name), value.TypeName(entry))
		}
		dest.Set(name, merge.Update(value.Copy(a.Defaults.Clone()).(*value.Map), own, a.MergeLists))
	}
	return dest, err
}

func defaultsGet(c *funcs.Call, a defaultsGetArgs) (any, error) {
	formula, path, _ := strings.Cut(a.Key, ":")
	var defaults any
	for _, format := range []string{"yaml", "json"} {
		text, err := ReadSource(c, "salt://"+formula+"/defaults."+format, "base")
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			defaults, err = deserialize(c, deserializeArgs{format, textfile.Clean(text)})
		}
		if err != nil {
			return nil, fmt.Errorf("%s/defaults.%s: %w", formula, format, err)
		}
		if defaults == nil {
			defaults = &value.Map{}
		}
		break
	}
	if path == "" {
		return defaults, nil
	}
	return traverseOr(defaults, path, ":", a.Default), nil
}
