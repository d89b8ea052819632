// Package deeds starts the actions of rules and schedules, and keeps the history
// of what each did, or why not.
//
// The leader passes an action to [Doer.Prepare], which takes it through the gate.
// [Doer.Commit] then starts it inside the raft command that moves the rule or the
// schedule on, so that a new leader sees both or neither.
package deeds

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/automation/calls"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/reaction"
)

// Source is a rule or a schedule.
type Source struct {
	Kind string `cbor:"1,keyasint"` // client.KindRule or client.KindSchedule
	Name string `cbor:"2,keyasint"`
}

// Deed is an action that is ready to start, or the reason why there is none.
type Deed struct {
	Source Source       `cbor:"1,keyasint"`
	Entry  Entry        `cbor:"2,keyasint"`
	Job    *jobs.Ready  `cbor:"3,keyasint,omitempty"`
	Call   *calls.Ready `cbor:"4,keyasint,omitempty"`
}

// Entry is one line of a history.
type Entry struct {
	Time     sitewire.Time  `cbor:"1,keyasint"`
	Outcome  client.Outcome `cbor:"2,keyasint"`
	Reason   string         `cbor:"3,keyasint,omitempty"`
	Function string         `cbor:"4,keyasint,omitempty"`
	JID      string         `cbor:"5,keyasint,omitempty"`
	// The cause is a slot, or an event.
	Slot   sitewire.Time `cbor:"6,keyasint,omitempty"`
	Cursor uint64        `cbor:"7,keyasint,omitempty"`
	Tag    string        `cbor:"8,keyasint,omitempty"`
	Node   string        `cbor:"9,keyasint,omitempty"`
}

const maxReason = 1024

// Skipped is the deed as one that there was no call for.
func (d Deed) Skipped(reason string) Deed { return d.undone(client.OutcomeSkipped, reason) }

// Refused is the deed as one that should have started, and may not or cannot.
func (d Deed) Refused(reason string) Deed { return d.undone(client.OutcomeRefused, reason) }

func (d Deed) undone(outcome client.Outcome, reason string) Deed {
	d.Job, d.Call = nil, nil
	d.Entry.Outcome, d.Entry.Reason = outcome, reason[:min(len(reason), maxReason)]
	return d
}

// Doer holds its collaborators, and is safe for concurrent use.
type Doer struct {
	Group *consensus.Group
	Gate  *gate.Gate
	Jobs  *jobs.Store
	Calls *calls.Service
}

// Prepare makes d the deed of an action, for the caller that ctx carries. A job
// waits for nodes that are away as long as queue. An action that is refused is a
// deed too; after an error, try again later.
func (o *Doer) Prepare(ctx context.Context, d Deed, a reaction.Action, queue time.Duration) (Deed, error) {
	d.Entry.Outcome, d.Entry.Function = client.OutcomeStarted, a.Client+"."+a.Function[:min(len(a.Function), gate.MaxFun)]
	request, err := RequestOf(a)
	switch request.QueueSeconds = queue.Seconds(); {
	case err != nil:
	case a.Client == reaction.Local:
		d.Job = new(jobs.Ready)
		*d.Job, err = o.Gate.Prepare(ctx, request)
	default:
		d.Call = new(calls.Ready)
		*d.Call, err = o.Calls.Prepare(ctx, client.RunnerRequest{Call: request.Call, Client: a.Client})
	}
	return Judge(ctx, d, err)
}

// Judge makes an error the reason why a deed is refused, unless it may pass.
func Judge(ctx context.Context, d Deed, err error) (Deed, error) {
	switch {
	case err == nil:
		return d, nil
	case ctx.Err() != nil, client.HasCode(err, client.CodeUnavailable),
		errors.Is(err, consensus.ErrNoLeader), errors.Is(err, consensus.ErrNoSpace), errors.Is(err, consensus.ErrUncertain):
		return d, err
	}
	return d.Refused(err.Error()), nil
}

// RequestOf is the request for an action.
func RequestOf(a reaction.Action) (r client.JobRequest, err error) {
	r.Selector, r.Function = client.Selector{Target: a.Target, TargetType: a.TargetType, Delimiter: a.Delimiter}, a.Function
	if r.PackedArgs, err = value.Pack(value.NewList(saltargs.Join(a.Args, a.Kwargs)...)); err != nil || a.Options.Len() == 0 {
		return r, err
	}
	options, err := value.Pack(a.Options)
	r.Options = pyjson.Strict(options)
	return r, err
}

// Commit starts a deed and adds it to its history, as part of another command. It
// gives the id of the job, if one was started.
func (o *Doer) Commit(tx *consensus.Tx, d Deed) (jid string) {
	if d.Call != nil {
		d.Entry.JID = o.Calls.Begin(tx, *d.Call)
	} else if d.Job != nil {
		job, err := o.Jobs.Begin(tx, *d.Job)
		if d.Entry.JID = job.JID; err != nil {
			d = d.Refused(err.Error())
		}
	}
	remember(tx, d.Source, d.Entry)
	return d.Entry.JID
}
