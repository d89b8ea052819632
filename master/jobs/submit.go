package jobs

import (
	"context"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/revision"
)

// promptExpiry is how long a job that is not queued may take to reach a node.
const promptExpiry = time.Minute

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
}

// Ready is a job that lacks only its raft entry. It is plain data, which any command may carry.
type Ready struct {
	Fun     string        `cbor:"1,keyasint"`
	Request request       `cbor:"2,keyasint"`
	Time    sitewire.Time `cbor:"3,keyasint"`
	Queue   time.Duration `cbor:"4,keyasint,omitempty"`
	Shares  []share       `cbor:"5,keyasint"`
	Cause   Cause         `cbor:"6,keyasint,omitzero"`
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
	return Ready{Fun: job.Fun, Time: s.Now(), Queue: job.Queue, Shares: s.place(job), Request: request{
		Target: job.Target, TargetType: job.TargetType, Delimiter: job.Delimiter, Args: args, Options: job.Options, User: job.User, Origin: job.Origin,
	}}, nil
}

// Submit begins a job in an entry of its own.
func (s *Store) Submit(ctx context.Context, job Ready) (client.Job, error) {
	return s.submit.Submit(ctx, job)
}

// place picks each target's owner. Queued jobs get none yet: steering gives
// them one, which keeps each node's in order.
func (s *Store) place(job Job) (shares []share) {
	index := map[placement]int{}
	for _, id := range job.IDs {
		at := s.config.Fleet.Presence.Find(id)
		p := placement{Site: at.Site}
		if at.Site == "" {
			p.Unreachable = "no key is accepted under this id"
		} else if job.Queue == 0 {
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
	e := s.edit(tx, in.Time)
	in.Request.Revision = revision.In(tx).ForRelay()
	at := e.freeFrom(max(in.Time, e.total.Last+1))
	if err := s.advance(tx, in.Cause, jidAt(at)); err != nil {
		return client.Job{}, err
	}
	j := e.create(at, in.Fun, in.Request)
	e.total.Last, j.Expires = j.Created, in.Time.Add(promptExpiry)
	if in.Queue > 0 {
		j.Queue, j.Expires = true, in.Time.Add(in.Queue)
	}
	e.events = append(e.events, events.Event{Tag: jobTags + j.JID + "/new", Time: in.Time})
	for _, sh := range in.Shares {
		t := target{standing: standing{Site: sh.Site, State: sitewire.Queued}}
		if sh.Unreachable != "" {
			t = t.in(sitewire.Unreachable, sh.Unreachable)
		} else if _, attached := ledgers.Get(tx, sh.Owner); attached {
			t.Owner = sh.Owner
		}
		for _, id := range sh.IDs {
			if e.set(j, id, target{}, t); t.Owner != "" {
				e.order(t.Owner, sitewire.Deliver, j.JID, id)
			}
		}
	}
	e.finish()
	return summary(j.header, in.Request), nil
}

type cancellation struct {
	JID  string        `cbor:"1,keyasint"`
	User string        `cbor:"2,keyasint"`
	Time sitewire.Time `cbor:"3,keyasint"`
}

// Cancel withdraws a job from the targets that have not been sent it.
func (s *Store) Cancel(ctx context.Context, user, jid string) (client.Job, error) {
	if _, err := s.cancel.Submit(ctx, cancellation{jid, user, s.Now()}); err != nil {
		return client.Job{}, err
	}
	return s.Job(ctx, jid)
}

func (s *Store) applyCancel(tx *consensus.Tx, in cancellation) (none struct{}, _ error) {
	e := s.edit(tx, in.Time)
	j := e.job(in.JID)
	if j == nil {
		return none, noSuchJob(in.JID)
	}
	if j.Cancelled || j.Open == 0 {
		return none, nil
	}
	j.Cancelled = true
	for key, t := range targets.Scan(tx, j.JID, "") {
		if id := key[jidLength:]; t.State == sitewire.Queued && t.Owner == "" {
			e.set(j, id, t, t.in(sitewire.Cancelled, ""))
		} else if t.State == sitewire.Queued {
			e.order(t.Owner, sitewire.Cancel, j.JID, id)
		}
	}
	e.events = append(e.events, events.New("brine/job/"+j.JID+"/cancel", in.Time, "jid", j.JID, "user", in.User))
	e.finish()
	return none, nil
}
