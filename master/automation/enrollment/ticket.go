package enrollment

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/policy/firstboot"
)

// Check implements [fleet.Tickets].
func (s *Service) Check(tx *consensus.Tx, a fleet.Applicant) error {
	ticket, ok := firstboot.ParseTicket(a.Ticket)
	item, found := s.kind.Get(tx, ticket.Enrollment)
	t, issued := tokens.Get(tx, ticket.Enrollment)
	if !ok || !found || !issued {
		return errors.New("it is of no enrollment that has a token")
	}
	secret, err := s.config.Sealer.Unseal(purpose(item.Name), t.Sealed)
	_, used := spent.Get(tx, item.Name+":"+ticket.Nonce)
	switch spec := item.Spec; {
	case err != nil || !ticket.Proves(string(secret), a.ID):
		return fmt.Errorf("it was not made for this id with the present token of %s", item.Name)
	case used:
		return errors.New("it has been used")
	case !item.Enabled:
		return fmt.Errorf("the enrollment %s is off", item.Name)
	case t.expires(spec) <= a.Time:
		return fmt.Errorf("the token of %s has expired", item.Name)
	case t.Joined >= maxNodes(spec):
		return fmt.Errorf("the token of %s has let in its %d machines", item.Name, t.Joined)
	case a.Site != cmp.Or(spec.Site, t.Site):
		return fmt.Errorf("the enrollment %s is not for site %s", item.Name, a.Site)
	case !glob.Match(cmp.Or(spec.IDs, "*"), a.ID):
		return fmt.Errorf("the enrollment %s is for ids like %s", item.Name, spec.IDs)
	}
	return nil
}

// Spend implements [fleet.Tickets].
func (s *Service) Spend(tx *consensus.Tx, a fleet.Applicant) {
	ticket, _ := firstboot.ParseTicket(a.Ticket)
	item, _ := s.kind.Get(tx, ticket.Enrollment)
	t, _ := tokens.Get(tx, item.Name)
	t.Joined++
	tokens.Put(tx, item.Name, t)
	spent.Put(tx, item.Name+":"+ticket.Nonce, struct{}{})
	admitted.Put(tx, a.ID, item.Name)
	if args, has := baselineOf(item.Spec); has {
		owed.Put(tx, a.ID, debt{Enrollment: item.Name, Args: args})
		tx.After(s.joined.Fire)
	}
	by := audit.Actor{Time: a.Time, User: origin + "/" + item.Name, Origin: origin}
	audit.Append(tx, by.Did("key.accept", a.ID, "site", a.Site))
	s.config.Events.Append(tx, events.New("brine/enrollment/"+item.Name+"/join", a.Time, "id", a.ID, "site", a.Site))
}
