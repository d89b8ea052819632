// Package drift keeps what the previews of each node's states have found. It
// reads their results from the event log, by a cursor that it commits with them.
// Start at [Open].
package drift

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/automation/rollout"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/drift"
)

const (
	records consensus.Table[drift.Record] = "drift" // by node
	cursors consensus.Table[uint64]       = "drift.cursor"

	readEvery = 30 * time.Second
	// Events that change nothing are committed as read only this many at a time.
	idleEvents = 50_000
	// entryStates bounds the size of one raft entry.
	entryStates = 500
)

// Config holds a store's collaborators.
type Config struct {
	Group    *consensus.Group
	Events   *events.Log
	Jobs     *jobs.Store
	Fleet    *fleet.Fleet
	Gate     *gate.Gate
	Rollouts *rollout.Store
	Log      *slog.Logger
}

// Store is safe for concurrent use. Its methods are for the leader.
type Store struct {
	config Config
	note   consensus.Command[noting, struct{}]

	reading sync.Mutex
	read    uint64 // may be ahead of the committed cursor
}

type noting struct {
	Cursor  uint64                  `cbor:"1,keyasint"`
	Records map[string]drift.Record `cbor:"2,keyasint,omitempty"`
}

// Open defines the command on drift, and the leader's work on it.
func Open(config Config) *Store {
	s := &Store{config: config}
	s.note = consensus.Define(config.Group, "drift.note", func(tx *consensus.Tx, in noting) (struct{}, error) {
		for id, record := range in.Records {
			if fleet.SiteIn(tx, id) != "" {
				records.Put(tx, id, record)
			}
		}
		cursors.Put(tx, "", in.Cursor)
		return struct{}{}, nil
	})
	config.Fleet.OnRemove(records.Delete)
	config.Group.WhileLeader(func(ctx context.Context) {
		for wake.Sleep(ctx, readEvery) {
			if err := s.catchUp(ctx); err != nil && ctx.Err() == nil {
				config.Log.Warn("cannot note the results of previews", "error", err)
			}
		}
	})
	return s
}

// catchUp takes in the results that have come so far.
func (s *Store) catchUp(ctx context.Context) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	var committed uint64
	s.config.Group.View(func(tx *consensus.Tx) { committed, _ = cursors.Get(tx, "") })
	s.read = max(s.read, committed)
	for end := s.config.Events.Last(); s.read < end; {
		var tags []string
		_, last, err := s.config.Events.Read(ctx, s.read, func(tag string) bool {
			tags = append(tags, tag)
			return false // most results are of no interest, and the tag tells which
		})
		if client.HasCode(err, client.CodeGap) {
			s.read = 0
			continue
		} else if err != nil || last <= s.read {
			return err
		}
		in := noting{Cursor: s.read, Records: map[string]drift.Record{}}
		if err := s.takeIn(ctx, tags, &in); err != nil {
			return err
		}
		if in.Cursor = last; len(in.Records) > 0 || last > committed+idleEvents {
			if _, err := s.note.Submit(ctx, in); err != nil {
				return err
			}
			committed = last
		}
		s.read = last
	}
	return nil
}

// takeIn adds the results that some tags announce to an entry, and commits it whenever it is full.
func (s *Store) takeIn(ctx context.Context, tags []string, in *noting) error {
	runs, states := map[string]*drift.Run{}, 0
	for _, tag := range tags {
		rest, ofJob := strings.CutPrefix(tag, "salt/job/")
		jid, id, isResult := strings.Cut(rest, "/ret/")
		if !ofJob || !isResult {
			continue
		}
		if _, known := runs[jid]; !known {
			runs[jid] = s.runOf(ctx, jid)
		}
		if runs[jid] != nil {
			states += s.apply(ctx, *runs[jid], id, in.Records)
		}
		if states > entryStates {
			if _, err := s.note.Submit(ctx, *in); err != nil {
				return err
			}
			in.Records, states = map[string]drift.Record{}, 0
		}
	}
	return ctx.Err()
}

// runOf gives nil for a job that runs no states, or is gone.
func (s *Store) runOf(ctx context.Context, jid string) *drift.Run {
	job, err := s.config.Jobs.Summary(ctx, jid)
	if err != nil || !strings.HasPrefix(job.Function, "state.") {
		return nil
	}
	var options struct{ Schedule string } // of a node's own schedule
	_ = json.Unmarshal(job.Options, &options)
	list, _ := value.Packed(job.PackedArgs).Unpack()
	args, _ := value.Items(list)
	run, ok := drift.RunOf(job.Function, args, options.Schedule != "" || strings.HasPrefix(job.User, "schedule/") || job.Origin == "schedule")
	if run.JID = jid; !ok {
		return nil
	}
	return &run
}

// apply notes a node's result, and gives about how many states its record now has.
func (s *Store) apply(ctx context.Context, run drift.Run, id string, changed map[string]drift.Record) (states int) {
	record, known := changed[id]
	if !known {
		s.config.Group.View(func(tx *consensus.Tx) { record, _ = records.Get(tx, id) })
	}
	if !run.Standard && (run.Test || !record.Differs()) {
		return 0
	}
	t, err := s.config.Jobs.Target(ctx, run.JID, id)
	if err != nil || !t.State.Returned() {
		return 0
	}
	run.Time = t.Updated
	run.Result, _ = value.Packed(t.PackedReturn).Unpack() // what cannot be read counts as a failure
	changed[id] = record.After(run)
	for _, p := range changed[id].Previews {
		states += 1 + len(p.States)
	}
	return states
}
