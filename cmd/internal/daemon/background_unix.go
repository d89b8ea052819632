//go:build unix

package daemon

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/brinemesh/brine/cmd/internal/optparse"
)

const (
	// backgroundVariable marks the process that --daemon started. It tells its
	// parent how its start went, on file descriptor 3.
	backgroundVariable = "BRINE_BACKGROUND"
	started            = "started"
)

func inBackground() bool { return os.Getenv(backgroundVariable) != "" }

// startInBackground runs this command again in a session of its own, and waits
// until that process serves or has failed.
func startInBackground(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	verdicts, verdict, err := os.Pipe()
	if err != nil {
		return err
	}
	defer verdicts.Close()
	child := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), backgroundVariable+"=1"),
		ExtraFiles: []*os.File{verdict}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(child.Start(), verdict.Close()); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Process.Signal(syscall.SIGTERM) })()
	switch said, _ := io.ReadAll(verdicts); string(said) {
	case started:
		return nil
	case "":
		return errors.New("the master ended without a word: run it without --daemon to see why")
	default:
		return errors.New(string(said))
	}
}

// reportStart tells the waiting parent, if there is one, how the start went. It returns err.
func reportStart(err error) error {
	if inBackground() {
		said, parent := started, os.NewFile(3, "parent")
		if err != nil {
			said = optparse.Explain(err)
		}
		_, _ = io.WriteString(parent, said) // it may have given up
		parent.Close()
	}
	return err
}
