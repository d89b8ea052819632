//go:build unix

package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/oracle"
)

func shell(line string) []string { return ShellArgv("/bin/sh", line) }

func TestRun(t *testing.T) {
	for _, c := range []struct {
		command Command
		want    Result
	}{
		{Command{Argv: shell("echo a; echo b >&2; exit 3")}, Result{Status: 3, Stdout: "a\n", Stderr: "b\n"}},
		{Command{Argv: shell("echo a; echo b >&2; echo c"), MergeStderr: true}, Result{Stdout: "a\nb\nc\n"}},
		{Command{Argv: shell("kill -TERM $$")}, Result{Status: -15}},
		{Command{Argv: []string{"cat"}, Stdin: "in"}, Result{Stdout: "in"}},
		{Command{Argv: shell("echo $A; pwd; umask"), Env: []string{"A=1", "A=2"}, Dir: "/", Umask: "027"}, Result{Stdout: "2\n/\n0027\n"}},
		{Command{Argv: shell("exec sleep 1000"), Timeout: time.Millisecond}, Result{Status: -9, TimedOut: true}},
	} {
		got, err := Run(t.Context(), c.command)
		if c.want.PID = got.PID; err != nil || got != c.want || got.PID == 0 {
			t.Errorf("%q: got %+v, %v; want %+v", c.command.Argv, got, err, c.want)
		}
	}
}

func TestAProgramIsFoundInItsOwnPath(t *testing.T) {
	_, err := Run(t.Context(), Command{Argv: []string{"sh"}, Env: []string{"PATH=" + t.TempDir()}})
	if err == nil || !strings.Contains(err.Error(), "'sh' was not found") {
		t.Errorf("got %v", err)
	}
}

func TestRunAsAnotherUser(t *testing.T) {
	need.Root(t)
	got, err := Run(t.Context(), Command{Argv: shell("id -u; id -G"), Dir: "/", As: &Identity{UID: 4001, GID: 4002, Groups: []uint32{4003}}})
	if err != nil || got.Stdout != "4001\n4002 4003\n" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLongOutputIsCut(t *testing.T) {
	got, err := Run(t.Context(), Command{Argv: shell("head -c 16777221 /dev/zero")})
	if rest := strings.TrimLeft(got.Stdout, "\x00"); err != nil || rest != "\n[output cut: 5 more bytes]" || len(got.Stdout)-len(rest) != MaxOutput {
		t.Errorf("got %d bytes that end in %q, %v", len(got.Stdout), rest, err)
	}
}

func fifo(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCancellingEndsChildrenToo(t *testing.T) {
	cancelWithChild(t, `sleep 1000 >"$0" & wait`)
	if runtime.GOOS == "linux" {
		cancelWithChild(t, `setsid sh -c 'sleep 1000 >"$0"; :' "$0" & wait`)
		// This one starts more children while they are being looked for.
		cancelWithChild(t, `setsid sh -c 'exec >"$0"; for _ in $(seq 200); do sleep 1000 & done; wait' "$0" & wait`)
	}
}

func cancelWithChild(t *testing.T, line string) {
	t.Helper()
	path := fifo(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := Run(ctx, Command{Argv: append(shell(line), path)})
		done <- err
	}()
	held, err := os.Open(path) // returns once the child has the other end
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	cancel()
	defer time.AfterFunc(time.Minute, func() { held.Close() }).Stop() // fails the read
	if _, err := io.ReadAll(held); err != nil {                       // and this once it has gone
		t.Error(err)
	}
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABackgroundProgramOutlivesTheCall(t *testing.T) {
	path := fifo(t)
	if _, err := Run(t.Context(), Command{Argv: append(shell(`echo late >"$0"`), path), Background: true}); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != "late\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOutput(t *testing.T) {
	if got, err := Output(t.Context(), shell("echo $LC_ALL")...); err != nil || got != "C" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Output(t.Context(), shell("echo why >&2; exit 2")...); err == nil || err.Error() != "/bin/sh exited with status 2: why" {
		t.Errorf("got %v", err)
	}
}

func TestWhichIgnoresTheWorkingFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", ".")
	if err := os.WriteFile("only-here", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if here, usual := Which("only-here"), Which("sh"); here != "" || !strings.HasSuffix(usual, "/bin/sh") {
		t.Errorf("found %q and %q", here, usual)
	}
}

func TestSplitMatchesPython(t *testing.T) {
	lines := oracle.Examples(oracle.Soup(8, "a", "é", " ", "\t", "\n", "'", `"`, `\`, "$", "#"), 5000)
	oracle.Compare(t, func(line string) (any, error) { return Split(line) }, "shlex.split(x)", lines, "shlex")
}
