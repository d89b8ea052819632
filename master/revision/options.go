package revision

import (
	"bytes"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
)

// The master's options hold passwords, of Git remotes and directories among others, so they are stored sealed.
const (
	optionsPurpose = "master's options"
	sealedMark     = "\xc1" // msgpack never uses this byte
)

// Sealer keeps secrets under the cluster's key.
type Sealer interface {
	Seal(purpose string, secret []byte) []byte
	Unseal(purpose string, sealed []byte) ([]byte, error)
}

// sealOptions gives options in their stored form. Sealing is random, so those that
// previous has already keep their form, and a restart makes no new revision.
func (s *Store) sealOptions(options value.Packed, previous *tree.Tree) value.Packed {
	was, err := s.optionsOf(previous)
	if err == nil && bytes.Equal(was, options) && bytes.HasPrefix(previous.Options(), []byte(sealedMark)) {
		return previous.Options()
	}
	return append([]byte(sealedMark), s.sealer.Seal(optionsPurpose, options)...)
}

func (s *Store) optionsOf(folders *tree.Tree) (value.Packed, error) {
	if sealed, ok := bytes.CutPrefix(folders.Options(), []byte(sealedMark)); ok {
		return s.sealer.Unseal(optionsPurpose, sealed)
	}
	return folders.Options(), nil
}

func (s *Store) settingsOf(folders *tree.Tree) (*saltconf.Master, error) {
	if folders.Hash() == "" {
		// The id would otherwise be this host's name.
		return saltconf.ReadMaster("", saltconf.Setting{Key: "id", Value: "master"})
	}
	packed, err := s.optionsOf(folders)
	if err != nil {
		return nil, err
	}
	opts, err := packed.Map()
	if err != nil {
		return nil, err
	}
	return saltconf.MasterOf(opts)
}
