package link

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

// MinRate is the lowest rate of a [Throttle], in bytes a second.
const MinRate = 1 << 10

// Streams take turns with what the rate allows in this long, so a short message
// does not wait for a long one.
const turn = 20 * time.Millisecond

// Throttle bounds the bytes a second that some connections send together.
// Heartbeats and the transport's own headers are not counted. The zero value has no bound.
type Throttle struct {
	rate atomic.Int64

	mu   sync.Mutex
	free time.Time // when the turns that are booked have passed
}

// Set changes the rate; 0 lifts the bound.
func (t *Throttle) Set(bytesPerSecond int64) {
	if bytesPerSecond != 0 {
		bytesPerSecond = max(bytesPerSecond, MinRate)
	}
	t.rate.Store(bytesPerSecond)
}

// Rate is 0 for a throttle that is nil or has no bound.
func (t *Throttle) Rate() int64 {
	if t == nil {
		return 0
	}
	return t.rate.Load()
}

// book takes a turn for up to size bytes.
func (t *Throttle) book(size int) (granted int, wait time.Duration) {
	rate := t.Rate()
	if rate == 0 {
		return size, 0
	}
	granted = int(min(int64(size), max(rate/int64(time.Second/turn), MinRate)))
	t.mu.Lock()
	defer t.mu.Unlock()
	// A timer that fires late may be made up for, by one turn.
	if earliest := time.Now().Add(-turn); t.free.Before(earliest) {
		t.free = earliest
	}
	wait = time.Until(t.free)
	t.free = t.free.Add(time.Duration(granted) * time.Second / time.Duration(rate))
	return granted, wait
}

// throttle gives the one that holds for what this side sends, or nil.
func (c *conn) throttle() *Throttle {
	switch {
	case c.options.Throttle.Rate() > 0:
		return c.options.Throttle
	case c.asked.Rate() > 0:
		return &c.asked
	}
	return nil
}

func (s *Stream) writePaced(throttle *Throttle, p []byte) (written int, _ error) {
	for written < len(p) {
		granted, wait := throttle.book(len(p) - written)
		if wait > 0 {
			wake.Sleep(s.Context(), wait) // if the stream ends, the write says why
		}
		if s.isClosed() {
			return written, net.ErrClosed
		}
		n, err := s.raw.Write(p[written : written+granted])
		if written += n; err != nil {
			return written, s.explain(err)
		}
	}
	return written, nil
}
