//go:build unix

package stock

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/brinemesh/brine/testbed/need"
)

// NewRoot returns an empty root that is removed when the test ends.
func NewRoot(t testing.TB) Root {
	t.Helper()
	dir, err := os.MkdirTemp("", "salt") // t.TempDir is too long for a socket's path
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return Root(dir)
}

// Run starts a daemon for the length of a test, and shows its output if that fails.
func (r Root) Run(t testing.TB, tool Tool, args ...string) *Daemon {
	t.Helper()
	daemon, err := r.Start(tool, args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		daemon.Kill()
		if output := daemon.Output(); t.Failed() {
			t.Logf("%v in %s printed:\n%s", tool, r, output[max(0, len(output)-4000):])
		}
	})
	return daemon
}

// Minion is a real salt-minion.
type Minion struct {
	*Daemon
	Root
	ID, Env string
}

// RunMinion starts a minion of a release for the length of a test.
func RunMinion(t testing.TB, release, id string, options ...any) *Minion {
	t.Helper()
	m := &Minion{Root: NewRoot(t), ID: id, Env: need.Salt(t, release)}
	if err := m.ConfigureMinion(id, options...); err != nil {
		t.Fatal(err)
	}
	m.Daemon = m.Run(t, Salt(m.Env, "salt-minion"), "--disable-keepalive")
	return m
}

// Copy returns the folder in which the minion keeps its copy of a job's result.
func (m *Minion) Copy(jid string) string {
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(jid)))
	return m.Join("cache", "jobs", hash[:2], hash[2:])
}

// Await polls until something holds. It allows for real Salt on a busy machine.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
