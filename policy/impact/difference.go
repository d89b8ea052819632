package impact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
)

// Difference is one state of a highstate that differs. What comes from pillar is masked.
type Difference struct {
	ID, Function, SLS string
	// New or Removed is set, unless the state is changed.
	New, Removed bool
	// Diff is that of its arguments.
	Diff string
	// Uses lists the changed files that it serves.
	Uses []string
}

// pair is a state before and after. One of the two may be nil.
type pair struct {
	before, after *compile.Chunk
	uses          []string
	moved         bool
}

func (p pair) either() *compile.Chunk { return cmp.Or(p.after, p.before) }

// differing pairs up the states that are not alike: by tag, and what is left by ID.
func (c *Change) differing(before, after []*compile.Chunk) (pairs []pair) {
	unpaired := make(map[string]*compile.Chunk, len(before))
	for _, chunk := range before {
		unpaired[chunk.Tag()] = chunk
	}
	for _, chunk := range after {
		tag := chunk.Tag()
		p := pair{before: unpaired[tag], after: chunk, uses: c.servedBy(chunk.Env, chunk.Low)}
		if delete(unpaired, tag); p.before == nil || p.uses != nil || !alike(p.before.Low, chunk.Low) {
			pairs = append(pairs, p)
		}
	}
	for i, chunk := range before {
		if len(unpaired) == 0 && len(pairs) == 0 && i < len(after) && chunk.Tag() != after[i].Tag() {
			return []pair{{before: after[i], after: after[i], moved: true}}
		}
		if len(unpaired) == 0 || unpaired[chunk.Tag()] == nil {
			continue
		}
		if at := slices.IndexFunc(pairs, func(p pair) bool { return p.before == nil && p.after.ID == chunk.ID && p.after.Module == chunk.Module }); at >= 0 {
			pairs[at].before = chunk
		} else {
			pairs = append(pairs, pair{before: chunk})
		}
	}
	return pairs
}

// isArgument leaves out the compiler's bookkeeping. An order shows in the order of the states.
func isArgument(key any) bool {
	name, _ := key.(string)
	return !strings.HasPrefix(name, "__") && name != "state" && name != "order" && name != "name_order"
}

func alike(a, b *value.Map) bool {
	within := func(a, b *value.Map) bool {
		for key, v := range a.All() {
			if other, ok := b.Lookup(key); isArgument(key) && (!ok || !value.Equal(v, other)) {
				return false
			}
		}
		return true
	}
	return within(a, b) && within(b, a)
}

func (p pair) describe(mask *masker) Difference {
	chunk := p.either()
	d := Difference{
		ID: mask.text(chunk.ID), Function: mask.text(chunk.Module + "." + chunk.Function), SLS: chunk.SLS,
		New: p.before == nil, Removed: p.after == nil, Uses: p.uses,
		Diff: udiff.Named(arguments(p.before, mask), arguments(p.after, mask), "before", "after"),
	}
	switch {
	case p.moved:
		d.Diff = "(it would run earlier)\n"
	case d.Diff == "" && !d.New && !d.Removed && !alike(p.before.Low, p.after.Low):
		d.Diff = "(only masked values differ)\n"
	}
	d.Diff = Clip(d.Diff)
	return d
}

// arguments writes those of a state, one to a line unless it is text of several.
func arguments(chunk *compile.Chunk, mask *masker) string {
	if chunk == nil {
		return ""
	}
	var b strings.Builder
	for key, v := range chunk.Low.All() {
		if !isArgument(key) {
			continue
		}
		text := value.Str(mask.data(v, 0))
		if strings.Contains(text, "\n") {
			text = "|\n  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ")
		}
		b.WriteString(mask.text(value.Str(key)) + ": " + text + "\n")
	}
	return b.String()
}

// MaxDiff is the length at which a diff is cut.
const MaxDiff = 64 << 10

// Clip cuts a long diff at the end of a line, and says so.
func Clip(diff string) string {
	if len(diff) <= MaxDiff {
		return diff
	}
	return diff[:strings.LastIndexByte(diff[:MaxDiff], '\n')+1] + "(the rest is left out)\n"
}
