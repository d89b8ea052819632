package impact

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/render"
)

// class is what holds for all nodes whose highstates have the same shapes before
// and after the change: which SLS it reaches, and which problems it brings.
type class struct {
	before, after    []compile.Name
	problems, unread []string
}

// classify returns the class of a comparison, if the SLS that the change reaches
// tell all that differs when they are read alone.
func classify(before, after *highstate, pairs []pair, outcome Outcome) (k class, ok bool) {
	k = class{before: before.reached(after), after: after.reached(before), problems: outcome.Problems, unread: outcome.Unread}
	isReached := func(c *compile.Chunk) bool {
		name := compile.Name{Env: c.Env, SLS: c.SLS}
		return slices.Contains(k.before, name) || slices.Contains(k.after, name)
	}
	if len(pairs) > MaxStates || slices.ContainsFunc(pairs, func(p pair) bool { return p.moved || !isReached(p.either()) }) {
		return k, false
	}
	for _, h := range []*highstate{before, after} {
		for _, reason := range h.failed {
			if reason != "" {
				return k, false
			}
		}
		if h.reworks(slices.DeleteFunc(slices.Clone(h.chunks), func(c *compile.Chunk) bool { return !isReached(c) }), k) {
			return k, false
		}
	}
	return k, true
}

// reached lists the SLS that the change touches, or that the other highstate lacks.
func (h *highstate) reached(other *highstate) (names []compile.Name) {
	for _, f := range h.high.Files {
		if h.touched[f.Name] || other.touched[f.Name] || !slices.ContainsFunc(other.high.Files, func(o *compile.File) bool { return o.Name == f.Name }) {
			names = append(names, f.Name)
		}
	}
	return names
}

// reworks reports whether extend, exclude or use may carry arguments into the reached states, or out of them.
func (h *highstate) reworks(reached []*compile.Chunk, k class) bool {
	for _, f := range h.high.Files {
		body, _ := f.Result.Data.(*value.Map)
		extends := body.Map("extend")
		if body.Has("exclude") || extends != nil && (slices.Contains(k.before, f.Name) || slices.Contains(k.after, f.Name)) ||
			slices.ContainsFunc(reached, func(c *compile.Chunk) bool { return extends.Has(c.ID) || extends.Has(c.Name) }) {
			return true
		}
	}
	return h.disabled || slices.ContainsFunc(h.chunks, func(c *compile.Chunk) bool { return c.Low.Has("use") || c.Low.Has("use_in") })
}

// within compares only the SLS that a class's change reaches. It fails if one does not render for this node.
func (n *node) within(k class) (Outcome, bool) {
	before, okBefore := n.declared(n.Before, k.before)
	after, okAfter := n.declared(n.After, k.after)
	if !okBefore || !okAfter || n.trace.mutates {
		return Outcome{}, false
	}
	outcome := n.describe(slices.DeleteFunc(n.differing(before, after), func(p pair) bool { return p.moved }), nil)
	outcome.Problems, outcome.Unread = slices.Concat(k.problems, outcome.Problems), k.unread
	return outcome, true
}

// declared gives the states of some SLS, without those that they include.
func (n *node) declared(t *tree.Tree, names []compile.Name) ([]*compile.Chunk, bool) {
	if len(names) == 0 {
		return nil, true
	}
	c := compile.New(n.plain(t).NewCall(n.ctx))
	c.Render = func(_ context.Context, in render.Input) (*render.Result, error) {
		r := n.render(t, in)
		if r.err != nil {
			return nil, r.err
		}
		own := *r.result
		if body, ok := own.Data.(*value.Map); ok {
			body = body.Clone()
			body.Delete("include")
			own.Data = body
		}
		return &own, nil
	}
	high, err := c.Load(names)
	return high.Chunks(), err == nil
}
