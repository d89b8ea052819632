package pillar

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/top"
)

// MaxIncludeDepth is the longest chain of SLS that include each other.
const MaxIncludeDepth = 100

// topSource is a run as a [top.Source].
type topSource struct{ *run }

func (s topSource) Envs() ([]string, error) {
	others := slices.DeleteFunc(slices.Clone(s.roots.envs), func(env string) bool { return env == "base" })
	return append([]string{"base"}, others...), nil
}

func (s topSource) States(env string) ([]string, error) { return s.roots.States(env) }

func (s topSource) Render(env, sls string) (any, bool, error) {
	name := diskName(strings.TrimPrefix(s.option("state_top", "top.sls"), "salt://"))
	_, found := s.roots.find(env, name)
	if sls != "" {
		name, found = s.roots.findSLS(env, sls)
	}
	if !found {
		return nil, false, nil
	}
	result, err := s.render(render.Input{Saltenv: env, Path: name})
	if err != nil {
		return nil, true, cmp.Or(context.Cause(s.ctx), err)
	}
	s.tops = append(s.tops, result)
	return result.Data, true, nil
}

func (r *run) loadTop() (*top.Pillar, []error) {
	envs, _ := topSource{r}.Envs()
	switch {
	case r.Pillarenv != "":
		envs = []string{r.Pillarenv}
	case r.strategy == merge.None:
		envs = []string{cmp.Or(r.Saltenv, "base")}
	}
	return top.LoadPillar(topSource{r}, envs)
}

func (r *run) render(in render.Input) (*render.Result, error) {
	if r.ctx.Err() != nil {
		return nil, context.Cause(r.ctx)
	}
	in.FullPath, _ = r.roots.find(in.Saltenv, in.Path)
	return r.renderer.Render(r.ctx, in)
}

// fromFiles merges the SLS that the top file gives the node, over a copy of start.
func (r *run) fromFiles(start merged) merged {
	all := start.copy()
	choices, err := r.topFile.Select(r.node(), r.Pillarenv, r.Opts.Map("nodegroups"))
	if err != nil {
		r.fail(err)
	}
	order := value.Strings(r.Opts.Get("env_order"))
	rank := func(c top.Choice) uint { return uint(slices.Index(order, c.Env)) } // the unlisted come last
	slices.SortStableFunc(choices, func(a, b top.Choice) int { return cmp.Compare(rank(a), rank(b)) })
	for _, choice := range choices {
		if !r.roots.has(choice.Env) {
			r.failAt(r.atTop(choice.Env), "No matching pillar environment for environment '%s' found", choice.Env)
			continue
		}
		e := envRun{run: r, env: choice.Env, rendered: map[string]merged{}}
		for _, pattern := range choice.Names {
			for _, sls := range e.expand(pattern) {
				r.merge(&all, e.load(sls, nil, r.inTop(choice.Env, pattern)))
			}
		}
	}
	return all
}

// envRun renders the SLS of one environment.
type envRun struct {
	*run
	env string
	// rendered holds each file's own data, without what it includes. As in
	// Salt, that is all that a second include of the file brings.
	rendered map[string]merged
	depth    int
}

// expand returns the SLS that the patterns match, or else the last pattern.
func (e *envRun) expand(patterns ...string) []string {
	var names []string
	for _, pattern := range patterns {
		matched, err := e.roots.match(e.env, pattern)
		if err != nil {
			e.failQuietly(fmt.Sprintf("Listing the SLS of environment '%s' failed", e.env), ": ", err)
		}
		names = append(names, matched...)
	}
	if names == nil {
		return patterns[len(patterns)-1:]
	}
	return names
}

// load renders an SLS together with what it includes.
func (e *envRun) load(sls string, defaults *value.Map, named place) merged {
	name, found := e.roots.findSLS(e.env, sls)
	if !found {
		if len(e.roots.dirs[e.env]) > 0 && !e.topFile.Optional(e.env, sls) {
			e.failAt(named, "Specified SLS '%s' in environment '%s' is not available on the salt master", sls, e.env)
		}
		return merged{}
	}
	own, includes, file := e.renderSLS(sls, name, defaults)
	e.rendered[sls] = own
	if len(includes) == 0 {
		return own
	}
	if e.depth == MaxIncludeDepth {
		e.failAt(in(file, "include"), "The includes of SLS '%.200s' are nested more than %d deep", sls, MaxIncludeDepth)
		e.stopped = true
		return own
	}
	e.depth++
	parts := e.includeAll(file, includes, sls, path.Base(name) == "init.sls" && name != "init.sls", defaults)
	e.depth--
	if e.enabled("pillar_includes_override_sls", false) {
		parts = slices.Insert(parts, 0, own)
	} else {
		parts = append(parts, own)
	}
	whole := parts[0].copy()
	for _, part := range parts[1:] {
		e.merge(&whole, part)
	}
	return whole
}

func (e *envRun) renderSLS(sls, name string, defaults *value.Map) (own merged, includes []any, result *render.Result) {
	if e.stopped {
		return merged{}, nil, nil
	}
	result, err := e.render(render.Input{Saltenv: e.env, SLS: sls, Path: name, Context: defaults})
	if err != nil {
		e.failQuietly(fmt.Sprintf("Rendering SLS '%s' failed", sls), ", render error:\n", err)
		return merged{}, nil, nil
	}
	data, ok := result.Data.(*value.Map)
	if !ok && value.Truthy(result.Data) {
		e.failAt(in(result), "SLS '%s' does not render to a dictionary", sls)
	}
	if includes, ok = value.Items(data.Get("include")); ok {
		data = data.Clone()
		data.Delete("include")
	} else if data.Has("include") {
		e.failAt(in(result, "include"), "Include Declaration in SLS '%s' is not formed as a list", sls)
	}
	return e.located(fmt.Sprintf("SLS '%s' in environment '%s'", sls, e.env), data, func(keys ...any) (render.Position, bool) {
		at, ok := result.Origin(keys...)
		if full, found := e.roots.find(e.env, at.File); found {
			at.File = full
		}
		return at, ok
	}), includes, result
}

// includeAll loads the items of an include list: NAME, or {NAME: {key, defaults}}.
// As in Salt, defaults stay in force for the plain names that follow.
func (e *envRun) includeAll(file *render.Result, items []any, sls string, isInit bool, defaults *value.Map) (parts []merged) {
	for i, item := range items {
		at := in(file, "include", i)
		var settings *value.Map
		if m, ok := item.(*value.Map); ok && m.Len() > 0 {
			var given any
			item, given = m.At(0)
			if settings, ok = given.(*value.Map); !ok {
				item = m
			}
			defaults = settings.Map("defaults")
		}
		name, ok := item.(string)
		if !ok {
			e.failAt(at, "An include in SLS '%s' is neither a name, nor a name with 'key' and 'defaults' indented below it", sls)
			continue
		}
		for _, included := range e.expand(includePatterns(name, sls, isInit)...) {
			part, done := e.rendered[included]
			if !done {
				part = e.load(included, defaults, at)
			}
			if part.data.Len() == 0 {
				continue
			}
			if key := settings.Get("key"); value.Truthy(key) {
				part = part.under(strings.Split(value.Str(key), ":"))
			}
			parts = append(parts, part)
		}
	}
	return parts
}

// includePatterns returns both of Salt's readings of a name: from the root, with
// any leading dots dropped, and then as written.
func includePatterns(name, sls string, isInit bool) []string {
	fromRoot := strings.ReplaceAll(strings.TrimLeft(name, "."), "/", ".")
	relative, ok := strings.CutPrefix(name, ".")
	if !ok {
		return []string{fromRoot, name}
	}
	parents := strings.Split(sls, ".")
	if !isInit {
		parents = parents[:len(parents)-1]
	}
	return []string{fromRoot, strings.Join(append(parents, relative), ".")}
}
