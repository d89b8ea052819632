// Package timing says when scheduled work is due. A [Plan] comes from an entry
// of a Salt schedule, by [Parse], or from the fields of a resource, by [New].
//
// Whoever must run each slot once stores the Last of [Plan.Due] together with
// what it starts, and passes that back the next time.
package timing

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Plan is a set of slots: times at which something is to run.
type Plan struct {
	Every   time.Duration // zero unless it runs at an interval
	OnStart bool          // it also runs when it is first seen
	AtOnce  int           // how many runs may be under way; zero for any number

	aligned      bool // the slots of the interval are its multiples
	cron         interface{ Next(time.Time) time.Time }
	moments      []moment
	splay        [2]time.Duration
	within       []span
	after, until *moment
}

// New makes a plan of an interval or a line of cron. The slots of an interval
// are its multiples in UTC, so that all who run it agree on them.
func New(every, cron, zone, splay string) (p Plan, err error) {
	switch {
	case (every == "") == (cron == ""):
		return p, errors.New("give either every, such as 30m, or cron, such as '0 2 * * *'")
	case every != "" && zone != "":
		return p, errors.New("zone has no meaning for an interval; remove it, or use cron")
	case every != "":
		p.aligned = true
		if p.Every, err = Duration("every", every); err == nil && p.Every < time.Second {
			err = fmt.Errorf("every must be at least 1s, not %s", every)
		}
	default:
		p.cron, err = cronIn(cron, zone)
	}
	if err != nil {
		return p, err
	}
	if p.splay[1], err = Duration("splay", splay); err == nil && p.aligned && p.splay[1] > p.Every {
		err = fmt.Errorf("the splay, %s, is longer than the interval, %s", splay, every)
	}
	return p, err
}

// Next is the first slot after t, or zero if there is none.
func (p Plan) Next(t time.Time) (slot time.Time) {
	switch {
	case p.aligned:
		return t.Truncate(p.Every).Add(p.Every)
	case p.Every > 0:
		return t.Add(p.Every)
	case p.cron != nil:
		return p.cron.Next(t)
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
	return p.splay[0] + time.Duration(random%uint64(p.splay[1]-p.splay[0]+1))
}

// Allows reports whether t is inside the ranges that the plan is limited to.
func (p Plan) Allows(t time.Time) bool {
	return !slices.ContainsFunc(p.within, func(s span) bool { return !s.holds(t) }) &&
		(p.after == nil || t.After(p.after.from(t))) && (p.until == nil || t.Before(p.until.from(t)))
}
