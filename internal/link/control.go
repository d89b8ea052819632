package link

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	controlName  = "link.control"
	controlLimit = 1024
	// beatsPerTimeout is how many heartbeats in a row must go missing.
	beatsPerTimeout = 6
	// beatPadding makes a heartbeat long enough to draw a QUIC stateless reset.
	beatPadding = 64
)

// hello is each side's first message on the control stream.
type hello struct {
	Timeout time.Duration `cbor:"1,keyasint"`
	Rate    int64         `cbor:"2,keyasint,omitempty"` // the bytes a second that the receiver may send
}

// notice is every later one: a heartbeat, or the end of a yamux stream.
type notice struct {
	// Clock is the sender's time since the connection began.
	Clock time.Duration `cbor:"1,keyasint,omitempty"`
	// Echo is the receiver's last Clock, plus the time that the sender held it.
	Echo    time.Duration `cbor:"2,keyasint,omitempty"`
	Padding []byte        `cbor:"3,keyasint,omitempty"`
	Closed  uint32        `cbor:"4,keyasint,omitempty"`
	Rate    int64         `cbor:"5,keyasint,omitempty"` // as in hello
}

// pulse is what a connection knows of its peer's liveness.
type pulse struct {
	timeout time.Duration
	began   time.Time
	offset  atomic.Pointer[time.Duration] // the peer's last Clock, less ours when it came
	rtt     atomic.Int64
	sending atomic.Bool
	silent  atomic.Bool
}

func (c *conn) greet(ctx context.Context, dialler bool) (control *Stream, err error) {
	c.pulse.began = time.Now()
	if dialler {
		control, err = c.Open(ctx, controlName)
	} else if control, err = c.Accept(ctx); err == nil && control.Name != controlName {
		err = fmt.Errorf("the first stream is %q, not %s", control.Name, controlName)
	}
	if err != nil {
		return nil, err
	}
	if control.accepted {
		control.accepted = false
		c.accepted.Add(-1)
	}
	control.SetLimit(controlLimit)
	if err := control.Send(hello{Timeout: c.options.Timeout, Rate: c.options.Throttle.Rate()}); err != nil {
		return nil, err
	}
	var theirs hello
	if err := control.Recv(&theirs); err != nil {
		return nil, err
	}
	c.asked.Set(theirs.Rate)
	c.pulse.timeout = min(max(c.options.Timeout, theirs.Timeout), MaxTimeout)
	if dialler {
		c.pulse.rtt.Store(int64(time.Since(c.pulse.began)))
	}
	return control, nil
}

// run starts the control stream's work, which ends with the connection.
func (c *conn) run(control *Stream) {
	if m, ok := c.carrier.(*muxCarrier); ok {
		m.control = control
	}
	go func() { c.close(c.readNotices(control)) }()
	if c.transport != Memory {
		c.watch(control, c.received(), 0)
	}
}

func (c *conn) readNotices(control *Stream) error {
	for {
		var n notice
		if err := control.Recv(&n); err != nil {
			return errors.New("control stream: " + err.Error()) // not to be taken for a stream's EOF
		}
		if m, ok := c.carrier.(*muxCarrier); ok && n.Closed != 0 {
			if err := m.closedByPeer(n.Closed); err != nil {
				return err
			}
		}
		now := time.Since(c.pulse.began)
		if n.Clock > 0 {
			c.pulse.offset.Store(new(n.Clock - now))
			c.asked.Set(n.Rate)
		}
		if n.Echo > 0 && n.Echo < now {
			c.pulse.rtt.Store(int64(now - n.Echo))
		}
	}
}

// watch sends a heartbeat at each tick, and ends a connection that stays quiet.
// Silence is counted in ticks and not by the clock, so a pause of this process is
// not held against the peer. Lost packets are given a few round trips more.
func (c *conn) watch(control *Stream, seen uint64, quiet time.Duration) {
	tick := c.pulse.timeout / beatsPerTimeout
	time.AfterFunc(tick, func() {
		if c.context().Err() != nil {
			return
		}
		received := c.received()
		if quiet += tick; received != seen {
			quiet = 0
		}
		if quiet > c.pulse.timeout-tick+min(6*c.RTT(), c.pulse.timeout) {
			c.pulse.silent.Store(true)
			c.close(ErrSilent)
			return
		}
		c.watch(control, received, quiet)
		c.beat(control)
	})
}

func (c *conn) beat(control *Stream) {
	if c.pulse.sending.Swap(true) {
		return // the last one still waits behind other data
	}
	defer c.pulse.sending.Store(false)
	n := notice{Clock: time.Since(c.pulse.began), Padding: make([]byte, beatPadding), Rate: c.options.Throttle.Rate()}
	if offset := c.pulse.offset.Load(); offset != nil {
		n.Echo = n.Clock + *offset
	}
	if err := control.Send(n); err != nil {
		c.close(err)
	}
}
