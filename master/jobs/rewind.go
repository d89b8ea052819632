package jobs

import (
	"context"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
)

// wait says since when an approval has awaited its decision.
type wait struct {
	Since sitewire.Time `cbor:"1,keyasint,omitempty"`
}

// keepRewinding looks for approvals that were asked for under a clock that was ahead,
// and that could otherwise be granted for that much longer.
func (s *Store) keepRewinding(ctx context.Context) {
	for ctx.Err() == nil {
		var latest sitewire.Time
		asked := s.Decided.Next()
		s.config.Group.View(func(tx *consensus.Tx) {
			for _, w := range waitIndex.Scan(tx, "", "") {
				latest = max(latest, w.Since)
			}
		})
		if now := s.Now(); latest > now {
			_, _ = s.rewind.Submit(ctx, now) // it is tried again
		}
		var again <-chan time.Time
		if latest != 0 {
			asked, again = nil, time.After(steerEvery)
		}
		select {
		case <-asked:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// applyRewind has each wait that began in the future begin now.
func (s *Store) applyRewind(tx *consensus.Tx, now sitewire.Time) (struct{}, error) {
	for id, w := range waitIndex.Scan(tx, "", "") {
		if w.Since <= now {
			continue
		}
		a, _ := approvals.Get(tx, id)
		a.Expires -= w.Since - now
		approvals.Put(tx, id, a)
		waitIndex.Put(tx, id, wait{Since: now})
		if h, isJob := headers.Get(tx, id); isJob {
			h.Expires = a.Expires
			headers.Put(tx, id, h)
			tx.After(func() { s.open.update(&edited{header: h, before: h}) })
		}
	}
	return struct{}{}, nil
}
