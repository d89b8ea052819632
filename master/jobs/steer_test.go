package jobs

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/fleet"
)

func TestWhatTheLeaderDoesWithATarget(t *testing.T) {
	now := sitewire.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	var (
		prompt, queued = &openJob{expires: now + 1}, &openJob{expires: now + 1, queue: true}
		overdue        = &openJob{expires: now.Add(-2 * overdueAfter), queue: true}

		unowned = standing{Site: "lab", State: sitewire.Queued}
		atA     = standing{Site: "lab", Owner: "a", State: sitewire.Queued}
		running = standing{Site: "lab", Owner: "a", State: sitewire.Running, Updated: now.Add(-time.Hour)}

		withB    = fleet.Whereabouts{Site: "lab", Relays: []string{"b"}, SiteRelays: []string{"a", "b"}, Shared: true}
		withBoth = fleet.Whereabouts{Site: "lab", Relays: []string{"b", "a"}, SiteRelays: []string{"a", "b"}, Shared: true}
		away     = fleet.Whereabouts{Site: "lab", SiteRelays: []string{"a"}}
		awayOf2  = fleet.Whereabouts{Site: "lab", SiteRelays: []string{"a", "b"}, Shared: true}
		cutOff   = fleet.Whereabouts{Site: "lab"}
		settling = fleet.Whereabouts{Site: "lab", Settling: true}
	)
	for name, c := range map[string]struct {
		job  *openJob
		t    standing
		at   fleet.Whereabouts
		want move
	}{
		"a job goes to the node's relay":        {prompt, unowned, withB, move{Kind: claim, To: "b"}},
		"the relay judges a node that is away":  {prompt, unowned, away, move{Kind: claim, To: "a"}},
		"a site may be on its way back":         {prompt, unowned, settling, move{}},
		"a site that stays away is unreachable": {prompt, unowned, cutOff, move{Kind: end, State: sitewire.Unreachable}},
		"a queued job waits for it":             {queued, unowned, cutOff, move{}},
		"an only relay takes one in advance":    {queued, unowned, away, move{Kind: claim, To: "a"}},
		"one of two does not":                   {queued, unowned, awayOf2, move{}},
		"the masters expire what they hold":     {overdue, unowned, withB, move{Kind: end, State: sitewire.Expired}},
		"but not what a relay holds":            {overdue, atA, away, move{}},
		"whose silence makes it unknown":        {overdue, atA, cutOff, move{Kind: presume}},
		"a deleted key cancels":                 {queued, unowned, fleet.Whereabouts{}, move{Kind: end, State: sitewire.Cancelled}},
		"a node that moved gets its queue":      {queued, atA, withB, move{Kind: release}},
		"and its running job is followed":       {prompt, running, withB, move{Kind: transfer, To: "b"}},
		"a node at two relays stays as it is":   {queued, atA, withBoth, move{}},
		"a node long gone is not waited for":    {prompt, running, away, move{Kind: presume}},
	} {
		p := plan{now: now, holders: map[string]string{}}
		got := p.next(c.job, "web1", c.t, c.at)
		if got.Reason = ""; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}

	p := plan{now: now, holders: map[string]string{}}
	p.next(queued, "web1", atA, withB)
	if got := p.next(queued, "web1", unowned, withB); got.Kind != 0 {
		t.Errorf("a later job overtook one that another relay holds: %+v", got)
	}
}
