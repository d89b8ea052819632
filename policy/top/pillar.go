package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
)

// Pillar is the merged top file of pillar.
type Pillar struct {
	sections []*pillarSection
}

type pillarSection struct {
	env      string
	rules    []rule
	optional map[string]bool
}

// rule is one target and its SLS.
type rule struct {
	selector
	matchers []any // the {match: KIND} entries, as written
	names    []string
	order    int64
}

// Choice is the SLS that a node is given in one environment. They may be globs.
type Choice struct {
	Env   string
	Names []string
}

// LoadPillar merges the top files of envs, with the files that they include.
// Any of them may speak for any environment, and a later one replaces the
// targets that it repeats. The result holds what could be read despite errs.
func LoadPillar(src Source, envs []string) (p *Pillar, errs []error) {
	p = &Pillar{}
	for _, env := range envs {
		main, includes, err := load(src, env, "")
		if err != nil {
			errs = append(errs, renderError("Primary Top file", err))
		}
		files := []*value.Map{main}
		for _, sls := range unique(includes...) {
			file, _, err := load(src, env, sls)
			if err != nil {
				errs = append(errs, renderError("Top file "+sls, err))
			}
			files = append(files, file)
		}
		for _, file := range files {
			if err := p.add(file); err != nil {
				return &Pillar{}, append(errs, err)
			}
		}
	}
	for _, s := range p.sections {
		slices.SortStableFunc(s.rules, func(a, b rule) int { return cmp.Compare(a.order, b.order) })
	}
	return p, errs
}

func renderError(file string, err error) error {
	return fmt.Errorf("Rendering %s failed, render error:\n%w", file, err) //nolint:staticcheck // Salt's wording
}

func (p *Pillar) add(file *value.Map) error {
	const prefix = "Error encountered while rendering pillar top file"
	for env, body := range file.All() {
		targets, ok := body.(*value.Map)
		if !ok && (body == nil || value.Truthy(body)) {
			return malformed([]any{env}, "%s: environment %s holds no targets", prefix, value.Repr(env))
		}
		for expr, listed := range targets.All() {
			entries, ok := value.Items(listed)
			if !ok {
				return malformed([]any{env, expr}, "%s: the SLS of target %s are not formed as a list", prefix, value.Repr(expr))
			}
			p.section(value.Str(env)).add(expr, entries)
		}
	}
	return nil
}

func (p *Pillar) find(env string) int {
	return slices.IndexFunc(p.sections, func(s *pillarSection) bool { return s.env == env })
}

func (p *Pillar) section(env string) *pillarSection {
	if p.find(env) < 0 {
		p.sections = append(p.sections, &pillarSection{env: env, optional: map[string]bool{}})
	}
	return p.sections[p.find(env)]
}

func (s *pillarSection) add(expr any, entries []any) {
	r := rule{selector: selector{expr, kindOf(entries)}}
	optional := false
	for _, entry := range entries {
		if name, ok := entry.(string); ok && !slices.Contains(r.names, name) {
			r.names = append(r.names, name)
		}
		settings, _ := entry.(*value.Map)
		if settings.Has("match") {
			r.matchers = append(r.matchers, settings)
		}
		if order, ok := settings.Lookup("order"); ok {
			number, _ := strconv.ParseFloat(value.Str(order), 64) // anything else counts as 0
			r.order = int64(number)
		}
		optional = optional || value.Truthy(settings.Get("ignore_missing"))
	}
	for _, name := range r.names {
		s.optional[name] = s.optional[name] || optional
	}
	if i := slices.IndexFunc(s.rules, func(old rule) bool { return value.Equal(old.expr, expr) }); i >= 0 {
		s.rules[i] = r
	} else {
		s.rules = append(s.rules, r)
	}
}

// Optional reports whether ignore_missing covers an SLS.
func (p *Pillar) Optional(env, sls string) bool {
	i := p.find(env)
	return i >= 0 && p.sections[i].optional[sls]
}

// Select returns n's SLS. If pillarenv is set, other environments do not count.
func (p *Pillar) Select(n target.Node, pillarenv string, nodegroups *value.Map) ([]Choice, error) {
	var choices []Choice
	for _, s := range p.sections {
		if pillarenv != "" && s.env != pillarenv {
			continue
		}
		var names []string
		for _, r := range s.rules {
			if ok, err := r.selects(n, nodegroups); err != nil {
				return nil, err
			} else if ok {
				names = append(names, r.names...)
			}
		}
		if names != nil {
			choices = append(choices, Choice{s.env, unique(names...)})
		}
	}
	return choices, nil
}

// Value returns the merged file, as the pillar.show_top runner shows it.
func (p *Pillar) Value() *value.Map {
	top := &value.Map{}
	for _, s := range p.sections {
		for _, r := range s.rules {
			entries := slices.Clone(r.matchers)
			for _, name := range r.names {
				entries = append(entries, name)
			}
			section(top, s.env).Set(r.expr, value.NewList(entries...))
		}
	}
	return top
}
