package sim

import (
	"context"
	"crypto/rsa"
	"crypto/sha3"
	"errors"
	"math/big"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

// retryEvery is how often a node tries to sign in.
const retryEvery = time.Second

// Node is a simulated node. Like a stock minion, it runs whatever it is handed,
// sends a result once, and keeps a copy that can be asked for. A job of
// test.sleep takes that many seconds, and one of test.fail fails. Every job
// returns its first argument, or true.
type Node struct {
	ID, Key string

	world *World
	leave context.CancelFunc

	mu      sync.Mutex
	link    *attachment
	runs    []Execution
	running map[string]bool
	results map[string]endpoint.Result
}

// Execution is one job as a node saw it.
type Execution struct {
	JID          string
	Began, Ended time.Time
	// Acknowledged is set once a relay has said that it has the result.
	Acknowledged bool
}

// KeyOf makes up a public key from a seed. It has no private half.
func KeyOf(seed string) string {
	modulus := sha3.SumSHAKE256([]byte(seed), saltcrypt.MinBits/8)
	modulus[0], modulus[len(modulus)-1] = modulus[0]|0x80, modulus[len(modulus)-1]|1
	return saltcrypt.EncodePublic(&rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: 65537})
}

// NewNode makes a node that knows no relay yet.
func (w *World) NewNode(id string) *Node {
	n := &Node{ID: id, Key: KeyOf(id), world: w, leave: func() {}, running: map[string]bool{}, results: map[string]endpoint.Result{}}
	w.Nodes[id] = n
	return n
}

// AddNode makes a node, accepts its key, and waits until it is attached to r.
func (w *World) AddNode(id string, r *Relay) *Node {
	w.Helper()
	n := w.NewNode(id)
	_, err := w.Leader().Parts.Fleet.Import(w.ctx, []client.Key{{ID: id, State: client.KeyAccepted, Site: r.Site, PEM: n.Key}})
	w.Must(err)
	n.Connect(r)
	w.AwaitPresence(id, true)
	return n
}

// AwaitPresence waits until the leader has a node as up, or as away.
func (w *World) AwaitPresence(id string, up bool) {
	w.Helper()
	w.Eventually("the leader knows where "+id+" is", func() bool { return w.Leader().Parts.Fleet.Presence.Find(id).Up() == up })
}

// Connect has the node stay with the first of the relays that will have it, from now on.
func (n *Node) Connect(relays ...*Relay) {
	n.Disconnect()
	ctx, leave := context.WithCancel(n.world.ctx)
	left := make(chan struct{})
	n.leave = func() { leave(); <-left }
	n.world.work.Go(func() {
		defer close(left)
		for i := 0; ctx.Err() == nil; i++ {
			if s := relays[i%len(relays)].open(); s != nil {
				n.stay(ctx, s)
			}
			wake.Sleep(ctx, retryEvery)
		}
	})
}

// Disconnect takes the node away from its relay. Its jobs carry on.
func (n *Node) Disconnect() { n.leave() }

// Reboot makes the node forget its jobs and their results.
func (n *Node) Reboot() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.running)
	clear(n.results)
}

func (n *Node) stay(ctx context.Context, s *serving) {
	a := &attachment{node: n, site: s.site}
	a.ctx, a.close = context.WithCancel(s.ctx)
	defer a.close()
	defer context.AfterFunc(ctx, a.close)()
	if s.site.SignIn(a.ctx, n.ID, n.Key) != endpoint.Accepted {
		return
	}
	n.mu.Lock()
	n.link = a
	n.mu.Unlock()
	s.site.Attach(n.ID, a)
	<-a.ctx.Done()
	s.site.Detach(n.ID, a)
}

// Site gives the services of the relay that the node is attached to, or nil.
func (n *Node) Site() endpoint.Site {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link == nil || n.link.ctx.Err() != nil {
		return nil
	}
	return n.link.site
}

// Executions lists every job that the node was handed, in order.
func (n *Node) Executions() []Execution {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.runs)
}

// attachment is a node as one relay sees it.
type attachment struct {
	node  *Node
	site  endpoint.Site
	ctx   context.Context
	close context.CancelFunc
}

var errAway = errors.New("the node is away")

func (a *attachment) Close() { a.close() }

func (a *attachment) Deliver(job *endpoint.Job) error {
	n := a.node
	if a.ctx.Err() != nil {
		return errAway
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	i := len(n.runs)
	n.runs, n.running[job.JID] = append(n.runs, Execution{JID: job.JID, Began: time.Now()}), true
	n.world.work.Go(func() { a.run(i, *job) })
	return nil
}

func (a *attachment) run(i int, job endpoint.Job) {
	n := a.node
	var first any = true
	args, _ := job.Args.Unpack()
	if items, _ := value.Items(args); len(items) > 0 {
		first = items[0]
	}
	if seconds, ok := first.(int64); ok && job.Fun == "test.sleep" {
		wake.Sleep(n.world.ctx, time.Duration(seconds)*time.Second)
	}
	result := endpoint.Result{JID: job.JID, Success: job.Fun != "test.fail"}
	result.Return, _ = value.Pack(first) // it was packed before

	n.mu.Lock()
	survived := n.running[job.JID]
	if delete(n.running, job.JID); survived {
		n.runs[i].Ended, n.results[job.JID] = time.Now(), result
	}
	n.mu.Unlock()
	if survived && a.ctx.Err() == nil && a.site.Return(a.ctx, n.ID, result) == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.runs[i].Acknowledged = true
		delete(n.results, job.JID)
	}
}

func (a *attachment) Running(context.Context) (jids []string, _ error) {
	a.node.mu.Lock()
	defer a.node.mu.Unlock()
	for jid := range a.node.running {
		jids = append(jids, jid)
	}
	return jids, a.ctx.Err()
}

func (a *attachment) Recover(_ context.Context, jid string) (*endpoint.Result, error) {
	a.node.mu.Lock()
	defer a.node.mu.Unlock()
	if result, ok := a.node.results[jid]; ok {
		return &result, a.ctx.Err()
	}
	return nil, a.ctx.Err()
}

func (a *attachment) Grains(context.Context) (value.Packed, error) {
	return value.Pack(value.MapOf("id", a.node.ID, "simulated", true))
}
