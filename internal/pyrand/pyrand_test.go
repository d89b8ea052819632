package pyrand

import (
	"fmt"
	"testing"
)

// The expected numbers were printed by Python 3.11.
func TestFollowsPython(t *testing.T) {
	numbers := make([]any, 100)
	for i := range numbers {
		numbers[i] = i
	}
	for seed, want := range map[any]string{
		int64(0):       "54 927241537154 [0 4 7] [51 38 61]",
		int64(42):      "40 52017770879 [4 3 8] [17 94 13]",
		int64(-7):      "20 334783532516 [6 0 1] [68 12 46]",
		int64(1 << 40): "6 936584899576 [0 6 8] [80 71 9]",
		"web1":         "52 572635893443 [5 0 6] [17 20 60]",
		"":             "29 453528840960 [6 3 5] [99 79 0]",
	} {
		r := New(seed)
		if got := fmt.Sprint(r.Below(60), r.Below(1<<40), r.Sample(numbers[:10], 3), r.Sample(numbers, 3)); got != want {
			t.Errorf("seed %v: got %s, want %s", seed, got, want)
		}
	}
}
