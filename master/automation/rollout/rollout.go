// Package rollout spreads a job over its nodes in waves, as package waves decides.
//
// [Store.Start] passes the gate for all nodes and calls at once. The leader then
// drives the rollout from its record alone, and each job is created in the raft
// entry that notes it there, so a new leader loses no wave and repeats none.
package rollout

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/jobs"
)

// Limits on rollouts.
const (
	MaxOpen = 256
	MaxKept = 500     // of those that have ended
	MaxArgs = 1 << 20 // bytes, of one call
)

// Config holds a store's collaborators.
type Config struct {
	Group  *consensus.Group
	Gate   *gate.Gate
	Jobs   *jobs.Store
	Fleet  *fleet.Fleet
	Events *events.Log
	Log    *slog.Logger
}

// Store is safe for concurrent use. Its methods are for the leader.
type Store struct {
	config  Config
	begun   wake.Signal
	term    atomic.Pointer[time.Time] // when this master began to lead
	changed wake.Topics               // by id

	start  consensus.Command[starting, string]
	note   consensus.Command[noting, struct{}]
	steer  consensus.Command[steering, struct{}]
	launch func(noting) jobs.Cause
}

// Open defines the commands on rollouts, and the leader's work on them.
func Open(config Config) *Store {
	s := &Store{config: config}
	s.start = consensus.Define(config.Group, "rollouts.start", s.applyStart)
	s.note = consensus.Define(config.Group, "rollouts.note", func(tx *consensus.Tx, in noting) (struct{}, error) {
		return struct{}{}, s.applyNote(tx, in, "")
	})
	s.steer = consensus.Define(config.Group, "rollouts.steer", s.applySteer)
	s.launch = jobs.DefineCause(config.Jobs, "rollout", s.applyNote)
	config.Group.WhileLeader(s.keepDriving)
	return s
}
