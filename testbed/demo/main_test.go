package main

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

func TestEveryNodeAnswersBeforeAndAfterTheLeaderDies(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the programs")
	}
	var out strings.Builder
	err := run(t.Context(), need.Binaries(t), &out)
	before, after, _ := strings.Cut(out.String(), "Killing the leader")
	for _, id := range nodes {
		if answer := id + ":\n    hello at "; err != nil || !strings.Contains(before, answer) || !strings.Contains(after, answer) {
			t.Fatalf("%v\n%s", err, &out)
		}
	}
}
