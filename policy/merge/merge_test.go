package merge_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/merge"
)

func TestStrategies(t *testing.T) {
	const replaced = "{'app': {'hosts': ['b', 1, 'c', 'c']}, 'old': 1, 'new': 2}"
	const recursed = "{'app': {'port': 80, 'hosts': ['b', 1, 'c', 'c']}, 'old': 1, 'new': 2}"
	for _, c := range []struct {
		strategy merge.Strategy
		lists    bool
		want     string
	}{
		{merge.Smart, false, recursed},
		{merge.Recurse, true, "{'app': {'port': 80, 'hosts': [1, 'b', 'c', 'c']}, 'old': 1, 'new': 2}"},
		{merge.None, true, recursed},
		{merge.Overwrite, true, replaced},
		{merge.Aggregate, false, replaced},
		{merge.List, false, "{'app': [{'port': 80, 'hosts': [1, 'b']}, {'hosts': ['b', 1, 'c', 'c']}], 'old': 1}"},
	} {
		a := value.MapOf("app", value.MapOf("port", 80, "hosts", []any{1, "b"}), "old", 1)
		b := value.MapOf("app", value.MapOf("hosts", []any{"b", 1, "c", "c"}), "new", 2)
		before := value.Repr(value.Tuple{a, b})
		if got := value.Repr(merge.Merge(a, b, c.strategy, c.lists)); got != c.want {
			t.Errorf("%s: got %s", c.strategy, got)
		}
		if after := value.Repr(value.Tuple{a, b}); after != before {
			t.Errorf("%s changed its arguments to %s", c.strategy, after)
		}
	}
}

func TestUpdateEndsOnMapsThatContainThemselves(t *testing.T) {
	a, b := &value.Map{}, value.MapOf("n", 1)
	for _, key := range []string{"x", "y"} {
		a.Set(key, a)
		b.Set(key, b)
	}
	if got := merge.Update(a, b, false).Get("n"); got != int64(1) {
		t.Errorf("n = %v", got)
	}
}
