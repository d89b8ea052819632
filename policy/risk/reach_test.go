package risk_test

import (
	"fmt"
	"testing"

	"github.com/brinemesh/brine/policy/risk"
)

func TestReach(t *testing.T) {
	for sls, want := range map[string]string{
		"include: [b]":                                   "[a b c] true",
		"{% import 'c.sls' as c %}":                      "[a c] true",
		"include: [absent]":                              "[a] false",
		"include: ['c*']":                                "[a c] false",
		"include: ['{{ pillar.role }}']":                 "false",
		"{% include 'absent.sls' ignore missing %}":      "false",
		"x: {cmd.script: [{source: salt://absent.sls}]}": "[a] false",
	} {
		rater := raterOf(tree{"a.sls": sls, "b/init.sls": "include: [c]", "c.sls": "c: test.nop", "apart.sls": "d: test.nop"})
		names, closed, err := rater.Reach(t.Context(), risk.Job{Function: "state.apply", Args: []any{"a"}})
		if err != nil || fmt.Sprint(names, closed) != want && fmt.Sprint(closed) != want {
			t.Errorf("%s: %v %v, %v", sls, names, closed, err)
		}
	}
}
