package top

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
)

// Options say for whom [States] works.
type Options struct {
	// Opts gives top_file_merging_strategy, env_order, state_top_saltenv,
	// default_top and nodegroups.
	Opts *value.Map
	// Saltenv, if set, is the only environment whose top file is read.
	Saltenv string
	Node    target.Node
}

// States returns what state.show_top shows: a map from each environment to a
// list of SLS names, which may repeat and may be globs. The error is the
// source's, or a [*MalformedError].
func States(ctx context.Context, src Source, o Options) (*value.Map, error) {
	envs, err := stateEnvs(src, o.Opts)
	if err != nil {
		return nil, err
	}
	read := envs
	if o.Saltenv != "" {
		read = []string{o.Saltenv}
	} else if only := o.Opts.Get("state_top_saltenv"); value.Truthy(only) {
		read = []string{value.Str(only)}
	}
	var tops []envTops
	for _, env := range read {
		files, err := loadStateTops(ctx, src, env)
		if err != nil {
			return nil, err
		}
		tops = append(tops, envTops{env, files})
	}
	merged, err := mergeTops(tops, o.Opts)
	if err == nil {
		err = verify(merged)
	}
	if err != nil {
		return nil, err
	}
	s := selection{Options: o, envs: envs, chosen: &value.Map{}}
	for env, targets := range merged.All() {
		if o.Saltenv == "" || env == o.Saltenv {
			if err := s.addTargets(env.(string), targets.(*value.Map), 0); err != nil {
				return nil, err
			}
		}
	}
	return s.chosen, nil
}

func stateEnvs(src Source, opts *value.Map) ([]string, error) {
	served, err := src.Envs()
	order := unique(value.Strings(opts.Get("env_order"))...)
	switch {
	case len(order) == 0:
		configured := opts.Map("file_roots").Names()
		return unique(slices.Concat([]string{"base"}, configured, served)...), err
	case len(served) == 0:
		return order, err
	}
	return slices.DeleteFunc(order, func(env string) bool { return !slices.Contains(served, env) }), err
}

// loadStateTops returns an environment's top file and those that it includes.
// As in Salt, includes go only one level deep.
func loadStateTops(ctx context.Context, src Source, env string) ([]*value.Map, error) {
	main, patterns, err := load(src, env, "")
	files := []*value.Map{main}
	if err != nil || len(patterns) == 0 {
		return files, err
	}
	available, err := src.States(env)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, pattern := range patterns {
		names = append(names, glob.Filter(pattern, available)...)
	}
	for _, sls := range unique(names...) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		file, _, err := load(src, env, sls)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func verify(merged *value.Map) error {
	e := &MalformedError{Listed: true}
	for env, targets := range merged.All() {
		if name, ok := env.(string); !ok {
			e.add([]any{env}, "Environment %s in top file is not formed as a string", value.Str(env))
		} else if name == "" {
			e.add([]any{env}, "Empty saltenv statement in top file")
		}
		for expr, entries := range targets.(*value.Map).All() {
			e.verifyEntries(env, expr, entries)
		}
	}
	if e.Problems != nil {
		return e
	}
	return nil
}

func (e *MalformedError) verifyEntries(env, expr, entries any) {
	at := []any{env, expr} // merging may have moved the entries
	list, ok := entries.(*value.List)
	if !ok {
		e.add(at, "Malformed topfile: state declarations for matcher %s in saltenv %s are not formed as a list (got %s)",
			value.Repr(expr), value.Repr(env), value.TypeName(entries))
		return
	}
	for _, entry := range list.Items {
		if entry == "" {
			e.add(at, "Environment %s contains an empty sls index", value.Str(env))
		}
		settings, isMap := entry.(*value.Map)
		if _, isText := entry.(string); !isText && !isMap {
			e.add(at, "The SLS name %s under %s in the top file is not a string; put it in quotes", value.Repr(entry), value.Repr(expr))
		}
		for _, v := range settings.All() {
			if !value.Truthy(v) {
				e.add(at, "Improperly formatted top file matcher in saltenv %s: %s file", value.Repr(entry), value.Str(v))
			}
		}
	}
}

// selection gathers the SLS of the targets that match.
type selection struct {
	Options
	envs   []string
	chosen *value.Map
}

func (s *selection) list(env string) *value.List {
	if !s.chosen.Has(env) {
		s.chosen.Set(env, &value.List{})
	}
	return s.chosen.Get(env).(*value.List)
}

func (s *selection) addTargets(env string, targets *value.Map, depth int) error {
	if depth > target.MaxNesting {
		return malformed([]any{env}, "Subfilters in the top file are nested more than %d deep", target.MaxNesting)
	}
	for expr, listed := range targets.All() {
		entries, ok := value.Items(listed)
		if !ok {
			entries = []any{listed}
		}
		matched, err := selector{expr, kindOf(entries)}.selects(s.Node, s.Opts.Map("nodegroups"))
		if err == nil && matched {
			err = s.addEntries(env, entries, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addEntries takes names, {subfilter: TARGETS} and {ENVIRONMENT: NAME}.
func (s *selection) addEntries(env string, entries []any, depth int) error {
	own := s.list(env)
	for _, entry := range entries {
		if name, ok := entry.(string); ok {
			own.Items = append(own.Items, name)
		}
		settings, _ := entry.(*value.Map)
		if err := s.addTargets(env, settings.Map("subfilter"), depth+1); err != nil {
			return err
		}
		if settings.Len() == 0 {
			continue
		}
		key, name := settings.At(settings.Len() - 1)
		if other, _ := key.(string); other == "base" || slices.Contains(s.envs, other) {
			if _, ok := name.(string); !ok {
				return malformed([]any{env}, "The entry %s in the top file must name one SLS of %s", value.Repr(settings), other)
			}
			list := s.list(other)
			list.Items = append(list.Items, name)
		}
	}
	return nil
}
