// Package merge lays one map over another by Salt's rules: [Update] is
// dictupdate.update, and [Merge] is dictupdate.merge.
package merge

import (
	"github.com/brinemesh/brine/internal/value"
)

// Strategy is a value of pillar_source_merging_strategy. The zero one is Smart.
type Strategy string

// The strategies. Without the yamlex renderer, whose tags mark what to gather,
// Smart is Recurse and Aggregate is Overwrite.
const (
	Smart     Strategy = "smart"
	Recurse   Strategy = "recurse"   // merge maps at every depth
	Aggregate Strategy = "aggregate" // replace whole top-level keys
	Overwrite Strategy = "overwrite" // replace whole top-level keys
	List      Strategy = "list"      // pair up the values of shared keys, and drop new keys
	None      Strategy = "none"      // Recurse, but never merge lists
)

// Merge returns b laid over a copy of a. The result shares values with b. As
// in Salt, an unknown strategy acts as None.
func Merge(a, b *value.Map, s Strategy, mergeLists bool) *value.Map {
	if a == nil {
		a = &value.Map{}
	}
	return Into(value.Copy(a).(*value.Map), b, s, mergeLists)
}

// Into is [Merge] for a caller that owns dest: it changes dest and returns it.
func Into(dest, upd *value.Map, s Strategy, mergeLists bool) *value.Map {
	switch s {
	case "", Smart, Recurse:
		Update(dest, upd, mergeLists)
	case Aggregate, Overwrite:
		dest.Update(upd)
	case List:
		for key, old := range dest.All() {
			if next, ok := upd.Lookup(key); ok {
				dest.Set(key, value.NewList(old, next))
			}
		}
	default:
		Update(dest, upd, false)
	}
	return dest
}

// Update merges upd into dest at every depth, and returns dest. With
// mergeLists, a list gains the items that it lacks instead of being replaced.
// For recursive_update=False, use [value.Map.Update].
func Update(dest, upd *value.Map, mergeLists bool) *value.Map {
	u := updater{mergeLists: mergeLists}
	u.update(dest, upd)
	return dest
}

type updater struct {
	mergeLists bool
	depth      int
	calls      int
	done       map[[2]*value.Map]bool
}

// rememberAfter is the number of maps after which each pair is merged only
// once. Maps that share or contain themselves would take for ever otherwise.
const rememberAfter = 1024

func (u *updater) update(dest, upd *value.Map) {
	if u.calls++; u.calls == rememberAfter {
		u.done = map[[2]*value.Map]bool{}
	}
	if pair := [2]*value.Map{dest, upd}; u.done[pair] {
		return
	} else if u.done != nil {
		u.done[pair] = true
	}
	u.depth++
	for key, next := range upd.All() {
		old, _ := dest.Lookup(key)
		dest.Set(key, u.combine(old, next))
	}
	u.depth--
}

func (u *updater) combine(old, next any) any {
	switch old := old.(type) {
	case *value.Map:
		if next, ok := next.(*value.Map); ok && u.depth <= value.MaxDepth {
			u.update(old, next)
			return old
		}
	case *value.List:
		if next, ok := next.(*value.List); ok && u.mergeLists {
			return appendNew(old, next)
		}
	}
	return next
}

// appendNew returns a copy of old followed by the items of next that old lacks.
func appendNew(old, next *value.List) *value.List {
	texts := make(map[string]bool, len(old.Items))
	for _, item := range old.Items {
		if s, ok := item.(string); ok {
			texts[s] = true
		}
	}
	merged := value.Copy(old).(*value.List)
	for _, item := range next.Items {
		s, isText := item.(string)
		if isText && !texts[s] || !isText && !value.Contains(old.Items, item) {
			merged.Items = append(merged.Items, item)
		}
	}
	return merged
}
