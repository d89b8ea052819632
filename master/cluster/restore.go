package cluster

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/master/cluster/archive"
)

// restoreFolder holds a restore until it is complete. A master does not start beside one.
const restoreFolder = "restoring"

// Restore makes a folder that holds no master into the only master of the cluster in a
// backup. If it fails, the folder still holds none.
func Restore(path string, backup io.Reader) (archive.Contents, error) {
	backup, err := archive.Peek(backup)
	if err != nil {
		return archive.Contents{}, err
	}
	dir, err := datadir.Open(path, identity.RoleMaster)
	if err != nil {
		return archive.Contents{}, err
	}
	defer dir.Close()
	stage := staging(dir.Join(restoreFolder))
	if err := stage.begin(dir); err != nil {
		return archive.Contents{}, err
	}
	contents, err := archive.Read(backup, stage)
	if err == nil {
		err = stage.complete(contents.Manifest)
	}
	if err != nil {
		return contents, errors.Join(err, os.RemoveAll(string(stage)))
	}
	return contents, stage.moveTo(dir)
}

// staging is the folder in which a master's folder is put together. It is an [archive.Sink].
type staging string

func (s staging) join(names ...string) string {
	return filepath.Join(string(s), filepath.Join(names...))
}

// begin makes sure that dir holds no master, or only the pieces of one that a crash left half restored.
func (s staging) begin(dir *datadir.Dir) error {
	if exists(dir.Join(identity.File)) {
		return fmt.Errorf("%s holds a master already: restore into an empty folder", dir.Path)
	}
	interrupted := exists(string(s))
	for _, path := range []string{dir.Join(raftFolder), dir.Join(blobFolder), string(s)} {
		if files, _ := os.ReadDir(path); len(files) > 0 && !interrupted {
			return fmt.Errorf("%s is in the way: restore into an empty folder", path)
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return datadir.MkdirAll(s.join(blobFolder))
}

func (s staging) State(state io.Reader) error {
	return datadir.WriteWith(s.join("state"), 0o600, func(w io.Writer) error {
		_, err := io.Copy(w, state)
		return err
	})
}

func (s staging) Blob(data []byte) error {
	return datadir.WriteFile(s.join(blobFolder, blobs.Hash(data)), data, 0o600)
}

// complete makes a new master of the parts, which are now known to be good.
func (s staging) complete(m archive.Manifest) error {
	ca, err := x509.ParseCertificate(m.CA)
	if err != nil {
		return fmt.Errorf("read the backup's CA: %w", err)
	}
	k, err := parseKeys(ca, m.Secrets)
	if err != nil {
		return fmt.Errorf("read the backup's keys: %w", err)
	}
	id, err := k.newMaster(identity.NextGeneration(m.Generation), string(s))
	if err != nil {
		return err
	}
	return consensus.Import(consensus.Config{Dir: s.join(raftFolder), Name: id.Name}, s.join("state"))
}

// moveTo moves the identity last, since that is what makes dir a master's.
func (s staging) moveTo(dir *datadir.Dir) error {
	for _, name := range []string{raftFolder, blobFolder, identity.File} {
		if err := datadir.Rename(s.join(name), dir.Join(name)); err != nil {
			return err
		}
	}
	return os.RemoveAll(string(s))
}
