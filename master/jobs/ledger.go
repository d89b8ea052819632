package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
)

const (
	ledgers consensus.Table[ledger]         = "jobs.relays" // by name
	orders  consensus.Table[sitewire.Order] = "jobs.orders" // by relay and number, without shares

	// A page of orders ends at whichever of these it reaches first.
	pageOrders = 256
	pageBytes  = 1 << 20
)

// ErrReplaced means that a relay has come back with another spool, or was revoked.
var ErrReplaced = errors.New("the masters no longer know this spool of the relay")

// ledger is how far the masters have come with one relay's two queues.
type ledger struct {
	Site        string        `cbor:"1,keyasint"`
	Incarnation string        `cbor:"2,keyasint"`
	Issued      uint64        `cbor:"3,keyasint,omitempty"` // the last order
	Taken       uint64        `cbor:"4,keyasint,omitempty"` // the last that the relay is known to have
	Reports     spans         `cbor:"5,keyasint,omitempty"` // those that are recorded
	Seen        sitewire.Time `cbor:"6,keyasint"`           // at its last session or report
	// Unproven is set from a restore or a recovery until the relay's spool is seen to agree.
	Unproven bool `cbor:"7,keyasint,omitempty"`
}

// agrees reports whether a spool at p can have come from the same past.
func (l ledger) agrees(p sitewire.Position) bool {
	return l.Taken <= p.Order && p.Order <= l.Issued && p.Acked <= l.Reports.unbroken() && l.Reports.last() <= p.Report
}

func orderKey(relay string, seq uint64) string { return fmt.Sprintf("%s/%016x", relay, seq) }

func (e *edit) issue(o *order) {
	l, attached := ledgers.Get(e.tx, o.relay)
	if !attached {
		return
	}
	l.Issued++
	ledgers.Put(e.tx, o.relay, l)
	orders.Put(e.tx, orderKey(o.relay, l.Issued), sitewire.Order{Seq: l.Issued, Action: o.action, JID: o.jid, IDs: o.ids})
	e.tx.After(func() { e.store.Ordered.Publish(o.relay) })
}

// take drops the orders that a relay has on its disk.
func (l *ledger) take(tx *consensus.Tx, relay string, last uint64) {
	for l.Taken < min(last, l.Issued) {
		l.Taken++
		orders.Delete(tx, orderKey(relay, l.Taken))
	}
}

type attachment struct {
	Relay    string            `cbor:"1,keyasint"`
	Site     string            `cbor:"2,keyasint,omitempty"`
	Position sitewire.Position `cbor:"3,keyasint,omitzero"`
	Time     sitewire.Time     `cbor:"4,keyasint"`
}

// Attach begins a relay's session. It asks for a reset if the relay's spool or
// the masters have been put back to an earlier state.
func (s *Store) Attach(ctx context.Context, relay, site string, p sitewire.Position) (reset bool, err error) {
	if err := s.inherit(ctx); err != nil {
		return false, err
	}
	return s.attach.Submit(ctx, attachment{relay, site, p, s.Now()})
}

func (s *Store) applyAttach(tx *consensus.Tx, in attachment) (reset bool, _ error) {
	l, known := ledgers.Get(tx, in.Relay)
	switch {
	case known && l.Incarnation == in.Position.Incarnation:
		if !l.agrees(in.Position) {
			return true, nil
		}
		l.take(tx, in.Relay, in.Position.Order)
		l.Unproven = false
	case in.Position.Order > 0:
		if !known { // it joined after the backup
			s.abandon(tx, in, ledger{Site: in.Site, Unproven: true}, doubtReason)
		}
		return true, nil // it took orders that these masters never gave
	default:
		if l.Unproven {
			s.abandon(tx, in, l, doubtReason)
		} else if known {
			s.abandon(tx, in, l, "relay "+in.Relay+" lost its spool")
		}
		l = ledger{Site: in.Site, Incarnation: in.Position.Incarnation}
		l.Reports.add(1, in.Position.Acked)
	}
	l.Seen = in.Time
	ledgers.Put(tx, in.Relay, l)
	return false, nil
}

// Retire forgets a relay, as part of the command that revokes it.
func (s *Store) Retire(tx *consensus.Tx, relay string, at time.Time) {
	if l, known := ledgers.Get(tx, relay); known {
		s.abandon(tx, attachment{Relay: relay, Time: sitewire.At(at)}, l, "relay "+relay+" was revoked")
		ledgers.Delete(tx, relay)
	}
}

// abandon gives up on all that a spool held.
func (s *Store) abandon(tx *consensus.Tx, in attachment, l ledger, reason string) {
	l.take(tx, in.Relay, l.Issued)
	e, d := s.edit(tx, in.Time), doubtsAbout(tx, l)
	for jid := range openIndex.Scan(tx, "", "") {
		for key, t := range targets.Scan(tx, jid, "") {
			if t.Owner == in.Relay && t.State.Open() {
				e.set(e.job(jid), key[jidLength:], t, t.in(sitewire.Unknown, reason))
			}
			e.doubt(d, jid, key[jidLength:], t)
		}
	}
	e.finish()
}

// Relays says when each relay that has had a session was last known to be there.
func (s *Store) Relays() map[string]time.Time {
	seen := map[string]time.Time{}
	s.config.Group.View(func(tx *consensus.Tx) {
		for name, l := range ledgers.Scan(tx, "", "") {
			seen[name] = l.Seen.Std()
		}
	})
	return seen
}

// RelaySites gives the site of each relay that has had a session.
func (s *Store) RelaySites() map[string]string {
	sites := map[string]string{}
	s.config.Group.View(func(tx *consensus.Tx) {
		for name, l := range ledgers.Scan(tx, "", "") {
			sites[name] = l.Site
		}
	})
	return sites
}

// Orders gives the next of a relay's orders after the one numbered after.
func (s *Store) Orders(ctx context.Context, relay, incarnation string, after uint64) (page []sitewire.Order, err error) {
	var args []stored // of page
	s.config.Group.View(func(tx *consensus.Tx) {
		if l, _ := ledgers.Get(tx, relay); l.Incarnation != incarnation {
			err = ErrReplaced
			return
		}
		var size int64
		for _, o := range orders.Scan(tx, relay+"/", orderKey(relay, after+1)) {
			var r request
			if o.Action == sitewire.Deliver || o.Action == sitewire.Follow {
				o.Share, r = shareOf(tx, o.JID)
			}
			page, args = append(page, o), append(args, r.Args)
			if size += r.size() + int64(32*len(o.IDs)); size > pageBytes || len(page) == pageOrders {
				break
			}
		}
	})
	for i, o := range page {
		if o.Share != nil && err == nil {
			o.Share.Job.Args, err = s.fetch(ctx, args[i])
		}
	}
	return page, err
}

func shareOf(tx *consensus.Tx, jid string) (*sitewire.Share, request) {
	h, kept := headers.Get(tx, jid)
	if !kept {
		return nil, request{}
	}
	r, _ := requests.Get(tx, jid)
	job := endpoint.Job{JID: jid, Fun: h.Fun, User: r.User, Options: r.Options}
	return &sitewire.Share{Job: job, Expires: h.Expires, Queue: h.Queue, Revision: r.Revision, Terms: r.Terms}, r
}

// spans is a set of numbers, as sorted ranges that do not touch.
type spans [][2]uint64

func (s spans) has(n uint64) bool {
	return slices.ContainsFunc(s, func(span [2]uint64) bool { return span[0] <= n && n <= span[1] })
}

// unbroken is the highest number up to which all are in the set, from 1.
func (s spans) unbroken() uint64 {
	if len(s) == 0 || s[0][0] > 1 {
		return 0
	}
	return s[0][1]
}

func (s spans) last() uint64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1][1]
}

func (s *spans) add(first, last uint64) {
	if first > last {
		return
	}
	var before, after spans
	for _, span := range *s {
		switch {
		case span[1]+1 < first:
			before = append(before, span)
		case last+1 < span[0]:
			after = append(after, span)
		default:
			first, last = min(first, span[0]), max(last, span[1])
		}
	}
	*s = slices.Concat(before, spans{{first, last}}, after)
}
