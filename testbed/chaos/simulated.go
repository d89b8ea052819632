//go:build linux

package chaos

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/sim"
)

const (
	// spoolBytes is small, so that a flood fills it.
	spoolBytes = 1 << 20
	// spoolSlack is for the one record that is admitted as the limit is reached.
	spoolSlack = 2 * largeResult
	// electionTimeout is above the default, since heartbeats are much of what a seed
	// costs, and real processes share their machine with minions.
	electionTimeout = time.Second
	// fuseTimeout is how long a crash waits for its moment.
	fuseTimeout = 2 * time.Second
)

// simulated is a fleet in a [sim.World].
type simulated struct {
	*run
	world     *sim.World
	processes map[string]*process
	visitors  map[string]*visitor
	events    atomic.Int64
	approvals map[string][]history.Approval // by job, under mu
}

// process has one of master and relay.
type process struct {
	*sim.Process
	master *sim.Master
	relay  *sim.Relay
	fuse   atomic.Pointer[fuse]
	peak   int64 // of the spool
}

// fuse is a crash that waits for its moment.
type fuse struct {
	trigger sim.Output
	left    atomic.Int64
	blow    func()
}

// Simulate plays a schedule from [Simulated]. The limits of [sim.Run] apply.
func Simulate(t *testing.T, schedule Schedule) (h *history.History) {
	sim.Run(t, 0, func(w *sim.World) {
		s := &simulated{run: newRun(w.T, schedule), world: w, processes: map[string]*process{}, visitors: map[string]*visitor{}}
		s.fleet, s.approvals = s, map[string][]history.Approval{}
		for _, name := range s.masters {
			s.addMaster(name)
		}
		for _, r := range s.relays {
			s.addRelay(r)
		}
		for _, n := range s.nodes {
			s.addNode(n)
		}
		s.hide()
		s.prepare()
		s.automate()
		s.grant()
		s.more = append(s.decisions(), s.series()...)
		h = s.play()
	})
	return h
}

func (s *simulated) adopt(name string, p *process) {
	s.processes[name], p.Dir = p, s.servers[name].dir()
	p.Watch = func(o sim.Output) {
		if f := p.fuse.Load(); f != nil && f.trigger == o && f.left.Add(-1) == 0 {
			f.blow()
		}
	}
}

func (s *simulated) addMaster(name string) {
	s.world.AddMaster(func(m *sim.Master) {
		s.adopt(name, &process{Process: &m.Process, master: m})
		m.Timeout = electionTimeout
	})
}

func (s *simulated) addRelay(plan relay) {
	s.world.AddRelay(plan.site, func(r *sim.Relay) {
		s.adopt(plan.name, &process{Process: &r.Process, relay: r})
		s.must(datadir.MkdirAll(r.Dir))
		r.SpoolBytes = spoolBytes
		for _, name := range plan.via {
			r.Via = append(r.Via, s.processes[name].IP)
		}
	})
}

func (s *simulated) start(server string) error {
	if p := s.processes[server]; p.master != nil {
		return p.master.Start()
	}
	return s.processes[server].relay.Start()
}

func (s *simulated) crash(server string, f fault, off func()) (reap func()) {
	p := s.processes[server]
	armed := &fuse{trigger: f.trigger, blow: sync.OnceFunc(func() { p.Halt(); off() })}
	armed.left.Store(int64(f.count))
	if p.fuse.Store(armed); f.trigger == 0 {
		armed.blow()
	}
	timer := time.AfterFunc(fuseTimeout, armed.blow)
	return func() {
		timer.Stop()
		armed.blow()
		_ = p.Kill() // its disk failed under it
	}
}

func (s *simulated) exited(server string) error {
	if p := s.processes[server]; p.Exited() {
		return cmp.Or(p.Kill(), errors.New("it gave no reason"))
	}
	return nil
}

func (s *simulated) block(from, to string, blocked bool) {
	s.world.Net.Block(s.processes[from].IP, s.processes[to].IP, blocked)
}

func (s *simulated) strike(f fault) (mend func()) {
	random := rand.New(rand.NewPCG(f.draw, 0))
	switch f.kind {
	case history.Pause:
		// Goroutines cannot be stopped, so only its traffic is held up.
		return s.sever([]string{f.who}, s.serverNames())
	case history.ClockStep:
		// A step back by less than a relay was down is beyond any relay to notice.
		// A leader that leaps ahead by more than keep_jobs_seconds drops the history.
		p, by := s.processes[f.who], pick(random, -2*time.Hour, 2*time.Hour)
		if p.relay != nil && random.IntN(3) == 0 {
			by *= 5000
		}
		p.StepClock(by)
		return func() { p.StepClock(-by) }
	case history.DeleteKey:
		leader := s.processes[cmp.Or(s.leader(), s.masters[0])].master
		s.background.Go(deleteKey(s.Context(), leader, s.history.Sites[f.who]))
		return nil
	}
	return s.disturb(s.visitors[f.who], f.kind, random)
}

// deleteKey gives the work of accepting a key and deleting it again.
func deleteKey(ctx context.Context, m *sim.Master, site string) func() {
	keys := []client.Key{{ID: site + "-spare", State: client.KeyAccepted, Site: site, PEM: sim.KeyOf(site)}}
	fleet := m.Parts.Fleet
	return func() {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		_, _ = fleet.Import(ctx, keys) // the other faults may prevent either
		time.Sleep(time.Second)
		_, _ = m.Client.ChangeKeys(ctx, client.KeysRequest{Action: "delete", Keys: keys})
	}
}

func (s *simulated) client(master string) *client.Client { return s.processes[master].master.Client }

func (s *simulated) leader() string {
	for _, name := range s.masters {
		if s.servers[name].state == running && s.processes[name].master.Parts.Cluster.Group.IsLeader() {
			return name
		}
	}
	return ""
}

func (s *simulated) tend() {
	for name, p := range s.processes {
		if p.relay != nil && s.servers[name].state == running {
			p.peak = max(p.peak, p.relay.Parts.Health().SpoolBytes)
		}
	}
}

// restore replaces a ruined master, as docs/operations.md says.
func (s *simulated) restore() {
	for _, name := range s.masters {
		if server := s.servers[name]; server.state == ruined {
			s.world.Eventually("the ruined master is removed", func() bool {
				_, err := s.world.Leader().Client.RemoveMaster(s.Context(), s.processes[name].master.Parts.Cluster.Name())
				return err == nil
			})
			s.must(os.RemoveAll(server.dir()))
			s.addMaster(name)
			s.enter(server, running)
		}
	}
	s.stopSchedule()
	s.revoke()
}

func (s *simulated) collect() {
	h := &s.history
	for _, name := range s.relaysOf("") {
		h.Spools = append(h.Spools, history.Spool{Relay: name, Peak: s.processes[name].peak, Limit: spoolBytes + spoolSlack})
	}
	for _, name := range s.nodesOf("") {
		s.visitors[name].tell(h, s.began)
	}
	findForgeries(h)
	s.collectAutomation()
	s.collectControls()
	s.collectStanding()
}
