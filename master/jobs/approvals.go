package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/policy/risk"
)

// MaxWaiting is how many jobs and permits may await approval at once.
const MaxWaiting = 1000

const (
	approvals consensus.Table[approval] = "jobs.approvals" // by the id of a job or a permit
	waitIndex consensus.Table[wait]     = "jobs.waiting"   // those of them that await a decision
)

// Ask says that a job or a permit needs a second person.
type Ask struct {
	// Persons are all who may be behind the request, and so cannot approve it.
	Persons []string      `cbor:"1,keyasint"`
	Within  time.Duration `cbor:"2,keyasint"`
}

// approval is what a second person is asked to agree to. A job that awaits one
// has no owner for any target, so no relay has heard of it.
type approval struct {
	ID string `cbor:"1,keyasint"`
	// Subject is set for a permit, whose Request is that of its first call.
	Subject string        `cbor:"2,keyasint,omitempty"`
	Request request       `cbor:"3,keyasint"`
	Calls   []call        `cbor:"4,keyasint"`
	IDs     []string      `cbor:"5,keyasint"`
	Persons []string      `cbor:"6,keyasint,omitempty"`
	Queue   time.Duration `cbor:"7,keyasint,omitempty"`
	Created sitewire.Time `cbor:"8,keyasint"`
	Expires sitewire.Time `cbor:"9,keyasint"`

	State     client.State  `cbor:"10,keyasint"`
	DecidedBy string        `cbor:"11,keyasint,omitempty"`
	Decided   sitewire.Time `cbor:"12,keyasint,omitempty"`
	Reason    string        `cbor:"13,keyasint,omitempty"`
}

type call struct {
	Fun    string `cbor:"1,keyasint"`
	Args   stored `cbor:"2,keyasint,omitzero"`
	Digest string `cbor:"3,keyasint,omitempty"`
}

func (a approval) stateAt(now sitewire.Time) client.State {
	if now > a.Expires && (a.State == client.AwaitingApproval || a.Subject != "" && a.State == client.Approved) {
		return client.Expired
	}
	return a.State
}

// shown leaves out the nodes, and any arguments that are in a blob.
func (a approval) shown(now sitewire.Time) client.Approval {
	r := a.Request
	shown := client.Approval{
		ID: a.ID, Subject: a.Subject, Selector: r.selector(), Size: len(a.IDs), Revision: r.Revision.ID,
		Risk: r.Rating.Level.String(), Findings: Hazards(r.Rating), User: r.User, Override: r.Override,
		Created: a.Created.Std(), Expires: a.Expires.Std(), State: a.stateAt(now), DecidedBy: a.DecidedBy, Decided: a.Decided.Std(), Reason: a.Reason,
	}
	for _, c := range a.Calls {
		args, _ := c.Args.Body.Value()
		shown.Calls = append(shown.Calls, client.Call{Function: c.Fun, PackedArgs: args})
	}
	return shown
}

// Hazards gives a rating's findings as clients see them.
func Hazards(rating risk.Rating) (hazards []client.Hazard) {
	for _, f := range rating.Findings {
		hazards = append(hazards, client.Hazard{Risk: f.Level.String(), File: f.File, Line: f.Line, Reason: f.Reason})
	}
	return hazards
}

func noSuchApproval(id string) error {
	return apierr.NotFound("nothing with the id %.40q has asked for approval: `brine job approvals` lists what waits", id)
}

// Bound is an approval with what the gate needs in order to judge its use.
type Bound struct {
	client.Approval
	// Prompt is set for a job that would be refused by a lock or a window, and would not wait.
	Prompt  bool
	digests []string
}

// Bound gives an approval in full.
func (s *Store) Bound(ctx context.Context, id string) (b Bound, err error) {
	var a approval
	if s.config.Group.View(func(tx *consensus.Tx) { a, _ = approvals.Get(tx, id) }); a.ID == "" {
		return b, noSuchApproval(id)
	}
	b = Bound{Approval: a.shown(s.Now()), Prompt: a.Subject == "" && a.Request.Terms.Holdable && a.Queue == 0}
	b.Nodes = a.IDs
	for i, c := range a.Calls {
		if b.Calls[i].PackedArgs, err = s.fetch(ctx, c.Args); err != nil {
			return b, err
		}
		b.digests = append(b.digests, c.Digest)
	}
	return b, nil
}

// Approval gives the approval of a job or a permit, with its nodes and arguments.
func (s *Store) Approval(ctx context.Context, id string) (client.Approval, error) {
	b, err := s.Bound(ctx, id)
	return b.Approval, err
}

// Waiting lists what awaits approval, oldest first.
func (s *Store) Waiting() []client.Approval {
	list, now := []client.Approval{}, s.Now()
	s.config.Group.View(func(tx *consensus.Tx) {
		for id := range waitIndex.Scan(tx, "", "") {
			if a, _ := approvals.Get(tx, id); a.stateAt(now) == client.AwaitingApproval {
				list = append(list, a.shown(now))
			}
		}
	})
	return list
}

func admitWaiting(tx *consensus.Tx) error {
	count := 0
	for range waitIndex.Scan(tx, "", "") {
		if count++; count == MaxWaiting {
			return apierr.Unavailable("%d jobs await approval, which is the limit: see `brine job approvals`", count)
		}
	}
	return nil
}

// ask records a new approval that awaits a decision.
func (e *edit) ask(a approval, ask Ask) approval {
	a.State, a.Persons, a.Expires = client.AwaitingApproval, ask.Persons, e.now.Add(ask.Within)
	approvals.Put(e.tx, a.ID, a)
	waitIndex.Put(e.tx, a.ID, wait{Since: e.now})
	e.announce(a, "new", a.Request.User)
	return a
}

// settle ends the wait of an approval.
func (e *edit) settle(a approval, state client.State) {
	a.State = state
	approvals.Put(e.tx, a.ID, a)
	waitIndex.Delete(e.tx, a.ID)
	e.announce(a, string(state), a.DecidedBy)
}

func (e *edit) announce(a approval, what, user string) {
	e.events = append(e.events, events.New("brine/approval/"+a.ID+"/"+what, e.now, "id", a.ID, "fun", a.Calls[0].Fun, "user", user))
	e.tx.After(e.store.Decided.Fire)
}

// lapse settles the approval of a job whose targets have all ended while it waited.
func (e *edit) lapse(j *edited) {
	if j.Approval = client.Expired; j.Cancelled {
		j.Approval = client.Cancelled
	}
	a, _ := approvals.Get(e.tx, j.JID)
	e.settle(a, j.Approval)
}

// Decision is one person's answer.
type Decision struct {
	ID      string      `cbor:"1,keyasint"`
	By      audit.Actor `cbor:"2,keyasint"`
	Persons []string    `cbor:"3,keyasint"` // all who may be behind it
	Approve bool        `cbor:"4,keyasint,omitempty"`
	Reason  string      `cbor:"5,keyasint,omitempty"`
}

// Decide approves or rejects what waits. It refuses the approval of anyone who may have asked.
func (s *Store) Decide(ctx context.Context, d Decision) (client.Approval, error) {
	d.By.Time = s.Now()
	if _, err := s.decide.Submit(ctx, d); err != nil {
		return client.Approval{}, err
	}
	return s.Approval(ctx, d.ID)
}

func (s *Store) applyDecision(tx *consensus.Tx, d Decision) (none struct{}, _ error) {
	a, found := approvals.Get(tx, d.ID)
	asked := func(person string) bool { return slices.Contains(a.Persons, person) }
	switch state := a.stateAt(d.By.Time); {
	case !found:
		return none, noSuchApproval(d.ID)
	case state != client.AwaitingApproval:
		return none, apierr.Conflict("%s no longer awaits approval: it is %s", d.ID, state)
	case d.Approve && slices.ContainsFunc(d.Persons, asked):
		return none, apierr.Forbidden("%s cannot approve %s, which %s asked for: that takes a second person, with a key or password that the first did not make", d.By.User, d.ID, a.Request.User)
	}
	e, state, action := s.edit(tx, d.By.Time), client.Rejected, "job.reject"
	if a.DecidedBy, a.Decided, a.Reason = d.By.User, e.now, d.Reason; d.Approve {
		state, action = client.Approved, "job.approve"
	}
	if a.Subject == "" {
		e.decided(e.job(a.ID), a, state)
	} else if d.Approve {
		a.Expires = e.now.Add(permitLife)
	}
	e.settle(a, state)
	audit.Append(tx, d.By.Did(action, a.ID, "asked_by", a.Request.User, "function", a.Calls[0].Fun, "subject", a.Subject,
		"revision", a.Request.Revision.ID, "reason", d.Reason))
	e.finish()
	return none, nil
}

// decided lets a job's targets be steered to their relays, or ends them.
func (e *edit) decided(j *edited, a approval, state client.State) {
	if j.Approval = state; state == client.Approved {
		j.Expires = expiry(e.now, a.Queue)
		e.events = append(e.events, newJobEvent(j.JID, e.now))
	}
	for key, t := range targets.Scan(e.tx, j.JID, "") {
		if !t.State.Open() {
			continue
		}
		next := t
		if state == client.Rejected {
			next = t.in(sitewire.Cancelled, "rejected by "+a.DecidedBy)
		}
		e.set(j, key[jidLength:], t, next)
	}
}
