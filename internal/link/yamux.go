package link

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// writeChunk keeps one large message from holding up the other streams.
	writeChunk = 64 << 10
	// maxTracked bounds the streams of one connection that either side has yet to close.
	maxTracked = 1 << 16
)

// Client runs the dialling side of TLS over any connection, which it then owns.
func Client(ctx context.Context, nc net.Conn, config *tls.Config, options Options) (Conn, error) {
	return overTLS(ctx, nc, config, options.withDefaults(), true)
}

// Server runs the listening side of TLS over a connection that was accepted elsewhere, which it then owns.
func Server(ctx context.Context, nc net.Conn, config *tls.Config, options Options) (Conn, error) {
	return overTLS(ctx, nc, config, options.withDefaults(), false)
}

func overTLS(ctx context.Context, nc net.Conn, config *tls.Config, options Options, dialler bool) (Conn, error) {
	if s, ok := nc.(*Stream); ok {
		nc = newNested(s)
	}
	wire, side := &meter{Conn: nc}, tls.Server
	if dialler {
		side = tls.Client
	}
	tc := side(wire, withProtocol(config))
	handshake, cancel := context.WithTimeout(ctx, max(setupTimeout, options.Timeout))
	defer cancel()
	if err := tc.HandshakeContext(handshake); err != nil {
		nc.Close()
		return nil, err
	}
	c := &conn{carrier: newMuxCarrier(tc, wire, dialler), transport: TCP, peer: leaf(tc.ConnectionState()), options: options}
	return c.start(ctx, dialler)
}

// Pipe connects two peers in one process. The first Conn belongs to the holder
// of a, so its Peer is b. Close either when done.
func Pipe(a, b *x509.Certificate) (Conn, Conn) {
	left, right := net.Pipe()
	end := func(nc net.Conn, peer *x509.Certificate, dialler bool) *conn {
		return &conn{
			carrier:   newMuxCarrier(nc, &meter{Conn: nc}, dialler),
			transport: Memory, peer: peer, options: Options{}.withDefaults(),
		}
	}
	ca, cb := end(left, b, true), end(right, a, false)
	// A side that fails to start is closed, and says why on first use.
	var started sync.WaitGroup
	started.Go(func() { _, _ = cb.start(context.Background(), false) })
	_, _ = ca.start(context.Background(), true)
	started.Wait()
	return ca, cb
}

// meter counts the bytes that arrive, below TLS, so that a slow record shows as progress.
type meter struct {
	net.Conn
	bytes atomic.Uint64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.bytes.Add(uint64(n))
	return n, err
}

// muxCarrier runs yamux. There the end of a stream shows only to one who reads
// up to it, so each side also announces it on the control stream.
type muxCarrier struct {
	*meter
	session *yamux.Session
	control *Stream // set before any other stream exists
	ctx     context.Context
	cancel  context.CancelCauseFunc

	mu   sync.Mutex
	ends map[uint32]*streamEnd
}

// streamEnd follows a stream until both sides have closed it.
type streamEnd struct {
	ctx         context.Context
	cancel      context.CancelFunc
	local, peer atomic.Bool
}

func newMuxCarrier(nc net.Conn, wire *meter, dialler bool) *muxCarrier {
	m := &muxCarrier{meter: wire, ends: map[uint32]*streamEnd{}}
	m.ctx, m.cancel = context.WithCancelCause(context.Background())
	side := yamux.Server
	if dialler {
		side = yamux.Client
	}
	session, err := side(&muxWire{Conn: nc, in: wholeFrames{from: nc}, out: joinedFrames{to: nc}, carrier: m}, &yamux.Config{
		AcceptBacklog:          256,
		KeepAliveInterval:      time.Hour, // unused, but must be set
		ConnectionWriteTimeout: MaxTimeout,
		MaxStreamWindowSize:    streamWindow,
		StreamCloseTimeout:     MaxTimeout,
		LogOutput:              io.Discard,
	})
	if err != nil {
		panic(err) // the configuration is constant
	}
	m.session = session
	return m
}

// muxWire is the connection as yamux sees it. It records why the connection ended.
type muxWire struct {
	net.Conn
	in      wholeFrames
	out     joinedFrames
	carrier *muxCarrier
}

func (w *muxWire) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		w.carrier.cancel(errors.New("closed by the peer"))
	} else if err != nil {
		w.carrier.cancel(err)
	}
	return n, err
}

func (w *muxWire) Write(p []byte) (int, error) { return w.out.Write(p) }

// Close bypasses TLS, whose farewell could wait for a peer that is gone.
func (w *muxWire) Close() error {
	w.carrier.cancel(errors.New("the stream multiplexer failed"))
	return w.carrier.Close()
}

func (m *muxCarrier) received() uint64         { return m.bytes.Load() }
func (m *muxCarrier) rtt() time.Duration       { return 0 }
func (m *muxCarrier) context() context.Context { return m.ctx }

func (m *muxCarrier) close(cause error) {
	m.cancel(cause)
	m.session.Close()
}

func (m *muxCarrier) open(ctx context.Context) (rawStream, error) {
	type opened struct {
		stream rawStream
		err    error
	}
	// OpenStream waits, deaf to ctx, while the peer's backlog is full.
	result := make(chan opened)
	go func() {
		s, err := m.wrap(m.session.OpenStream())
		select {
		case result <- opened{s, err}:
		case <-ctx.Done():
			if err == nil {
				s.Close()
			}
		}
	}()
	select {
	case r := <-result:
		return r.stream, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (m *muxCarrier) accept(ctx context.Context) (rawStream, error) {
	return m.wrap(m.session.AcceptStreamWithContext(ctx))
}

func (m *muxCarrier) wrap(s *yamux.Stream, err error) (rawStream, error) {
	if err != nil {
		return nil, err
	}
	end, err := m.endOf(s.StreamID())
	if err != nil {
		m.close(err)
		return nil, err
	}
	// Closing a yamux stream wakes its writer and leaves unread data in place.
	stream := &muxStream{Stream: s, carrier: m, end: end, turn: make(chan struct{}, 1)}
	context.AfterFunc(end.ctx, func() {
		stream.turn <- struct{}{} // a reader has been woken by our deadline, or will be by the peer's end
		defer func() { <-stream.turn }()
		s.Close()
	})
	return stream, nil
}

// endOf finds or makes a stream's record: the peer's notice may come before Accept.
func (m *muxCarrier) endOf(id uint32) (*streamEnd, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	end := m.ends[id]
	if end == nil {
		if len(m.ends) >= maxTracked {
			return nil, fmt.Errorf("more than %d streams were left open", maxTracked)
		}
		end = &streamEnd{}
		end.ctx, end.cancel = context.WithCancel(m.ctx)
		m.ends[id] = end
	}
	return end, nil
}

func (m *muxCarrier) closedByPeer(id uint32) error {
	end, err := m.endOf(id)
	if err != nil {
		return err
	}
	end.peer.Store(true)
	m.settle(id, end)
	return nil
}

func (m *muxCarrier) settle(id uint32, end *streamEnd) {
	end.cancel()
	if end.local.Load() && end.peer.Load() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.ends, id)
	}
}

type muxStream struct {
	*yamux.Stream
	carrier *muxCarrier
	end     *streamEnd
	// turn keeps reading and closing apart. In yamux they share a mutex that is held
	// while the link is stuck, and simulated time stands still while anyone waits for one.
	turn chan struct{}
}

func (s *muxStream) Context() context.Context { return s.end.ctx }

func (s *muxStream) Read(p []byte) (int, error) {
	s.turn <- struct{}{}
	n, err := s.Stream.Read(p)
	<-s.turn
	switch {
	case errors.Is(err, yamux.ErrTimeout):
		err = os.ErrDeadlineExceeded
	case errors.Is(err, io.EOF) && s.carrier.ctx.Err() != nil && !s.end.peer.Load():
		err = io.ErrUnexpectedEOF // yamux reports a lost connection as a clean end
	}
	return n, err
}

func (s *muxStream) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var written int
		written, err = s.Stream.Write(p[n:min(len(p), n+writeChunk)])
		n += written
	}
	switch {
	case errors.Is(err, yamux.ErrTimeout):
		err = os.ErrDeadlineExceeded
	case errors.Is(err, yamux.ErrStreamClosed):
		err = errPeerClosed
	case errors.Is(err, yamux.ErrConnectionWriteTimeout):
		s.carrier.close(err)
	}
	return n, err
}

func (s *muxStream) Close() error {
	if control := s.carrier.control; control != nil {
		_ = control.Send(notice{Closed: s.StreamID()}) // fails only with the connection
	}
	s.end.local.Store(true)
	s.carrier.settle(s.StreamID(), s.end)
	return nil
}
