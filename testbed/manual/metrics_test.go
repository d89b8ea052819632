package manual

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/relay/vitals"
	"github.com/brinemesh/brine/testbed/sim"
)

var (
	family    = regexp.MustCompile(`# HELP (\S+) (.*)\n# TYPE \S+ (\S+)\n\w+(\{.*\})?`)
	labelName = regexp.MustCompile(`(\w+)="`)
)

// metrics makes a table of what a scrape gives, less the metrics that an earlier one gave.
func metrics(w *sim.World, subject monitor.Subject, earlier map[string]bool) string {
	answer := httptest.NewRecorder()
	monitor.Metrics(subject)(answer, httptest.NewRequestWithContext(w.Context(), http.MethodGet, "/metrics", nil))
	table := Table("Metric", "Type", "Labels", "Is")
	for _, m := range family.FindAllStringSubmatch(answer.Body.String(), -1) {
		name, help, kind := m[1], m[2], m[3]
		var labels []string
		for _, label := range labelName.FindAllStringSubmatch(m[4], -1) {
			labels = append(labels, label[1])
		}
		if !earlier[name] {
			table += Row(Code(name), kind, Code(labels...), help)
		}
		earlier[name] = true
	}
	return table
}

func TestReferenceOfMetrics(t *testing.T) {
	var page string
	sim.Run(t, 3, func(w *sim.World) {
		relay := w.AddRelay("lab")
		w.Await(w.Submit(w.AddNode("web1", relay).ID, "test.ping"), "web1", client.Succeeded)
		ofMasters := map[string]bool{}
		page = Heading(2, "On each master") + metrics(w, w.Follower().Parts.Status, ofMasters) +
			Heading(2, "On the leader only") + metrics(w, w.Leader().Parts.Status, ofMasters) +
			Heading(2, "On each relay") + metrics(w, vitals.Source(relay.Parts.Vitals), map[string]bool{})
	})
	Generated(t, "metrics.md", page)
}
