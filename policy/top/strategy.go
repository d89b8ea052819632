package top

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// envTops is an environment's top file, then those that it includes.
type envTops struct {
	env   string
	files []*value.Map
}

func (t envTops) empty() bool {
	return !slices.ContainsFunc(t.files, func(file *value.Map) bool { return file.Len() > 0 })
}

// merger builds one top file, from environment to target to entries.
type merger struct {
	top *value.Map
	err error
}

// mergeTops applies top_file_merging_strategy. As in Salt, an unknown one is "merge".
func mergeTops(tops []envTops, opts *value.Map) (*value.Map, error) {
	m := merger{top: &value.Map{}}
	switch opts.Text("top_file_merging_strategy") {
	case "same":
		fallback := "base"
		if opts.Has("default_top") {
			fallback = value.Str(opts.Get("default_top"))
		}
		m.same(tops, fallback)
	case "merge_all":
		for _, t := range tops {
			m.addAll(t.files, gather)
		}
	default:
		m.baseFirst(tops)
	}
	return m.top, m.err
}

// baseFirst lets base speak for any environment, and each other one for itself
// if base has not.
func (m *merger) baseFirst(tops []envTops) {
	for _, t := range tops {
		if t.env == "base" {
			m.addAll(t.files, replace)
		}
	}
	for _, t := range tops {
		for _, file := range t.files {
			if t.env != "base" && !m.top.Has(t.env) {
				m.add(file, t.env, replace)
			}
		}
	}
}

// same lets each environment speak only for itself. One with no top file uses
// its section in the fallback's.
func (m *merger) same(tops []envTops, fallback string) {
	spare := slices.IndexFunc(tops, func(t envTops) bool { return t.env == fallback })
	for _, t := range tops {
		if t.empty() && spare >= 0 {
			t.files = tops[spare].files
		}
		for _, file := range t.files {
			m.add(file, t.env, replace)
		}
	}
}

func (m *merger) addAll(files []*value.Map, combine func(old, next any) any) {
	for _, file := range files {
		for env := range file.All() {
			m.add(file, env, combine)
		}
	}
}

// add takes one environment's section of a file.
func (m *merger) add(file *value.Map, env any, combine func(old, next any) any) {
	body, present := file.Lookup(env)
	targets, ok := body.(*value.Map)
	if present && !ok && (body == nil || value.Truthy(body)) {
		m.err = malformed([]any{env}, "Unable to render top file. No targets found for saltenv %s.", value.Repr(env))
	}
	for expr, entries := range targets.All() {
		merged := section(m.top, env)
		if old, ok := merged.Lookup(expr); ok {
			entries = combine(old, entries)
		}
		merged.Set(expr, entries)
	}
}

func replace(_, next any) any { return next }

// gather joins two lists of entries. Only the last setting survives.
func gather(old, next any) any {
	var setting, names []any
	for i, listed := range []any{old, next} {
		entries, ok := value.Items(listed)
		if !ok {
			return listed // verify reports it
		}
		earlier := names
		for _, entry := range entries {
			if _, ok := entry.(*value.Map); ok {
				setting = []any{entry}
			} else if name, ok := entry.(string); ok && (i == 0 || !slices.Contains(earlier, any(name))) {
				names = append(names, name)
			}
		}
	}
	return value.NewList(append(setting, names...)...)
}
