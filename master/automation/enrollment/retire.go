package enrollment

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
)

// admitted names, for each node that a ticket let in, the ticket's enrollment.
const admitted consensus.Table[string] = "enrollments.admitted"

type retiring struct {
	Enrollment string      `cbor:"1,keyasint"`
	ID         string      `cbor:"2,keyasint"`
	By         audit.Actor `cbor:"3,keyasint"`
}

// Retire serves [client.Client.RetireNode].
func (s *Service) Retire(ctx context.Context, name, id string) error {
	_, err := s.retire.Submit(ctx, retiring{name, id, audit.By(ctx)})
	return err
}

// applyRetire frees an id for whoever holds the token, so an admin must have agreed to that.
func (s *Service) applyRetire(tx *consensus.Tx, in retiring) (none struct{}, _ error) {
	item, found := s.kind.Get(tx, in.Enrollment)
	switch by, _ := admitted.Get(tx, in.ID); {
	case !found:
		return none, noSuch(in.Enrollment)
	case by != in.Enrollment:
		return none, apierr.NotFound("%.80q has no key that the enrollment %s let in", in.ID, item.Name)
	case !item.Spec.Retire:
		return none, apierr.Forbidden("the enrollment %s may not retire keys: set its field retire, or use `salt-key -d`", item.Name)
	case !item.Enabled:
		return none, apierr.Forbidden("the enrollment %s is off: an admin turns it on with `brine enable enrollment %[1]s`", item.Name)
	}
	s.config.Fleet.Retire(tx, in.ID, in.By)
	return none, nil
}
