package run

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/compile"
)

// excuse returns the result of a turn whose requisites keep it from running.
func (t *turn) excuse() (result, bool) {
	if t.blocked() {
		if t.trial != nil { // Salt repeats what the preview said
			res := t.trial.result
			res.Changes = nil
			return res, true
		}
		var names []string
		for _, n := range t.needs {
			if hasFailed(n) {
				names = append(names, n.SLS+"."+n.ID)
			}
		}
		slices.Sort(names)
		return notRun(failed, "One or more requisite failed: "+strings.Join(slices.Compact(names), ", ")), true
	}
	if previews := t.of(compile.Prereq); previews != nil {
		if !slices.ContainsFunc(previews, func(n need) bool { return n.verdict == pending }) {
			return notRun(succeeded, "No changes detected"), true
		}
	}
	// As in Salt, a change that onchanges has seen outweighs an onfail.
	triggers := t.of(compile.Onchanges, compile.OnchangesAny)
	switch {
	case slices.ContainsFunc(triggers, hasChanged):
	case !t.onfailMet():
		return notRun(succeeded, "State was not run because onfail req did not change"), true
	case triggers != nil:
		return notRun(succeeded, "State was not run because none of the onchanges reqs changed"), true
	}
	return result{}, false
}

// blocked reports whether a state that t depends on has failed.
func (t *turn) blocked() bool {
	for _, kind := range []compile.Kind{compile.RequireAny, compile.WatchAny} {
		// A state that its own requisites excused is no alternative to a failed one.
		if choice := t.of(kind); slices.ContainsFunc(choice, hasFailed) &&
			!slices.ContainsFunc(choice, func(n need) bool { return !hasFailed(n) && !n.skipped }) {
			return true
		}
	}
	return slices.ContainsFunc(t.of(compile.Require, compile.Watch, compile.Prereq), hasFailed)
}

// onfailMet counts a state that would change as one that might fail, as Salt does.
func (t *turn) onfailMet() bool {
	fine := func(n need) bool { return n.verdict == succeeded }
	for _, kind := range []compile.Kind{compile.Onfail, compile.OnfailAny} {
		if choice := t.of(kind); slices.ContainsFunc(choice, fine) &&
			!slices.ContainsFunc(choice, func(n need) bool { return !fine(n) && !n.skipped }) {
			return false
		}
	}
	return !slices.ContainsFunc(t.of(compile.OnfailAll), fine)
}

func (t *turn) changedWatches() (changed []*compile.Chunk) {
	for _, n := range t.of(compile.Watch, compile.WatchAny) {
		if hasChanged(n) {
			changed = append(changed, n.Chunk)
		}
	}
	return changed
}

func (t *turn) of(kinds ...compile.Kind) (needs []need) {
	for _, n := range t.needs {
		if slices.Contains(kinds, n.kind) {
			needs = append(needs, n)
		}
	}
	return needs
}

func hasFailed(n need) bool  { return n.verdict == failed }
func hasChanged(n need) bool { return n.verdict != failed && n.Changes.Len() > 0 && !n.Cosmetic }
