package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/sim"
)

// theLeader stands for whichever master leads when a fault strikes.
const theLeader = "leader"

// Schedule is all that a seed decides.
type Schedule struct {
	Seed uint64
	layout
	faults []fault
	jobs   []job
	probes []probe
	// window is for how much of each minute some nodes may be changed; zero if always.
	window time.Duration
}

type layout struct {
	masters []string
	relays  []relay
	nodes   []node
}

type relay struct {
	name, site string
	via        []string
	behind     bool // it never reaches a master itself
}

type node struct{ name, site string }

type fault struct {
	at, lasts time.Duration
	kind      history.Kind
	who, peer string
	// A crash waits for the count-th output of this kind, if there is one.
	trigger sim.Output
	count   int
	draw    uint64 // seeds its other choices
}

type job struct {
	name      string
	at, queue time.Duration
	nodes     []string
	takes     time.Duration
	size      int // of each result
	// After this long it is read, or withdrawn.
	revisit  time.Duration
	withdraw bool
	// Windows apply to a change, and a red one needs a second person.
	change, red bool
	draw        uint64
}

type probe struct {
	at       time.Duration
	node     string
	breaking bool
	last     bool
}

// planner draws a schedule.
type planner struct {
	Schedule
	*rand.Rand
	length time.Duration
}

func newPlanner(seed uint64, length time.Duration) *planner {
	return &planner{Schedule{Seed: seed}, rand.New(rand.NewPCG(seed, 0)), length}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (p *planner) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(p.Int64N(int64(most-least)))).Truncate(time.Millisecond)
}

func (p *planner) addMasters(n int) {
	for i := range n {
		p.masters = append(p.masters, fmt.Sprint("m", i+1))
	}
}

// Simulated draws half a minute of faults for [Simulate].
func Simulated(seed uint64) Schedule {
	p := newPlanner(seed, 30*time.Second)
	p.addMasters(pick(p.Rand, 1, 1, 1, 1, 3, 3, 3, 3, 3, 3, 3, 5))
	p.relays = []relay{
		{name: "a1", site: "a"}, {name: "a2", site: "a", via: []string{"a1"}}, {name: "b1", site: "b"},
		{name: "c1", site: "c", via: []string{"b1", "a2"}, behind: true},
	}
	p.nodes = []node{{"a-web", "a"}, {"a-db", "a"}, {"b-web", "b"}, {"b-db", "b"}, {"c-web", "c"}}
	// Each seed leaves some kinds out, so that the others meet more often.
	kinds := slices.DeleteFunc([]history.Kind{
		history.Kill, history.Kill, history.PowerLoss, history.PowerLoss, history.PowerLoss, history.Blackout, history.Pause,
		history.Isolate, history.Isolate, history.Deafen, history.Mute, history.Cut, history.OneWay, history.FullDisk,
		history.FullDisk, history.Damage, history.Damage, history.ClockStep, history.ClockStep, history.Trespass, history.Leave, history.Leave, history.Reboot, history.Move,
		history.Move, history.Flood, history.Publish, history.DeleteKey,
	}, func(kind history.Kind) bool { return kind != history.Isolate && p.IntN(3) == 0 })
	for range 8 + p.IntN(12) {
		p.addFault(pick(p.Rand, kinds...), p.between(0, p.length))
	}
	p.addLoad(time.Second)
	for at := time.Second; at < p.length; at += p.between(0, time.Second) {
		name := pick(p.Rand, p.nodes...).name
		p.probes = append(p.probes, probe{at: at, node: name, breaking: strings.HasSuffix(name, "-db") && p.IntN(2) == 0})
	}
	p.addChanges()
	return p.done()
}

// Deployed draws two minutes of faults for [Deploy], with each kind at least once.
func Deployed(seed uint64) Schedule {
	p := newPlanner(seed, 2*time.Minute)
	p.addMasters(3)
	p.relays = []relay{{name: "a1", site: "a"}, {name: "b1", site: "b", via: []string{"a1"}, behind: true}}
	p.nodes = []node{{"a-web", "a"}, {"a-db", "a"}, {"b-web", "b"}}
	for _, kind := range []history.Kind{
		history.Kill, history.Kill, history.PowerLoss, history.PowerLoss, history.Blackout, history.Pause, history.Pause, history.Isolate,
		history.Deafen, history.Mute, history.Cut, history.OneWay, history.Lossy, history.FullDisk, history.Reboot, history.Publish,
	} {
		p.addFault(kind, p.between(0, p.length))
	}
	p.addLoad(3 * time.Second)
	return p.done()
}

func (p *planner) done() Schedule {
	slices.SortStableFunc(p.faults, func(a, b fault) int { return cmp.Compare(a.at, b.at) })
	slices.SortStableFunc(p.jobs, func(a, b job) int { return cmp.Compare(a.at, b.at) })
	for i := range p.jobs {
		p.jobs[i].name = fmt.Sprintf("job%03d", i+1)
	}
	return p.Schedule
}

func (p *planner) addFault(kind history.Kind, at time.Duration) {
	f := fault{at: at, kind: kind, lasts: p.between(0, pick(p.Rand, 2*time.Second, 10*time.Second, 20*time.Second)), draw: p.Uint64()}
	master, aRelay, aNode := pick(p.Rand, theLeader, pick(p.Rand, p.masters...)), pick(p.Rand, p.relays...), pick(p.Rand, p.nodes...)
	f.who = pick(p.Rand, master, aRelay.name, aRelay.name)
	switch kind {
	case history.Kill, history.PowerLoss:
		p.aim(&f, f.who == aRelay.name)
	case history.Blackout, history.Publish:
		f.who, f.lasts = "", f.lasts/4
	case history.Pause:
		f.lasts = p.between(100*time.Millisecond, 5*time.Second)
	case history.Cut, history.OneWay:
		if f.peer = pick(p.Rand, p.masters...); p.IntN(2) == 0 {
			f.who, f.peer = f.peer, f.who
		}
	case history.Damage:
		// The promises allow for the loss of a minority of masters.
		if len(p.masters) == 1 || slices.ContainsFunc(p.faults, func(other fault) bool { return other.kind == kind }) {
			f.who = aRelay.name
		}
	case history.Lossy:
		f.who = aRelay.name
	case history.Flood:
		f.who, f.lasts = aNode.name, f.lasts/2+5*time.Second
		for _, r := range p.relaysOf(aNode.site) {
			p.faults = append(p.faults, fault{at: at, lasts: f.lasts, kind: history.Isolate, who: r})
		}
	case history.Leave, history.Reboot, history.Move, history.Trespass, history.DeleteKey:
		f.who = aNode.name
	}
	p.faults = append(p.faults, f)
}

// aim most often puts a crash in the midst of a job, which it adds.
func (p *planner) aim(f *fault, isRelay bool) {
	if p.IntN(4) == 0 {
		return
	}
	f.trigger, f.count = sim.Write, 1+p.IntN(24)
	if isRelay {
		f.trigger, f.count = pick(p.Rand, sim.Write, sim.HandOver, sim.Acknowledgement), 1+p.IntN(2)
	}
	j := p.job(f.at + time.Millisecond)
	j.nodes, j.takes = p.nodesOf(""), 0
	p.jobs = append(p.jobs, j)
}

func (p *planner) addLoad(every time.Duration) {
	for at := time.Duration(0); at < p.length; at += p.between(0, 2*every) {
		p.jobs = append(p.jobs, p.job(at))
	}
}

// addChanges adds a window, and jobs that are subject to it.
func (p *planner) addChanges() {
	p.window = time.Duration(10+p.IntN(30)) * time.Second
	for at := time.Duration(0); at < p.length; at += p.between(0, 6*time.Second) {
		j := p.job(at)
		j.change, j.red = true, p.IntN(2) == 0
		p.jobs = append(p.jobs, j)
	}
}

func (p *planner) job(at time.Duration) job {
	j := job{at: at, size: 16, revisit: p.between(0, 8*time.Second), withdraw: p.IntN(6) == 0, draw: p.Uint64()}
	j.queue = pick(p.Rand, 0, 0, time.Hour, p.between(time.Second, 15*time.Second))
	j.takes = pick(p.Rand, 0, 0, p.between(0, time.Second), p.between(0, 4*time.Second))
	if j.queue == 0 && p.IntN(8) == 0 {
		j.takes = p.between(5*time.Second, 20*time.Second)
	}
	if p.IntN(16) == 0 {
		j.size = largeResult
	}
	surely := pick(p.Rand, p.nodes...).name
	j.nodes = slices.DeleteFunc(p.nodesOf(""), func(name string) bool { return name != surely && p.IntN(2) == 0 })
	return j
}

// largeResult is enough random bytes for a result to be stored as a blob.
const largeResult = 40 << 10

// nodesOf lists a site's nodes, and for "" all.
func (l layout) nodesOf(site string) (names []string) {
	for _, n := range l.nodes {
		if site == "" || n.site == site {
			names = append(names, n.name)
		}
	}
	return names
}

// relaysOf lists a site's relays, and for "" all.
func (l layout) relaysOf(site string) (names []string) {
	for _, r := range l.relays {
		if site == "" || r.site == site {
			names = append(names, r.name)
		}
	}
	return names
}

func (l layout) serverNames() []string { return slices.Concat(l.masters, l.relaysOf("")) }

// sites gives the site of each relay and node.
func (l layout) sites() map[string]string {
	sites := map[string]string{}
	for _, r := range l.relays {
		sites[r.name] = r.site
	}
	for _, n := range l.nodes {
		sites[n.name] = n.site
	}
	return sites
}

// String lists the faults and the jobs.
func (s Schedule) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d: masters %v, relays %v, nodes %v\n", s.Seed, s.masters, s.relaysOf(""), s.nodesOf(""))
	outputs := map[sim.Output]string{sim.Write: "write", sim.HandOver: "hand-over", sim.Acknowledgement: "acknowledgement"}
	for _, f := range s.faults {
		fmt.Fprintf(&b, "%7.3f to %7.3f  %s", f.at.Seconds(), (f.at + f.lasts).Seconds(), strings.TrimSpace(fmt.Sprint(f.kind, " ", f.who, " ", f.peer)))
		if f.trigger != 0 {
			fmt.Fprintf(&b, ", after %s %d", outputs[f.trigger], f.count)
		}
		b.WriteByte('\n')
	}
	for _, j := range s.jobs {
		fmt.Fprintf(&b, "%7.3f  %s on %v takes %v, gives %d bytes", j.at.Seconds(), j.name, j.nodes, j.takes, j.size)
		if j.red {
			b.WriteString(", is red")
		} else if j.change {
			fmt.Fprintf(&b, ", heeds a window of %v a minute", s.window)
		}
		if j.queue > 0 {
			fmt.Fprintf(&b, ", is queued for %v", j.queue)
		}
		if j.withdraw {
			fmt.Fprintf(&b, ", is cancelled after %v", j.revisit)
		}
		b.WriteByte('\n')
	}
	return b.String()
}
