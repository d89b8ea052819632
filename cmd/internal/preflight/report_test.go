package preflight

import (
	"strings"
	"testing"
)

func TestTheReportSaysWhatItCouldNotCheck(t *testing.T) {
	for outcome, warned := range map[string]bool{NoGrains: true, Same: false} {
		var out strings.Builder
		report := Report{Nodes: []Node{{ID: "web1", Pillar: outcome}}}
		if err := report.Print(&out); err != nil || strings.Contains(out.String(), "1 minions was not checked") != warned {
			t.Errorf("for %s it printed (%v):\n%s", outcome, err, &out)
		}
	}
}
