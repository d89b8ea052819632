// Package proc runs programs for a node: with bounded output, as another user
// if asked, and so that a timeout ends their children too. Start at [Run].
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// MaxOutput is how much of each of a program's two outputs is kept.
const MaxOutput = 16 << 20

// Identity is the user and groups as which a program runs.
type Identity struct {
	UID, GID uint32
	Groups   []uint32
}

// Command describes one run of a program.
type Command struct {
	Argv        []string
	Dir         string
	Env         []string // nil for this process's own; of two settings the later wins
	Stdin       string
	As          *Identity
	Umask       string // octal digits, or "" to inherit
	Timeout     time.Duration
	MergeStderr bool // Stdout takes both outputs, in the order written
	Background  bool // leave the program running, and discard its output
}

// Result is how a program ended. Output beyond [MaxOutput] is cut and marked.
type Result struct {
	PID            int
	Status         int // the exit status, or minus the signal that ended it
	Stdout, Stderr string
	TimedOut       bool
}

// Run runs a program until it has ended and closed its outputs. An exit status
// other than 0 is no error. If ctx ends first, the program and its children
// are killed.
func Run(ctx context.Context, c Command) (Result, error) {
	cmd, err := c.prepare()
	if err != nil {
		return Result{}, err
	}
	if c.Background {
		if err := cmd.Start(); err != nil {
			return Result{}, err
		}
		go cmd.Wait() //nolint:errcheck // only reaps the process; nobody awaits its status
		return Result{PID: cmd.Process.Pid}, nil
	}
	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	result, err := collect(limited, cmd, c.MergeStderr)
	if result.TimedOut && ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return result, err
}

func (c Command) prepare() (*exec.Cmd, error) {
	if len(c.Argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	searchPath := os.Getenv("PATH")
	for _, setting := range c.Env {
		if path, ok := strings.CutPrefix(setting, "PATH="); ok {
			searchPath = path
		}
	}
	cmd := &exec.Cmd{Path: c.Argv[0], Args: c.Argv, Dir: c.Dir, Env: c.Env, WaitDelay: time.Second}
	if !hasFolder(cmd.Path) {
		if cmd.Path = whichIn(searchPath, cmd.Path); cmd.Path == "" {
			return nil, fmt.Errorf("program '%s' was not found in PATH", c.Argv[0])
		}
	}
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	return cmd, isolate(cmd, c)
}

func collect(ctx context.Context, cmd *exec.Cmd, merge bool) (Result, error) {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return Result{}, err
	}
	stderr := io.NopCloser(strings.NewReader(""))
	if merge {
		cmd.Stderr = cmd.Stdout
	} else if stderr, err = cmd.StderrPipe(); err != nil {
		stdout.Close()
		return Result{}, err
	}
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}
	disarm := context.AfterFunc(ctx, func() {
		killTree(cmd.Process)
		// A child that left the process group may still hold the pipes.
		stdout.Close()
		stderr.Close()
	})
	result := Result{PID: cmd.Process.Pid}
	var readers sync.WaitGroup
	readers.Go(func() { result.Stderr = drain(stderr) })
	result.Stdout = drain(stdout)
	readers.Wait()
	err = cmd.Wait()
	result.TimedOut = !disarm()
	if cmd.ProcessState == nil {
		return result, err
	}
	result.Status = exitStatus(cmd.ProcessState)
	return result, nil
}

// drain reads to the end, so that the writer never blocks. The only read error
// is that of a pipe closed by a timeout, which the caller reports.
func drain(r io.Reader) string {
	var kept bytes.Buffer
	_, _ = io.CopyN(&kept, r, MaxOutput)
	if dropped, _ := io.Copy(io.Discard, r); dropped > 0 {
		fmt.Fprintf(&kept, "\n[output cut: %d more bytes]", dropped)
	}
	return kept.String()
}

// Output runs a quick query in the C locale, and returns its standard output,
// trimmed. An exit status other than 0 is an error.
func Output(ctx context.Context, argv ...string) (string, error) {
	result, err := Query(ctx, argv...)
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("%s exited with status %d: %s", argv[0], result.Status, strings.TrimSpace(result.Stderr))
	}
	return strings.TrimSpace(result.Stdout), err
}

// Query runs a program in the C locale, for a minute at most.
func Query(ctx context.Context, argv ...string) (Result, error) {
	result, err := Run(ctx, Command{Argv: argv, Env: append(os.Environ(), "LC_ALL=C"), Timeout: time.Minute})
	if result.TimedOut {
		err = fmt.Errorf("%s gave no answer within a minute", argv[0])
	}
	return result, err
}
