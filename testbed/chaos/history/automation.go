package history

import (
	"slices"
	"strings"
	"time"
)

// ReactedTo begins the tags of the events that a rule answers with one job each.
const ReactedTo = "app/"

// catchUp is how late a slot still runs, as docs/reference/automation.md says.
const catchUp = time.Minute

// Deed is a job that the rule or the schedule started.
type Deed struct {
	// Cause is the event's tag, or "slot".
	Cause, JID string
	HandOvers  int
}

// Slots is the schedule's own history. It is zero in a run without the rule and the schedule.
type Slots struct {
	Every time.Duration
	Run   []Slot // in the order that they were started
}

// Slot is one that was started.
type Slot struct {
	At  time.Duration
	JID string
}

func (c *checker) automation() {
	if c.Slots.Every == 0 {
		return
	}
	started := map[string]int{}
	for _, d := range c.Deeds {
		if started[d.Cause]++; d.HandOvers > 1 {
			c.fail(AtMostOnce, "job %s, for %s, was handed over %d times", d.JID, d.Cause, d.HandOvers)
		}
		if d.Cause == "slot" && !slices.ContainsFunc(c.Slots.Run, func(s Slot) bool { return s.JID == d.JID }) {
			c.fail(AtMostOnce, "the schedule started job %s for no slot", d.JID)
		}
	}
	for _, e := range c.Events {
		switch n := started[e.Tag]; {
		case !strings.HasPrefix(e.Tag, ReactedTo):
		case n == 0 && e.Recorded > 0:
			c.fail(NothingLost, "event %s was recorded, and nothing reacted", e.Tag)
		case n > max(e.Recorded, 1):
			c.fail(AtMostOnce, "event %s had %d reactions", e.Tag, n)
		}
	}
	c.slots()
}

// slots wants each to follow the one before, unless a master's clock was stepped or none led for long.
func (c *checker) slots() {
	for i, s := range c.Slots.Run {
		if !slices.ContainsFunc(c.Deeds, func(d Deed) bool { return d.JID == s.JID }) {
			c.fail(NothingLost, "the slot at %v has no job", s.At)
		}
		if i == 0 || c.mastersMisled(c.End) {
			continue
		}
		switch before := c.Slots.Run[i-1].At; {
		case s.At <= before:
			c.fail(AtMostOnce, "the slot at %v ran after that at %v", s.At, before)
		case s.At > before+c.Slots.Every && before+catchUp > c.mended():
			c.fail(NothingLost, "no slot ran between %v and %v", before, s.At)
		}
	}
}

// mended is when the last fault ended.
func (h *History) mended() (at time.Duration) {
	for _, f := range h.Faults {
		at = max(at, f.To)
	}
	return at
}
