package bridge_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/memnet"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/simminion"
)

const (
	publishAddr = "10.0.0.1:4505"
	returnAddr  = "10.0.0.1:4506"
	natAddr     = "10.0.0.2"
)

// Keys are small and made once, since RSA is most of what these tests cost.
var (
	secrets = sync.OnceValue(func() endpoint.Secrets {
		private, public, err := saltcrypt.Generate(saltcrypt.MinBits)
		return must.Get(endpoint.Secrets{PrivateKey: private, PublicKey: public, Seed: []byte("a seed for the tests")}, err)
	})
	identity      = sync.OnceValue(func() *simminion.Identity { return must.Get(simminion.NewIdentity(saltcrypt.MinBits)) })
	otherIdentity = sync.OnceValue(func() *simminion.Identity { return must.Get(simminion.NewIdentity(saltcrypt.MinBits)) })
)

// rig is a bridge and simulated minions, on a network in memory.
type rig struct {
	testing.TB
	config  bridge.Config
	secrets endpoint.Secrets
	site    *fakesite.Site
	served  endpoint.Site // the site, or something in front of it
	network *memnet.Network
	log     logBuffer
	stop    func()
	jobs    int
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// newRig starts a bridge whose site accepts new keys.
func newRig(t testing.TB) *rig {
	lasting, end := context.WithCancel(context.Background()) // outlasts all that uses the network
	t.Cleanup(end)
	r := &rig{TB: t, secrets: secrets(), site: fakesite.New(), network: memnet.New(lasting), stop: func() {}}
	r.config = bridge.Config{Dir: t.TempDir(), SignPublishes: true, Log: slog.New(slog.NewTextHandler(&r.log, nil))}
	r.site.AutoAccept, r.served = true, r.site
	r.restart()
	return r
}

// simulate runs a test in simulated time.
func simulate(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

// background runs a function until the test ends or stop is called.
func background(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// restart starts a new bridge, with the rig's config as it is now.
func (r *rig) restart() {
	r.stop()
	b := bridge.New(r.config, r.network.Listen(publishAddr), r.network.Listen(returnAddr))
	site, secrets := r.served, r.secrets
	r.stop = background(r, func(ctx context.Context) error { return b.Run(ctx, site, secrets) })
}

func (r *rig) outage(length time.Duration) {
	r.stop()
	time.Sleep(length)
	r.restart()
}

// complete fills in a minion's config. Unless it has a way to dial, it is behind natAddr.
func (r *rig) complete(config simminion.Config) simminion.Config {
	config.Identity = cmp.Or(config.Identity, identity())
	config.PublishAddr, config.ReturnAddr = publishAddr, returnAddr
	if config.Dial == nil {
		config.Dial = r.network.Host(natAddr).Dial
	}
	return config
}

// caller signs a minion in without running it, as salt-call does.
func (r *rig) caller(id string) *simminion.Minion {
	r.Helper()
	m := simminion.New(r.complete(simminion.Config{ID: id, Timeout: time.Minute}))
	if err := m.SignIn(r.Context()); err != nil {
		r.Fatal(err)
	}
	return m
}

// run starts a minion, and waits until it is attached.
func (r *rig) run(config simminion.Config) (m *simminion.Minion, stop func()) {
	r.Helper()
	m, earlier := simminion.New(r.complete(config)), r.site.Node(config.ID)
	stop = background(r, m.Run)
	r.within(time.Minute, m.ID+" is attached", func() bool { n := r.site.Node(m.ID); return n != nil && n != earlier })
	return m, stop
}

// within fails the test unless something holds within a span of simulated time.
func (r *rig) within(limit time.Duration, what string, holds func() bool) {
	r.Helper()
	deadline := time.Now().Add(limit)
	for synctest.Wait(); !holds(); synctest.Wait() {
		if !time.Now().Before(deadline) {
			r.Fatalf("not within %v: %s\n%s", limit, what, r.log.String())
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func newJob(number int, function string, args ...any) *endpoint.Job {
	return &endpoint.Job{JID: fmt.Sprintf("2030010100%010d", number), Fun: function, Args: must.Get(value.Pack(args)), User: "root"}
}

func (r *rig) deliver(id, function string, args ...any) (jid string) {
	r.Helper()
	r.jobs++
	job, node := newJob(r.jobs, function, args...), r.site.Node(id)
	if node == nil {
		r.Fatalf("%s is not attached", id)
	}
	if err := node.Deliver(job); err != nil {
		r.Fatal(err)
	}
	return job.JID
}

func resultOf(site *fakesite.Site, id, jid string) *endpoint.Result {
	results := site.Results(id)
	if i := slices.IndexFunc(results, func(r endpoint.Result) bool { return r.JID == jid }); i >= 0 {
		return &results[i]
	}
	return nil
}

// expectAnswers has each minion say who it is, which shows that its jobs reach it.
func (r *rig) expectAnswers(minions ...*simminion.Minion) {
	r.Helper()
	var jids []string
	for _, m := range minions {
		jids = append(jids, r.deliver(m.ID, "config.get", "id"))
	}
	for i, m := range minions {
		r.within(time.Second, m.ID+" returns", func() bool { return resultOf(r.site, m.ID, jids[i]) != nil })
		expect(r, "the id", resultOf(r.site, m.ID, jids[i]).Return, value.Repr(m.ID))
	}
}

// ask makes a request that must be answered.
func (r *rig) ask(m *simminion.Minion, command string, fields ...any) any {
	r.Helper()
	reply, err := m.Request(r.Context(), append([]any{"cmd", command}, fields...)...)
	if err != nil {
		r.Fatalf("%s: %v", command, err)
	}
	return reply
}

func (r *rig) expectLogged(text string) {
	r.Helper()
	if synctest.Wait(); !strings.Contains(r.log.String(), text) {
		r.Errorf("the log lacks %q:\n%s", text, r.log.String())
	}
}

// expect compares a value, packed or not, with its Python repr.
func expect(t testing.TB, what string, got any, want string) {
	t.Helper()
	if packed, ok := got.(value.Packed); ok {
		got = must.Get(packed.Unpack())
	}
	if text := value.Repr(value.From(got)); text != want {
		t.Errorf("%s: got %.500s, want %.500s", what, text, want)
	}
}
