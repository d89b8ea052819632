package hostfs_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/need"
)

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := hostfs.Read(path); got != want || err != nil {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestTheOldFileStaysUntilTheNewIsWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	must.Do(t, hostfs.WriteText("a", "old"))
	// This is what a kill in the middle would leave.
	midway := readerFunc(func([]byte) (int, error) {
		holds(t, "a", "old")
		temps, _ := filepath.Glob(hostfs.TempPrefix + "*")
		if len(temps) != 1 || hostfs.Stat(temps[0], false).Mode() != 0o600 {
			t.Errorf("want one private file under way, have %q", temps)
		}
		return 0, io.EOF
	})
	err := hostfs.Write("a", io.MultiReader(strings.NewReader("half"), midway, iotest.ErrReader(unix.ENOSPC)), hostfs.Perms{})
	if entries, _ := os.ReadDir("."); !errors.Is(err, unix.ENOSPC) || len(entries) != 1 {
		t.Errorf("got %v, and left %v", err, entries)
	}
	holds(t, "a", "old")
}

func TestAKillDuringAWriteLeavesTheOldFile(t *testing.T) {
	const victim = "BRINE_TEST_KILL_WRITING"
	if path := os.Getenv(victim); path != "" {
		kill := readerFunc(func([]byte) (int, error) { return 0, unix.Kill(os.Getpid(), unix.SIGKILL) })
		t.Fatal(hostfs.Write(path, io.MultiReader(strings.NewReader(strings.Repeat("half", 1<<18)), kill), hostfs.Perms{}))
	}
	path := filepath.Join(t.TempDir(), "a")
	must.Do(t, hostfs.WriteText(path, "old"))
	writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), victim+"="+path)
	if out, err := writer.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the writer ended with %v: %s", err, out)
	}
	holds(t, path, "old")
	must.Do(t, hostfs.WriteText(path, "new"))
	holds(t, path, "new")
}

func TestWriteKeepsOwnerModeAndAttributes(t *testing.T) {
	need.Root(t)
	t.Chdir(t.TempDir())
	must.Do(t, hostfs.WriteText("a", "old"), os.Chown("a", 12, 34), unix.Chmod("a", 0o4750))
	labelled := unix.Setxattr("a", "user.note", []byte("x"), 0) == nil
	must.Do(t, hostfs.WriteText("a", "new"))
	want := hostfs.Perms{User: hostfs.User(t.Context(), int64(12)), Group: hostfs.Group(t.Context(), int64(34)), Mode: "4750"}
	if got := hostfs.PermsOf(hostfs.Stat("a", false)); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := unix.Getxattr("a", "user.note", nil); labelled && err != nil {
		t.Errorf("the attribute is lost: %v", err)
	}
}

func TestPlantedLinksAreNotFollowed(t *testing.T) {
	need.Root(t)
	t.Chdir(t.TempDir())
	user := hostfs.Perms{User: hostfs.User(t.Context(), int64(4242))}
	must.Do(t, hostfs.MkdirAll("etc", hostfs.Perms{Mode: "0755"}), hostfs.WriteText("etc/secret", "kept"), hostfs.MkdirAll("home/own", user),
		hostfs.Symlink("../etc/secret", "home/file", user), hostfs.Symlink("../etc", "home/dir", user),
		hostfs.Symlink("../etc/new", "home/dangling", user), hostfs.Symlink("file", "home/chain", hostfs.Perms{}))
	for name, change := range map[string]func(string) error{
		"write": func(path string) error { return hostfs.WriteText(path, "lost") },
		"touch": func(path string) error { return hostfs.Touch(path, time.Now(), time.Now(), user) },
		"link":  func(path string) error { return hostfs.Link(path, "home/hard") },
		"vet":   hostfs.Vet,
		"own": func(path string) error {
			_, err := user.Set(path, true)
			return err
		},
	} {
		for _, path := range []string{"home/file", "home/dir/secret", "home/dangling", "home/chain"} {
			if err := change(path); !errors.As(err, new(*hostfs.PlantedError)) {
				t.Errorf("%s %s: got %v", name, path, err)
			}
		}
	}
	for _, err := range []error{hostfs.Remove("home/dir/secret"), hostfs.MkdirAll("home/dir/a/b", user), hostfs.Move("home/dir/secret", "home/x")} {
		if !errors.As(err, new(*hostfs.PlantedError)) {
			t.Errorf("got %v", err)
		}
	}
	must.Do(t, hostfs.Replace("home/file", strings.NewReader("mine"), user))
	holds(t, "etc/secret", "kept")

	// Root's links are followed, and so are those to the user's own files and
	// those that only root could have put there.
	must.Do(t, hostfs.Symlink("../etc", "home/roots", hostfs.Perms{}), hostfs.Symlink("own", "home/inward", user), hostfs.Symlink("secret", "etc/given", user),
		hostfs.WriteText("home/roots/a", "1"), hostfs.WriteText("home/inward/b", "2"), hostfs.WriteText("etc/given", "3"))
	holds(t, "etc/a", "1")
	holds(t, "home/own/b", "2")
	holds(t, "etc/secret", "3")
}

func TestLoopsEnd(t *testing.T) {
	need.Root(t)
	t.Chdir(t.TempDir())
	must.Do(t, os.Symlink("loop", "loop"), os.Mkdir("d", 0o755))
	if err := hostfs.WriteText("loop", ""); !errors.Is(err, unix.ELOOP) {
		t.Errorf("got %v", err)
	}
	if err := hostfs.Copy("d", "d/inner", hostfs.Perms{}); err == nil {
		t.Error("a folder was copied into itself")
	}
}

func TestModes(t *testing.T) {
	for given, want := range map[any]hostfs.Mode{int64(644): "0644", "0o750": "0750", "02775": "2775", int64(0): "0000", nil: ""} {
		if got, err := hostfs.ParseMode(given); got != want || err != nil {
			t.Errorf("%v: got %q, %v", given, got, err)
		}
	}
	for _, bad := range []any{"u+x", int64(888), "17777", true} {
		if _, err := hostfs.ParseMode(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
	if got := hostfs.Mode("4640").Searchable(); got != "0750" {
		t.Errorf("got %s", got)
	}
}
