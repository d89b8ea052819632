// Package simminion simulates stock Salt minions, cheaply enough to run
// thousands in one process. They are not Salt: they speak its real protocol, to
// Brine or to salt-master, and copy the habits of real minions that matter to a
// server, but they know only a few functions. Start at [New] or [NewFleet].
//
// The habits: the greeting shows the id's length; a message under the wrong key
// is tried once more after a sign-in, and so is a refused request; returns are
// tried three times; serials must rise; a repeated jid is dropped; grains go out
// in a pillar request at the start; and a dropped connection is made again.
package simminion

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
)

// Identity is a key pair. Minions may share one, which saves generating many.
type Identity struct {
	Public  string // PEM
	private *rsa.PrivateKey
	token   []byte
}

// NewIdentity generates a key pair. Real minions have 2048 bits; 1024 makes a
// sign-in several times cheaper for the simulation, and no cheaper for a server.
func NewIdentity(bits int) (*Identity, error) {
	private, public, err := saltcrypt.Generate(bits)
	if err != nil {
		return nil, err
	}
	key, err := saltcrypt.ParsePrivate(private)
	if err != nil {
		return nil, err
	}
	token, err := saltcrypt.SignX931(key, []byte("salt"))
	return &Identity{Public: public, private: key, token: token}, err
}

// Config describes a minion. The first four fields are required.
type Config struct {
	ID                      string
	Identity                *Identity
	ReturnAddr, PublishAddr string // host:port
	// Grains are added to the minion's id and "simulated: true".
	Grains *value.Map
	// Functions add to the built-in ones, or replace them.
	Functions map[string]Function

	DemandSigned      bool // sign_pub_messages
	Filtering         bool // zmq_filtering
	SignInOnReconnect bool // as 3007 and 3008 do

	// Pause is the wait before connecting or signing in again; 200 ms unless set.
	Pause time.Duration
	// Timeout is the wait for a reply to a sign-in or a return; 5 s unless set.
	Timeout time.Duration
	// Dial makes connections, so that a test can cut or tap them.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
}

// Minion is one simulated minion. Its methods are safe for concurrent use, and
// the ones that make requests work without [Minion.Run], as salt-call does.
type Minion struct {
	Config
	signIns   atomic.Int64
	started   atomic.Bool
	signingIn lock
	requests  *channel
	tasks     sync.WaitGroup

	mu      sync.Mutex
	master  *rsa.PublicKey // cached at the first sign-in
	keys    Keys
	serial  int64
	seen    []string              // the latest jids
	running map[string]*value.Map // by jid
	copies  map[string]*value.Map // what the local_cache returner holds
}

// Keys are what a sign-in gives.
type Keys struct{ Publish, Session *saltcrypt.Key }

// New returns a minion that has not yet connected.
func New(config Config) *Minion {
	config.Pause = cmp.Or(config.Pause, 200*time.Millisecond)
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	if config.Dial == nil {
		config.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		}
	}
	grains := value.MapOf("id", config.ID, "simulated", true)
	grains.Update(config.Grains)
	config.Grains = grains
	return &Minion{
		Config: config, signingIn: newLock(), requests: newChannel(),
		running: map[string]*value.Map{}, copies: map[string]*value.Map{},
	}
}

// SignIns counts the sign-ins that were accepted.
func (m *Minion) SignIns() int { return int(m.signIns.Load()) }

// Started reports whether the minion has its pillar and has sent its start event.
func (m *Minion) Started() bool { return m.started.Load() }

// Ran reports whether a job is among the latest hundred that the minion took.
func (m *Minion) Ran(jid string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.seen, jid)
}

// Keys returns the keys of the latest sign-in.
func (m *Minion) Keys() Keys {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.keys
}

// Close drops the request connection. Run does so by itself.
func (m *Minion) Close() { m.requests.close() }

// Run is the minion daemon. It ends with ctx, or when its key is rejected.
func (m *Minion) Run(ctx context.Context) error {
	defer m.Close()
	defer m.tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := m.authenticate(ctx); errors.Is(err, ErrRejected) {
		return err
	}
	for ctx.Err() == nil {
		connected, err := m.listen(ctx)
		if connected && m.SignInOnReconnect && !errors.Is(err, ErrRejected) {
			err = m.authenticate(ctx)
		}
		if errors.Is(err, ErrRejected) {
			return err
		}
		wake.Sleep(ctx, m.Pause)
	}
	return nil
}

// start does what a real minion does between subscribing and reading jobs.
func (m *Minion) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // Salt's request_channel_timeout
	defer cancel()
	if _, err := m.Pillar(ctx, m.Grains); err != nil {
		return err
	}
	_, err := m.Fire(ctx, "salt/minion/"+m.ID+"/start", "Simulated minion "+m.ID+" started")
	m.started.Store(err == nil)
	return err
}

// Fleet is a number of minions that are alike but for their ids.
type Fleet []*Minion

// NewFleet makes count minions. Their ids have one length: the config's ID and
// then five digits.
func NewFleet(count int, config Config) Fleet {
	fleet, prefix := make(Fleet, count), config.ID
	for i := range fleet {
		config.ID = fmt.Sprintf("%s%05d", prefix, i)
		fleet[i] = New(config)
	}
	return fleet
}

// Run runs every minion until ctx ends.
func (f Fleet) Run(ctx context.Context) error {
	var group errgroup.Group
	for _, m := range f {
		group.Go(func() error { return m.Run(ctx) })
	}
	return group.Wait()
}

// SignIns counts the accepted sign-ins of all the minions.
func (f Fleet) SignIns() (count int) {
	for _, m := range f {
		count += m.SignIns()
	}
	return count
}
