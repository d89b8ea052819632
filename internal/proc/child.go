package proc

import (
	"errors"
	"io"
	"os/exec"
	"sync"
)

// Child is a running program that is spoken to through its standard input and output.
type Child struct {
	io.Reader
	io.Writer

	cmd  *exec.Cmd
	stop sync.Once
}

// Start starts a program, which must be ended with [Child.Stop]. Of c it takes
// Argv, Dir, Env, As and Umask.
func Start(c Command, stderr io.Writer) (*Child, error) {
	cmd, err := Command{Argv: c.Argv, Dir: c.Dir, Env: c.Env, As: c.As, Umask: c.Umask}.prepare()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = stderr
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Child{Reader: stdout, Writer: stdin, cmd: cmd}, nil
}

// Stop kills the program and its children, and waits for it. Reads and writes
// that are under way fail. It may be called again, from any goroutine.
func (c *Child) Stop() {
	c.stop.Do(func() {
		killTree(c.cmd.Process)
		_ = c.cmd.Wait() // reports the signal
	})
}
