package ios

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// ApplyConfirmed rounds the time up to minutes. IOS keeps one timer, and no id for it.
func (s *session) ApplyConfirmed(ctx context.Context, c driver.Change, _ string, within time.Duration) (string, error) {
	archive, err := scrape.Optional(scrape.Run(ctx, s, "show archive"))
	if err != nil {
		return "", err
	}
	if c.Replace || within > 2*time.Hour || !archive.Has(`next archive file`) {
		return "", &driver.UnsupportedError{Driver: "ios", What: "a timer for a replace, beyond 120 minutes, or without an archive path"}
	}
	if waiting, err := s.waiting(ctx); err != nil {
		return "", err
	} else if waiting {
		return "", errors.New("another change is waiting to be confirmed on the device")
	}
	timed := s.Device
	timed.Enter = fmt.Sprintf("configure terminal revert timer %.0f", max(1, math.Ceil(within.Minutes())))
	diff, err := timed.Apply(ctx, c)
	if diff == "" && !errors.Is(err, driver.ErrNotUndone) { // nothing is left to revert
		_, _ = s.CLI(ctx, "configure confirm") // refused if the timer never started
	}
	return diff, err
}

func (s *session) waiting(ctx context.Context) (bool, error) {
	output, err := scrape.Run(ctx, s, "show archive config rollback timer")
	return output.Has(`Timer (?:type|value)`), err
}

func (s *session) Confirm(ctx context.Context, id string) error {
	return s.settle(ctx, id, "configure confirm")
}

func (s *session) Cancel(ctx context.Context, id string) error {
	return s.settle(ctx, id, "configure revert now")
}

func (s *session) settle(ctx context.Context, id, command string) error {
	waiting, err := s.waiting(ctx)
	if err == nil && !waiting {
		err = fmt.Errorf("the device is not waiting for commit %s; its time may have run out", id)
	}
	if err == nil {
		_, err = s.Slow(ctx, command, 5*time.Minute)
	}
	return err
}
