package builtin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/merge"
)

type configGetArgs struct {
	Key        string `arg:"key,required" help:"Path to look up, such as app:port."`
	Default    any    `arg:"default" default:"" help:"What to return if there is nothing there."`
	Delimiter  string `arg:"delimiter" default:":" help:"Separates the steps of the path."`
	Merge      any    `arg:"merge" help:"Merge the sources first: recurse or overwrite."`
	OmitOpts   bool   `arg:"omit_opts" help:"Skip the node's configuration."`
	OmitPillar bool   `arg:"omit_pillar" help:"Skip the pillar."`
	OmitMaster bool   `arg:"omit_master" help:"Skip the master's configuration in the pillar."`
	OmitGrains bool   `arg:"omit_grains" help:"Skip the grains."`
}

type configOptionArgs struct {
	Key        string `arg:"value,required" help:"Top-level key to look up."`
	Default    any    `arg:"default" help:"What to return if no source has it; '' unless given."`
	OmitOpts   bool   `arg:"omit_opts" help:"Skip the node's configuration."`
	OmitGrains bool   `arg:"omit_grains" help:"Skip the grains."`
	OmitPillar bool   `arg:"omit_pillar" help:"Skip the pillar."`
	OmitMaster bool   `arg:"omit_master" help:"Skip the master's configuration in the pillar."`
	OmitAll    bool   `arg:"omit_all" help:"Skip all four."`
	Wildcard   bool   `arg:"wildcard" help:"Take the key as a glob, and return a dict of matches."`
}

type configMergeArgs struct {
	Key        string `arg:"value,required" help:"Top-level key to look up."`
	Default    any    `arg:"default" default:"" help:"What to return if no source has it."`
	OmitOpts   bool   `arg:"omit_opts" help:"Skip the node's configuration."`
	OmitMaster bool   `arg:"omit_master" help:"Skip the master's configuration in the pillar."`
	OmitPillar bool   `arg:"omit_pillar" help:"Skip the pillar."`
}

type dotValsArgs struct {
	Prefix string `arg:"value,required" help:"What comes before the dot."`
}

type modeArgs struct {
	Mode any `arg:"mode,required" help:"A file mode."`
}

type backupArgs struct {
	Backup string `arg:"backup" help:"Mode to return, if not empty."`
}

type uriArgs struct {
	URI string `arg:"uri,required" help:"A file's source."`
}

func configFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("config.get", "Return the value at a path in the configuration, else the grains, else the pillar.", configGet),
		funcs.Define("config.option", "Return a top-level key of the configuration, else the grains, else the pillar.", configOption),
		funcs.Define("config.merge", "Return a top-level key, joining the lists or dicts of the configuration and the pillar.", configMerge),
		funcs.Define("config.items", "Return the node's configuration.", configItems),
		funcs.Define("config.dot_vals", "Return the settings whose names start with a prefix and a dot.", func(c *funcs.Call, a dotValsArgs) (any, error) {
			return keysLike(func(key string) bool { return strings.HasPrefix(key, a.Prefix+".") }, c.Pillar.Map("master"), c.Opts), nil
		}),
		funcs.Define("config.manage_mode", "Return a file mode as four octal digits.", func(_ *funcs.Call, a modeArgs) (any, error) {
			if a.Mode == nil {
				return nil, nil
			}
			digits := strings.TrimLeft(strings.Trim(value.Str(a.Mode), `"'`), "0o")
			return strings.Repeat("0", max(0, 4-len(digits))) + digits, nil
		}),
		funcs.Define("config.backup_mode", "Return the mode given, else the option backup_mode.", func(c *funcs.Call, a backupArgs) (any, error) {
			return cmp.Or(a.Backup, c.Opts.Text("backup_mode")), nil
		}),
		funcs.Define("config.valid_fileproto", "Tell whether a source has a scheme that Salt knows.", func(_ *funcs.Call, a uriArgs) (any, error) {
			scheme, _, ok := strings.Cut(a.URI, ":")
			return ok && slices.Contains([]string{"salt", "file", "http", "https", "ftp", "swift", "s3"}, scheme), nil
		}),
	}
}

// configItems keeps the copy of the pillar in the options from showing.
func configItems(c *funcs.Call, _ funcs.None) (any, error) {
	opts := c.Opts.Clone()
	if opts.Has("pillar") && !c.Rendering {
		opts.Set("pillar", mask(opts.Get("pillar")))
	}
	return opts, nil
}

// sources lists where settings come from, the strongest first.
func (a configGetArgs) sources(c *funcs.Call) []*value.Map {
	all := []*value.Map{c.Opts, c.Grains, c.Pillar, c.Pillar.Map("master"), builtinOptions()}
	for i, omit := range []bool{a.OmitOpts, a.OmitGrains, a.OmitPillar, a.OmitMaster} {
		if omit {
			all[i] = nil
		}
	}
	return all
}

func builtinOptions() *value.Map {
	return value.MapOf("test.foo", "unconfigured", "hosts.file", "/etc/hosts", "aliases.file", "/etc/aliases", "ca.cert_base_path", "/etc/pki")
}

func configGet(c *funcs.Call, a configGetArgs) (any, error) {
	sources := a.sources(c)
	if a.Merge != nil {
		sources = []*value.Map{a.merged(c)}
	}
	for _, source := range sources {
		if found, ok := value.Traverse(source, a.Key, a.Delimiter); ok {
			return shownSetting(c, source, found), refuseSDB(c, found)
		}
	}
	return a.Default, nil
}

// merged lays the sources over each other, as far as the key's first step leads.
func (a configGetArgs) merged(c *funcs.Call) *value.Map {
	strategy := merge.Recurse
	if a.Merge == "overwrite" {
		strategy = merge.Overwrite
	}
	first, _, _ := strings.Cut(a.Key, a.Delimiter)
	all := &value.Map{}
	for _, source := range slices.Backward(configGetArgs{}.sources(c)) {
		if branch, ok := source.Lookup(first); ok {
			all = merge.Into(all, value.MapOf(first, value.Copy(branch)), strategy, value.Truthy(c.Opts.Get("pillar_merge_lists")))
		}
	}
	return all
}

// shownSetting masks a list or dict of the pillar that salt-call is about to print.
func shownSetting(c *funcs.Call, source *value.Map, found any) any {
	switch found.(type) {
	case *value.Map, *value.List:
		if source == c.Pillar && c.Published != nil && c.Opts.Text("__cli") == "salt-call" {
			return mask(found)
		}
	}
	return found
}

// refuseSDB fails where Salt would fetch a value from a secret store.
func refuseSDB(c *funcs.Call, found any) error {
	uri, _ := found.(string)
	rest, ok := strings.CutPrefix(uri, "sdb://")
	if profile, _, _ := strings.Cut(rest, "/"); ok && (c.Opts.Has(profile) || c.Pillar.Has(profile)) {
		return fmt.Errorf("sdb is not supported, so %s cannot be read; put the value in the pillar", uri)
	}
	return nil
}

func configOption(c *funcs.Call, a configOptionArgs) (any, error) {
	sources := configGetArgs{
		OmitOpts: a.OmitOpts || a.OmitAll, OmitGrains: a.OmitGrains || a.OmitAll,
		OmitPillar: a.OmitPillar || a.OmitAll, OmitMaster: a.OmitMaster || a.OmitAll,
	}.sources(c)
	if a.Wildcard {
		slices.Reverse(sources)
		found := keysLike(func(key string) bool { return glob.Match(a.Key, key) }, sources...)
		if found.Len() == 0 && a.Default != nil {
			return a.Default, nil
		}
		return found, nil
	}
	for _, source := range sources {
		if found, ok := source.Lookup(a.Key); ok {
			return shownSetting(c, source, found), nil
		}
	}
	return cmp.Or[any](a.Default, ""), nil
}

// keysLike gathers the accepted keys of each source; a later source wins.
func keysLike(accept func(string) bool, sources ...*value.Map) *value.Map {
	found := &value.Map{}
	for _, source := range sources {
		for key, setting := range source.All() {
			if accept(value.Str(key)) {
				found.Set(key, setting)
			}
		}
	}
	return found
}

func configMerge(c *funcs.Call, a configMergeArgs) (any, error) {
	var joined any
	sources := []*value.Map{c.Opts, c.Pillar.Map("master"), c.Pillar}
	for i, omit := range []bool{a.OmitOpts, a.OmitMaster, a.OmitPillar} {
		if omit {
			continue
		}
		next := sources[i].Get(a.Key)
		switch stronger := joined.(type) {
		case nil:
			joined = next
		case *value.List:
			more, _ := value.Items(next)
			joined = value.NewList(slices.Concat(stronger.Items, more)...)
		case *value.Map:
			weaker := sources[i].Map(a.Key).Clone()
			weaker.Update(stronger)
			joined = weaker
		}
	}
	if joined == nil {
		return lookupOr(builtinOptions(), a.Key, a.Default), nil
	}
	return joined, nil
}
