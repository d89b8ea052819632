package jobs

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/client"
)

// Target gives one node's part in a job, with its result.
func (s *Store) Target(ctx context.Context, jid, id string) (client.Target, error) {
	r, kept := row{id: id}, false
	if s.config.Group.View(func(tx *consensus.Tx) { r.target, kept = targets.Get(tx, jid+id) }); !kept {
		return client.Target{}, noSuchJob(jid)
	}
	return s.present(ctx, r)
}
