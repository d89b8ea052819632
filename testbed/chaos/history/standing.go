package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/brinemesh/brine/master/client"
)

// toMillisecond is how many digits of a job id give its time that closely.
const toMillisecond = 17

// SiteSchedule is one that a site runs on one of its nodes, from before the first fault until after the last.
type SiteSchedule struct {
	Node     string
	Every    time.Duration
	OneRelay bool
	Slots    []SiteSlot // as the masters have them
	Runs     []Run      // as the node tells them, with the job's id for its name
}

// SiteSlot is one that a relay has started a job for.
type SiteSlot struct {
	At    time.Duration
	JID   string
	State client.State
}

func (c *checker) siteSchedule(s SiteSchedule) {
	for i, run := range s.Runs {
		// The masters give a job the next free id if another has its own.
		slot := slices.IndexFunc(s.Slots, func(slot SiteSlot) bool {
			return slot.JID >= run.Job && slot.JID[:toMillisecond] == run.Job[:toMillisecond]
		})
		switch {
		case slices.ContainsFunc(s.Runs[:i], func(other Run) bool { return other.Job == run.Job }):
			c.fail(AtMostOnce, "its site handed %s job %s twice", s.Node, run.Job)
		case c.spoolLost(s.Node):
		case slot < 0 || run.Acknowledged && !s.Slots[slot].State.Returned():
			c.fail(SiteAlone, "%s ran its site's job %s at %v, and that has not reached the masters", s.Node, run.Job, run.Began)
		}
	}
	if !c.mastersMisled(c.End) && !c.struck(s.Node, 0, ClockStep) {
		c.siteSlots(s)
	}
}

// siteSlots wants none twice. A site's only relay must also have them all, cut off or not, unless it lacked room.
func (c *checker) siteSlots(s SiteSchedule) {
	whole := s.OneRelay && !c.struck(s.Node, 0, LostSpool, FullDisk, Flood)
	slots := slices.SortedFunc(slices.Values(s.Slots), func(a, b SiteSlot) int { return cmp.Compare(a.At, b.At) })
	if whole && len(slots) == 0 {
		c.fail(SiteAlone, "the site of %s has run no slot", s.Node)
	}
	for i := 1; i < len(slots); i++ {
		switch gap := slots[i].At - slots[i-1].At; {
		case gap == 0:
			c.fail(AtMostOnce, "the site of %s ran the slot at %v twice", s.Node, slots[i].At)
		case gap > s.Every && whole:
			c.fail(SiteAlone, "the site of %s ran no slot between %v and %v", s.Node, slots[i-1].At, slots[i].At)
		}
	}
}
