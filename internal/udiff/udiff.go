// Package udiff writes the unified diffs of Python's difflib, hunk for hunk.
// Salt reports them as a state's changes. Start at [Text].
package udiff

import (
	"fmt"
	"slices"
	"strings"
)

const context = 3

// Text is the diff of two texts, with no file names, or "" if they are equal.
func Text(before, after string) string { return Named(before, after, "", "") }

// Named is Text with a name for each side.
func Named(before, after, nameBefore, nameAfter string) string {
	return strings.Join(Lines(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)), nameBefore, nameAfter), "")
}

// Lines is difflib.unified_diff. Its own lines end in a newline, and those of a
// and b are kept as they are.
func Lines(a, b []string, nameA, nameB string) []string {
	edits := editsOf(a, b)
	if len(edits) == 0 {
		return nil
	}
	out := []string{"--- " + nameA + "\n", "+++ " + nameB + "\n"}
	mark := func(sign string, lines []string) {
		for _, line := range lines {
			out = append(out, sign+line)
		}
	}
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].a0-edits[n-1].a1 <= 2*context {
			n++
		}
		first, last := edits[0], edits[n-1]
		lead, trail := min(context, first.a0), min(context, len(a)-last.a1)
		out = append(out, fmt.Sprintf("@@ -%s +%s @@\n", extent(first.a0-lead, last.a1+trail), extent(first.b0-lead, last.b1+trail)))
		at := first.a0 - lead
		for _, e := range edits[:n] {
			mark(" ", a[at:e.a0])
			mark("-", a[e.a0:e.a1])
			mark("+", b[e.b0:e.b1])
			at = e.a1
		}
		mark(" ", a[at:at+trail])
		edits = edits[n:]
	}
	return out
}

func extent(from, to int) string {
	switch to - from {
	case 0:
		return fmt.Sprintf("%d,0", from)
	case 1:
		return fmt.Sprint(to)
	}
	return fmt.Sprintf("%d,%d", from+1, to-from)
}

// span is a range of a and a range of b.
type span struct{ a0, a1, b0, b1 int }

// maxSteps bounds the search, which can be cubic. What is left by then is shown
// as replaced: the diff is still right, but longer than Python's.
const maxSteps = 20 << 20

type matcher struct {
	a, b   []string
	places map[string][]int // of the lines of b that are not common
	steps  int
}

// editsOf lists, in order, what lies between the blocks that a and b share.
func editsOf(a, b []string) (edits []span) {
	m := matcher{a: a, b: b, places: map[string][]int{}}
	for j, line := range b {
		m.places[line] = append(m.places[line], j)
	}
	for line, places := range m.places {
		if len(b) >= 200 && len(places) > len(b)/100+1 {
			delete(m.places, line)
		}
	}
	for todo := []span{{0, len(a), 0, len(b)}}; len(todo) > 0; {
		s := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if i, j, n := m.longest(s); n > 0 {
			todo = append(todo, span{i + n, s.a1, j + n, s.b1}, span{s.a0, i, s.b0, j})
		} else if s.a0 < s.a1 || s.b0 < s.b1 {
			edits = append(edits, s)
		}
	}
	return edits
}

// longest finds the first of the longest blocks that match within s.
func (m *matcher) longest(s span) (i, j, n int) {
	i, j = s.a0, s.b0
	runs, next := map[int]int{}, map[int]int{} // lengths, by where they end in b
	for x := s.a0; x < s.a1 && m.steps < maxSteps; x++ {
		places := m.places[m.a[x]]
		from, _ := slices.BinarySearch(places, s.b0)
		to, _ := slices.BinarySearch(places, s.b1)
		m.steps += 1 + to - from
		for _, y := range places[from:to] {
			run := runs[y-1] + 1
			if next[y] = run; run > n {
				i, j, n = x-run+1, y-run+1, run
			}
		}
		runs, next = next, runs
		clear(next)
	}
	for i > s.a0 && j > s.b0 && m.a[i-1] == m.b[j-1] {
		i, j, n = i-1, j-1, n+1
	}
	for i+n < s.a1 && j+n < s.b1 && m.a[i+n] == m.b[j+n] {
		n++
	}
	return i, j, n
}
