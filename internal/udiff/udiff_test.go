package udiff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestText(t *testing.T) {
	for _, c := range [][3]string{
		{"a\n", "a\n", ""},
		{"", "a\n", "--- \n+++ \n@@ -0,0 +1 @@\n+a\n"},
		{"a\nb", "a\nc\n", "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b+c\n"},
	} {
		if got := udiff.Text(c[0], c[1]); got != c[2] {
			t.Errorf("%q to %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestSameAsDifflib(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var pairs [][]string
	for range 400 {
		kinds := 2 + random.IntN(150)
		line := func() string { return fmt.Sprintln(random.IntN(1 + random.IntN(kinds))) }
		a := make([]string, random.IntN(1+random.IntN(500)))
		for i := range a {
			a[i] = line()
		}
		b := slices.Clone(a)
		for range random.IntN(12) {
			at := random.IntN(len(b) + 1)
			b = slices.Replace(b, at, min(len(b), at+random.IntN(4)), []string{line(), line()}[:random.IntN(3)]...)
		}
		pairs = append(pairs, []string{strings.Join(a, ""), strings.Join(b, "")})
	}
	oracle.Compare(t, func(x []string) (any, error) { return udiff.Text(x[0], x[1]), nil },
		"''.join(difflib.unified_diff(x[0].splitlines(True), x[1].splitlines(True)))", pairs, "difflib")
}
