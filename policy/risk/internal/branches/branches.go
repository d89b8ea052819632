// Package branches steers the renders of a template down all its branches.
//
// An [Explorer] is the guide of each render, for as long as [Explorer.Next] says
// so. It tries every combination of choices if they are few, and otherwise sees
// to it that each branch is taken once.
package branches

import (
	"slices"

	"github.com/brinemesh/brine/policy/jinja"
)

// Limits on one template.
const (
	combinations     = 48 // renders that go to combinations
	combinationSteps = 200_000
	MaxRenders       = 400
	MaxSteps         = 8_000_000 // of all renders together
	maxArms          = 256
)

// choice is one way at one site. At a condition, arm 0 is the expected way.
type choice struct {
	at  jinja.Site
	arm int
}

// plan is the start of a render: the choices of an earlier one, and then another.
type plan struct {
	before []choice
	last   choice
}

// Explorer is a [jinja.Guide]. The zero Explorer is ready for use.
type Explorer struct {
	jinja.Progress
	// Faults are the imports that failed in the current render.
	Faults []*jinja.Error
	// Contrary names the files in which the current render overruled a known value.
	Contrary []string

	renders, steps int
	combined       []plan // to try, the shortest first
	uncovered      []plan // one for each arm that has been seen
	known, taken   map[choice]bool
	natural        map[choice]bool // how known values have come out: arm 1 is true

	planned  map[jinja.Site]int
	target   *jinja.Site // once it is passed, the render takes whatever is new in its file
	covering bool
	chosen   map[jinja.Site]int
	trail    []choice
}

// Next prepares a render, and reports whether one is needed.
func (e *Explorer) Next() bool {
	if e.renders++; e.renders == 1 {
		e.known, e.taken, e.natural = map[choice]bool{}, map[choice]bool{}, map[choice]bool{}
		e.begin(nil)
		return true
	}
	if e.Progress != nil {
		e.steps += e.Steps()
	}
	e.uncovered = slices.DeleteFunc(e.uncovered, func(p plan) bool { return e.taken[p.last] })
	var next plan
	switch {
	case len(e.combined) > 0 && e.renders <= combinations && e.steps < combinationSteps:
		next, e.combined = e.combined[0], e.combined[1:]
	case len(e.uncovered) > 0 && e.renders <= MaxRenders && e.steps < MaxSteps:
		next, e.uncovered, e.combined = e.uncovered[0], e.uncovered[1:], nil
		e.target = &next.last.at
	default:
		return false
	}
	e.begin(append(slices.Clone(next.before), next.last))
	return true
}

func (e *Explorer) begin(choices []choice) {
	e.planned, e.chosen = map[jinja.Site]int{}, map[jinja.Site]int{}
	e.Progress, e.Faults, e.Contrary, e.trail, e.covering = nil, nil, nil, nil, false
	for _, c := range choices {
		e.planned[c.at] = c.arm
	}
}

// Complete reports whether every branch has been taken.
func (e *Explorer) Complete() bool { return len(e.uncovered) == 0 }

// Start implements [jinja.Guide].
func (e *Explorer) Start(p jinja.Progress) { e.Progress = p }

// Failed implements [jinja.Guide].
func (e *Explorer) Failed(err *jinja.Error) {
	if len(e.Faults) < maxArms {
		e.Faults = append(e.Faults, err)
	}
}

// Branch implements [jinja.Guide]. A known value is overruled only if the
// condition never comes out the other way by itself, as it may in a loop.
func (e *Explorer) Branch(at jinja.Site, holds, certain bool) bool {
	expected := e.Pick(at, 2) == 0
	if !certain {
		return expected
	}
	way := 0
	if holds {
		way = 1
	}
	if len(e.Contrary) == 0 {
		e.natural[choice{at, way}] = true
	}
	if expected || e.natural[choice{at, 1 - way}] {
		return holds
	}
	if !slices.Contains(e.Contrary, at.File) {
		e.Contrary = append(e.Contrary, at.File)
	}
	return !holds
}

// Pick implements [jinja.Guide]. A site gets one answer throughout a render.
func (e *Explorer) Pick(at jinja.Site, n int) int {
	n = min(n, maxArms)
	if arm, ok := e.chosen[at]; ok {
		return arm % n
	}
	arm, isPlanned := e.planned[at]
	if e.covering && at.File == e.target.File {
		for arm = n - 1; arm > 0 && (e.taken[choice{at, arm}] || !e.taken[choice{at, 0}]); {
			arm--
		}
	}
	e.covering = e.covering || e.target != nil && at == *e.target
	arm %= n
	for other := range n {
		p := plan{slices.Clip(e.trail), choice{at, other}}
		if !e.known[p.last] {
			e.known[p.last], e.uncovered = true, append(e.uncovered, p)
		}
		if other != arm && !isPlanned && e.target == nil && len(e.combined) < combinations {
			e.combined = append(e.combined, p)
		}
	}
	e.chosen[at], e.taken[choice{at, arm}], e.trail = arm, true, append(e.trail, choice{at, arm})
	return arm
}
