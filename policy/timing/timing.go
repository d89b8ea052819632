// Package timing says when scheduled work is due. A [Plan] comes from an entry
// of a Salt schedule, by [Parse], or from the fields of a resource, by package zoned.
//
// Whoever must run each slot once stores the Last of [Plan.Due] together with
// what it starts, and passes that back the next time.
package timing

import (
	"slices"
	"time"
)

// Plan is a set of slots: times at which something is to run.
type Plan struct {
	Every   time.Duration // zero unless it runs at an interval
	Aligned bool          // the slots of the interval are its multiples, in UTC
	Cron    interface{ Next(time.Time) time.Time }
	OnStart bool // it also runs when it is first seen
	AtOnce  int  // how many runs may be under way; zero for any number
	// Each run is delayed by a time between these.
	MinSplay, MaxSplay time.Duration

	moments      []moment
	within       []span
	after, until *moment
}

// Next is the first slot after t, or zero if there is none.
func (p Plan) Next(t time.Time) (slot time.Time) {
	switch {
	case p.Aligned:
		return t.Truncate(p.Every).Add(p.Every)
	case p.Every > 0:
		return t.Add(p.Every)
	case p.Cron != nil:
		return p.Cron.Next(t)
	}
	for _, m := range p.moments {
		if next := m.after(t); !next.IsZero() && (slot.IsZero() || next.Before(slot)) {
			slot = next
		}
	}
	return slot
}

// Splay turns a random number into the delay of one run.
func (p Plan) Splay(random uint64) time.Duration {
	return p.MinSplay + time.Duration(random%uint64(p.MaxSplay-p.MinSplay+1))
}

// Allows reports whether t is inside the ranges that the plan is limited to.
func (p Plan) Allows(t time.Time) bool {
	return !slices.ContainsFunc(p.within, func(s span) bool { return !s.holds(t) }) &&
		(p.after == nil || t.After(p.after.from(t))) && (p.until == nil || t.Before(p.until.from(t)))
}
