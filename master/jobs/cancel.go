package jobs

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

type cancellation struct {
	JID    string        `cbor:"1,keyasint"`
	User   string        `cbor:"2,keyasint"`
	Time   sitewire.Time `cbor:"3,keyasint"`
	Key    string        `cbor:"4,keyasint,omitempty"`
	Origin string        `cbor:"5,keyasint,omitempty"`
}

// Cancel withdraws a job from the targets that have not been sent it.
func (s *Store) Cancel(ctx context.Context, user, jid string) (client.Job, error) {
	who := caller.Of(ctx)
	if _, err := s.cancel.Submit(ctx, cancellation{jid, user, s.Now(), who.Key, who.Origin}); err != nil {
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
	audit.Append(tx, audit.Actor{Time: in.Time, User: in.User, Key: in.Key, Origin: in.Origin}.Did("job.cancel", j.JID, "function", j.Fun))
	e.finish()
	return none, nil
}
