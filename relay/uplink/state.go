package uplink

import (
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
)

// State is how the way up stands.
type State struct {
	// Linked is set during a session with the leader. Since is when that last changed.
	Linked bool      `cbor:"1,keyasint,omitempty"`
	Since  time.Time `cbor:"2,keyasint"`
	// Failure says why there is no session.
	Failure   string          `cbor:"3,keyasint,omitempty"`
	Path      []string        `cbor:"4,keyasint,omitempty"`
	Transport string          `cbor:"5,keyasint,omitempty"`
	Health    sitewire.Health `cbor:"6,keyasint"`
}

// State reports on the way up, and on the relay's health.
func (u *Uplink) State() State {
	u.mu.Lock()
	state, conn := u.state, u.conn
	u.mu.Unlock()
	if state.Health = u.config.Spool.Health(); conn != nil && state.Linked {
		state.Health.RoundTrip = conn.RTT()
	}
	state.Health.ClockSkew = u.config.Clock.Skew()
	return state
}

func (u *Uplink) noteLinked(route Route) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.state = State{Linked: true, Since: time.Now(), Path: route.Path, Transport: route.Conn.Transport()}
}

func (u *Uplink) noteFailure(err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.state.Linked {
		u.state = State{Since: time.Now()}
	}
	u.state.Failure = err.Error()
}
