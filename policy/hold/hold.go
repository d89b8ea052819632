// Package hold tells what keeps a change off a node: a lock, or a group of the
// node's with no window open. The gate asks before it takes a job, and the relay
// again before the job leaves.
package hold

import (
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/policy/window"
)

const timeLayout = "Mon 2006-01-02 15:04 MST"

// Hold is one lock that is in force, or one group whose windows are all closed.
type Hold struct {
	Kind, Name string // "lock" or "window", and which; of a group's windows, the next to open
	Nodes      []string
	Until      time.Time // zero if no end is known
	Why        string
}

// Holds are all that apply at one moment, locks first.
type Holds []Hold

// On gives the first that applies to a node, or nil.
func (all Holds) On(id string) *Hold {
	for i := range all {
		if _, held := slices.BinarySearch(all[i].Nodes, id); held {
			return &all[i]
		}
	}
	return nil
}

// Rules are locks and windows, ready for use. The zero Rules hold nothing.
type Rules struct {
	locks  []sitewire.Lock
	groups []group
}

type group struct {
	sitewire.Windows
	parsed map[string]window.Window // by name
}

// Compile reads the windows. One that cannot be read here never opens.
func Compile(controls sitewire.Controls) Rules {
	r := Rules{locks: controls.Locks}
	for _, windows := range controls.Windows {
		g := group{windows, map[string]window.Window{}}
		for _, w := range windows.Times {
			if parsed, err := window.New(w.Cron, w.Zone, w.Length); err == nil {
				g.parsed[w.Name] = parsed
			}
		}
		r.groups = append(r.groups, g)
	}
	return r
}

// At gives what applies at a moment.
func (r Rules) At(now time.Time) (holds Holds) {
	for _, lock := range r.locks {
		h := Hold{Kind: "lock", Name: lock.Name, Nodes: lock.Nodes, Until: lock.Expires.Std(), Why: "locked by " + lock.Owner}
		if !h.Until.IsZero() {
			h.Why += " until " + h.Until.Format(timeLayout)
		}
		if h.Why += fmt.Sprintf(" (lock '%s': %s)", lock.Name, lock.Reason); h.Until.IsZero() || now.Before(h.Until) {
			holds = append(holds, h)
		}
	}
	for _, g := range r.groups {
		if h := g.next(now); !h.Until.Equal(now) {
			holds = append(holds, h)
		}
	}
	return holds
}

// next describes the wait for the group's next window. That ends now if one is open.
func (g group) next(now time.Time) Hold {
	h := Hold{Kind: "window", Nodes: g.Nodes, Why: fmt.Sprintf("outside the change windows of group '%s'", g.Group)}
	for _, w := range g.Times {
		if parsed, ok := g.parsed[w.Name]; ok {
			if opens := parsed.Opens(now); !opens.IsZero() && (h.Name == "" || opens.Before(h.Until)) {
				h.Name, h.Until = w.Name, opens
			}
		}
	}
	if h.Name != "" {
		h.Why += fmt.Sprintf(" ('%s' opens %s)", h.Name, h.Until.Format(timeLayout))
	}
	return h
}
