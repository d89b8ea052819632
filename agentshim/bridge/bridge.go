// Package bridge serves unmodified Salt minions on Salt's two ports, over ZeroMQ or
// `transport: tcp`, and presents them to a relay as [endpoint.Node] values. Start
// at [Listen].
//
// On the return port a minion signs in and then makes requests, each sealed
// under a session key of its own. On the publish port it only listens, and does
// not say who it is. No job goes down such a connection until a probe has bound
// it to a minion (see binder), and then only under that minion's publish key.
package bridge

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/zmtp"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
)

// Config says where and how to serve.
type Config struct {
	// Interface is the address to bind; "" binds all. A port of 0 takes a free one.
	Interface               string
	PublishPort, ReturnPort int
	// Dir keeps hints that make binding quicker after a restart. It may be "".
	Dir string
	// SignPublishes is Salt's sign_pub_messages: jobs are signed for the minions
	// that demand it.
	SignPublishes bool
	// RequestTTL, if set, refuses requests that a minion dated longer ago.
	RequestTTL time.Duration
	// MaxMinions, if set, turns away further minions while that many are connected.
	MaxMinions int
	// FileChunk is Salt's file_buffer_size: the most of a file that one reply
	// holds. It is 1 MiB unless set, and 8 MiB at most.
	FileChunk int
	// Heartbeat is the time between pings to each minion, 5 s unless set. The
	// other waits of presence and binding are multiples of it.
	Heartbeat time.Duration
	Log       *slog.Logger
	// Other, if set, takes connections to the return port that begin with a TLS
	// record. It must not block.
	Other func(net.Conn)
}

const (
	defaultHeartbeat = 5 * time.Second
	defaultFileChunk = 1 << 20
	maxFileChunk     = 8 << 20
	maxRequest       = 32 << 20
	maxSubscription  = 4 << 10 // with transport: tcp, it holds an id and a signature
)

func limits(message int) zmtp.Limits {
	return zmtp.Limits{
		Message: message, Queue: 8 << 20, Buffered: 256 << 20,
		Peers: 100_000, Strangers: 10_000,
		Handshake: 15 * time.Second, Stall: 30 * time.Second,
	}
}

// Bridge is a pair of bound ports.
type Bridge struct {
	config           Config
	publish, returns net.Listener
}

// Listen binds the ports. Minions that connect wait until [Bridge.Run].
func Listen(config Config) (*Bridge, error) {
	publish, err := listen(config.Interface, config.PublishPort, "publish_port")
	if err != nil {
		return nil, err
	}
	returns, err := listen(config.Interface, config.ReturnPort, "ret_port")
	if err != nil {
		publish.Close()
		return nil, err
	}
	return New(config, publish, returns), nil
}

// New is [Listen] for a caller that has its own listeners, with TCP addresses.
func New(config Config, publish, returns net.Listener) *Bridge {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	config.Heartbeat = cmp.Or(config.Heartbeat, defaultHeartbeat)
	config.FileChunk = min(cmp.Or(config.FileChunk, defaultFileChunk), maxFileChunk)
	return &Bridge{config: config, publish: publish, returns: returns}
}

func listen(host string, port int, setting string) (net.Listener, error) {
	network, address := "tcp", net.JoinHostPort(host, strconv.Itoa(port))
	if host == "0.0.0.0" {
		network = "tcp4" // Go would take it to mean IPv6 as well
	}
	listener, err := net.Listen(network, address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot serve minions on %s: %w; stop the salt-master or relay that holds the port, or change %s",
			address, syscall.EADDRINUSE, setting)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve minions: %w; check interface and %s", err, setting)
	}
	return listener, nil
}

// PublishAddr is where minions subscribe.
func (b *Bridge) PublishAddr() *net.TCPAddr { return b.publish.Addr().(*net.TCPAddr) }

// ReturnAddr is where minions send requests.
func (b *Bridge) ReturnAddr() *net.TCPAddr { return b.returns.Addr().(*net.TCPAddr) }

// Close frees the ports of a bridge that is not going to run.
func (b *Bridge) Close() error { return errors.Join(b.publish.Close(), b.returns.Close()) }

// Run serves until ctx ends, and then frees the ports. It can be called once.
func (b *Bridge) Run(ctx context.Context, site endpoint.Site, secrets endpoint.Secrets) error {
	defer b.Close()
	group, ctx := errgroup.WithContext(ctx)
	s, err := newServer(ctx, b.config, site, secrets)
	if err != nil {
		return err
	}
	s.publishPort = b.PublishAddr().Port
	s.loadHints()

	publish := &zmtp.Server{Type: zmtp.Pub, Limits: limits(maxSubscription), Open: s.openSubscriber, Foreign: refuseForeign, Fault: s.fault}
	returns := &zmtp.Server{Type: zmtp.Router, Limits: limits(maxRequest), Open: s.openRequester, Foreign: s.divert, Fault: s.fault}
	group.Go(func() error { return publish.Serve(ctx, b.publish) })
	group.Go(func() error { return returns.Serve(ctx, b.returns) })
	group.Go(func() error { s.watch(); return nil })
	err = group.Wait()
	s.binder.courting.Wait()
	s.announce()
	s.saveHints()
	return err
}

// server is a running bridge.
type server struct {
	ctx         context.Context // ends when the bridge stops
	config      Config
	site        endpoint.Site
	secrets     endpoint.Secrets
	key         *rsa.PrivateKey
	publishPort int
	complaints  complaints
	turns       turns
	roster      roster
	binder      *binder
	errands     errands
	serial      atomic.Int64
}

func newServer(ctx context.Context, config Config, site endpoint.Site, secrets endpoint.Secrets) (*server, error) {
	key, err := saltcrypt.ParsePrivate(secrets.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("read the site's private key: %w", err)
	}
	public, err := saltcrypt.ParsePublic(secrets.PublicKey)
	if err != nil {
		return nil, fmt.Errorf("read the site's public key: %w", err)
	}
	if !public.Equal(&key.PublicKey) {
		return nil, errors.New("the site's public key does not belong to its private key: check master.pub and master.pem")
	}
	if len(secrets.Seed) < minSeed {
		return nil, fmt.Errorf("the site's seed has fewer than %d bytes", minSeed)
	}
	s := &server{
		ctx: ctx, config: config, site: site, secrets: secrets, key: key,
		complaints: complaints{log: config.Log},
		turns:      newTurns(),
		roster:     roster{seed: secrets.Seed, minions: map[string]*minion{}, byAddr: map[netip.Addr][]*minion{}},
		errands:    errands{waiting: map[string]*errand{}},
	}
	s.binder = newBinder(&s.roster, config.Heartbeat, s.sendProbe)
	// Starting from the clock keeps serials rising across restarts and relays.
	s.serial.Store(time.Now().UnixMicro())
	return s, nil
}

// tlsRecord is the first byte from an agent.
const tlsRecord = 0x16

func (s *server) divert(first byte, conn net.Conn) error {
	if first != tlsRecord || s.config.Other == nil {
		return refuseForeign(first, conn)
	}
	s.config.Other(conn)
	return nil
}

func refuseForeign(first byte, _ net.Conn) error {
	switch first {
	case tlsRecord:
		return errors.New("transport: tcp is not served with ssl; remove ssl from the minion")
	case 'G':
		return errors.New("HTTP and transport: ws are not served; set transport: zeromq or tcp on the minion")
	}
	return errors.New("the peer does not speak ZeroMQ")
}

func (s *server) fault(from net.Addr, err error) {
	s.complaints.warn("dropped a connection", "from", from.String(), "error", err)
}
