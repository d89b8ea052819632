package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	// failTimeout bounds Fail's wait for a peer that does not read.
	failTimeout = 5 * time.Second
	maxFailText = 16 << 10
)

// RemoteError is an error that the other side of a stream gave to [Stream.Fail].
type RemoteError struct{ Text string }

func (e *RemoteError) Error() string { return e.Text }

// Stream is one conversation. It carries messages (Send, Recv) or bytes (Read,
// Write), and may change between the two wherever both sides expect it.
// Close ends both directions; what was sent before it still arrives.
type Stream struct {
	// Name is what the opener called the stream.
	Name string

	raw      rawStream
	conn     *conn
	limit    int
	accepted bool

	// writing is a lock that keeps each message in one piece. It is held across waits,
	// so it is a channel: simulated time stands still while anyone waits for a mutex.
	writing chan struct{}
	state   sync.Mutex // guards closed, and the deadlines that Close relies on
	closed  bool
}

// Context ends when either side closes the stream or the connection ends.
// Messages that the peer sent before it closed can still be read then.
func (s *Stream) Context() context.Context { return s.raw.Context() }

// Conn is the connection that carries the stream.
func (s *Stream) Conn() Conn { return s.conn }

// SetLimit changes the size of the largest message. Call it before Send or Recv.
func (s *Stream) SetLimit(bytes int) { s.limit = bytes }

// Send writes v as one message. It is safe for concurrent use.
func (s *Stream) Send(v any) error {
	frame, err := encodeFrame(v, s.limit, s.conn.transport != Memory)
	if err != nil {
		return fmt.Errorf("send on %s: %w", s.Name, err)
	}
	_, err = s.Write(frame)
	return err
}

// Recv reads the next message into v, or discards it if v is nil. It returns
// io.EOF once the peer has closed the stream, and a *RemoteError if it failed it.
func (s *Stream) Recv(v any) error { return decodeFrame(s, s.limit, v) }

// Fail closes the stream, and makes the peer's Recv return err's text.
func (s *Stream) Fail(err error) {
	text := err.Error()
	if s.SetWriteDeadline(time.Now().Add(failTimeout)) == nil {
		_, _ = s.Write(errorFrame(text[:min(len(text), maxFailText)])) // the peer may be gone
	}
	s.Close()
}

// Read implements net.Conn.
func (s *Stream) Read(p []byte) (int, error) {
	if s.isClosed() {
		return 0, net.ErrClosed
	}
	n, err := s.raw.Read(p)
	return n, s.explain(err)
}

// Write implements net.Conn.
func (s *Stream) Write(p []byte) (int, error) {
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	if s.isClosed() {
		return 0, net.ErrClosed
	}
	if throttle := s.conn.throttle(); throttle != nil && s.Name != controlName {
		return s.writePaced(throttle, p)
	}
	n, err := s.raw.Write(p)
	return n, s.explain(err)
}

// Splice copies bytes between two streams until either ends, and closes both.
func Splice(a, b *Stream) {
	var pumps sync.WaitGroup
	for _, pair := range [][2]*Stream{{a, b}, {b, a}} {
		pumps.Go(func() {
			_, _ = io.Copy(pair[0], pair[1]) // each end learns of a failure from the close
			pair[0].Close()
		})
	}
	pumps.Wait()
}

func (s *Stream) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case s.isClosed():
		return net.ErrClosed
	case errors.Is(err, io.EOF):
		return io.EOF
	}
	return s.conn.explain(err)
}

// Close implements net.Conn. It may be called more than once.
func (s *Stream) Close() error {
	s.state.Lock()
	if s.closed {
		s.state.Unlock()
		return nil
	}
	s.closed = true
	past := time.Unix(1, 0) // wakes whoever is blocked in Read or Write
	err := errors.Join(s.raw.SetReadDeadline(past), s.raw.SetWriteDeadline(past))
	s.state.Unlock()

	if s.accepted {
		s.conn.accepted.Add(-1)
	}
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	return errors.Join(err, s.raw.Close())
}

func (s *Stream) isClosed() bool {
	s.state.Lock()
	defer s.state.Unlock()
	return s.closed
}

// within runs fn, and closes the stream if ctx ends first.
func (s *Stream) within(ctx context.Context, fn func() error) error {
	stop := context.AfterFunc(ctx, func() { s.Close() })
	err := fn()
	if !stop() {
		return ctx.Err()
	}
	return err
}

// LocalAddr implements net.Conn.
func (s *Stream) LocalAddr() net.Addr { return s.conn.LocalAddr() }

// RemoteAddr implements net.Conn.
func (s *Stream) RemoteAddr() net.Addr { return s.conn.RemoteAddr() }

// SetDeadline implements net.Conn.
func (s *Stream) SetDeadline(t time.Time) error {
	return errors.Join(s.SetReadDeadline(t), s.SetWriteDeadline(t))
}

// SetReadDeadline implements net.Conn.
func (s *Stream) SetReadDeadline(t time.Time) error { return s.ifOpen(s.raw.SetReadDeadline, t) }

// SetWriteDeadline implements net.Conn.
func (s *Stream) SetWriteDeadline(t time.Time) error { return s.ifOpen(s.raw.SetWriteDeadline, t) }

func (s *Stream) ifOpen(set func(time.Time) error, t time.Time) error {
	s.state.Lock()
	defer s.state.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	return set(t)
}
