package endpoint

import (
	"github.com/brinemesh/brine/internal/value"
)

// TicketGrain holds the ticket by which an enrollment's script lets a node in.
const TicketGrain = "brine_ticket"

// ReleaseGrain holds an agent's version. Other nodes lack it.
const ReleaseGrain = "brineversion"

// Limits on what a node may show with its key.
const (
	maxShown     = 32  // grains
	maxShownText = 512 // bytes in the name and the value of one
)

// Shown is the grains, as text, that a node shows with its key to get that
// accepted: Salt's autosign_grains.
type Shown map[string]string

// Show picks grains by name, and leaves out those that are missing.
func Show(grains *value.Map, names []string) Shown {
	shown := Shown{}
	for _, name := range names {
		if grain := grains.Get(name); grain != nil {
			shown[name] = value.Str(grain)
		}
	}
	return shown
}

// Bounded leaves out what is past a limit. Of too many grains, only the ticket stays.
func (s Shown) Bounded() Shown {
	kept := Shown{}
	for name, text := range s {
		if len(name)+len(text) <= maxShownText && (len(s) <= maxShown || name == TicketGrain) {
			kept[name] = text
		}
	}
	return kept
}
