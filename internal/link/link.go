// Package link carries named streams between two authenticated peers: over QUIC,
// over TLS on TCP, or in memory, with the same messages on each.
//
// Start at [Listen] and [Dial], or [Pipe]. Either side of a [Conn] may open a
// [Stream]; the other side serves them with a [Mux]. [Call] and [Handle] make a
// request and its reply out of one stream.
//
// The dialler first opens a control stream, on which the two sides agree on a
// timeout and then send heartbeats. A connection that stays silent is closed.
package link

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"time"
)

// The values of [Conn.Transport].
const (
	QUIC   = "quic"
	TCP    = "tcp"
	Memory = "memory"
)

// Defaults of [Options].
const (
	DefaultTimeout    = 3 * time.Second
	DefaultMaxMessage = 64 << 20
	DefaultMaxStreams = 1024
	DefaultMaxConns   = 16384
)

const (
	alpn = "brine"
	// setupTimeout bounds each wait for a handshake or for a stream's header.
	setupTimeout = 10 * time.Second
	// MaxTimeout is the longest silence that either side may ask for.
	MaxTimeout = 5 * time.Minute
)

// ErrSilent is why a connection ends when its peer has stopped answering.
var ErrSilent = errors.New("the peer has stopped answering")

// Conn is a connection to one peer. It is safe for concurrent use.
type Conn interface {
	// Open starts a stream, without waiting for the peer. ctx covers only the opening.
	Open(ctx context.Context, name string) (*Stream, error)
	// Accept waits for a stream that the peer opened. Once the connection has ended, it says why.
	Accept(ctx context.Context) (*Stream, error)
	// Peer is the other side's certificate, or nil if it showed none.
	Peer() *x509.Certificate
	RemoteAddr() net.Addr
	// Transport is QUIC, TCP or Memory.
	Transport() string
	// RTT is the recent round-trip time.
	RTT() time.Duration
	// Done is closed when the connection has ended.
	Done() <-chan struct{}
	// Close ends the connection at once. Data still on its way may be lost.
	Close() error
}

// Options tunes one side of a connection. The zero value gives the defaults.
type Options struct {
	// Timeout is how long the peer may stay silent, plus a few round trips.
	// The longer of the two sides' values holds for both.
	Timeout time.Duration
	// MaxMessage is the size of the largest message, before compression.
	MaxMessage int
	// MaxStreams is how many streams the peer may hold open.
	MaxStreams int
	// MaxConns is how many connections a listener holds, handshakes included.
	MaxConns int
	// UDPOnly and TCPOnly leave out the other transport.
	UDPOnly, TCPOnly bool
	// Proxy is an HTTP proxy to dial through, with CONNECT. It implies TCPOnly.
	Proxy *url.URL
	// Network, if set, carries the connections in place of the system's TCP. It implies TCPOnly.
	Network Network
	// Throttle, if set, bounds what this side sends, and the peer is asked to keep to the same rate.
	Throttle *Throttle
	// ResetKey is a secret that outlives a listener's process. With it, a restarted
	// listener tells its old QUIC peers at once that their connections are gone.
	// The default is derived from the private key in the TLS configuration.
	ResetKey []byte
}

// Network is a source of byte streams.
type Network interface {
	Dial(ctx context.Context, addr string) (net.Conn, error)
	Listen(addr string) (net.Listener, error)
}

type systemTCP struct{}

func (systemTCP) Listen(addr string) (net.Listener, error) { return net.Listen("tcp", addr) }

func (systemTCP) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", addr)
}

func (o Options) network() Network {
	if o.Network == nil {
		return systemTCP{}
	}
	return o.Network
}

// AllowsQUIC reports whether a connection with these options may use QUIC.
func (o Options) AllowsQUIC() bool { return !o.TCPOnly && o.Proxy == nil && o.Network == nil }

func (o Options) withDefaults() Options {
	o.Timeout = min(orDefault(o.Timeout, DefaultTimeout), MaxTimeout)
	o.MaxMessage = orDefault(o.MaxMessage, DefaultMaxMessage)
	o.MaxStreams = orDefault(o.MaxStreams, DefaultMaxStreams)
	o.MaxConns = orDefault(o.MaxConns, DefaultMaxConns)
	o.TCPOnly = !o.AllowsQUIC()
	return o
}

func orDefault[T int | time.Duration](v, fallback T) T {
	if v <= 0 {
		return fallback
	}
	return v
}

func withProtocol(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.MinVersion = tls.VersionTLS13
	config.SessionTicketsDisabled = true // every connection proves its key afresh
	if len(config.NextProtos) == 0 {
		config.NextProtos = []string{alpn}
	}
	return config
}

func leaf(state tls.ConnectionState) *x509.Certificate {
	if len(state.PeerCertificates) == 0 {
		return nil
	}
	return state.PeerCertificates[0]
}
