package link

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// version leads every stream's header: version, length of the name, name.
const version = 1

// A carrier multiplexes byte streams: QUIC does it itself, yamux does it for the rest.
type carrier interface {
	open(ctx context.Context) (rawStream, error)
	accept(ctx context.Context) (rawStream, error)
	// received grows whenever anything arrives from the peer.
	received() uint64
	// rtt is zero if the carrier does not measure it.
	rtt() time.Duration
	// context ends with the connection, and its cause says why.
	context() context.Context
	close(cause error)
	LocalAddr() net.Addr
	RemoteAddr() net.Addr
}

// A rawStream is one of a carrier's streams. Close ends both directions, and
// what was written before still arrives.
type rawStream interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
	// Context ends when either side closes the stream, or the connection ends.
	Context() context.Context
}

type conn struct {
	carrier
	transport string
	peer      *x509.Certificate
	options   Options
	pulse     pulse
	asked     Throttle     // by the peer
	accepted  atomic.Int64 // streams that the peer opened and this side has not closed
}

func (c *conn) Peer() *x509.Certificate { return c.peer }
func (c *conn) Transport() string       { return c.transport }
func (c *conn) Done() <-chan struct{}   { return c.context().Done() }

func (c *conn) RTT() time.Duration {
	if rtt := c.rtt(); rtt > 0 {
		return rtt
	}
	return time.Duration(c.pulse.rtt.Load())
}

func (c *conn) Close() error {
	c.close(net.ErrClosed)
	return nil
}

// explain replaces err with the reason why the connection ended, if it has.
func (c *conn) explain(err error) error {
	cause := context.Cause(c.context())
	if cause == nil {
		return err
	}
	if c.pulse.silent.Load() {
		cause = ErrSilent
	}
	return fmt.Errorf("connection to %s ended: %w", c.RemoteAddr(), cause)
}

func (c *conn) Open(ctx context.Context, name string) (*Stream, error) {
	if len(name) > 255 {
		return nil, fmt.Errorf("stream name %q is longer than 255 bytes", name)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	raw, err := c.open(ctx)
	if err != nil {
		return nil, c.explain(err)
	}
	s := c.newStream(raw)
	s.Name = name
	err = s.within(ctx, func() error {
		_, err := s.Write(append([]byte{version, byte(len(name))}, name...))
		return err
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (c *conn) Accept(ctx context.Context) (*Stream, error) {
	for {
		raw, err := c.accept(ctx)
		if err != nil {
			return nil, c.explain(err)
		}
		s := c.newStream(raw)
		s.accepted = true
		open := c.accepted.Add(1)
		err = s.within(ctx, s.readHeader)
		if err == nil && open > int64(c.options.MaxStreams) {
			err = fmt.Errorf("stream %q refused: %d streams are open already", s.Name, c.options.MaxStreams)
		}
		if err == nil {
			return s, nil
		}
		s.Fail(err)
	}
}

func (c *conn) newStream(raw rawStream) *Stream {
	return &Stream{raw: raw, conn: c, limit: c.options.MaxMessage, writing: make(chan struct{}, 1)}
}

func (s *Stream) readHeader() error {
	if err := s.SetReadDeadline(time.Now().Add(max(setupTimeout, s.conn.pulse.timeout))); err != nil {
		return err
	}
	var head [2]byte
	if _, err := io.ReadFull(s, head[:]); err != nil {
		return fmt.Errorf("read a stream's header: %w", err)
	}
	if head[0] != version {
		return fmt.Errorf("stream version %d is not spoken here, only %d: upgrade the older side", head[0], version)
	}
	name := make([]byte, head[1])
	if _, err := io.ReadFull(s, name); err != nil {
		return fmt.Errorf("read a stream's name: %w", err)
	}
	s.Name = string(name)
	return s.SetReadDeadline(time.Time{})
}

// start runs the control stream's opening exchange. Only its reply tells a dialler
// that its certificate was accepted, since TLS 1.3 ends the handshake before that.
func (c *conn) start(ctx context.Context, dialler bool) (Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, max(setupTimeout, c.options.Timeout))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { c.close(context.Cause(ctx)) })
	control, err := c.greet(ctx, dialler)
	if !stop() {
		err = errors.Join(err, ctx.Err())
	}
	if err != nil {
		c.close(err)
		return nil, err
	}
	c.run(control)
	return c, nil
}
