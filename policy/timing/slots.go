package timing

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"
)

const (
	// catchUp is how late every slot still runs, which covers a change of leader.
	catchUp = time.Minute
	// lateness is how late the last of the older ones does, if it is for a time of day.
	lateness = time.Hour
	// correction is the step back from which a clock counts as having been wrong.
	// After a smaller one, the times of day that have run do not run again.
	correction = 3 * time.Hour
	// maxCounted bounds the work of counting missed slots.
	maxCounted = 10_000
)

// Turn is what to do about a plan now.
type Turn struct {
	Slots  []time.Time // to run, oldest first
	Missed int         // older ones that are too late to run; it stops at about 10,000
	Last   time.Time   // what to pass to the next call
	Wake   time.Time   // when the next slot is to run, or zero
}

// Due gives the slots since last that are to run by now. A zero last means that
// the plan is new. name only picks the splay, which is the same on every call.
func (p Plan) Due(name string, last, now time.Time) Turn {
	t := Turn{Last: last.In(now.Location())}
	if last.IsZero() && p.OnStart && p.Allows(now) {
		t.Slots = append(t.Slots, now)
	}
	if ahead := last.Sub(now); last.IsZero() || ahead > correction || p.Every > 0 && ahead > p.Every {
		t.Last = now
	}
	var overdue time.Time
	for counted := 0; ; counted++ {
		if counted == maxCounted {
			t.Last = later(t.Last, now.Add(-catchUp-p.MaxSplay))
		}
		slot := p.Next(t.Last)
		if slot.IsZero() {
			break
		}
		start := slot.Add(p.splayOf(name, slot))
		if start.After(now) {
			t.Wake = start
			break
		}
		switch t.Last = slot; {
		case !p.Allows(slot):
		case now.Sub(start) <= catchUp:
			t.Slots = append(t.Slots, slot)
		default:
			overdue, t.Missed = slot, t.Missed+1
		}
	}
	if len(t.Slots) == 0 && t.Missed > 0 && p.Allows(now) && (p.Every > 0 || now.Sub(overdue) <= lateness+p.MaxSplay) {
		t.Slots, t.Missed = append(t.Slots, overdue), t.Missed-1
	}
	return t
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (p Plan) splayOf(name string, slot time.Time) time.Duration {
	if p.MaxSplay == 0 {
		return 0
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", name, slot.Unix()))
	return p.Splay(binary.BigEndian.Uint64(sum[:]))
}
