package rollout

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
)

// Await gives each target of a job to use, once: as soon as its fate is certain,
// and the rest when they have been silent for too long. The job is withdrawn
// from those, so that none starts after its turn.
func (s *Store) Await(ctx context.Context, jid string, patience time.Duration, use func(client.Target)) error {
	open, ended := map[string]client.Target{}, map[string]bool{}
	note := func(line client.Progress) error {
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
// approval, or because a new leader has not heard from their relays.
func (s *Store) mayYetAnswer(ctx context.Context, jid string, open map[string]client.Target) bool {
	if len(open) == 0 {
		return false
	}
	for id := range open {
		if at := s.config.Fleet.Presence.Find(id); at.Settling && !at.Up() {
			return true
		}
	}
	job, err := s.config.Jobs.Summary(ctx, jid)
	return err == nil && job.State == client.AwaitingApproval
}
