package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/render"
)

// Limits on an [Outcome].
const (
	MaxStates   = 500
	MaxProblems = 20
)

// Outcome is how a node's highstate would differ. Nodes may share one, so do not change it.
type Outcome struct {
	States []Difference
	// Problems are new ones, and failures of changed SLS.
	Problems []string
	// Unread names the SLS that the change does not touch, and that do not render here.
	Unread []string
}

// Affected reports whether anything would differ, or might.
func (o Outcome) Affected() bool { return len(o.States)+len(o.Problems) > 0 }

// Compare compiles a node's highstate before the change and after it.
func (c *Change) Compare(given Node) Outcome {
	n := c.newNode(given)
	outcome := n.compare()
	if n.trace.mutates {
		n.alone, n.trace = true, newTrace()
		n.trace.inputs[input{in: inGrains, whole: true}], n.trace.inputs[input{in: inPillar, whole: true}] = true, true
		outcome = n.compare()
	}
	return outcome
}

// highstate is a node's states in one tree.
type highstate struct {
	names    []compile.Name
	chunks   []*compile.Chunk
	problems []string
	// failed has the SLS that did not render, and why if the change touches them.
	failed map[string]string
	// touched has the SLS that could render otherwise in the other tree.
	touched map[compile.Name]bool
	// disabled is set if the node's grains leave some states out.
	disabled bool

	tree     *tree.Tree
	compiler *compile.Compiler
	high     *compile.High
}

func (n *node) compare() Outcome {
	var before, after highstate
	if n.traced(func() { before = n.top(n.Before) }).touched() {
		after = n.top(n.After)
	} else {
		after = before
		after.tree, after.failed = n.After, maps.Clone(before.failed)
	}
	if n.alone || n.trace.mutates || len(before.problems)+len(after.problems)+len(before.failed)+len(after.failed) > 0 {
		outcome, _ := n.inFull(&before, &after)
		return outcome
	}
	// The key stands for all that the top files read.
	key := fmt.Sprint(n.facts[inOpts].Get("saltenv"), before.names, after.names)
	n.trace = newTrace()
	if known, ok := n.outcomes.get(key, n); ok {
		return known
	}
	if k, ok := n.classes.get(key, n); ok {
		if outcome, ok := n.within(k); ok {
			return outcome
		}
	}
	outcome, pairs := n.inFull(&before, &after)
	if n.trace.mutates {
		return outcome
	}
	shaping := maps.Clone(n.trace.inputs)
	maps.DeleteFunc(shaping, func(_ input, shapes bool) bool { return !shapes })
	if k, ok := classify(&before, &after, pairs, outcome); ok && len(shaping) < len(n.trace.inputs) {
		if alike, ok := n.within(k); ok { // so that the first of a class is described as the others are
			n.classes.put(key, n, shaping, k)
			outcome = alike
		}
	}
	n.outcomes.put(key, n, n.trace.inputs, outcome)
	return outcome
}

// inFull compiles the whole highstate: in both trees, unless the change cannot reach it.
func (n *node) inFull(before, after *highstate) (outcome Outcome, pairs []pair) {
	n.trace.inputs[input{in: inGrains, key: "state_runs_disabled"}] = true
	if n.load(before); n.trace.touched() || !slices.Equal(before.names, after.names) {
		n.load(after)
		var problems []string
		pairs, problems = n.contrast(before, after)
		outcome = n.describe(pairs, problems)
	} else {
		after.high = before.high
	}
	for _, sls := range slices.Sorted(maps.Keys(before.failed)) {
		if before.failed[sls] == "" {
			outcome.Unread = append(outcome.Unread, sls)
		}
	}
	return outcome, pairs
}

func (n *node) open(h *highstate) {
	h.touched = map[compile.Name]bool{}
	h.compiler = n.compiler(h.tree, func(in render.Input, r rendered) {
		if r.trace.touched() {
			h.touched[compile.Name{Env: in.Saltenv, SLS: in.SLS}] = true
		}
		if r.err == nil || render.IsMissing(r.err) {
			return
		}
		name := cmp.Or(in.SLS, in.Path)
		if h.failed[name] = ""; r.trace.touched() {
			h.failed[name] = describe(r)
		}
	})
}

func (h *highstate) note(err error) {
	for _, p := range compile.ProblemsIn(err) {
		if p.Cause == nil {
			h.problems = append(slices.Clip(h.problems), p.Message)
		}
	}
}

func (n *node) top(t *tree.Tree) highstate {
	h := &highstate{tree: t, failed: map[string]string{}}
	n.open(h)
	names, err := h.compiler.Top()
	h.names = names
	h.note(err)
	return *h
}

func (n *node) load(h *highstate) {
	n.open(h)
	high, err := h.compiler.Load(h.names)
	h.high = high
	h.note(err)
}

// plan reports whether the states could be put in order.
func (h *highstate) plan() bool {
	plan, err := h.high.Plan()
	if err != nil {
		if len(h.failed) == 0 { // else what is missing may be in those
			h.note(err)
		}
		return false
	}
	h.disabled = len(plan.Disabled) > 0
	for _, step := range plan.Steps {
		if !step.Preview {
			h.chunks = append(h.chunks, step.Chunk)
		}
	}
	return true
}

func (h *highstate) asDeclared() {
	high, _ := h.compiler.Load(h.names) // its problems are known
	h.chunks = high.Chunks()
}

func (n *node) contrast(before, after *highstate) (pairs []pair, problems []string) {
	if planned := before.plan(); !after.plan() || !planned {
		before.asDeclared()
		after.asDeclared()
	}
	// The states of an SLS that fails in one tree are neither new nor removed, but unknown.
	unknown := func(c *compile.Chunk) bool { return before.failed[c.SLS]+after.failed[c.SLS] != "" }
	before.chunks, after.chunks = slices.DeleteFunc(before.chunks, unknown), slices.DeleteFunc(after.chunks, unknown)
	pairs = n.differing(before.chunks, after.chunks)
	problems = slices.DeleteFunc(slices.Clone(after.problems), func(p string) bool { return slices.Contains(before.problems, p) })
	for _, sls := range slices.Sorted(maps.Keys(after.failed)) {
		if _, was := before.failed[sls]; after.failed[sls] != "" {
			problems = append(problems, after.failed[sls])
		} else if !was {
			problems = append(problems, "the SLS "+sls+" would be added, and does not render here")
		}
	}
	for _, sls := range slices.Sorted(maps.Keys(before.failed)) {
		if _, is := after.failed[sls]; !is {
			problems = append(problems, "what the SLS "+sls+" does now is not known, since it does not render here")
		}
	}
	return pairs, problems
}

func (n *node) describe(pairs []pair, problems []string) (o Outcome) {
	if len(pairs)+len(problems) == 0 {
		return o
	}
	mask := n.masker(n.trace)
	for _, p := range pairs[:min(len(pairs), MaxStates)] {
		o.States = append(o.States, p.describe(mask))
	}
	for _, problem := range problems[:min(len(problems), MaxProblems)] {
		o.Problems = append(o.Problems, mask.message(problem))
	}
	if len(pairs) > MaxStates {
		o.Problems = append(o.Problems, fmt.Sprintf("%d more states differ, and are not shown", len(pairs)-MaxStates))
	}
	return o
}
