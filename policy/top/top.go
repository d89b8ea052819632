// Package top reads top files and tells which SLS a node is given.
//
// [States] does it for a highstate and [LoadPillar] for pillar; Salt merges the
// two kinds by different rules. Rendering is the job of the caller's [Source].
package top

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
)

// Source renders top files.
type Source interface {
	// Envs lists the environments, in the order configured.
	Envs() ([]string, error)
	// States lists the dotted names of an environment's SLS, sorted.
	States(env string) ([]string, error)
	// Render renders an SLS as a top file; "" is the one that state_top names.
	Render(env, sls string) (data any, found bool, err error)
}

// MalformedError reports a top file that renders, but to the wrong shape.
type MalformedError struct {
	Problems []Problem
	// Listed is set if Salt returns these as a list, where for others it fails.
	Listed bool
}

// Problem is one fault in the shape of a top file.
type Problem struct {
	Message string
	// Path is the keys that lead to the fault, as far as they are known.
	Path []any
}

func (e *MalformedError) Error() string {
	messages := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		messages[i] = p.Message
	}
	return strings.Join(messages, "\n")
}

func (e *MalformedError) add(path []any, format string, args ...any) {
	e.Problems = append(e.Problems, Problem{fmt.Sprintf(format, args...), path})
}

func malformed(path []any, format string, args ...any) error {
	e := &MalformedError{}
	e.add(path, format, args...)
	return e
}

// load renders one top file, and splits off the names that it includes. A
// missing file is an empty one.
func load(src Source, env, sls string) (file *value.Map, includes []string, err error) {
	data, found, err := src.Render(env, sls)
	if err != nil || !found || !value.Truthy(data) {
		return nil, nil, err
	}
	file, ok := data.(*value.Map)
	if !ok {
		return nil, nil, malformed(nil, "The top file of saltenv '%s' is not formed as a dict (got %s)", env, value.TypeName(data))
	}
	if !file.Has("include") {
		return file, nil, nil
	}
	file = file.Clone()
	list, _ := file.Delete("include")
	if _, ok := value.Items(list); !ok {
		return nil, nil, malformed([]any{"include"}, "The include in the top file of saltenv '%s' is not formed as a list", env)
	}
	return file, value.Strings(list), nil
}

// section returns the map under key, which it adds if there is none.
func section(m *value.Map, key any) *value.Map {
	inner, ok := m.Lookup(key)
	if !ok {
		inner = &value.Map{}
		m.Set(key, inner)
	}
	return inner.(*value.Map)
}

// kindOf returns the matcher that a target's entries ask for.
func kindOf(entries []any) string {
	kind := "compound"
	for _, entry := range entries {
		if m, _ := entry.(*value.Map); m.Has("match") {
			kind = value.Str(m.Get("match"))
		}
	}
	return kind
}

// selector is an expression in a top file, with the name of its matcher.
type selector struct {
	expr any
	kind string
}

func (t selector) selects(n target.Node, nodegroups *value.Map) (bool, error) {
	m, err := target.Compile(t.expr, t.kind, target.Options{Nodegroups: nodegroups, Lenient: true})
	if err != nil {
		return false, fmt.Errorf("top file: %w", err)
	}
	return m.Match(n)
}

// unique returns names without repeats, in order.
func unique(names ...string) []string {
	var out []string
	for _, name := range names {
		if !slices.Contains(out, name) {
			out = append(out, name)
		}
	}
	return out
}
