package rollout

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
)

const (
	// comeback is how long a new leader gives nodes to be heard of. A minion whose master has restarted takes its time.
	comeback  = time.Minute
	lookAgain = 250 * time.Millisecond
)

// returning reports whether a node that is away may be on its way back: it was
// seen within patience, or this leader is new and has not heard of it.
func (s *Store) returning(id string, patience time.Duration) bool {
	switch at := s.config.Fleet.Presence.Find(id); {
	case at.Up() || at.Site == "":
		return false
	case at.LastSeen != 0:
		return at.Settling || time.Since(at.LastSeen.Std()).Abs() < patience
	}
	began := s.term.Load()
	return began == nil || time.Since(*began) < comeback
}

// Gather waits for those of some nodes that may be on their way back to a new leader.
func (s *Store) Gather(ctx context.Context, ids []string) {
	for slices.ContainsFunc(ids, func(id string) bool { return s.returning(id, 0) }) {
		if !wake.Sleep(ctx, lookAgain) {
			return
		}
	}
}

// Await gives each target of a job to use, once: as soon as its fate is certain,
// and the rest when they have been silent for too long. The job is withdrawn
// from those, so that none starts after its turn.
func (s *Store) Await(ctx context.Context, jid string, patience time.Duration, use func(client.Target)) error {
	open, ended := map[string]client.Target{}, map[string]bool{}
	note := func(line client.JobProgress) error {
		for _, t := range line.Targets {
			if t.State.Open() {
				open[t.ID] = t
			} else if delete(open, t.ID); !ended[t.ID] {
				ended[t.ID] = true
				use(t)
			}
		}
		return nil
	}
	for again := true; again; again = s.mayYetAnswer(ctx, jid, open) {
		if err := s.config.Jobs.Watch(ctx, jid, patience, note); err != nil {
			return err
		}
	}
	if len(open) > 0 {
		if _, err := s.config.Jobs.Cancel(ctx, caller.Of(ctx).User, jid); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		use(open[id])
	}
	return nil
}

// mayYetAnswer reports whether targets are silent only because the job awaits
// approval, or because a new leader has not heard of them.
func (s *Store) mayYetAnswer(ctx context.Context, jid string, open map[string]client.Target) bool {
	if len(open) == 0 {
		return false
	}
	for id := range open {
		if s.returning(id, 0) {
			return true
		}
	}
	job, err := s.config.Jobs.Summary(ctx, jid)
	return err == nil && job.State == client.AwaitingApproval
}
