package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/automation/calls"
)

const (
	runs  consensus.Table[record] = "orchestrations"       // by jid
	pages consensus.Table[page]   = "orchestrations.pages" // by jid and step: the plan, and each result
	deeds consensus.Table[deed]   = "orchestrations.deeds" // by jid, step and number

	forgetEvery = time.Minute
)

type record struct {
	Depth int `cbor:"1,keyasint,omitempty"`
	// Cursor is where a wait for events would begin: before the latest job or call.
	Cursor   uint64 `cbor:"2,keyasint,omitempty"`
	KilledBy string `cbor:"3,keyasint,omitempty"`
}

// page is part of a journal, compressed and sealed: here, or in a blob.
type page struct {
	Body sitewire.Body `cbor:"1,keyasint"`
	Blob string        `cbor:"2,keyasint,omitempty"`
}

// deed is what a step has begun.
type deed struct {
	JIDs []string `cbor:"1,keyasint,omitempty"`
	// Cursor and Time are where and when it began.
	Cursor uint64        `cbor:"2,keyasint,omitempty"`
	Time   sitewire.Time `cbor:"3,keyasint"`
}

type writing struct {
	JID  string `cbor:"1,keyasint"`
	Key  string `cbor:"2,keyasint"`
	Page page   `cbor:"3,keyasint"`
}

func applyWrite(tx *consensus.Tx, in writing) (none struct{}, _ error) {
	r, _ := runs.Get(tx, in.JID)
	runs.Put(tx, in.JID, r)
	pages.Put(tx, in.JID+in.Key, in.Page)
	return none, nil
}

type beginning struct {
	JID   string        `cbor:"1,keyasint"`
	Key   string        `cbor:"2,keyasint"`
	Deed  deed          `cbor:"3,keyasint"`
	Calls []calls.Ready `cbor:"4,keyasint,omitempty"`
	// Wait takes the run's cursor in place of the deed's own, if it has one.
	Wait bool `cbor:"5,keyasint,omitempty"`
}

// applyBegin also serves as the cause of a job.
func (s *Service) applyBegin(tx *consensus.Tx, in beginning, jid string) (deed, error) {
	r, _ := runs.Get(tx, in.JID)
	if _, begun := deeds.Get(tx, in.JID+in.Key); begun {
		return deed{}, errors.New("the step has been begun already")
	} else if r.KilledBy != "" {
		return deed{}, killedBy(r.KilledBy)
	}
	d := in.Deed
	if jid != "" {
		d.JIDs = []string{jid}
	}
	for _, ready := range in.Calls {
		called := s.config.Calls.Begin(tx, ready)
		runs.Put(tx, called, record{Depth: r.Depth + 1})
		d.JIDs = append(d.JIDs, called)
	}
	if !in.Wait {
		r.Cursor = d.Cursor
	} else if r.Cursor != 0 {
		d.Cursor, r.Cursor = r.Cursor, 0
	}
	runs.Put(tx, in.JID, r)
	deeds.Put(tx, in.JID+in.Key, d)
	return d, nil
}

type killing struct {
	JID string      `cbor:"1,keyasint"`
	By  audit.Actor `cbor:"2,keyasint"`
}

func killedBy(user string) error { return errors.New(user + " stopped the orchestration") }

func applyKill(tx *consensus.Tx, in killing) (none struct{}, _ error) {
	r, _ := runs.Get(tx, in.JID)
	r.KilledBy = in.By.User
	runs.Put(tx, in.JID, r)
	audit.Append(tx, in.By.Did("orchestration.kill", in.JID))
	return none, nil
}

// keepForgetting drops the journals of runs whose results are recorded.
func (s *Service) keepForgetting(ctx context.Context) {
	for wake.Sleep(ctx, forgetEvery) {
		var all, ended []string
		s.config.Group.View(func(tx *consensus.Tx) {
			for jid := range runs.Scan(tx, "", "") {
				all = append(all, jid)
			}
		})
		for _, jid := range all {
			if !s.config.Calls.IsOpen(jid) {
				ended = append(ended, jid)
			}
		}
		if ended == nil {
			continue
		}
		if _, err := s.forget.Submit(ctx, ended); err != nil && ctx.Err() == nil {
			s.config.Log.Warn("cannot drop the journals of orchestrations", "error", err)
		}
	}
}

func applyForget(tx *consensus.Tx, jids []string) (none struct{}, _ error) {
	for _, jid := range jids {
		for _, table := range []string{string(runs), string(pages), string(deeds)} {
			for key := range tx.Scan(table, jid, "") {
				tx.Delete(table, key)
			}
		}
	}
	return none, nil
}

func (s *Service) neededBlobs(yield func(hash string)) {
	s.config.Group.View(func(tx *consensus.Tx) {
		for _, p := range pages.Scan(tx, "", "") {
			if p.Blob != "" {
				yield(p.Blob)
			}
		}
	})
}
