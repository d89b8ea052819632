package jobs

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/risk"
)

// A permit is an approval for jobs that are yet to come, such as a rollout's waves.

const (
	// MaxPermits is how many may be kept at once.
	MaxPermits = 10_000
	permitLife = 30 * 24 * time.Hour
)

// permitIndex has each permit, by id.
const permitIndex consensus.Table[permitEntry] = "jobs.permits"

type permitEntry struct {
	Revision string `cbor:"1,keyasint"`
}

type permitting struct {
	Approval approval    `cbor:"1,keyasint"`
	Ask      *Ask        `cbor:"2,keyasint,omitempty"`
	By       audit.Actor `cbor:"3,keyasint"`
}

// Permit records a permit for some calls, which have passed the gate, on the
// nodes and at the revision of the first. It awaits approval if any of them would.
func (s *Store) Permit(ctx context.Context, subject string, calls []Job) (client.Approval, error) {
	in := permitting{By: audit.By(ctx), Approval: approval{Subject: subject, Request: calls[0].request(), IDs: slices.Sorted(slices.Values(calls[0].IDs))}}
	in.By.Time = s.Now()
	for _, job := range calls {
		args, err := s.stow(ctx, sitewire.BodyOf(job.Args))
		if err != nil {
			return client.Approval{}, err
		}
		in.Approval.Calls = append(in.Approval.Calls, call{job.Fun, args, job.digest()})
		if job.Ask != nil {
			in.Ask = job.Ask
		}
		in.Approval.Request.Rating = worse(in.Approval.Request.Rating, job.request().Rating)
	}
	id, err := s.permit.Submit(ctx, in)
	if err != nil {
		return client.Approval{}, err
	}
	return s.Approval(ctx, id)
}

// worse gives the higher rating, or of two that are level, one with the findings of both.
func worse(a, b risk.Rating) risk.Rating {
	if b.Level > a.Level {
		return b
	}
	for _, f := range b.Findings {
		if b.Level == a.Level && !slices.Contains(a.Findings, f) {
			a.Findings = append(slices.Clip(a.Findings), f)
		}
	}
	return a
}

func (s *Store) applyPermit(tx *consensus.Tx, in permitting) (id string, _ error) {
	e, a := s.edit(tx, in.By.Time), in.Approval
	if e.total.Permits >= MaxPermits {
		return "", apierr.Unavailable("%d rollouts are under way, which is the limit: wait for some, or abort them", MaxPermits)
	}
	a.Created = e.freeFrom(max(e.now, e.total.Last+1))
	a.ID, a.State, a.Expires = a.Created.JID(), client.Approved, e.now.Add(permitLife)
	if in.Ask == nil {
		approvals.Put(tx, a.ID, a)
	} else if err := admitWaiting(tx); err != nil {
		return "", err
	} else {
		a = e.ask(a, *in.Ask)
	}
	e.total.Last, e.total.Permits = a.Created, e.total.Permits+1
	permitIndex.Put(tx, a.ID, permitEntry{a.Request.Revision.ID})
	for _, c := range a.Calls {
		c.Args.keep(tx, a.ID)
	}
	audit.Append(tx, in.By.Did("job.permit", a.ID, "subject", a.Subject, "function", a.Calls[0].Fun, "target", a.Request.Target, "nodes", strconv.Itoa(len(a.IDs)),
		"revision", a.Request.Revision.ID, "risk", a.Request.Rating.Level.String(), "override", a.Request.Override, "state", string(a.State)))
	e.finish()
	return a.ID, nil
}

// Covers refuses a job that is not among those which a permit allows.
func (b Bound) Covers(job Job) error {
	outside := slices.IndexFunc(job.IDs, func(id string) bool { _, in := slices.BinarySearch(b.Nodes, id); return !in })
	switch {
	case b.Subject == "" || b.User != job.User:
		return apierr.Forbidden("%s is no permit of %s", b.ID, job.User)
	case b.State != client.Approved:
		return apierr.Forbidden("the permit for %s is %s", b.Subject, b.State)
	case !slices.Contains(b.digests, job.digest()):
		return apierr.Forbidden("the permit for %s does not cover %s with these arguments", b.Subject, job.Fun)
	case outside >= 0:
		return apierr.Forbidden("the permit for %s does not cover %s", b.Subject, job.IDs[outside])
	}
	return nil
}

// Release ends a permit that is no longer needed. One that is gone already is no fault.
func (s *Store) Release(ctx context.Context, id string) error {
	_, err := s.release.Submit(ctx, id)
	return err
}

// ReleaseIn is Release as part of another command.
func (s *Store) ReleaseIn(tx *consensus.Tx, id string) {
	if _, found := permitIndex.Get(tx, id); !found {
		return
	}
	for _, table := range []string{string(permitIndex), string(approvals), string(waitIndex), string(blobIndex)} {
		for key := range tx.Scan(table, id, "") {
			tx.Delete(table, key)
		}
	}
	t, _ := totals.Get(tx, "")
	t.Permits--
	totals.Put(tx, "", t)
	tx.After(s.Decided.Fire)
}

// trimPermits releases the permits that lapsed a day ago, and that nobody has released.
func (s *Store) trimPermits(ctx context.Context) error {
	var lapsed []string
	before := s.Now().Add(-24 * time.Hour)
	s.config.Group.View(func(tx *consensus.Tx) {
		for id := range permitIndex.Scan(tx, "", "") {
			if id > before.JID() {
				break
			}
			if a, _ := approvals.Get(tx, id); a.Expires < before {
				lapsed = append(lapsed, id)
			}
		}
	})
	for _, id := range lapsed {
		if err := s.Release(ctx, id); err != nil {
			return err
		}
	}
	return nil
}
