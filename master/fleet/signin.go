package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/events"
)

// Limits on what strangers can make the masters store.
const (
	MaxPending  = 20_000 // keys, in each site
	MaxRejected = 20_000 // likewise, of those that a rule rejects
	maxKeyText  = 4096
)

type signIn struct {
	ID         string        `cbor:"1,keyasint"`
	Key        key           `cbor:"2,keyasint"`
	AutoAccept bool          `cbor:"3,keyasint,omitempty"`
	Time       sitewire.Time `cbor:"4,keyasint"`
	Ticket     string        `cbor:"5,keyasint,omitempty"`
	AutoReject bool          `cbor:"6,keyasint,omitempty"`
}

// SignIn decides on a key that a node showed to a relay of site. A new or pending
// key gets the state wanted. Raft is written only if that is news.
func (f *Fleet) SignIn(ctx context.Context, site string, request sitewire.SignIn, wanted endpoint.KeyState) (state endpoint.KeyState, err error) {
	if err := endpoint.CheckID(request.ID); err != nil {
		return "", err
	}
	if len(request.Key) > maxKeyText {
		return "", fmt.Errorf("the key of %s has %d bytes, and the limit is %d", request.ID, len(request.Key), maxKeyText)
	}
	if _, err := saltcrypt.ParsePublic(request.Key); err != nil {
		return "", fmt.Errorf("the key of %s: %w", request.ID, err)
	}
	in := signIn{
		ID: request.ID, Key: key{request.Key, site}, Time: sitewire.At(time.Now()), Ticket: request.Grains[endpoint.TicketGrain],
		AutoAccept: wanted == endpoint.Accepted, AutoReject: wanted == endpoint.Rejected,
	}
	var old, next node
	f.group.View(func(tx *consensus.Tx) {
		tried := in
		if admitted, _ := f.admits(tx, in); admitted {
			tried.AutoAccept = true
		}
		old, next, state, err = decide(tx, tried)
	})
	// A follower may be behind, and a minion that is turned away exits.
	if err != nil || old == next && (state == endpoint.Accepted || state == endpoint.Pending || f.group.IsLeader()) {
		return state, err
	}
	return f.signIn.Submit(ctx, in)
}

func decide(tx *consensus.Tx, in signIn) (old, next node, state endpoint.KeyState, err error) {
	old, _ = nodes.Get(tx, in.ID)
	next = old
	switch {
	case old.State == endpoint.Rejected:
		return old, next, endpoint.Rejected, nil
	case old.accepted().PEM != in.Key.PEM && isRetired(tx, in):
		return old, next, endpoint.Pending, nil
	case old.State == "":
		if kept, _ := rejected.Get(tx, in.Key.Site); kept >= MaxRejected && in.AutoReject {
			return old, next, endpoint.Rejected, nil // the rule will turn it away again
		}
		if waiting, _ := pending.Get(tx, in.Key.Site); waiting >= MaxPending && !in.AutoAccept {
			return old, next, "", fmt.Errorf("%d keys are pending in site %s: accept or delete some with salt-key", waiting, in.Key.Site)
		}
		next.Key, next.State = in.Key, endpoint.Pending
	case !saltcrypt.Same(old.Key.PEM, in.Key.PEM):
		next.Denied = in.Key
		return old, next, endpoint.Denied, nil
	case old.Key.Site != in.Key.Site:
		next.Denied = in.Key // it waits to be moved
		return old, next, endpoint.Pending, nil
	}
	if in.AutoReject && next.State == endpoint.Pending {
		next.State = endpoint.Rejected
	} else if in.AutoAccept {
		next.State = endpoint.Accepted
	}
	return old, next, next.State, nil
}

func (f *Fleet) applySignIn(tx *consensus.Tx, in signIn) (endpoint.KeyState, error) {
	admitted, fault := f.admits(tx, in)
	in.AutoAccept = in.AutoAccept || admitted
	old, next, state, err := decide(tx, in)
	if err != nil || next == old {
		return state, err
	}
	f.put(tx, in.ID, old, next)
	f.events.Append(tx, authEvent(in.ID, in.Key, state, in.Time))
	if state == endpoint.Accepted {
		welcomed.Put(tx, in.ID, true)
	}
	if admitted {
		f.Tickets.Spend(tx, in.applicant())
	} else if fault != nil {
		f.events.Append(tx, events.New("brine/ticket/refused", in.Time, "id", in.ID, "reason", fault.Error()))
	}
	return state, nil
}
