package sim

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/testbed/memnet"
)

// Output is a way in which a process affects others.
type Output int

// Work takes no simulated time, so a crash in the midst of it must be tied to one of these.
const (
	Write           Output = iota + 1 // to the network
	HandOver                          // of a job to a node
	Acknowledgement                   // of a node's result
)

// Process is a master or a relay, through all its runs.
type Process struct {
	// IP is its address, and Dir its data folder.
	IP, Dir string
	// Release is the version that it reports, from the next start.
	Release string
	// Watch, if set before the first start, is called just after each output.
	Watch func(Output)

	world *World
	skew  atomic.Int64
	host  *memnet.Host
	stop  context.CancelFunc // nil while it is not running
	ended chan error
}

func (p *Process) emit(o Output) {
	if p.Watch != nil {
		p.Watch(o)
	}
}

// plugIn gives the next run its place on the network.
func (p *Process) plugIn() {
	p.host = p.world.Net.Host(p.IP)
	p.host.Sent = func() { p.emit(Write) }
}

func (p *Process) launch(run func(context.Context) error) {
	ctx, stop := context.WithCancel(p.world.ctx)
	ended := make(chan error, 1)
	p.stop, p.ended = stop, ended
	go func() { ended <- run(ctx) }()
}

// Running reports whether the process has been started and not killed.
func (p *Process) Running() bool { return p.stop != nil }

// Exited reports whether a running process has ended. Kill says with what.
func (p *Process) Exited() bool { return p.stop != nil && len(p.ended) > 0 }

// Halt is the first half of Kill: nothing that a running process does from now
// on reaches another. It does not wait, so Watch may call it.
func (p *Process) Halt() {
	p.host.Kill()
	p.stop()
}

// Kill ends the process with no word to its peers, and returns what it ended with.
func (p *Process) Kill() error {
	if p.stop == nil {
		return nil
	}
	p.Halt()
	p.stop = nil
	return <-p.ended
}

// StepClock moves the process's wall clock. On a master that is the one which jobs are timed by.
func (p *Process) StepClock(by time.Duration) { p.skew.Add(int64(by)) }

func (p *Process) wall() time.Time { return time.Now().Add(time.Duration(p.skew.Load())) }

// Cut silently holds up all of the process's traffic with other processes.
func (p *Process) Cut() { p.block(true) }

// Heal undoes Cut.
func (p *Process) Heal() { p.block(false) }

func (p *Process) block(blocked bool) {
	for _, other := range p.world.processes() {
		if other != p {
			p.world.Net.Block(p.IP, other.IP, blocked)
			p.world.Net.Block(other.IP, p.IP, blocked)
		}
	}
}

func (w *World) processes() (all []*Process) {
	for _, m := range w.Masters {
		all = append(all, &m.Process)
	}
	for _, r := range w.Relays {
		all = append(all, &r.Process)
	}
	return all
}
