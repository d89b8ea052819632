package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
)

// friday is where simulated time begins.
var friday = time.Date(2030, 1, 4, 12, 0, 0, 0, time.UTC)

func load(t testing.TB, text string) *value.Map {
	data, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	return data.(*value.Map)
}

func TestWhenJobsRunOverThreeDays(t *testing.T) {
	node := &funcs.Node{Pillar: value.MapOf("whens", value.MapOf("tea", "Sat 4pm"))}
	for options, want := range map[string]string{
		"days: 1, hours: 12":                                        "Fri 12:00, Sun 00:00",
		"days: 2, run_on_start: false":                              "Sun 12:00",
		"when: '5:00pm'":                                            "Fri 17:00, Sat 17:00, Sun 17:00",
		"when: ['Monday 9:30 am', tea]":                             "Sat 16:00, Mon 09:30",
		"when: 'Friday 11:00'":                                      "",
		"when: '2030-01-05T06:00:00'":                               "Sat 06:00",
		"once: '2030-01-06T01:00:00'":                               "Sun 01:00",
		"once: '6.1.30', once_fmt: '%d.%m.%y'":                      "Sun 00:00",
		"cron: '30 3 * * 6-7'":                                      "Sat 03:30, Sun 03:30",
		"cron: '@daily', until: '1/6/2030 1am'":                     "Sat 00:00, Sun 00:00",
		"cron: '@daily', after: '2030-01-06 1am'":                   "Mon 00:00",
		"days: 1, enabled: false":                                   "",
		"days: 1, splay: {start: 3600, end: 3600}":                  "Fri 12:00, Sat 13:00, Sun 14:00",
		"hours: 12, range: {start: '11pm', end: '1am'}":             "Sat 00:00, Sun 00:00, Mon 00:00",
		"hours: 12, skip_during_range: {start: '11pm', end: '1am'}": "Fri 12:00, Sat 12:00, Sun 12:00",
	} {
		var s Scheduler
		var ran []string
		entries := load(t, "job: {function: test.ping, "+options+"}")
		for now := friday; now.Before(friday.AddDate(0, 0, 3)); now = now.Add(30 * time.Minute) {
			for _, run := range s.Due(node, entries, now) {
				ran = append(ran, now.Format("Mon 15:04"))
				run.Done()
			}
		}
		if got := strings.Join(ran, ", "); got != want {
			t.Errorf("%s: ran at %q, want %q", options, got, want)
		}
	}
}

func TestRunsAreBoundedAndNeverMadeUpFor(t *testing.T) {
	var s Scheduler
	entries := load(t, "slow: {function: f, seconds: 1, maxrunning: 2}\nnightly: {function: f, when: '1am'}\n__mine_interval: {function: f, seconds: 1}")
	var open []Run
	for day := range 5 { // the host sleeps through every night
		open = append(open, s.Due(&funcs.Node{}, entries, friday.AddDate(0, 0, day))...)
	}
	if len(open) != 2 || open[1].Name != "slow" {
		t.Fatalf("started %+v", open)
	}
	open[0].Done()
	if runs := s.Due(&funcs.Node{}, entries, friday.AddDate(0, 0, 5)); len(runs) != 1 {
		t.Errorf("started %d after one had ended", len(runs))
	}
}
