package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

func start(t *testing.T, visible ...string) *Box {
	t.Helper()
	need.Root(t)
	need.Program(t, "ip")
	box, err := New(visible...)
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func TestABoxLeavesNoTrace(t *testing.T) {
	shown, other := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(shown, "a"), []byte("shown\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	box := start(t, shown)
	inside := filepath.Join(other, "new", "é file")
	if err := box.Put(t.Context(), File{Path: inside, Text: "put\n"}, File{Path: "/run/link", Link: inside}); err != nil {
		t.Error(err)
	}
	const script = `cat "$0/a" /run/link; touch "$0/b" || echo read-only; ls -A /srv; pwd; umask; uname -n; ip -brief link show up | cut -d' ' -f1`
	out, err := box.Command(t.Context(), "sh", "-c", script, shown).Output()
	if want := "shown\nput\nread-only\n/srv\n0022\nbox\nlo\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
	if _, err := os.Stat(inside); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file is outside the box too: %v", err)
	}
	if err := box.Close(); err != nil {
		t.Error(err)
	}
}

func TestCloseEndsDaemons(t *testing.T) {
	box := start(t)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	daemon := box.Command(t.Context(), "setsid", "--fork", "sleep", "infinity")
	daemon.Stdout = w
	if err := errors.Join(daemon.Run(), w.Close(), box.Close()); err != nil {
		t.Fatal(err)
	}
	// The pipe ends only when the daemon has.
	if _, err := io.ReadAll(r); err != nil {
		t.Error(err)
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	need.Root(t)
	missing := filepath.Join(t.TempDir(), "missing")
	if _, err := New(missing); err == nil || !strings.Contains(err.Error(), missing) {
		t.Errorf("got %v", err)
	}
}
