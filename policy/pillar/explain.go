package pillar

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/policy/render"
)

// Effect is what became of the value that one source gave.
type Effect string

// The effects.
const (
	Set        Effect = "set"        // it is the final value
	Merged     Effect = "merged"     // some of it is in the final value
	Overridden Effect = "overridden" // none of it is
	Removed    Effect = "removed"    // it took the place of a parent, and so of the key
)

// Step is what one source said about a key.
type Step struct {
	Source string
	// Position is empty for a source that is no file, and has no line for a
	// file that is a value as a whole.
	Position render.Position
	// Key is the key asked about or, for [Removed], its parent.
	Key    string
	Value  any
	Effect Effect
}

// Explanation tells where the value of a key came from.
type Explanation struct {
	Value any
	Found bool
	Steps []Step // in the order merged
	// Keys holds, if the key is not found, those of its nearest parent that is.
	Keys []string
	// Failures are those that [Result.Err] joins.
	Failures []error
}

// Explain compiles a pillar, and traces a key such as "app:port".
func (c *Compiler) Explain(ctx context.Context, request Request, key string) Explanation {
	r := c.newRun(ctx, request)
	r.explaining = true
	whole := r.assemble()
	keys := strings.Split(key, ":")
	path, v := follow(whole.data, keys)
	e := Explanation{Found: len(path) == len(keys), Failures: r.failures}
	if parent, isMap := v.(*value.Map); e.Found {
		e.Value = v
	} else if isMap {
		for name := range parent.All() {
			e.Keys = append(e.Keys, strings.Join(append(keys[:len(path):len(path)], value.Str(name)), ":"))
		}
	}
	replacesWhole := r.strategy == merge.Overwrite || r.strategy == merge.Aggregate
	for _, l := range whole.layers {
		path, v := follow(l.data, keys)
		step := Step{Source: l.source, Key: strings.Join(keys[:len(path)], ":"), Value: v, Effect: Overridden}
		if len(path) < len(keys) {
			_, isMap := v.(*value.Map)
			if len(e.Steps) == 0 || len(path) == 0 || isMap && !replacesWhole || e.Found {
				continue
			}
			step.Effect = Removed
		}
		step.Position, _ = l.locate(path)
		e.Steps = append(e.Steps, step)
	}
	e.Steps = slices.CompactFunc(e.Steps, func(a, b Step) bool { // as in Salt, an include is merged twice
		return a.Source == b.Source && a.Position == b.Position && value.Equal(a.Value, b.Value)
	})
	if e.Found {
		e.judge(r.mergeLists)
	}
	return e
}

// follow goes down keys as far as it can, as pillar.get does. It returns the
// keys and indexes that it took, and where it got to.
func follow(v any, keys []string) (path []any, reached any) {
	for _, key := range keys {
		inner, ok := value.Traverse(v, key, ":")
		if !ok {
			break
		}
		var step any = key
		if n, err := strconv.Atoi(key); err == nil {
			if m, isMap := v.(*value.Map); !isMap {
				step = n
			} else if !m.Has(key) {
				step = int64(n)
			}
		}
		path, v = append(path, step), inner
	}
	return path, v
}

// judge gives each step its effect on the final value.
func (e *Explanation) judge(mergeLists bool) {
	first, anyCounts := 0, false
	for i, step := range e.Steps {
		if value.Equal(step.Value, e.Value) {
			first = i // whatever came before is repeated here
		}
	}
	for i := first; i < len(e.Steps); i++ {
		step := &e.Steps[i]
		joinsLists := mergeLists || slices.ContainsFunc(e.Steps[i:], fromStack)
		if value.Equal(step.Value, e.Value) {
			step.Effect, anyCounts = Set, true
		} else if survives(step.Value, e.Value, joinsLists, 0) {
			step.Effect, anyCounts = Merged, true
		}
	}
	if !anyCounts && len(e.Steps) > 0 {
		e.Steps[len(e.Steps)-1].Effect = Set // and was decrypted afterwards
	}
}

func fromStack(step Step) bool { return step.Source == stackSource }

// survives reports whether any part of given is in final.
func survives(given, final any, joinsLists bool, depth int) bool {
	if value.Equal(given, final) {
		return true
	}
	if m, ok := given.(*value.Map); ok && depth < value.MaxDepth {
		whole, _ := final.(*value.Map)
		return slices.ContainsFunc(m.Keys(), func(key any) bool {
			part, _ := m.Lookup(key)
			kept, ok := whole.Lookup(key)
			return ok && survives(part, kept, joinsLists, depth+1)
		})
	}
	items, _ := value.Items(given)
	kept, _ := value.Items(final)
	return joinsLists && slices.ContainsFunc(items, func(item any) bool {
		return value.Contains(kept, item)
	})
}
