package successor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
)

const trialVariable = "BRINE_AGENT_TRIAL"

// Trial is above zero in a process that [Successor.Try] has started. That must start
// as usual, but run no job and change no stored format. Once it is connected it
// leaves its mark and ends. It gives up after so long, in case its parent has died.
func Trial() time.Duration {
	limit, _ := time.ParseDuration(os.Getenv(trialVariable))
	return limit
}

// Try runs the build with the agent's arguments, until it has connected and left
// the file mark. The agent must have released its folder.
func (s *Successor) Try(ctx context.Context, args []string, mark string) error {
	if err := os.Remove(mark); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := s.run(ctx, args, []string{trialVariable + "=" + (2 * s.patience).String()}, s.patience, "connect"); err != nil {
		return err
	}
	if _, err := os.Stat(mark); err != nil {
		return errors.New("it ended without having connected")
	}
	return nil
}

// TakeOver makes the build the program on disk, and then this process, so that a
// service manager sees no change. It returns only if it fails, with the old program in place.
func (s *Successor) TakeOver(argv []string) error {
	previous := s.program + ".previous"
	_ = os.Remove(previous) // if it stays, the link fails
	if err := os.Link(s.program, previous); err != nil {
		return fmt.Errorf("keep the old agent: %w", err)
	}
	err := datadir.Rename(s.staged, s.program)
	if err == nil {
		err = syscall.Exec(s.program, argv, os.Environ())
	}
	return errors.Join(fmt.Errorf("it could not take over: %w", err), datadir.Rename(previous, s.program))
}
