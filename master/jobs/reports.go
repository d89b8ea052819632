package jobs

import (
	"context"
	"fmt"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	// maxSpans bounds the gaps in a relay's reports. An honest one leaves a gap
	// only when a session ends before its backlog has drained.
	maxSpans  = 4096
	maxReason = 1024
	maxName   = 1024 // of a function or an outputter
)

// delivery is some batches of one relay, ready for raft.
type delivery struct {
	Relay   string        `cbor:"1,keyasint"`
	Time    sitewire.Time `cbor:"2,keyasint"`
	Batches []batch       `cbor:"3,keyasint"`
}

type batch struct {
	Incarnation string   `cbor:"1,keyasint"`
	First       uint64   `cbor:"2,keyasint"`
	Order       uint64   `cbor:"3,keyasint"`
	Reports     []report `cbor:"4,keyasint"`
}

// report is a relay's, with the bodies of its result stowed.
type report struct {
	sitewire.Report
	Return stored `cbor:"20,keyasint,omitzero"`
	Args   stored `cbor:"21,keyasint,omitzero"`
}

// Record commits a relay's reports. Those that it has seen before are skipped.
func (s *Store) Record(ctx context.Context, relay string, batches []sitewire.Batch) error {
	in := delivery{Relay: relay}
	for _, b := range batches {
		ready := batch{Incarnation: b.Incarnation, First: b.First, Order: b.Order, Reports: make([]report, len(b.Reports))}
		for i, r := range b.Reports {
			var err error
			if ready.Reports[i], err = s.prepare(ctx, r); err != nil {
				return err
			}
		}
		in.Batches = append(in.Batches, ready)
	}
	in.Time = s.Now()
	_, err := s.record.Submit(ctx, in)
	return err
}

func clip(text string, limit int) string { return text[:min(len(text), limit)] }

func (s *Store) prepare(ctx context.Context, r sitewire.Report) (ready report, err error) {
	ready.Report, ready.Reason = r, clip(r.Reason, maxReason)
	if r.Result == nil {
		return ready, nil
	}
	ready.Result = &sitewire.Result{Retcode: r.Result.Retcode, Success: r.Result.Success, Out: clip(r.Result.Out, maxName), Fun: clip(r.Result.Fun, maxName)}
	ready.Result.Schedule = clip(r.Result.Schedule, maxName)
	if ready.Return, err = s.stowResult(ctx, r); err == nil {
		ready.Args, err = s.stow(ctx, r.Result.Args)
	}
	return ready, err
}

func (s *Store) applyReports(tx *consensus.Tx, in delivery) (none struct{}, _ error) {
	l, _ := ledgers.Get(tx, in.Relay)
	for _, b := range in.Batches {
		if b.Incarnation != l.Incarnation || l.Incarnation == "" {
			return none, ErrReplaced
		}
	}
	if len(l.Reports) > maxSpans {
		return none, fmt.Errorf("relay %s has left more than %d gaps in its reports: revoke it, and join it again", in.Relay, maxSpans)
	}
	e := s.edit(tx, in.Time)
	for _, b := range in.Batches {
		for i, r := range b.Reports {
			if !l.Reports.has(b.First + uint64(i)) {
				e.report(in.Relay, l.Site, r)
			}
		}
		if len(b.Reports) > 0 {
			l.Reports.add(b.First, b.First+uint64(len(b.Reports))-1)
		}
		l.take(tx, in.Relay, b.Order)
	}
	l.Seen = in.Time
	ledgers.Put(tx, in.Relay, l)
	e.finish()
	return none, nil
}

// report takes in one report. A relay speaks for its own site alone.
func (e *edit) report(relay, site string, r report) {
	if r.JID == "" {
		if fleet.SiteIn(e.tx, r.Node) == site {
			e.unasked(site, r)
		}
		return
	}
	if r.Run != nil {
		r.JID = e.adopt(relay, site, r)
	}
	t, _ := targets.Get(e.tx, r.JID+r.Node)
	if !endpoint.ValidJID(r.JID) || t.Site != site || t.Owner == "" {
		return
	}
	j := e.job(r.JID)
	if r.Result == nil {
		if next, ok := t.reported(r, j.Cancelled); ok && t.Owner == relay {
			e.set(j, r.Node, t, next)
		}
		return
	}
	if !t.State.Open() && t.State != sitewire.Unknown {
		return // it has a result, or was never sent the job
	}
	if t.State.Open() && t.Owner != relay {
		e.order(t.Owner, sitewire.Forget, r.JID, r.Node)
	}
	e.set(j, r.Node, t, t.with(r))
}

// reported is the target after its owner has told its state.
func (t target) reported(r report, cancelled bool) (target, bool) {
	switch queued := t.State == sitewire.Queued; r.State {
	case sitewire.Sent:
		return t.in(r.State, ""), queued
	case sitewire.Running, sitewire.Unknown:
		return t.in(r.State, r.Reason), t.State.Open() && t.State != r.State
	case sitewire.Unreachable, sitewire.Expired, sitewire.Cancelled:
		return t.in(r.State, r.Reason), t.State.Open()
	case sitewire.Released:
		if cancelled {
			return t.in(sitewire.Cancelled, ""), t.State.Open()
		}
		t.Owner, t.Releasing = "", false
		return t.in(sitewire.Queued, ""), t.State.Open()
	}
	return t, false
}

// with is the target once it has returned.
func (t target) with(r report) target {
	t = t.in(sitewire.Failed, "")
	if r.State == sitewire.Succeeded {
		t.State = r.State
	}
	t.Return, t.Retcode, t.Success, t.Out = r.Return, r.Result.Retcode, r.Result.Success, r.Result.Out
	return t
}

// unasked records an event, or a run that a node began itself.
func (e *edit) unasked(site string, r report) {
	at := e.now
	if r.Time > 0 {
		at = min(at, r.Time)
	}
	switch {
	case r.Event != nil && len(r.Event.Data) > 0 && endpoint.MayFire(r.Node, r.Event.Tag):
		if r.Event.Tag == "salt/minion/"+r.Node+"/start" {
			e.events = append(e.events, fleet.Started(e.tx, r.Node, at)...)
		}
		e.events = append(e.events, events.Event{Tag: r.Event.Tag, Time: at, Node: r.Node, Data: r.Event.Data})
	case r.Result != nil:
		asked := request{Target: r.Node, TargetType: "glob", Args: r.Args, Origin: FromNode}
		if r.Result.Schedule != "" {
			asked.Options, _ = value.Pack(value.MapOf("schedule", r.Result.Schedule)) // text always packs
		}
		j := e.create(at, r.Result.Fun, asked)
		e.set(j, r.Node, target{}, target{standing: standing{Site: site}}.with(r))
	}
}
