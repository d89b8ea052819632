package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/agentshim/grains"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
)

type storeArgs struct {
	Destructive   bool `arg:"destructive" help:"Remove a grain that is set to None."`
	RefreshPillar bool `arg:"refresh_pillar" default:"true" help:"Fetch the pillar anew afterwards."`
}

type setvalsArgs struct {
	Grains *value.Map `arg:"grains,required" help:"Grains to set."`
	storeArgs
}

type grainValueArgs struct {
	Key   string `arg:"key,required" help:"Name or path of a grain."`
	Value any    `arg:"val,required" help:"The value."`
}

type setvalArgs struct {
	grainValueArgs
	storeArgs
}

type delimiterArgs struct {
	Delimiter string `arg:"delimiter" default:":" help:"Separates the steps of the path."`
}

type appendGrainArgs struct {
	grainValueArgs
	Convert bool `arg:"convert" help:"Make a list of a grain that is none."`
	delimiterArgs
}

type removeGrainArgs struct {
	grainValueArgs
	delimiterArgs
}

type setGrainArgs struct {
	Key         string `arg:"key,required" help:"Path of a grain."`
	Value       any    `arg:"val" default:"" help:"The value."`
	Force       bool   `arg:"force" help:"Also replace a list or dict, or put one in place of a plain value."`
	Destructive bool   `arg:"destructive" help:"Remove the grain if the value is None."`
	delimiterArgs
}

type deleteGrainArgs struct {
	Key         string `arg:"key,required" help:"Path of a grain."`
	Destructive bool   `arg:"destructive" help:"Remove the key too."`
	Force       bool   `arg:"force" help:"Also remove a list or dict."`
}

// grainsFile is the file "grains" in the config folder. Jobs take turns at it.
type grainsFile struct{ turn sync.Mutex }

func grainsFuncs() []*funcs.Func {
	file := &grainsFile{}
	unset := func(always bool) func(*funcs.Call, deleteGrainArgs) (any, error) {
		return func(c *funcs.Call, a deleteGrainArgs) (any, error) {
			return file.set(c, setGrainArgs{a.Key, nil, a.Force, always || a.Destructive, delimiterArgs{":"}})
		}
	}
	return []*funcs.Func{
		funcs.Define("grains.setvals", "Set grains, and keep them in the file grains.", file.setAll),
		funcs.Define("grains.setval", "Set a grain, and keep it in the file grains.", func(c *funcs.Call, a setvalArgs) (any, error) {
			return file.setAll(c, setvalsArgs{value.MapOf(a.Key, a.Value), a.storeArgs})
		}),
		funcs.Define("grains.set", "Set the grain at a path, and keep it in the file grains.", file.set),
		funcs.Define("grains.append", "Add to a grain that is a list.", file.append),
		funcs.Define("grains.remove", "Take an item out of a grain that is a list.", file.remove),
		funcs.Define("grains.delval", "Set a grain to None.", unset(false)),
		funcs.Define("grains.delkey", "Remove a grain.", unset(true)),
	}
}

func (f *grainsFile) setAll(c *funcs.Call, a setvalsArgs) (any, error) {
	if err := f.store(c, a); err != nil {
		return nil, fmt.Errorf("store the grains: %w", err)
	}
	var err error
	if _, isDaemon := c.Table.Lookup("saltutil.refresh_grains"); isDaemon {
		_, err = c.Invoke("saltutil.refresh_grains", nil, value.MapOf("refresh_pillar", a.RefreshPillar))
	}
	return a.Grains, err
}

func (f *grainsFile) store(c *funcs.Call, a setvalsArgs) error {
	f.turn.Lock()
	defer f.turn.Unlock()
	if c.Opts.Text("config_dir") == "" {
		return errors.New("this node has no config folder")
	}
	path, mode := filepath.Join(c.Opts.Text("config_dir"), "grains"), fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	stored := &value.Map{}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if stored, err = grains.ReadFile(path); err != nil {
			return err
		}
	}
	for name, grain := range a.Grains.All() {
		for _, all := range []*value.Map{stored, c.Grains} {
			if all.Set(name, grain); grain == nil && a.Destructive {
				all.Delete(name)
			}
		}
	}
	text, err := yaml.Dump(stored, yaml.Options{Flow: yaml.FlowNever, SortKeys: true})
	if err != nil {
		return err
	}
	return datadir.WriteFile(path, []byte(text), mode)
}

// put stores the top-level grain that results from a change at a path.
func (f *grainsFile) put(c *funcs.Call, a setGrainArgs) (changes any, refusal string, err error) {
	key, v, remove := a.Key, a.Value, a.Value == nil && a.Destructive
	for at := strings.LastIndex(key, a.Delimiter); at >= 0 && a.Delimiter != ""; at = strings.LastIndex(key, a.Delimiter) {
		step := key[at+len(a.Delimiter):]
		key = key[:at]
		found, exists := value.Traverse(c.Grains, key, a.Delimiter)
		switch parent := value.Copy(found).(type) {
		case *value.Map:
			if parent.Set(step, v); remove {
				parent.Delete(step)
			}
			v = parent
		case *value.List:
			v = putInList(parent, step, v)
		default:
			if exists && parent != step && !a.Force {
				return nil, fmt.Sprintf("The key '%s' value is '%s', which is different from the provided key '%s'. Use 'force=True' to overwrite.", key, value.Str(parent), step), nil
			}
			v = value.MapOf(step, v)
		}
		remove = false
	}
	changes, err = f.setAll(c, setvalsArgs{value.MapOf(key, v), storeArgs{a.Destructive, true}})
	return changes, "", err
}

// putInList sets a key in a list of names and of maps.
func putInList(list *value.List, key string, v any) *value.List {
	for i, item := range list.Items {
		if m, _ := item.(*value.Map); m.Has(key) || item == key {
			m = m.Clone()
			m.Set(key, v)
			list.Items[i] = m
			return list
		}
	}
	return value.NewList(append(list.Items, value.MapOf(key, v))...)
}

func isCollection(v any) bool {
	_, isList := value.Items(v)
	_, isMap := v.(*value.Map)
	return isList || isMap
}

func (f *grainsFile) set(c *funcs.Call, a setGrainArgs) (any, error) {
	unchanged := func(comment string, result bool) (any, error) {
		return value.MapOf("comment", comment, "changes", &value.Map{}, "result", result), nil
	}
	old, exists := value.Traverse(c.Grains, a.Key, a.Delimiter)
	switch guarded := old != nil && !a.Force; {
	case exists && value.Equal(old, a.Value) && (a.Value != nil || !a.Destructive):
		return unchanged("Grain is already set", true)
	case guarded && isCollection(old):
		return unchanged("The key '"+a.Key+"' exists but is a dict or a list. Use 'force=True' to overwrite.", false)
	case guarded && isCollection(a.Value):
		return unchanged("The key '"+a.Key+"' exists and the given value is a dict or a list. Use 'force=True' to overwrite.", false)
	}
	changes, refusal, err := f.put(c, a)
	if refusal != "" {
		return unchanged(refusal, false)
	}
	return value.MapOf("comment", "", "changes", changes, "result", true), err
}

func (f *grainsFile) append(c *funcs.Call, a appendGrainArgs) (any, error) {
	old, exists := value.Traverse(c.Grains, a.Key, a.Delimiter)
	items, isList := value.Items(old)
	switch {
	case exists && !isList && !a.Convert:
		return "The key " + a.Key + " is not a valid list", nil
	case old != nil && !isList:
		items = []any{old}
	}
	if a.indexIn(items) >= 0 {
		return "The val " + value.Str(a.Value) + " was already in the list " + a.Key, nil
	}
	more, isList := value.Items(a.Value)
	if !isList {
		more = []any{a.Value}
	}
	return f.putList(c, a.Key, a.delimiterArgs, slices.Concat(items, more))
}

func (f *grainsFile) remove(c *funcs.Call, a removeGrainArgs) (any, error) {
	old, exists := value.Traverse(c.Grains, a.Key, a.Delimiter)
	items, isList := value.Items(old)
	switch i := a.indexIn(items); {
	case exists && !isList:
		return "The key " + a.Key + " is not a valid list", nil
	case i < 0:
		return "The val " + value.Str(a.Value) + " was not in the list " + a.Key, nil
	default:
		return f.putList(c, a.Key, a.delimiterArgs, slices.Concat(items[:i], items[i+1:]))
	}
}

func (a grainValueArgs) indexIn(items []any) int {
	return value.Index(items, a.Value)
}

func (f *grainsFile) putList(c *funcs.Call, key string, delimiter delimiterArgs, items []any) (any, error) {
	changes, refusal, err := f.put(c, setGrainArgs{Key: key, Value: value.NewList(items...), delimiterArgs: delimiter})
	if refusal != "" {
		return refusal, nil
	}
	return changes, err
}
