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
	"github.com/brinemesh/brine/relay"
)

// retryEvery is how often a node tries to sign in.
const retryEvery = time.Second

// Node is a simulated node. Like a stock minion, it runs whatever it is handed,
// sends a result once, and keeps a copy that can be asked for.
type Node struct {
	ID, Key string
	// Ticket is shown with its key.
	Ticket string
	// Work says how long a job takes and what it gives. Unless it is replaced, a
	// job of test.sleep takes that many seconds, one of test.fail fails, and every
	// job returns its first argument, or true.
	Work func(endpoint.Job) (time.Duration, endpoint.Result)

	world *World
	leave context.CancelFunc

	mu      sync.Mutex
	link    *attachment
	signIns []time.Time
	runs    []Execution
	running map[string]bool
	results map[string]endpoint.Result
}

// Execution is one job as a node saw it.
type Execution struct {
	endpoint.Job
	// Ended is when it returned, or when the node was rebooted under it.
	Began, Ended time.Time
	// Return is empty unless it ran to its end.
	Return value.Packed
	// Acknowledged is set once a relay has said that it has the result, and Kept while the node has it.
	Acknowledged, Kept bool
}

// KeyOf makes up a public key from a seed. It has no private half.
func KeyOf(seed string) string {
	modulus := sha3.SumSHAKE256([]byte(seed), saltcrypt.MinBits/8)
	modulus[0], modulus[len(modulus)-1] = modulus[0]|0x80, modulus[len(modulus)-1]|1
	return saltcrypt.EncodePublic(&rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: 65537})
}

// NewNode makes a node that knows no relay yet.
func (w *World) NewNode(id string) *Node {
	n := &Node{ID: id, Key: KeyOf(id), Work: work, world: w, leave: func() {}, running: map[string]bool{}, results: map[string]endpoint.Result{}}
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
	for i, run := range n.runs {
		if run.Ended.IsZero() {
			n.runs[i].Ended = time.Now()
		}
	}
	clear(n.running)
	clear(n.results)
}

func (n *Node) stay(ctx context.Context, s *serving) {
	a := &attachment{node: n, site: s.site, relay: s.relay, parts: s.parts}
	a.ctx, a.close = context.WithCancel(s.ctx)
	defer a.close()
	defer context.AfterFunc(ctx, a.close)()
	if s.site.SignIn(a.ctx, n.ID, n.Key, endpoint.Shown{endpoint.TicketGrain: n.Ticket}) != endpoint.Accepted {
		return
	}
	n.mu.Lock()
	n.link, n.signIns = a, append(n.signIns, time.Now())
	n.mu.Unlock()
	s.site.Attach(n.ID, a)
	<-a.ctx.Done()
	s.site.Detach(n.ID, a)
}

// Stay is a node's time with one run of a relay.
type Stay struct {
	// Context ends when the two part.
	Context context.Context
	Site    endpoint.Site
	Parts   *relay.Relay
}

// Stay is zero while the node is away.
func (n *Node) Stay() Stay {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link == nil || n.link.ctx.Err() != nil {
		return Stay{}
	}
	return Stay{n.link.ctx, n.link.site, n.link.parts}
}

// Site gives the services of the relay that the node is attached to, or nil.
func (n *Node) Site() endpoint.Site { return n.Stay().Site }

// SignIns lists when the node was let in.
func (n *Node) SignIns() []time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.signIns)
}

// Executions lists every job that the node was handed, in order.
func (n *Node) Executions() []Execution {
	n.mu.Lock()
	defer n.mu.Unlock()
	runs := slices.Clone(n.runs)
	for i, run := range runs {
		_, runs[i].Kept = n.results[run.JID]
	}
	return runs
}

// attachment is a node as one relay sees it.
type attachment struct {
	node  *Node
	relay *Relay
	parts *relay.Relay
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
	defer a.relay.emit(HandOver)
	n.mu.Lock()
	defer n.mu.Unlock()
	i := len(n.runs)
	n.runs, n.running[job.JID] = append(n.runs, Execution{Job: *job, Began: time.Now()}), true
	n.world.work.Go(func() { a.run(i, *job) })
	return nil
}

func work(job endpoint.Job) (takes time.Duration, result endpoint.Result) {
	var first any = true
	args, _ := job.Args.Unpack()
	if items, _ := value.Items(args); len(items) > 0 {
		first = items[0]
	}
	if seconds, ok := first.(int64); ok && job.Fun == "test.sleep" {
		takes = time.Duration(seconds) * time.Second
	}
	result.Success = job.Fun != "test.fail"
	result.Return, _ = value.Pack(first) // it was packed before
	return takes, result
}

func (a *attachment) run(i int, job endpoint.Job) {
	n := a.node
	takes, result := n.Work(job)
	result.JID = job.JID
	wake.Sleep(n.world.ctx, takes)

	n.mu.Lock()
	survived := n.running[job.JID]
	if delete(n.running, job.JID); survived {
		n.runs[i].Ended, n.runs[i].Return, n.results[job.JID] = time.Now(), result.Return, result
	}
	n.mu.Unlock()
	// What a relay says after it has been halted never arrives.
	if survived && a.ctx.Err() == nil && a.site.Return(a.ctx, n.ID, result) == nil && a.ctx.Err() == nil {
		a.relay.emit(Acknowledgement)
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
