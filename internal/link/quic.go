package link

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/quic-go/quic-go"
)

func quicConfig(options Options) *quic.Config {
	return &quic.Config{
		HandshakeIdleTimeout:           max(setupTimeout, options.Timeout),
		MaxIdleTimeout:                 2 * MaxTimeout,                  // heartbeats decide long before
		MaxIncomingStreams:             2*int64(options.MaxStreams) + 1, // Accept refuses the excess, with a reason
		MaxIncomingUniStreams:          -1,
		MaxStreamReceiveWindow:         4 << 20,
		InitialConnectionReceiveWindow: 16 << 20, // so that a stalled stream does not stall the others
		MaxConnectionReceiveWindow:     16 << 20,
	}
}

func dialQUIC(ctx context.Context, addr string, config *tls.Config, options Options) (Conn, error) {
	qc, err := quic.DialAddr(ctx, addr, withProtocol(config), quicConfig(options))
	if err != nil {
		return nil, err
	}
	return overQUIC(qc, options).start(ctx, true)
}

func overQUIC(qc *quic.Conn, options Options) *conn {
	return &conn{carrier: quicCarrier{qc}, transport: QUIC, peer: leaf(qc.ConnectionState().TLS), options: options}
}

type quicCarrier struct{ *quic.Conn }

func (q quicCarrier) open(ctx context.Context) (rawStream, error) {
	s, err := q.OpenStreamSync(ctx)
	return quicStream{s}, err
}

func (q quicCarrier) accept(ctx context.Context) (rawStream, error) {
	s, err := q.AcceptStream(ctx)
	return quicStream{s}, err
}

func (q quicCarrier) received() uint64         { return q.ConnectionStats().PacketsReceived }
func (q quicCarrier) rtt() time.Duration       { return q.ConnectionStats().SmoothedRTT }
func (q quicCarrier) context() context.Context { return q.Context() }
func (q quicCarrier) close(cause error)        { _ = q.CloseWithError(0, cause.Error()) }

type quicStream struct{ *quic.Stream }

func (s quicStream) Write(p []byte) (int, error) {
	n, err := s.Stream.Write(p)
	if _, stopped := errors.AsType[*quic.StreamError](err); stopped {
		err = errPeerClosed
	}
	return n, err
}

func (s quicStream) Close() error {
	s.CancelRead(0)      // ends the context of the peer's side
	_ = s.Stream.Close() // fails only if the peer closed first
	return nil
}
