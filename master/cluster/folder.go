package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/identity"
)

// The data folder holds these beside the identity. The first is made before it.
const raftFolder, blobFolder = "raft", "blobs"

// identify gives the folder's identity, after founding or joining a cluster if it has none.
func (c *Cluster) identify(ctx context.Context, token string) (*identity.Identity, error) {
	known, err := checkFolder(c.Dir)
	if err == nil {
		err = datadir.MkdirAll(c.Dir.Join(raftFolder))
	}
	switch {
	case err != nil:
		return nil, err
	case known || token != "":
		return identity.Join(ctx, token, identity.JoinOptions{
			Dir: c.Dir.Path, Role: identity.RoleMaster, Addresses: c.addresses, Link: c.link, Log: c.log,
		})
	case identity.Joining(c.Dir.Path):
		return nil, fmt.Errorf("the master in %s began to join a cluster: give --join again, or use an empty folder to found one", c.Dir.Path)
	}
	k, err := newKeys()
	if err != nil {
		return nil, err
	}
	id, err := k.newMaster(identity.NextGeneration(""), c.Dir.Path)
	if err == nil {
		c.log.Info("founded a cluster", "name", id.Name)
	}
	return id, err
}

// checkFolder reports whether a folder has an identity. It refuses one that has lost
// a part, since a master that forgets its votes could undo what was committed.
func checkFolder(dir *datadir.Dir) (known bool, err error) {
	_, err = os.Stat(dir.Join(identity.File))
	if known = err == nil; !known && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	files, err := os.ReadDir(dir.Join(raftFolder))
	var lost string
	switch {
	case known && errors.Is(err, fs.ErrNotExist):
		lost = raftFolder
	case !known && exists(dir.Join(restoreFolder)):
		return false, fmt.Errorf("a restore into %s was interrupted: run `brine restore` again", dir.Path)
	case !known && len(files) > 0:
		lost = identity.File
	default:
		return known, nil
	}
	return false, fmt.Errorf("%s has been lost: remove this master and join it again with an empty folder, or restore a backup", dir.Join(lost))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
