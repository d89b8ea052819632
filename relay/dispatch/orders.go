package dispatch

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/spool"
)

// maxOpenBytes bounds the arguments of open jobs, which are held in memory.
const maxOpenBytes = 256 << 20

// SetCatchingUp holds all hand-overs while a new session brings the orders that
// the relay has missed, and lets them go once it has, or has failed.
func (d *Dispatcher) SetCatchingUp(catching bool) {
	d.update(func(s *step) {
		d.catching, d.holdUntil = catching, time.Time{}
		for _, n := range d.nodes {
			s.advance(n)
		}
	})
}

// Apply carries out the orders that are new.
func (d *Dispatcher) Apply(orders []sitewire.Order) {
	d.update(func(s *step) {
		var touched []string
		for _, order := range orders {
			if order.Seq > d.order {
				d.order, s.change.Order = order.Seq, order.Seq
				s.apply(order)
				touched = append(touched, order.IDs...)
			}
		}
		for _, id := range touched {
			if n := d.nodes[id]; n != nil {
				s.advance(n)
			}
		}
	})
}

func (s *step) apply(order sitewire.Order) {
	if order.Action == sitewire.Deliver || order.Action == sitewire.Follow {
		s.take(order)
		return
	}
	for _, id := range order.IDs {
		switch t := s.find(id, order.JID); {
		case t == nil:
		case order.Action == sitewire.Forget:
			s.drop(t)
		case order.Action == sitewire.Cancel && !t.left():
			s.end(t, sitewire.Cancelled, "")
		case order.Action == sitewire.Release && !t.left():
			s.end(t, sitewire.Released, "")
		}
	}
}

func (s *step) take(order sitewire.Order) {
	if order.Share == nil || !endpoint.ValidJID(order.JID) {
		return // the masters no longer have the job
	}
	state := sitewire.Sent
	if order.Action == sitewire.Deliver {
		state = sitewire.Queued
		if reason := s.refusal(order.Share); reason != "" {
			for _, id := range order.IDs {
				s.change.Report(sitewire.Report{Node: id, Time: s.now, JID: order.JID, State: sitewire.Unreachable, Reason: reason, Run: order.Share.Run})
			}
			return
		}
	}
	for _, id := range order.IDs {
		if s.find(id, order.JID) != nil {
			continue
		}
		sh := s.shares[order.JID]
		if sh == nil {
			sh = &share{Share: *order.Share}
			s.shares[order.JID] = sh
			shareTable.Put(&s.change, order.JID, sh.Share)
		}
		s.set(s.add(sh, id, state), state)
	}
}

func (s *step) refusal(next *sitewire.Share) string {
	if err := s.spool.Admit(spool.Work); err != nil {
		return err.Error()
	}
	if held := s.shares[next.Job.JID]; held != nil && held.Run != nil {
		return "a job of the site's own has the same id: try again"
	}
	size := len(next.Job.Args)
	for _, sh := range s.shares {
		size += len(sh.Job.Args)
	}
	if size > maxOpenBytes {
		return "the relay holds 256 MiB of open jobs: wait for some to end, or cancel them"
	}
	return ""
}

// Dismiss ends the targets of nodes whose keys are gone.
func (d *Dispatcher) Dismiss(ids []string) {
	const reason = "the node's key is no longer accepted"
	d.update(func(s *step) {
		for _, id := range ids {
			for n := d.nodes[id]; n != nil && len(n.targets) > 0; {
				if t := n.targets[0]; t.left() {
					s.end(t, sitewire.Unknown, reason)
				} else {
					s.end(t, sitewire.Cancelled, reason)
				}
			}
		}
	})
}

// Renew drops every open target and gives the spool a new incarnation.
func (d *Dispatcher) Renew() spool.Receipt {
	return d.update(func(s *step) {
		for _, n := range d.nodes {
			for _, t := range slices.Clone(n.targets) {
				s.drop(t)
			}
		}
		d.order, s.change.Renew = 0, true
	})
}
