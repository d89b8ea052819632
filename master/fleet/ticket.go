package fleet

import (
	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
)

// Applicant is a node that shows a ticket with a key that is not yet accepted.
type Applicant struct {
	ID, Site, Ticket string
	Time             sitewire.Time
}

// Tickets lets nodes in without a person's say. Its methods run under the rules of [consensus.Define].
type Tickets interface {
	// Check says why a ticket does not let the applicant in.
	Check(tx *consensus.Tx, a Applicant) error
	// Spend notes that one which passed Check has.
	Spend(tx *consensus.Tx, a Applicant)
}

func (in signIn) applicant() Applicant { return Applicant{in.ID, in.Key.Site, in.Ticket, in.Time} }

// admits reports whether a sign-in's ticket gets its key accepted, and else any fault of the ticket.
func (f *Fleet) admits(tx *consensus.Tx, in signIn) (bool, error) {
	if in.Ticket == "" || f.Tickets == nil {
		return false, nil
	}
	in.AutoAccept = true
	if old, _, state, err := decide(tx, in); err != nil || state != endpoint.Accepted || old.State == endpoint.Accepted {
		return false, nil // no ticket takes an id from its key, or undoes a rejection
	}
	err := f.Tickets.Check(tx, in.applicant())
	return err == nil, err
}
