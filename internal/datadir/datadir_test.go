package datadir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/must"
)

// contents lists a folder as "name=text".
func contents(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must.Do(t, err)
	var list []string
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must.Do(t, err)
		list = append(list, entry.Name()+"="+string(text))
	}
	return strings.Join(list, " ")
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must.Do(t, err)
	if got := info.Mode().Perm(); got != want {
		t.Errorf("%s has mode %v, want %v", path, got, want)
	}
}

func TestAFolderHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "data")
	first, err := Open(path, "relay")
	must.Do(t, err)
	wantMode(t, path, 0o700)
	if _, err := Open(path, "relay"); !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), path) {
		t.Errorf("a second holder: %v", err)
	}
	if _, err := Open(path, "master"); err == nil || !strings.Contains(err.Error(), "belongs to a relay") {
		t.Errorf("a holder of another kind: %v", err)
	}
	must.Do(t, first.Close())
	second, err := Open(path, "relay")
	must.Do(t, err)
	must.Do(t, second.Close())
	if got, want := contents(t, path), "format=brine relay 1\n lock="; got != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestOpenRefusesOtherFormats(t *testing.T) {
	dir := t.TempDir() // a refusal that kept the lock would fail the next
	for format, want := range map[string]string{
		"brine master 1\n": "belongs to a master, not a relay",
		"brine relay 2\n":  "upgrade Brine",
		"":                 "not written by Brine",
	} {
		must.Do(t, WriteFile(filepath.Join(dir, formatFile), []byte(format), 0o600))
		if _, err := Open(dir, "relay"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", format, err, want)
		}
	}
	if _, err := Open(filepath.Join(dir, formatFile), "relay"); err == nil {
		t.Error("a file was opened as a folder")
	}
}

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path, full := filepath.Join(dir, "a"), errors.New("disk full")
	must.Do(t, WriteFile(path, []byte("first"), 0o600), WriteFile(path, []byte("second"), 0o640))
	wantMode(t, path, 0o640)
	err := WriteWith(path, 0o600, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, full)
	})
	if got := contents(t, dir); !errors.Is(err, full) || got != "a=second" {
		t.Errorf("got %v, and the folder holds %q", err, got)
	}
}

func TestRemovePartial(t *testing.T) {
	dir := t.TempDir()
	must.Do(t, os.WriteFile(filepath.Join(dir, ".partial-1"), nil, 0o600), os.WriteFile(filepath.Join(dir, "partial-1"), nil, 0o600))
	RemovePartial(dir)
	if got := contents(t, dir); got != "partial-1=" {
		t.Errorf("the folder holds %q", got)
	}
}

func TestFree(t *testing.T) {
	dir := t.TempDir()
	if n, ok := Free(dir); !ok || n == 0 {
		t.Errorf("Free = %d, %v", n, ok)
	}
	if n, ok := Free(filepath.Join(dir, "missing")); ok {
		t.Errorf("a missing folder has %d bytes free", n)
	}
}
