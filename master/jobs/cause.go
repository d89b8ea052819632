package jobs

import (
	"fmt"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/codec"
)

// Cause is why a job is started, such as a schedule's slot or a rollout's wave.
// It advances in the raft entry that creates the job, so that a new leader sees
// both or neither. The zero Cause is none.
type Cause struct {
	Kind string `cbor:"1,keyasint"`
	Data []byte `cbor:"2,keyasint,omitempty"`
}

// DefineCause adds a kind of cause, before the group runs, and returns its maker.
//
// advance runs on every master, under the rules of [consensus.Define], just before
// the job is created. If it fails, as for a slot that has fired already, there is
// no job, and the submitter gets that error.
func DefineCause[T any](s *Store, kind string, advance func(tx *consensus.Tx, cause T, jid string) error) func(T) Cause {
	s.causes[kind] = func(tx *consensus.Tx, data []byte, jid string) error {
		var cause T
		if err := codec.Unmarshal(data, &cause); err != nil {
			return err
		}
		return advance(tx, cause, jid)
	}
	return func(cause T) Cause {
		data, err := codec.Marshal(cause)
		if err != nil {
			panic(err) // a fault in the program, as for a table's row
		}
		return Cause{Kind: kind, Data: data}
	}
}

func (s *Store) advance(tx *consensus.Tx, cause Cause, jid string) error {
	if cause.Kind == "" {
		return nil
	}
	if advance := s.causes[cause.Kind]; advance != nil {
		return advance(tx, cause.Data, jid)
	}
	return fmt.Errorf("this master knows no job cause %q: upgrade it", cause.Kind)
}
