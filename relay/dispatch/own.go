package dispatch

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/spool"
)

// Own is a job that the relay starts itself, under a grant.
type Own struct {
	Grant *sitewire.Grant
	Run   sitewire.Run // its cause; Start sets the rest
	IDs   []string
}

// Start begins some jobs, in one change with whatever record adds: after a crash
// there is both or neither. record must add something.
func (d *Dispatcher) Start(jobs []Own, record func(*spool.Change)) spool.Receipt {
	return d.update(func(s *step) {
		record(&s.change)
		for _, job := range jobs {
			share := s.shareOf(job)
			if reason := s.refusal(share); reason != "" {
				d.log.Warn("a job of the site's own is left out", "for", job.Grant.User(), "reason", reason)
				continue
			}
			s.take(sitewire.Order{Action: sitewire.Deliver, JID: share.Job.JID, IDs: job.IDs, Share: share})
			for _, id := range job.IDs {
				if n := s.nodes[id]; n != nil {
					s.advance(n)
				}
			}
		}
	})
}

func (s *step) shareOf(job Own) *sitewire.Share {
	// Relays that start jobs at the same moment should seldom pick the same id.
	for s.lastOwn = max(s.lastOwn+1, s.now+sitewire.Time(rand.IntN(1000))); s.shares[s.lastOwn.JID()] != nil; {
		s.lastOwn++
	}
	g, run := job.Grant, job.Run
	run.Work, run.Began = g.Work, s.lastOwn
	return &sitewire.Share{
		Job:     endpoint.Job{JID: run.Began.JID(), Fun: g.Fun, Args: g.Args, User: g.User()},
		Expires: min(s.now.Add(cmp.Or(g.Queue, time.Minute)), g.Expires), Queue: g.Queue > 0, Revision: g.Revision, Terms: g.Terms, Run: &run,
	}
}

// Withdraw ends the targets of the relay's own jobs that have not left, unless their work is still granted.
func (d *Dispatcher) Withdraw(granted func(sitewire.Work) bool) {
	d.update(func(s *step) {
		for _, n := range d.nodes {
			for _, t := range slices.Clone(n.targets) {
				if t.Run != nil && !t.left() && !granted(t.Run.Work) {
					s.end(t, sitewire.Cancelled, "its "+t.Run.Kind+" was changed or turned off")
				}
			}
		}
	})
}

// Holding reports whether the dispatcher waits for the masters' news, or for their time.
func (d *Dispatcher) Holding() (held bool) {
	d.update(func(s *step) { held = s.held() })
	return held
}
