package jobs

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/sitewire"
)

func TestSpansAreASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s spans
		model := map[uint64]bool{}
		for range rapid.IntRange(0, 12).Draw(t, "adds") {
			first := rapid.Uint64Range(1, 40).Draw(t, "first")
			last := first + rapid.Uint64Range(0, 6).Draw(t, "length") - 1
			s.add(first, last)
			for n := first; n <= last; n++ {
				model[n] = true
			}
		}
		var unbroken, last uint64
		for n := uint64(1); n < 50; n++ {
			if s.has(n) != model[n] {
				t.Fatalf("%v has %d: %v", s, n, s.has(n))
			}
			if model[n] && unbroken == n-1 {
				unbroken = n
			}
			if model[n] {
				last = n
			}
		}
		if s.unbroken() != unbroken || s.last() != last {
			t.Fatalf("%v is unbroken to %d and ends at %d, want %d and %d", s, s.unbroken(), s.last(), unbroken, last)
		}
	})
}

func TestALedgerNoticesARollbackOnEitherSide(t *testing.T) {
	l := ledger{Issued: 9, Taken: 5, Reports: spans{{1, 20}, {31, 40}}}
	for name, c := range map[string]struct {
		sitewire.Position
		want bool
	}{
		"in step":                     {sitewire.Position{Order: 7, Acked: 18, Report: 45}, true},
		"the spool lacks an order":    {sitewire.Position{Order: 4, Acked: 18, Report: 45}, false},
		"the spool lacks a report":    {sitewire.Position{Order: 7, Acked: 18, Report: 39}, false},
		"the masters lack an order":   {sitewire.Position{Order: 10, Acked: 18, Report: 45}, false},
		"the masters lack one report": {sitewire.Position{Order: 7, Acked: 21, Report: 45}, false},
	} {
		if l.agrees(c.Position) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
