//go:build linux

package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/disk"
)

// fleet is what differs between a simulated run and a deployed one. Servers,
// which are the masters and relays, go by their names in the layout.
type fleet interface {
	// start starts a server that is down.
	start(server string) error
	// crash ends a server at the fault's moment, and calls off at that instant. It
	// need not wait for the moment, but once reap returns the server has ended.
	crash(server string, f fault, off func()) (reap func())
	// exited says why a server that should be running is not.
	exited(server string) error
	// block drops what one server sends to another, or stops doing so.
	block(from, to string, blocked bool)
	// strike strikes a fault that the two do not share. mend may be nil.
	strike(f fault) (mend func())

	client(master string) *client.Client
	leader() string
	// call gives the function that makes a node do a job. Its arguments hold the job's name.
	call(j job) client.Call
	probe(p probe)
	// tend is called every second, and restore once, when the faults are over.
	tend()
	restore()
	// collect adds the nodes' side to the history.
	collect()
}

// run is one schedule on one fleet. One goroutine walks the timeline, and only
// it touches the servers. Whatever may block goes to the background.
type run struct {
	*testing.T
	Schedule
	fleet      fleet
	began      time.Time
	background sync.WaitGroup
	servers    map[string]*server
	blocks     map[[2]string]int // how many faults block each path
	version    int               // of the states and pillar
	jids       sync.Map          // of the jobs that were accepted, by name
	// more are the steps that only one kind of fleet has.
	more []step

	mu      sync.Mutex
	history history.History
}

func newRun(t *testing.T, s Schedule) *run {
	r := &run{T: t, Schedule: s, servers: map[string]*server{}, blocks: map[[2]string]int{}, history: history.History{Sites: s.sites()}}
	for _, name := range s.serverNames() {
		r.servers[name] = &server{name: name, disk: disk.New(t)}
	}
	return r
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *run) now() time.Duration { return time.Since(r.began) }

// note adds to the history.
func (r *run) note(add func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	add(&r.history)
}

func (r *run) trouble(format string, args ...any) {
	r.note(func(h *history.History) { h.Troubles = append(h.Troubles, fmt.Sprintf(format, args...)) })
}

type step struct {
	at time.Duration
	do func()
}

// play walks the timeline, lets the cluster settle, and reads the history.
func (r *run) play() *history.History {
	r.must(r.publish(r.masters[0], r.version))
	if err := r.await(r.holdsRevision); err != nil {
		r.Fatalf("before any fault: %v", err)
	}
	r.began = time.Now()
	r.Logf("time 0 is %s", r.began.Format(time.StampMilli))
	for _, s := range r.timeline() {
		time.Sleep(s.at - r.now())
		s.do()
	}
	r.background.Wait()
	r.tend()
	r.fleet.restore()
	if err := r.settle(); err != nil {
		r.trouble("the cluster did not settle: %v", err)
	}
	if err := r.await(r.readRecords); err != nil {
		r.Fatalf("the masters cannot be read: %v; troubles: %q", err, r.history.Troubles)
	}
	r.standAlone()
	r.fleet.collect()
	return &r.history
}

// standAlone takes the masters from every site for good, and its relays' power
// for a moment. Whatever befell a site earlier, it must serve all its nodes now.
func (r *run) standAlone() {
	r.sever(r.relaysOf(""), r.masters)
	for _, name := range r.relaysOf("") {
		r.strike(fault{kind: history.PowerLoss, who: name})()
	}
	time.Sleep(signInTime + time.Second)
	for _, name := range r.nodesOf("") {
		r.fleet.probe(probe{node: name, last: true})
	}
	r.background.Wait()
}

func (r *run) timeline() (steps []step) {
	steps = slices.Clone(r.more)
	for _, f := range r.faults {
		var mend func()
		steps = append(steps, step{f.at, func() { mend = r.strike(f) }}, step{f.at + f.lasts, func() { mend() }})
	}
	for _, j := range r.jobs {
		steps = append(steps, step{j.at, func() {
			master := r.anyMaster(j.draw)
			r.background.Go(func() { r.work(master, j) })
		}})
	}
	for _, p := range r.probes {
		steps = append(steps, step{p.at, func() { r.fleet.probe(p) }})
	}
	byTime := func(a, b step) int { return cmp.Compare(a.at, b.at) }
	for at := slices.MaxFunc(steps, byTime).at; at > 0; at -= time.Second {
		steps = append(steps, step{at, r.tend})
	}
	slices.SortStableFunc(steps, byTime)
	return steps
}

// anyMaster picks a master that is not known to be down, if there is one.
func (r *run) anyMaster(draw uint64) string {
	up := slices.DeleteFunc(slices.Clone(r.masters), func(name string) bool { return r.servers[name].state != running })
	if len(up) == 0 {
		up = r.masters
	}
	return up[draw%uint64(len(up))]
}
