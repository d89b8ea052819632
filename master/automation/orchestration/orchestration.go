// Package orchestration is the runner state.orchestrate and its kin.
// Start at [Open].
//
// A run is a resumable call of a runner. Its compiled plan and each step's result
// go into a journal, and each job or call of a step is created in the raft entry
// that notes it there. A new leader simply calls the runner again: steps that
// have ended are recalled, and the one under way finds the job that it began.
package orchestration

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/master/automation/calls"
	"github.com/brinemesh/brine/master/automation/rollout"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/policy/state"
)

// Limits on orchestrations.
const (
	MaxRunning = 128
	MaxDepth   = 8 // of those that call each other
)

// Config holds a service's collaborators.
type Config struct {
	Group    *consensus.Group
	Blobs    *blobs.Store
	Sealer   fleet.Sealer
	Gate     *gate.Gate
	Jobs     *jobs.Store
	Calls    *calls.Service
	Rollouts *rollout.Store
	Events   *events.Log
	Pillars  *pillars.Service
	// HostStates act on the master's own machine. They are offered under brine_template_commands.
	HostStates func() *state.Table
	Log        *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	config  Config
	running atomic.Int64
	stops   sync.Map // by jid: the context.CancelCauseFunc of each run on this master

	write    consensus.Command[writing, struct{}]
	begin    consensus.Command[beginning, deed]
	kill     consensus.Command[killing, struct{}]
	forget   consensus.Command[[]string, struct{}]
	beginJob func(beginning) jobs.Cause
}

// Open defines the commands on orchestrations. Offer [Service.Runners] next.
func Open(config Config) *Service {
	s, g := &Service{config: config}, config.Group
	s.write = consensus.Define(g, "orchestrations.write", applyWrite)
	s.begin = consensus.Define(g, "orchestrations.begin", func(tx *consensus.Tx, in beginning) (deed, error) { return s.applyBegin(tx, in, "") })
	s.kill = consensus.Define(g, "orchestrations.kill", applyKill)
	s.forget = consensus.Define(g, "orchestrations.forget", applyForget)
	s.beginJob = jobs.DefineCause(config.Jobs, "orchestration", func(tx *consensus.Tx, in beginning, jid string) error {
		_, err := s.applyBegin(tx, in, jid)
		return err
	})
	config.Calls.Resumable(resumables()...)
	config.Blobs.Keep(s.neededBlobs)
	g.WhileLeader(s.keepForgetting)
	return s
}
