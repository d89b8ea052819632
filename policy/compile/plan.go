package compile

import (
	"slices"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
)

// Plan is the states to run, in order. It leaves to whoever runs them what
// depends on results: listen, listen_in and aggregation.
type Plan struct {
	Steps []*Step
	// Disabled are left out because the grain state_runs_disabled names them.
	Disabled []*Chunk

	*Index
}

// Step is a chunk's turn. It comes after every step that it needs.
type Step struct {
	*Chunk
	// Preview marks the trial run by which a prereq learns whether the chunk
	// would change anything. The chunk has a second, real step later.
	Preview bool
	// In Needs, a Prereq points at a preview; the chunk that was previewed has a
	// Require on the one that declared the prereq.
	Needs []Need

	preview *Step  // of this step's chunk, if there is one
	waiters []Need // the reverse of Needs
	unmet   int    // how many of Needs are not yet in order
	needed  needMark
	rank    rank
}

// Need is a requisite, resolved to one step.
type Need struct {
	Step *Step
	Kind Kind
}

// Low returns what state.show_lowstate shows.
func (p *Plan) Low() *value.List {
	low := make([]any, len(p.Steps))
	for i, step := range p.Steps {
		low[i] = step.Low
	}
	return value.NewList(low...)
}

// Plan compiles the states for a run, and uses h up. The error is [Problems].
func (h *High) Plan() (*Plan, error) {
	problems := append(h.extend(h.extends, false), h.verify()...)
	if !slices.ContainsFunc(problems, func(p *Problem) bool { return p.Missing == nil }) {
		problems = append(problems, h.invert()...)
	}
	if problems != nil {
		return nil, problems
	}
	return h.plan(h.included())
}

// PlanAsDeclared is Plan without extend, exclude, use and the _in requisites,
// as state.show_low_sls has it.
func (h *High) PlanAsDeclared() (*Plan, error) {
	if err := h.Verify(); err != nil {
		return nil, err
	}
	return h.plan(h.states)
}

// Chunks returns the states as declared, in no useful order, passing over
// those that are faulty. It needs no requisite to be met.
func (h *High) Chunks() []*Chunk { return expand(h.states, new(Problems)) }

func expand(states []*state, problems *Problems) []*Chunk {
	all := make([]*Chunk, 0, len(states))
	for _, s := range states {
		for _, d := range s.decls {
			if !s.hidden() {
				all = append(all, chunks(s, d, problems)...)
			}
		}
	}
	return all
}

func (h *High) plan(states []*state) (*Plan, error) {
	plan, g := &Plan{}, &graph{disabled: h.compiler.setting("disabled_requisites")}
	disabled := value.Strings(h.compiler.call.Grains.Get("state_runs_disabled"))
	enabled := slices.DeleteFunc(expand(states, &g.problems), func(c *Chunk) bool {
		off := slices.ContainsFunc(disabled, func(pattern string) bool { return glob.Match(pattern, c.Module+"."+c.Function) })
		if off {
			plan.Disabled = append(plan.Disabled, c)
		} else if !h.compiler.CanWatch(c.Module) {
			c.watchAsRequire()
		}
		return off
	})
	g.connect(enabled)
	if plan.Steps, plan.Index = g.sort(), g.index; g.problems != nil {
		return nil, g.problems
	}
	return plan, nil
}
