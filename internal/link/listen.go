package link

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/quic-go/quic-go"
)

// Listener holds one port, on UDP and on TCP.
type Listener struct {
	config  *tls.Config
	options Options
	tcp     net.Listener   // nil with UDPOnly
	udp     net.PacketConn // nil with TCPOnly
	slots   chan struct{}  // one for each connection
}

// Listen binds addr (host:port). Peers are answered once Serve runs.
func Listen(addr string, config *tls.Config, options Options) (*Listener, error) {
	options = options.withDefaults()
	l := &Listener{config: config, options: options, slots: make(chan struct{}, options.MaxConns)}
	_, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	// The port that the system picks for TCP may be taken on UDP.
	err = l.bind(addr)
	for tries := 0; port == "0" && tries < 16 && errors.Is(err, syscall.EADDRINUSE); tries++ {
		err = l.bind(addr)
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%w: stop what holds the port, or choose another", err)
	} else if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Listener) bind(addr string) (err error) {
	if !l.options.UDPOnly {
		if l.tcp, err = l.options.network().Listen(addr); err != nil {
			return err
		}
		addr = l.tcp.Addr().String()
	}
	if !l.options.TCPOnly {
		network := "udp"
		if host, _, _ := net.SplitHostPort(addr); host == "0.0.0.0" {
			network = "udp4" // Go would take it to mean IPv6 as well
		}
		if l.udp, err = net.ListenPacket(network, addr); err != nil {
			l.Close()
		}
	}
	return err
}

// Secure replaces the TLS configuration and [Options.ResetKey], for a caller that
// binds its port before it has a certificate. Call it before Serve.
func (l *Listener) Secure(config *tls.Config, resetKey []byte) {
	l.config, l.options.ResetKey = config, resetKey
}

// Addr is the address that was bound.
func (l *Listener) Addr() net.Addr {
	if l.tcp != nil {
		return l.tcp.Addr()
	}
	return l.udp.LocalAddr()
}

// Close frees the port of a listener that will not be served.
func (l *Listener) Close() error {
	if l.tcp != nil {
		l.tcp.Close()
	}
	if l.udp != nil {
		l.udp.Close()
	}
	return nil
}

// Serve calls handle, in a goroutine of its own, for each peer that completes
// the handshake, and closes the connection when handle returns. When ctx ends it
// closes every connection, waits for the calls, frees the port and returns nil.
func (l *Listener) Serve(ctx context.Context, handle func(context.Context, Conn)) error {
	defer l.Close()
	var transport *quic.Transport
	if l.udp != nil {
		transport = l.quicTransport()
		defer transport.Close() // after the connections, which say goodbye through it
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	spawn := func(connect func() (Conn, error), done func()) {
		workers.Go(func() {
			defer done()
			if conn, err := connect(); err == nil {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				handle(ctx, conn)
			}
		})
	}
	if l.tcp != nil {
		context.AfterFunc(ctx, func() { l.tcp.Close() })
		workers.Go(func() { l.acceptTCP(ctx, spawn) })
	}
	if transport == nil {
		<-ctx.Done()
		return nil
	}
	return l.acceptQUIC(ctx, transport, spawn)
}

// A spawner finishes a handshake and serves the connection, away from the accept loop.
type spawner func(connect func() (Conn, error), done func())

func (l *Listener) acceptTCP(ctx context.Context, spawn spawner) {
	for {
		nc, err := l.tcp.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // out of descriptors, for now
		case !l.acquire():
			nc.Close()
		default:
			spawn(func() (Conn, error) { return overTLS(ctx, nc, l.config, l.options, false) }, l.release)
		}
	}
}

func (l *Listener) acceptQUIC(ctx context.Context, transport *quic.Transport, spawn spawner) error {
	listener, err := transport.Listen(withProtocol(l.config), quicConfig(l.options))
	if err != nil {
		return err
	}
	defer listener.Close()
	for {
		qc, err := listener.Accept(ctx)
		if err == nil {
			spawn(func() (Conn, error) { return overQUIC(qc, l.options).start(ctx, false) }, func() {})
		} else if ctx.Err() != nil {
			return nil
		} else {
			return fmt.Errorf("accept on %s: %w", l.Addr(), err)
		}
	}
}

func (l *Listener) quicTransport() *quic.Transport {
	return &quic.Transport{
		Conn:              l.udp,
		StatelessResetKey: l.resetKey(),
		// Packets with forged senders can fill no more than half of the slots.
		VerifySourceAddress: func(net.Addr) bool { return len(l.slots) > cap(l.slots)/2 },
		ConnContext: func(ctx context.Context, _ *quic.ClientInfo) (context.Context, error) {
			if !l.acquire() {
				return nil, errors.New("too many connections")
			}
			context.AfterFunc(ctx, l.release)
			return ctx, nil
		},
	}
}

// resetKey mixes in the address, since listeners that share a key could end each other's connections.
func (l *Listener) resetKey() *quic.StatelessResetKey {
	secret := l.options.ResetKey
	if secret == nil && len(l.config.Certificates) > 0 {
		secret, _ = x509.MarshalPKCS8PrivateKey(l.config.Certificates[0].PrivateKey)
	}
	if secret == nil {
		return nil
	}
	return new(quic.StatelessResetKey(sha256.Sum256(fmt.Appendf(nil, "stateless reset %s %x", l.Addr(), secret))))
}

func (l *Listener) acquire() bool {
	select {
	case l.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l *Listener) release() { <-l.slots }
