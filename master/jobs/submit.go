package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/risk"
)

// promptExpiry is how long a job that is not queued may take to reach a node.
const promptExpiry = time.Minute

// keptFindings is how many of its rating's findings a job's record has.
const keptFindings = 10

// The origins of a job.
const (
	FromAPI    = "api"
	FromRunner = "runner"
	FromNode   = "node"
)

// Job is a job that has passed the gate.
type Job struct {
	client.Selector
	Fun           string
	Args, Options value.Packed
	User, Origin  string
	Queue         time.Duration // how long to wait for nodes that are away
	IDs           []string

	Revision sitewire.Revision
	Terms    sitewire.Terms
	Rating   risk.Rating
	Override string // an admin's reason for passing locks and windows
	Permit   string // the id of the one that covers it
	Ask      *Ask   // set if it must wait for a second person
}

// request gives the record of a job, without its arguments.
func (j Job) request() request {
	j.Rating.Findings = j.Rating.Findings[:min(len(j.Rating.Findings), keptFindings)]
	return request{
		Target: j.Target, TargetType: j.TargetType, Delimiter: j.Delimiter, Options: j.Options, User: j.User, Origin: j.Origin,
		Revision: j.Revision, Terms: j.Terms, Rating: j.Rating, Override: j.Override, Permit: j.Permit,
	}
}

// digest sums up what nodes are asked to run.
func (j Job) digest() string {
	sum := sha256.New()
	for _, part := range [][]byte{[]byte(j.Fun + "\n"), j.Args, j.Options} { // packed values end by themselves
		sum.Write(part)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// Ready is a job that lacks only its raft entry. It is plain data, which any command may carry.
type Ready struct {
	Fun     string        `cbor:"1,keyasint"`
	Request request       `cbor:"2,keyasint"`
	Time    sitewire.Time `cbor:"3,keyasint"`
	Queue   time.Duration `cbor:"4,keyasint,omitempty"`
	Shares  []share       `cbor:"5,keyasint"`
	Cause   Cause         `cbor:"6,keyasint,omitzero"`
	Ask     *Ask          `cbor:"7,keyasint,omitempty"`
	Key     string        `cbor:"8,keyasint,omitempty"` // the caller's
	Digest  string        `cbor:"9,keyasint,omitempty"`
}

// share is the targets that begin alike.
type share struct {
	placement
	IDs []string `cbor:"10,keyasint"`
}

type placement struct {
	Site        string `cbor:"1,keyasint,omitempty"`
	Owner       string `cbor:"2,keyasint,omitempty"`
	Unreachable string `cbor:"3,keyasint,omitempty"` // the reason, if it is
}

// Prepare does all of a job's submission that cannot be done within a raft entry.
func (s *Store) Prepare(ctx context.Context, job Job) (Ready, error) {
	if err := s.open.admit(len(job.IDs)); err != nil {
		return Ready{}, err
	}
	if err := s.inherit(ctx); err != nil {
		return Ready{}, err
	}
	args, err := s.stow(ctx, sitewire.BodyOf(job.Args))
	if err != nil {
		return Ready{}, err
	}
	ready := Ready{
		Fun: job.Fun, Time: s.Now(), Queue: job.Queue, Shares: s.place(job), Request: job.request(), Ask: job.Ask, Key: caller.Of(ctx).Key, Digest: job.digest(),
	}
	ready.Request.Args = args
	return ready, nil
}

// Submit begins a job in an entry of its own.
func (s *Store) Submit(ctx context.Context, job Ready) (client.Job, error) {
	return s.submit.Submit(ctx, job)
}

// place picks each target's owner. Queued jobs get none yet: steering gives
// them one, which keeps each node's in order. Nor do those that await approval.
func (s *Store) place(job Job) (shares []share) {
	index := map[placement]int{}
	for _, id := range job.IDs {
		at := s.config.Fleet.Presence.Find(id)
		p := placement{Site: at.Site}
		if at.Site == "" {
			p.Unreachable = "no key is accepted under this id"
		} else if job.Queue == 0 && job.Ask == nil {
			p.Owner, p.Unreachable = promptOwner(at)
		}
		if _, known := index[p]; !known {
			index[p], shares = len(shares), append(shares, share{placement: p})
		}
		shares[index[p]].IDs = append(shares[index[p]].IDs, id)
	}
	return shares
}

// Begin records a job and sends it on its way, as part of any command. It refuses before it writes.
func (s *Store) Begin(tx *consensus.Tx, in Ready) (client.Job, error) {
	if err := in.admit(tx); err != nil {
		return client.Job{}, err
	}
	e := s.edit(tx, in.Time)
	if in.Request.Revision.ID == "" { // as an older master prepares it
		in.Request.Revision = revision.In(tx).ForRelay()
	}
	at := e.freeFrom(max(in.Time, e.total.Last+1))
	if err := s.advance(tx, in.Cause, at.JID()); err != nil {
		return client.Job{}, err
	}
	j := e.create(at, in.Fun, in.Request)
	e.total.Last, j.Queue, j.Expires = j.Created, in.Queue > 0, expiry(in.Time, in.Queue)
	e.enlist(j, in.Shares)
	if in.Ask == nil {
		e.events = append(e.events, newJobEvent(j.JID, in.Time))
	} else {
		a := e.ask(approval{
			ID: j.JID, Request: in.Request, Calls: []call{{Fun: in.Fun, Args: in.Request.Args}}, IDs: slices.Clone(j.ids), Queue: in.Queue, Created: j.Created,
		}, *in.Ask)
		j.Approval, j.Expires, j.Bytes = a.State, a.Expires, 2*j.Bytes // the approval is about as large
	}
	if in.Digest != "" {
		audit.Append(tx, in.entry(j))
	}
	e.finish()
	return summary(j.header, in.Request), nil
}

// enlist gives a new job its targets, and orders their owners to deliver it. It
// writes them in the order of their ids: until it commits, the store keeps new
// keys in one array, and any other order would take quadratic time.
func (e *edit) enlist(j *edited, shares []share) {
	starts := map[string]*target{}
	for _, sh := range shares {
		t := target{standing: standing{Site: sh.Site, State: sitewire.Queued}}
		if sh.Unreachable != "" {
			t = t.in(sitewire.Unreachable, sh.Unreachable)
		} else if _, attached := ledgers.Get(e.tx, sh.Owner); attached {
			t.Owner = sh.Owner
		}
		for _, id := range sh.IDs {
			if starts[id] = &t; t.Owner != "" {
				e.order(t.Owner, sitewire.Deliver, j.JID, id)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(starts)) {
		e.set(j, id, target{}, *starts[id])
	}
}

// admit refuses a job whose permit has gone since the gate saw it, or for whose approval there is no room.
func (in Ready) admit(tx *consensus.Tx) error {
	if in.Ask != nil {
		return admitWaiting(tx)
	}
	if id := in.Request.Permit; id != "" && tx.Get(string(permitIndex), id) == nil {
		return noSuchApproval(id)
	}
	return nil
}

// entry is the job's line in the audit log. Arguments can hold secrets, so it has only their digest.
func (in Ready) entry(j *edited) audit.Entry {
	r := in.Request
	return audit.Actor{Time: in.Time, User: r.User, Key: in.Key, Origin: r.Origin}.Did("job.submit", j.JID,
		"function", in.Fun, "digest", in.Digest, "target", r.Target, "target_type", r.TargetType, "nodes", strconv.Itoa(len(j.ids)),
		"revision", r.Revision.ID, "risk", r.Rating.Level.String(), "override", r.Override, "permit", r.Permit, "state", string(j.Approval))
}

func expiry(from sitewire.Time, queue time.Duration) sitewire.Time {
	return from.Add(cmp.Or(queue, promptExpiry))
}

// newJobEvent is Salt's event for a job that is published.
func newJobEvent(jid string, at sitewire.Time) events.Event {
	return events.Event{Tag: jobTags + jid + "/new", Time: at}
}
