package dispatch

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/policy/hold"
	"github.com/brinemesh/brine/relay/spool"
)

// liveFor is how long after the masters' last word that the link counts as live.
const liveFor = 2*sitewire.Heartbeat + time.Second

const controlsTable = spool.Table[sitewire.Controls]("controls")

// controls are the masters' rules, as the dispatcher uses them.
type controls struct {
	rules        hold.Rules
	secondPerson bool
}

func controlsOf(c sitewire.Controls) controls { return controls{hold.Compile(c), c.SecondPerson} }

// SetControls replaces the site's locks and windows.
func (d *Dispatcher) SetControls(next sitewire.Controls) spool.Receipt {
	compiled := controlsOf(next)
	return d.update(func(s *step) {
		d.controls = compiled
		controlsTable.Put(&s.change, "site", next)
	})
}

// SetHeard notes when the masters last spoke in a session that goes on; zero once it has ended.
func (d *Dispatcher) SetHeard(at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heard = at
}

// MayReadRed reports whether a node may be served red states now.
func (d *Dispatcher) MayReadRed(id string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.nodes[id]
	return !d.controls.secondPerson || n != nil && slices.ContainsFunc(n.targets, func(t *target) bool {
		return t.left() && t.missing.IsZero() && (t.Terms.Red || t.Terms.Preview)
	})
}

// heldBy says which lock or window keeps a target from leaving now, if any does.
func (s *step) heldBy(t *target) string {
	if !t.Terms.Holdable {
		return ""
	}
	if s.holds == nil {
		rules, now := s.controls.rules, s.now.Std()
		s.holds = new(append(rules.At(now), rules.At(now.Add(-s.clock.Doubt()))...))
	}
	if h := s.holds.On(t.node.id); h != nil {
		return h.Why
	}
	return ""
}

// obstacle is heldBy, and also what a red job waits for.
func (s *step) obstacle(t *target) string {
	if t.Terms.Red && time.Since(s.heard) > liveFor {
		return "a red job leaves only while its site is linked to the masters"
	}
	return s.heldBy(t)
}
