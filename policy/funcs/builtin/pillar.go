package builtin

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/merge"
)

const redacted = "**********"

type pillarView struct {
	Pillarenv string `arg:"pillarenv" help:"Compile the pillar anew from this environment."`
	Saltenv   string `arg:"saltenv" help:"Stands for pillarenv if pillarenv_from_saltenv is set."`
	Unmask    any    `arg:"unmask" help:"Show the values. True in templates, False elsewhere."`
}

type pillarGetArgs struct {
	Key        string         `arg:"key,required" help:"Path to look up, such as app:port."`
	Default    funcs.Optional `arg:"default" default:"" help:"What to return if there is nothing there."`
	Merge      bool           `arg:"merge" help:"Merge what is found over the default."`
	MergeLists any            `arg:"merge_nested_lists" help:"Join lists when merging; pillar_merge_lists unless given."`
	Delimiter  string         `arg:"delimiter" default:":" help:"Separates the steps of the path."`
	pillarView
}

type pillarItemsArgs struct {
	Keys     []any      `arg:"args,rest" help:"Paths to return, instead of everything."`
	Override *value.Map `arg:"pillar" help:"Data to merge over the pillar."`
	pillarView
}

type pillarItemArgs struct {
	Keys      []any  `arg:"args,rest" help:"Paths to look up."`
	Default   any    `arg:"default" default:"" help:"What to return for a path with nothing there."`
	Delimiter string `arg:"delimiter" default:":" help:"Separates the steps of a path."`
	pillarView
}

type pillarRawArgs struct {
	Key    any `arg:"key" help:"Top-level key to return, instead of everything."`
	Unmask any `arg:"unmask" default:"true" help:"Show the values."`
}

type pillarKeysArgs struct {
	Key       string `arg:"key,required" help:"Path of a dict."`
	Delimiter string `arg:"delimiter" default:":" help:"Separates the steps of the path."`
	Unmask    any    `arg:"unmask" help:"Makes no difference: keys are never masked."`
}

type pillarFilterArgs struct {
	Lookup *value.Map `arg:"lookup_dict,required" help:"Choices, keyed by globs."`
	Pillar string     `arg:"pillar,required" help:"Path of the pillar value that chooses."`
	layers
}

type pillarFileArgs struct {
	Path    string `arg:"path,required" help:"Path within a folder of pillar_roots."`
	Saltenv string `arg:"saltenv" help:"Environment to look in; all unless given."`
}

func pillarFuncs() []*funcs.Func {
	items := funcs.Define("pillar.items", "Compile the pillar anew and return it.", pillarItems)
	get := funcs.Define("pillar.get", "Return the pillar value at a path.", pillarGet)
	return []*funcs.Func{
		items, items.Alias("pillar.data"), get, get.Alias("pillar.fetch"),
		funcs.Define("pillar.file_exists", "Tell whether a folder of pillar_roots has a file.", pillarFileExists),
		funcs.Define("pillar.item", "Return the pillar values at some paths.", pillarItem),
		funcs.Define("pillar.keys", "List the keys of a dict in the pillar.", pillarKeys),
		funcs.Define("pillar.ls", "List the pillar's top-level keys.", func(c *funcs.Call, a pillarItemsArgs) (any, error) {
			all, err := pillarItems(c, a)
			m, _ := all.(*value.Map)
			return m.Keys(), err
		}),
		funcs.Define("pillar.obfuscate", "Return the pillar with each value replaced by its type.", func(c *funcs.Call, a pillarItemsArgs) (any, error) {
			all, err := pillarItems(c, a)
			return mapScalars(all, 0, func(v any) any { return "<" + value.TypeName(v) + ">" }), err
		}),
		funcs.Define("pillar.raw", "Return the pillar that the node holds.", func(c *funcs.Call, a pillarRawArgs) (any, error) {
			var found any = c.Pillar.Clone()
			if value.Truthy(a.Key) {
				found = lookupOr(c.Pillar, a.Key, &value.Map{})
			}
			return pillarView{Unmask: a.Unmask != false}.show(c, found), nil
		}),
		funcs.Define("pillar.filter_by", "Choose from a dict by a pillar value.", func(c *funcs.Call, a pillarFilterArgs) (any, error) {
			return a.choose(a.Lookup, traverseOr(c.Pillar, a.Pillar, ":", &value.List{}))
		}),
	}
}

// source is the pillar to read: the one at hand, unless an environment is named.
func (v pillarView) source(c *funcs.Call) (*value.Map, error) {
	if v.Pillarenv == "" && v.Saltenv == "" {
		return c.Pillar, nil
	}
	return v.fresh(c, nil)
}

func (v pillarView) fresh(c *funcs.Call, override *value.Map) (*value.Map, error) {
	if c.FreshPillar == nil {
		return merge.Merge(c.Pillar.Clone(), override, merge.Smart, false), nil
	}
	if v.Pillarenv == "" && value.Truthy(c.Opts.Get("pillarenv_from_saltenv")) {
		v.Pillarenv = cmp.Or(v.Saltenv, c.Opts.Text("saltenv"))
	}
	return c.FreshPillar(c.Ctx, v.Pillarenv, override)
}

// show masks pillar data unless that is declined. As in Salt, a template gets
// the data itself, and what it changes there later templates see.
func (v pillarView) show(c *funcs.Call, data any) any {
	if value.Truthy(v.Unmask) || v.Unmask == nil && (c.Rendering || c.PlainPillar) {
		return data
	}
	return mask(data)
}

func mask(data any) any {
	return mapScalars(data, 0, func(v any) any {
		if value.Truthy(v) {
			return redacted
		}
		return v
	})
}

func mapScalars(data any, depth int, replace func(any) any) any {
	if depth > value.MaxDepth {
		return nil
	}
	switch data := data.(type) {
	case *value.Map:
		out := value.NewMap(data.Len())
		for key, item := range data.All() {
			out.Set(key, mapScalars(item, depth+1, replace))
		}
		return out
	case *value.List:
		out := make([]any, len(data.Items))
		for i, item := range data.Items {
			out[i] = mapScalars(item, depth+1, replace)
		}
		return value.NewList(out...)
	}
	return replace(data)
}

func pillarGet(c *funcs.Call, a pillarGetArgs) (any, error) {
	pillar, err := a.source(c)
	if err != nil {
		return nil, err
	}
	found, ok := value.Traverse(pillar, a.Key, a.Delimiter)
	if a.Merge {
		if merged, fits := a.merged(c, found, ok); fits {
			return a.show(c, merged), nil
		}
		c.Logger().Error("pillar.get skips the merge: the default and the value must be two dicts or two lists", "key", a.Key)
	}
	switch {
	case ok:
		return a.show(c, found), nil
	case !a.Default.Given && value.Truthy(c.Opts.Get("pillar_raise_on_missing")):
		return nil, fmt.Errorf("pillar key not found: %s", a.Key)
	}
	return a.show(c, a.Default.Value), nil
}

func (a pillarGetArgs) merged(c *funcs.Call, found any, present bool) (merged any, fits bool) {
	switch base := value.Copy(a.Default.Value).(type) {
	case *value.Map:
		if a.MergeLists == nil {
			a.MergeLists = c.Opts.Get("pillar_merge_lists")
		}
		over, ok := found.(*value.Map)
		return merge.Update(base, over, value.Truthy(a.MergeLists)), ok || !present
	case *value.List:
		more, ok := value.Items(found)
		more = slices.DeleteFunc(slices.Clone(more), func(item any) bool { return value.Contains(base.Items, item) })
		return value.NewList(append(base.Items, more...)...), ok || !present
	}
	return nil, false
}

func pillarItems(c *funcs.Call, a pillarItemsArgs) (any, error) {
	if len(a.Keys) > 0 {
		return pillarItem(c, pillarItemArgs{a.Keys, "", ":", a.pillarView})
	}
	pillar, err := a.fresh(c, a.Override)
	if err != nil {
		return nil, err
	}
	if a.Unmask == nil && c.Opts.Get("pillar_mask_output") == false {
		a.Unmask = true
	}
	return a.show(c, pillar), nil
}

func pillarItem(c *funcs.Call, a pillarItemArgs) (any, error) {
	pillar, err := a.source(c)
	if a.Default == nil {
		a.Default = ""
	}
	return a.show(c, pick(pillar, a.Keys, a.Delimiter, a.Default)), err
}

func pillarKeys(c *funcs.Call, a pillarKeysArgs) (any, error) {
	found, ok := value.Traverse(c.Pillar, a.Key, a.Delimiter)
	if !ok {
		return nil, fmt.Errorf("pillar key not found: %s", a.Key)
	}
	m, ok := found.(*value.Map)
	if !ok {
		return nil, fmt.Errorf("pillar value in key %s is not a dict", a.Key)
	}
	return m.Keys(), nil
}

func pillarFileExists(c *funcs.Call, a pillarFileArgs) (any, error) {
	for env, dirs := range c.Opts.Map("pillar_roots").All() {
		if a.Saltenv != "" && env != a.Saltenv {
			continue
		}
		for _, dir := range value.Strings(dirs) {
			file := a.Path
			if !path.IsAbs(file) {
				file = path.Join(dir, file)
			}
			if found, err := c.Invoke("file.file_exists", []any{file}, nil); err != nil || found == true {
				return found, err
			}
		}
	}
	return false, nil
}
