package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/waves"
)

// errStale refuses what a driver decided before the rollout was paused or stopped.
var errStale = errors.New("the rollout has changed")

// edit is one command's changes to a rollout.
type edit struct {
	header
	store *Store
	tx    *consensus.Tx
	at    sitewire.Time
}

func noSuchRollout(id string) error {
	return apierr.NotFound("there is no rollout %.40s: `brine rollout list` shows those that are kept", id)
}

func (s *Store) edit(tx *consensus.Tx, id string, at sitewire.Time) (*edit, error) {
	h, kept := headers.Get(tx, id)
	if !kept {
		return nil, noSuchRollout(id)
	}
	return &edit{header: h, store: s, tx: tx, at: at}, nil
}

func (e *edit) set(n node) {
	old, known := nodes.Get(e.tx, e.ID+n.ID)
	if known {
		if e.Counts[old.State]--; e.Counts[old.State] == 0 {
			delete(e.Counts, old.State)
		}
	}
	e.Counts[n.State]++
	nodes.Put(e.tx, e.ID+n.ID, n)
	if n.State != client.Waiting && (n.State != old.State || n.Place.Stage != old.Place.Stage) {
		story.Put(e.tx, storyKey(e.ID, e.Told), n)
		e.Told++
	}
}

func (h header) stopped() bool { return h.State != client.Running && h.State != client.Paused }

// stop keeps the nodes that wait from ever starting.
func (e *edit) stop(state client.State, reason string) {
	e.State, e.Reason = state, reason
	for _, n := range nodes.Scan(e.tx, e.ID, "") {
		if n.State == client.Waiting {
			e.set(n.end(client.NotRun, "", e.at))
		}
	}
}

func (e *edit) announce(what string, pairs ...any) {
	e.store.config.Events.Append(e.tx, events.New("brine/rollout/"+e.ID+"/"+what, e.at, append([]any{"rollout", e.ID}, pairs...)...))
}

func (e *edit) finish() {
	if e.Ended == 0 && e.Counts[client.Waiting]+e.Counts[client.Running] == 0 {
		if e.Ended = e.at; !e.stopped() {
			if e.State, e.Reason = client.Failed, ""; len(e.Counts) == 1 && e.Counts[client.Succeeded] > 0 {
				e.State = client.Succeeded
			}
		}
		e.store.config.Jobs.ReleaseIn(e.tx, e.ID)
		e.announce("end", "state", string(e.State), "reason", e.Reason)
	}
	headers.Put(e.tx, e.ID, e.header)
	e.tx.After(func() { e.store.changed.Publish(e.ID, "") })
}

// noting is the driver's word on some nodes.
type noting struct {
	ID    string        `cbor:"1,keyasint"`
	Time  sitewire.Time `cbor:"2,keyasint"`
	Nodes []node        `cbor:"3,keyasint,omitempty"`
	// Wave is set if the nodes start with this entry.
	Wave int `cbor:"4,keyasint,omitempty"`
	// Halt fails the rollout, and Held says what it waits for.
	Halt string      `cbor:"5,keyasint,omitempty"`
	Held string      `cbor:"6,keyasint,omitempty"`
	By   audit.Actor `cbor:"7,keyasint,omitzero"` // whose wave is held
}

// sent is a node that awaits a job.
func (n node) sent(jid string) node {
	if n.Job = jid; n.Place.Stage == waves.StageRun {
		n.Result = jid
	}
	return n
}

// stale reports whether a wave or a job may no longer start. An entry that its
// driver gave up for lost can still be committed, and must not double a reboot.
func (e *edit) stale(in noting, isJob bool) bool {
	if in.Wave != 0 {
		return e.State != client.Running || in.Wave != e.Waves+1
	}
	return isJob && (e.State == client.Aborted || slices.ContainsFunc(in.Nodes, func(n node) bool {
		old, _ := nodes.Get(e.tx, e.ID+n.ID)
		return old.State != client.Running || old.Job != "" || old.Place.Stage != n.Place.Stage
	}))
}

// applyNote also serves as the cause of a job, which the nodes then await.
func (s *Store) applyNote(tx *consensus.Tx, in noting, jid string) error {
	e, err := s.edit(tx, in.ID, in.Time)
	if err != nil {
		return err
	}
	if e.stale(in, jid != "") {
		return errStale
	}
	for _, n := range in.Nodes {
		if jid != "" {
			n = n.sent(jid)
		}
		e.set(n)
	}
	if in.Wave != 0 {
		e.Waves = in.Wave
		e.announce("wave", "wave", in.Wave, "jid", jid)
	}
	if in.Halt != "" && !e.stopped() {
		e.stop(client.Failed, in.Halt)
	} else if e.State == client.Running {
		e.Reason, e.Asking = in.Held, false
	}
	if in.Held != "" {
		audit.Append(tx, in.By.Did("rollout.wave", e.ID).Refused(errors.New(in.Held)))
	}
	e.finish()
	return nil
}

type steering struct {
	ID     string        `cbor:"1,keyasint"`
	Action string        `cbor:"2,keyasint"`
	By     audit.Actor   `cbor:"3,keyasint"`
	Time   sitewire.Time `cbor:"4,keyasint"`
}

// Steer pauses, resumes or aborts a rollout, for the caller that ctx carries.
func (s *Store) Steer(ctx context.Context, id, action string) (client.Rollout, error) {
	found, err := s.summary(id)
	if who := caller.Of(ctx); err == nil && who.User != found.User {
		err = who.Need(access.Operate, action+" another's rollout")
	}
	if err != nil {
		return client.Rollout{}, err
	}
	if _, err := s.steer.Submit(ctx, steering{id, action, audit.By(ctx), s.config.Jobs.Now()}); err != nil {
		return client.Rollout{}, err
	}
	return s.summary(id)
}

func (s *Store) applySteer(tx *consensus.Tx, in steering) (none struct{}, _ error) {
	e, err := s.edit(tx, in.ID, in.Time)
	switch {
	case err != nil:
		return none, err
	case e.Ended != 0 || e.stopped() && in.Action != "abort":
		return none, apierr.Conflict("rollout %s has %s already: start another", e.ID, e.State)
	case in.Action == "pause":
		e.State, e.Reason = client.Paused, "paused by "+in.By.User
	case in.Action == "resume":
		e.State, e.Reason = client.Running, ""
	case in.Action == "abort":
		e.stop(client.Aborted, "aborted by "+in.By.User)
	default:
		return none, apierr.Invalid("a rollout can pause, resume or abort, not %.40q", in.Action)
	}
	audit.Append(tx, in.By.Did("rollout."+in.Action, e.ID))
	e.announce(in.Action, "user", in.By.User)
	e.finish()
	return none, nil
}
