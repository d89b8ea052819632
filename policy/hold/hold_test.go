package hold_test

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/policy/hold"
)

func TestANodeNeedsAnOpenWindowInEachOfItsGroupsAndNoLock(t *testing.T) {
	day := time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)
	rules := hold.Compile(sitewire.Controls{
		Locks: []sitewire.Lock{{Name: "dump", Nodes: []string{"db1"}, Owner: "ops", Reason: "a backup runs", Expires: sitewire.At(day.Add(2 * time.Hour))}},
		Windows: []sitewire.Windows{
			{Group: "web", Nodes: []string{"web1", "web2"}, Times: []sitewire.Window{
				{Name: "noon", Cron: "0 12 * * *", Length: time.Hour}, {Name: "night", Cron: "0 2 * * *", Zone: "Europe/Berlin", Length: 2 * time.Hour},
			}},
			{Group: "shop", Nodes: []string{"web2"}, Times: []sitewire.Window{{Name: "late", Cron: "0 2 * * *", Length: time.Hour}}},
			{Group: "far", Nodes: []string{"probe"}, Times: []sitewire.Window{{Name: "sol", Cron: "* * * * *", Zone: "Mars/Olympus", Length: time.Hour}}},
		},
	})
	for _, c := range []struct {
		hour     int
		id, want string
	}{
		{0, "web1", "outside the change windows of group 'web' ('night' opens Mon 2030-01-07 02:00 CET)"},
		{1, "web1", ""},
		{1, "web2", "outside the change windows of group 'shop' ('late' opens Mon 2030-01-07 02:00 UTC)"},
		{2, "web2", ""},
		{3, "web1", "outside the change windows of group 'web' ('noon' opens Mon 2030-01-07 12:00 UTC)"},
		{1, "db1", "locked by ops until Mon 2030-01-07 02:00 UTC (lock 'dump': a backup runs)"},
		{2, "db1", ""},
		{2, "probe", "outside the change windows of group 'far'"},
	} {
		got := ""
		if h := rules.At(day.Add(time.Duration(c.hour) * time.Hour)).On(c.id); h != nil {
			got = h.Why
		}
		if got != c.want {
			t.Errorf("%s at %d: %q, want %q", c.id, c.hour, got, c.want)
		}
	}
}
