// Package clock tells a relay the masters' time: the last that it heard, plus
// what its own monotonic clock has counted since. A step in the local wall
// clock can therefore neither expire a job nor revive one.
package clock

import (
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
)

const (
	slowAnswer = 2 * time.Second // a reading that took longer is too vague
	staleAfter = time.Minute     // unless there has been no other for this long
)

// Record is what a clock needs in order to carry on after a restart.
type Record struct {
	Last   sitewire.Time `cbor:"1,keyasint"`
	Offset time.Duration `cbor:"2,keyasint"` // the masters' time less the local wall clock's
	Doubt  time.Duration `cbor:"3,keyasint,omitempty"`
}

// Clock is safe for concurrent use.
type Clock struct {
	wall func() time.Time

	mu      sync.Mutex
	base    sitewire.Time
	at      time.Time
	doubt   time.Duration
	heard   bool
	trusted bool
}

// New starts a clock from the local wall clock. If that is behind the record,
// nobody knows how long the relay was down, and the clock is not to be trusted
// until a master has been heard.
func New(wall func() time.Time, record Record) *Clock {
	now := sitewire.At(wall()).Add(record.Offset)
	return &Clock{wall: wall, base: max(now, record.Last), at: time.Now(), doubt: record.Doubt, trusted: now >= record.Last}
}

// Now returns the masters' time. It errs late, so that nothing expired looks valid.
func (c *Clock) Now() sitewire.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.base.Add(time.Since(c.at))
}

// Doubt is by how much Now may be late. What must not begin early goes by that much less.
func (c *Clock) Doubt() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.doubt
}

// Trusted reports whether timed work may go ahead.
func (c *Clock) Trusted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trusted
}

// Set takes a master's answer to a question that was sent at asked.
func (c *Clock) Set(answer sitewire.Time, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.heard && time.Since(asked) > slowAnswer && time.Since(c.at) < staleAfter {
		return
	}
	c.base, c.at, c.doubt, c.heard, c.trusted = answer, asked, time.Since(asked), true, true
}

// Record returns what to keep on disk, and false while the clock is not trusted:
// the old record must then stand.
func (c *Clock) Record() (Record, bool) {
	now := c.Now()
	// A second's slack, as a reading may err late by a round trip.
	return Record{Last: now.Add(-time.Second), Offset: now.Std().Sub(c.wall()), Doubt: c.Doubt()}, c.Trusted()
}

// Skew is how far the local wall clock is ahead of the masters' time.
func (c *Clock) Skew() time.Duration { return c.wall().Sub(c.Now().Std()) }
