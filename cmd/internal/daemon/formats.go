package daemon

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/master/keydir"
	"github.com/brinemesh/brine/relay/spool"
)

// What a drop-in keeps in its master's folder.
const relayFolder, keyRecord = "relay", "pki_dir.cbor"

// checkDropIn refuses a data folder if a later release has written any of the parts
// that are opened only once its master runs, and has changed the rest.
func checkDropIn(dir string) error {
	relay := filepath.Join(dir, relayFolder)
	if err := errors.Join(datadir.Check(dir, identity.RoleMaster), datadir.Check(relay, identity.RoleRelay)); err != nil {
		return err
	}
	if _, err := identity.Load(relay); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(spool.Check(relay), keydir.CheckRecord(filepath.Join(dir, keyRecord)))
}
