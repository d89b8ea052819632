package fleet

import "time"

// smallBacklog is what a busy relay has on its way at any moment.
const smallBacklog = 256

// Trend is how a relay's health has gone during its session.
type Trend struct {
	// Rising is when its backlog was last small, at a new low or halved, and RisenFrom what it was then.
	Rising    time.Time
	RisenFrom int
	// Behind is since when it has lacked the newest revision; zero while it has that.
	Behind time.Time
}

// Told notes the revision that the relay should hold.
func (v *Visit) Told(revision string) {
	v.presence.mu.Lock()
	defer v.presence.mu.Unlock()
	v.told = revision
	v.follow()
}

// follow brings the trend in line with the relay's health.
func (v *Visit) follow() {
	t, health := &v.state.Trend, v.state.Health
	if health.Backlog <= max(smallBacklog, t.RisenFrom) || t.Rising.IsZero() || health.Backlog < v.peak/2 {
		t.Rising, t.RisenFrom, v.peak = time.Now(), health.Backlog, 0
	}
	v.peak = max(v.peak, health.Backlog)
	if health.Holding == v.told {
		t.Behind = time.Time{}
	} else if t.Behind.IsZero() {
		t.Behind = time.Now()
	}
}
