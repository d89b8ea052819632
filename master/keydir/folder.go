package keydir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/master/client"
)

// maxKeyFile is the size of the largest file that is read as a key.
const maxKeyFile = 64 << 10

// The folders, and the state of the keys in each. Of two keys for one id, Salt
// heeds the one that comes first here.
var (
	folders = [...]string{"minions_rejected", "minions", "minions_pre", "minions_denied"}
	states  = [...]client.KeyState{client.KeyRejected, client.KeyAccepted, client.KeyPending, client.KeyDenied}
)

func byPrecedence(a, b client.Key) int {
	return slices.Index(states[:], a.State) - slices.Index(states[:], b.State)
}

// name is a key's path within pki_dir, such as minions/web1.
type name string

func nameOf(state client.KeyState, id string) name {
	return name(folders[slices.Index(states[:], state)] + "/" + id)
}

func (n name) id() string { return path.Base(string(n)) }

func (n name) state() client.KeyState { return states[slices.Index(folders[:], path.Dir(string(n)))] }

// slot is a place that holds one key: an id has one for a denied key, and one for any other.
type slot struct {
	id     string
	denied bool
}

func (n name) slot() slot { return slot{n.id(), n.state() == client.KeyDenied} }

type (
	texts  map[name]string
	keys   map[name]digest
	digest [8]byte
)

func digestOf(pem string) digest {
	sum := sha256.Sum256([]byte(pem))
	return digest(sum[:8])
}

// file is a key file as it was last read.
type file struct {
	modified time.Time
	size     int64
	pem      string // empty if it holds no key
}

func (m *Mirror) exists(folder string) bool {
	_, err := os.Stat(filepath.Join(m.Dir, folder))
	return err == nil
}

// stamps changes when a file is added to a folder, or removed.
func (m *Mirror) stamps() []time.Time {
	stamps := make([]time.Time, len(folders))
	for i, folder := range folders {
		if info, err := os.Stat(filepath.Join(m.Dir, folder)); err == nil {
			stamps[i] = info.ModTime()
		}
	}
	return stamps
}

// read gives every key in the folders, and "" for a file that holds none.
func (m *Mirror) read() (texts, error) {
	found, files := texts{}, map[name]file{}
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(m.Dir, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			n := name(folder + "/" + entry.Name())
			if files[n], err = m.readFile(n); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			} else if err == nil {
				found[n] = files[n].pem
			}
		}
	}
	m.files = files
	return found, nil
}

func (m *Mirror) readFile(n name) (file, error) {
	path := filepath.Join(m.Dir, string(n))
	info, err := os.Stat(path)
	if err != nil {
		return file{}, err
	}
	f := file{modified: info.ModTime(), size: info.Size()}
	if known := m.files[n]; known.modified.Equal(f.modified) && known.size == f.size {
		return known, nil
	}
	var data []byte
	if info.Mode().IsRegular() && f.size <= maxKeyFile {
		if data, err = os.ReadFile(path); err != nil {
			return file{}, err
		}
	}
	if _, err = saltcrypt.ParsePublic(string(data)); err == nil {
		err = endpoint.CheckID(n.id())
	}
	if err != nil {
		m.Log.Warn("a file in pki_dir is passed over, since it holds no node's key", "file", path, "error", err)
	} else {
		f.pem = string(data)
	}
	return f, nil
}

// write makes the folders hold what the fleet does. It removes only files that
// it has seen in step before.
func (m *Mirror) write(found, held texts) error {
	for _, folder := range folders {
		if err := datadir.MkdirAll(filepath.Join(m.Dir, folder)); err != nil {
			return err
		}
	}
	for n, pem := range held {
		if found[n] != pem {
			if err := datadir.WriteFile(filepath.Join(m.Dir, string(n)), []byte(pem), 0o644); err != nil {
				return fmt.Errorf("write a key: %w", err)
			}
		}
	}
	for n, pem := range found {
		if _, kept := held[n]; !kept && m.last.Keys[n] == digestOf(pem) {
			if err := os.Remove(filepath.Join(m.Dir, string(n))); err != nil {
				return err
			}
			if err := datadir.SyncDir(filepath.Join(m.Dir, path.Dir(string(n)))); err != nil {
				return err
			}
		}
	}
	return nil
}
