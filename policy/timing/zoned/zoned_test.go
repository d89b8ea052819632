package zoned_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/policy/timing"
	"github.com/brinemesh/brine/policy/timing/zoned"
)

func plan(t *testing.T, every, cron, zone, splay string) timing.Plan {
	t.Helper()
	p, err := zoned.Plan(every, cron, zone, splay)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func at(text string) time.Time {
	t, _ := time.Parse("2006-01-02 15:04", text)
	return t
}

// run looks at a plan at each of some times, and lists the slots that it ran.
func run(p timing.Plan, looks ...time.Time) (slots []string, missed int) {
	var last time.Time
	for _, now := range looks {
		turn := p.Due("job", last, now)
		for _, slot := range turn.Slots {
			slots = append(slots, slot.UTC().Format("02 15:04"))
		}
		last, missed = turn.Last, missed+turn.Missed
	}
	return slots, missed
}

func minutes(from string, n int) (looks []time.Time) {
	for i := range n {
		looks = append(looks, at(from).Add(time.Duration(i)*time.Minute))
	}
	return looks
}

func TestEachSlotRunsOnce(t *testing.T) {
	nightly, often := plan(t, "", "30 2 * * *", "Europe/Berlin", ""), plan(t, "10m", "", "", "")
	for name, c := range map[string]struct {
		plan  timing.Plan
		looks []time.Time
		want  string
	}{
		"the hour is skipped":        {nightly, minutes("2030-03-30 00:00", 3*24*60), "[30 01:30 31 01:00 01 00:30] 0"},
		"the hour is repeated":       {nightly, minutes("2030-10-26 00:00", 3*24*60), "[26 00:30 27 00:30 28 01:30] 0"},
		"the clock steps back":       {nightly, slices.Concat(minutes("2030-01-01 01:00", 60), minutes("2030-01-01 00:30", 120)), "[01 01:30] 0"},
		"the clock was a year ahead": {nightly, slices.Concat(minutes("2031-01-01 05:00", 1), minutes("2030-01-01 01:00", 60)), "[01 01:30] 0"},
		"an interval does not stall": {often, slices.Concat(minutes("2030-01-01 01:55", 10), minutes("2030-01-01 01:01", 10)), "[01 02:00 01 01:10] 0"},
		"down for a while":           {often, []time.Time{at("2030-01-01 01:05"), at("2030-01-01 01:45")}, "[01 01:40] 3"},
		"down past a night":          {nightly, []time.Time{at("2030-01-01 01:05"), at("2030-01-01 09:00")}, "[] 1"},
		"down for years":             {often, []time.Time{at("2020-01-01 01:05"), at("2030-01-01 09:00")}, "[01 09:00] 10000"},
	} {
		slots, missed := run(c.plan, c.looks...)
		if got := fmt.Sprint(slots, missed); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSlotsDoNotDependOnWhenAnyoneLooks(t *testing.T) {
	p := plan(t, "1m", "", "", "50s")
	rapid.Check(t, func(t *rapid.T) {
		looks := minutes("2030-01-01 00:00", 1)
		for end := at("2030-01-01 00:09").Add(55 * time.Second); looks[len(looks)-1].Before(end); {
			last := looks[len(looks)-1]
			looks = append(looks, last.Add(min(end.Sub(last), time.Duration(rapid.IntRange(1, 60).Draw(t, "gap"))*time.Second)))
		}
		if slots, missed := run(p, looks...); len(slots) != 9 || len(slices.Compact(slots)) != 9 || missed > 0 {
			t.Errorf("ran %v and missed %d", slots, missed)
		}
	})
}

func TestFaultsAreNamed(t *testing.T) {
	for want, f := range map[string][4]string{
		"give either": {}, "at least 1s": {"10ms"}, "every": {"often"}, "no meaning": {"1h", "", "UTC"},
		"not a time zone": {"", "@daily", "Mars"}, "longer than": {"1m", "", "", "2m"},
	} {
		if _, err := zoned.Plan(f[0], f[1], f[2], f[3]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", f, err, want)
		}
	}
}
