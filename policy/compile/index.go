package compile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
)

// Index finds the chunks that a requisite refers to. It serves one goroutine.
type Index struct {
	chunks map[Ref][]*Chunk
	sorted []Ref // the keys of chunks, once a glob has needed them
	globs  map[Ref][]*Chunk
}

// NewIndex indexes chunks by ID, name and SLS. An SLS also stands for the
// states that it was the first to include.
func NewIndex(chunks []*Chunk) *Index {
	x := &Index{chunks: make(map[Ref][]*Chunk, 2*len(chunks)), globs: map[Ref][]*Chunk{}}
	for _, c := range chunks {
		for _, ref := range []Ref{{c.Module, c.Name}, {c.Module, c.ID}, {"id", c.Name}, {"id", c.ID}, {"sls", c.SLS}} {
			x.add(ref, c)
		}
		for by := c.state.includer; by != nil; by = by.next {
			x.add(Ref{"sls", by.sls}, c)
		}
	}
	return x
}

func (x *Index) add(ref Ref, c *Chunk) {
	if list := x.chunks[ref]; len(list) == 0 || list[len(list)-1] != c {
		x.chunks[ref] = append(list, c)
	}
}

// Find returns the chunks that ref matches. The caller must not change the list.
func (x *Index) Find(ref Ref) []*Chunk {
	wildcard := strings.IndexAny(ref.Name, "*?[")
	if wildcard < 0 {
		return x.chunks[ref]
	}
	found, ok := x.globs[ref]
	if !ok {
		found = x.match(ref, ref.Name[:wildcard])
		x.globs[ref] = found
	}
	return found
}

// match looks only at the names that start as the glob does.
func (x *Index) match(ref Ref, prefix string) (found []*Chunk) {
	if x.sorted == nil {
		x.sorted = slices.SortedFunc(maps.Keys(x.chunks), compareRefs)
	}
	start, _ := slices.BinarySearchFunc(x.sorted, Ref{ref.Module, prefix}, compareRefs)
	seen := map[*Chunk]bool{}
	for _, key := range x.sorted[start:] {
		if key.Module != ref.Module || !strings.HasPrefix(key.Name, prefix) {
			break
		}
		if !glob.Match(ref.Name, key.Name) {
			continue
		}
		for _, c := range x.chunks[key] {
			if !seen[c] {
				seen[c], found = true, append(found, c)
			}
		}
	}
	return found
}

func compareRefs(a, b Ref) int {
	return cmp.Or(strings.Compare(a.Module, b.Module), strings.Compare(a.Name, b.Name))
}

// hint tells what a reference that matches nothing may have meant.
func (x *Index) hint(ref Ref) string {
	if others := x.chunks[Ref{"id", ref.Name}]; len(others) > 0 && others[0].Module != ref.Module {
		return "; did you mean '" + Ref{others[0].Module, ref.Name}.String() + "'?"
	}
	return ""
}
