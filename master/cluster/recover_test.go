package cluster_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/archive"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/testbed/must"
)

const shelf consensus.Table[bool] = "shelf"

// library is a feature that keeps sealed texts in blobs, and their hashes in the state.
type library struct {
	*clustertest.Masters
	t       *testing.T
	shelves sync.Map // each master's command
}

func newLibrary(t *testing.T, size int) *library {
	l := &library{t: t}
	l.Masters = clustertest.Start(t, size, func(i int, c *cluster.Cluster) {
		introductions(i, c)
		l.shelves.Store(i, consensus.Define(c.Group, "shelve", func(tx *consensus.Tx, hash string) (bool, error) {
			shelf.Put(tx, hash, true)
			return true, nil
		}))
		c.Blobs.Keep(func(yield func(string)) {
			for _, hash := range shelved(c) {
				yield(hash)
			}
		})
	})
	return l
}

func shelved(c *cluster.Cluster) (hashes []string) {
	c.Group.View(func(tx *consensus.Tx) {
		for hash := range shelf.Scan(tx, "", "") {
			hashes = append(hashes, hash)
		}
	})
	return hashes
}

func (l *library) shelve(i int, hash string) {
	command, _ := l.shelves.Load(i)
	must.Get(command.(consensus.Command[string, bool]).Submit(l.t.Context(), hash))
}

func (l *library) write(i int, text string) {
	c := l.Master(i)
	l.shelve(i, must.Get(c.Blobs.Put(l.t.Context(), c.Seal("text", []byte(text)))))
}

func (l *library) want(i int, want ...string) {
	l.t.Helper()
	c := l.Await(i)
	var got []string
	for _, hash := range shelved(c) {
		got = append(got, string(must.Get(c.Unseal("text", must.Get(c.Blobs.Get(l.t.Context(), hash))))))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		l.t.Errorf("master %d holds %q, want %q", i, got, want)
	}
}

func (l *library) backup(i int) []byte {
	var backup bytes.Buffer
	if err := l.Master(i).Backup(l.t.Context(), &backup); err != nil {
		l.t.Fatal(err)
	}
	return backup.Bytes()
}

func TestRecoveryFromALostQuorum(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, 3)
	relay := l.Relay("lab")
	l.write(0, "before")

	_, err := cluster.Recover(t.Context(), l.Dir(0))
	wantError(t, err, "locked by another process")
	_, err = cluster.Recover(t.Context(), l.Dir(9))
	wantError(t, err, "holds no master")
	l.Stop(0)
	_, err = cluster.Recover(t.Context(), l.Dir(0))
	wantError(t, err, "quorum is not lost")

	l.Stop(1)
	l.Stop(2)
	must.Get(cluster.Recover(t.Context(), l.Dir(0)))
	l.RestartInPlace(0)
	l.want(0, "before")
	l.write(0, "after")
	must.Get(ask(t, dial(t, l.Master(0), relay), "who"))

	l.Restart(1)
	err = l.Wait(1)
	if wantError(t, err, "was recovered or restored"); !errors.Is(err, cluster.ErrRemoved) {
		t.Errorf("a master that was left behind ended with %v", err)
	}
	l.Join(3)
	l.want(3, "after", "before")
	if masters := l.Master(3).Masters(); len(masters) != 2 {
		t.Errorf("the masters are %v", masters)
	}
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, 1)
	join := func(dir, token string) *identity.Identity {
		return must.Get(identity.Join(t.Context(), token, identity.JoinOptions{Dir: dir, Role: identity.RoleRelay}))
	}
	early, lateDir := l.Relay("lab"), t.TempDir()
	l.write(0, "kept")
	backup := l.backup(0)
	l.write(0, "too late")
	late := join(lateDir, l.Token(identity.RoleRelay, "lab"))

	if contents := must.Get(cluster.Restore(l.Dir(1), bytes.NewReader(backup))); contents.Blobs != 1 || contents.Stale {
		t.Errorf("the backup held %+v", contents)
	}
	restored := l.Restart(1)
	l.want(1, "kept")
	if !bytes.Equal(restored.CAPEM(), l.Master(0).CAPEM()) {
		t.Error("the CA has changed")
	}
	must.Get(ask(t, dial(t, restored, early), "who"))

	// A relay that joined after the backup needs a token, and then shuns the old master.
	_, err := ask(t, dial(t, restored, late), "who")
	wantError(t, err, "start it with --join and a new token")
	token, _, _ := restored.CreateToken(t.Context(), identity.RoleRelay, "lab", 0)
	again := join(lateDir, token)
	if again.Name != late.Name || !slices.Equal(again.Masters(), restored.Addresses()) {
		t.Errorf("%s has become %s, with the masters %v", late.Name, again.Name, again.Masters())
	}
	must.Get(ask(t, dial(t, restored, again), "who"))
	_, err = link.DialAny(t.Context(), l.Master(0).Addresses(), again.ClientTLS(identity.RoleMaster), link.Options{})
	wantError(t, err, "was left behind")
}

func TestABackupSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, 2)
	l.write(0, "kept")
	l.shelve(0, blobs.Hash([]byte("lost")))
	l.Stop(1)
	if got := must.Get(archive.Copy(io.Discard, bytes.NewReader(l.backup(0)))); !got.Stale || got.Blobs != 1 || got.Missing != 1 {
		t.Errorf("stale: %v, with %d blobs and %d missing", got.Stale, got.Blobs, got.Missing)
	}
	warnings := strings.Join(l.Master(0).Warnings(), "\n")
	wantError(t, errors.New(warnings), "quorum is lost")
	if strings.Contains(warnings, "brine master remove") {
		t.Errorf("the warnings advise a removal, which needs a quorum:\n%s", warnings)
	}
}

func TestAFailedRestoreDestroysNothing(t *testing.T) {
	t.Parallel()
	l := newLibrary(t, 1)
	l.write(0, "kept")
	backup := l.backup(0)
	l.Stop(0)
	restore := func(i int, backup []byte) error {
		_, err := cluster.Restore(l.Dir(i), bytes.NewReader(backup))
		return err
	}
	wantError(t, restore(0, backup), "holds a master already")
	l.Restart(0)
	l.want(0, "kept")

	wantError(t, restore(1, backup[:len(backup)-1]), "damaged or cut short")
	wantError(t, restore(1, []byte("a shopping list")), "not a backup")
	if files := must.Get(os.ReadDir(l.Dir(1))); len(files) != 2 {
		t.Errorf("beside its lock and format, the folder holds %v", files)
	}

	// As a crash would leave it, with the state in place and the identity not.
	if err := errors.Join(restore(1, backup), os.Mkdir(filepath.Join(l.Dir(1), "restoring"), 0o700), os.Remove(filepath.Join(l.Dir(1), identity.File))); err != nil {
		t.Fatal(err)
	}
	_, err := cluster.Open(t.Context(), cluster.Config{Dir: l.Dir(1), Listen: "127.0.0.1:0"})
	wantError(t, err, "run `brine restore` again")
	if err := restore(1, backup); err != nil {
		t.Fatal(err)
	}
	l.Restart(1)
	l.want(1, "kept")
}
