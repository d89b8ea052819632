// Package jobs is the record of every job, and of where each target stands.
//
// An open target has at most one owner: the relay that was ordered to deliver
// it. Only the owner's reports can end it without a result, since only the owner
// knows whether the job has left. A target without an owner waits with the
// masters, and the leader steers it to a relay when it can.
//
// Jobs enter through [Store.Prepare], which only the gate calls. Relays are
// served by [Store.Attach], [Store.Orders] and [Store.Record].
package jobs

import (
	"context"
	"log/slog"
	"time"
	"weak"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/jobs/internal/alike"
	"github.com/brinemesh/brine/master/revision"
)

// Config holds a store's collaborators.
type Config struct {
	Group     *consensus.Group
	Blobs     *blobs.Store
	Fleet     *fleet.Fleet
	Events    *events.Log
	Revisions *revision.Store
	// Generation changes when the cluster is restored or recovered.
	Generation string
	// Retention says how much history to keep now.
	Retention func(context.Context) (Retention, error)
	// Wall is the local wall clock; time.Now unless set.
	Wall func() time.Time
	Log  *slog.Logger
}

// Store is safe for concurrent use.
type Store struct {
	// Ordered has a topic for each relay, which fires when it has new orders.
	Ordered wake.Topics
	// Decided fires when an approval has been asked for, or has changed.
	Decided wake.Signal

	config  Config
	open    openJobs
	models  *lru.Cache[string, weak.Pointer[alike.Model]] // by jid and id
	changed wake.Topics                                   // by jid: the ids of targets
	grown   wake.Signal                                   // the history
	siteRun func(tx *consensus.Tx, site string, run sitewire.Run, jid string)
	causes  map[string]func(tx *consensus.Tx, data []byte, jid string) error

	submit consensus.Command[Ready, client.Job]
	cancel consensus.Command[cancellation, struct{}]
	steer  consensus.Command[moves, struct{}]
	attach consensus.Command[attachment, bool]
	record consensus.Command[delivery, struct{}]
	drop   consensus.Command[dropping, int]

	succeed consensus.Command[inheritance, struct{}]
	decide  consensus.Command[Decision, struct{}]
	rewind  consensus.Command[sitewire.Time, struct{}]
	permit  consensus.Command[permitting, string]
	release consensus.Command[string, struct{}]
}

// Open defines the commands on jobs, and the leader's work on them.
func Open(config Config) *Store {
	if config.Wall == nil {
		config.Wall = time.Now
	}
	s, g := &Store{config: config, causes: map[string]func(*consensus.Tx, []byte, string) error{}}, config.Group
	s.models = lru.New[string, weak.Pointer[alike.Model]](modelsAtHand)
	s.submit = consensus.Define(g, "jobs.submit", s.Begin)
	s.cancel = consensus.Define(g, "jobs.cancel", s.applyCancel)
	s.steer = consensus.Define(g, "jobs.steer", s.applyMoves)
	s.attach = consensus.Define(g, "jobs.attach", s.applyAttach)
	s.record = consensus.Define(g, "jobs.record", s.applyReports)
	s.drop = consensus.Define(g, "jobs.drop", s.applyDrop)
	s.succeed = consensus.Define(g, "jobs.inherit", applyInheritance)
	s.decide = consensus.Define(g, "jobs.decide", s.applyDecision)
	s.rewind = consensus.Define(g, "jobs.rewind", s.applyRewind)
	s.permit = consensus.Define(g, "jobs.permit", s.applyPermit)
	s.release = consensus.Define(g, "jobs.release", func(tx *consensus.Tx, id string) (struct{}, error) {
		s.ReleaseIn(tx, id)
		return struct{}{}, nil
	})
	g.OnLoad(s.open.load)
	g.WhileLeader(s.keepSteering)
	g.WhileLeader(s.keepTrimming)
	g.WhileLeader(s.keepRewinding)
	config.Events.Describe = s.describe
	config.Blobs.Keep(s.neededBlobs)
	config.Revisions.Keep(func(tx *consensus.Tx, yield func(string)) {
		for _, id := range openIndex.Scan(tx, "", "") {
			yield(id)
		}
		for _, permit := range permitIndex.Scan(tx, "", "") {
			yield(permit.Revision)
		}
	})
	return s
}

// Now is the time by which jobs expire. Relays follow the leader's.
func (s *Store) Now() sitewire.Time { return sitewire.At(s.config.Wall()) }
