package compile

import (
	"slices"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
)

// graph joins steps by their requisites.
type graph struct {
	disabled []string // requisites that are not to count
	steps    []*Step
	stepOf   map[*Chunk]*Step
	index    *Index
	links    int
	problems Problems
}

// needMark is the last requisite that reached a step. A chunk's requisites are
// linked one kind after another, so that is enough to tell a repeat.
type needMark struct {
	by   *Step
	kind Kind
}

func (g *graph) connect(chunks []*Chunk) {
	g.index, g.stepOf = NewIndex(chunks), make(map[*Chunk]*Step, len(chunks))
	for _, c := range chunks {
		g.stepOf[c] = &Step{Chunk: c}
		g.steps = append(g.steps, g.stepOf[c])
	}
	for _, c := range chunks {
		// This is Salt's order, which shows in how far states move forward.
		for _, kind := range []Kind{Require, RequireAny, Watch, WatchAny, Prereq, Onfail, OnfailAny, OnfailAll, Onchanges, OnchangesAny} {
			if refs := c.Low.Get(kind.String()); value.Truthy(refs) && !slices.Contains(g.disabled, kind.String()) {
				g.require(g.stepOf[c], kind, refs)
			}
			if g.links > MaxLinks {
				g.problems.add(c.placeOf(kind.String()), "Requisites join more than %d pairs of states; let one state require the many, and the rest require that one", MaxLinks)
				return
			}
		}
	}
}

func (g *graph) require(s *Step, kind Kind, refs any) {
	items, ok := value.Items(refs)
	if !ok {
		g.problems.add(s.placeOf(kind.String()), "The %s statement in %s needs to be formed as a list", kind, s.state)
	}
	for i, item := range items {
		ref, ok := ParseRef(item)
		targets := g.index.Find(ref)
		switch {
		case isBlank(item):
		case !ok:
			g.problems.add(s.placeOf(kind.String()).child(i), "Requisite [%s: %s] in state [%s] in SLS [%s] must have a string as the value", kind, value.Repr(item), s.Name, s.SLS)
		case len(targets) > 0:
			g.requireAll(s, kind, targets)
		case ref.Module != "sls" || glob.IsLiteral(ref.Name):
			g.problems.missing(s.placeOfRef(kind, item), ref, "Referenced state does not exist for requisite [%s: (%s)] in state [%s] in SLS [%s]%s",
				kind, ref, s.Name, s.SLS, g.index.hint(ref))
		}
	}
}

func (g *graph) requireAll(s *Step, kind Kind, targets []*Chunk) {
	for _, c := range targets {
		target := g.stepOf[c]
		if target.needed == (needMark{s, kind}) {
			continue
		}
		target.needed = needMark{s, kind}
		if kind == Prereq {
			g.prereq(s, target)
			continue
		}
		if s.preview != nil {
			g.link(s.preview, kind, target)
		}
		g.link(s, kind, target)
	}
}

// prereq puts s between a preview of target and target itself.
func (g *graph) prereq(s, target *Step) {
	s.Low.Set("__prerequiring__", true)
	target.Low.Set("__prereq__", true)
	if target.preview == nil {
		target.preview = &Step{Chunk: target.Chunk, Preview: true}
		g.steps = append(g.steps, target.preview)
		for _, need := range target.Needs {
			if need.Kind != Prereq {
				g.link(target.preview, need.Kind, need.Step)
			}
		}
	}
	g.link(s, Prereq, target.preview)
	g.link(target, Require, s)
	if s.preview != nil {
		g.link(s.preview, Prereq, target.preview)
	}
}

func (g *graph) link(s *Step, kind Kind, needed *Step) {
	s.Needs = append(s.Needs, Need{needed, kind})
	needed.waiters = append(needed.waiters, Need{s, kind})
	g.links++
}

// placeOfRef finds an item of a requisite, which may have been a watch.
func (c *Chunk) placeOfRef(kind Kind, item any) place {
	for _, a := range c.decl.args {
		key, refs := a.first()
		list, _ := value.Items(refs)
		if i := value.Index(list, item); i >= 0 && isRequisite(key) {
			return a.place().child(key, i)
		}
	}
	return c.placeOf(kind.String())
}
