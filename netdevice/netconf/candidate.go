package netconf

import (
	"context"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/netdevice/driver"
)

// WithCandidate calls edit while it holds the lock of the candidate configuration,
// and discards what edit has not committed. The lock is refused while someone
// else has changes there, so those are neither lost nor committed.
func WithCandidate(ctx context.Context, c Caller, edit func() error) error {
	if _, err := c.Call(ctx, "<lock><target><candidate/></target></lock>", 0); err != nil {
		if c.Alive() {
			err = fmt.Errorf("%w; someone else may be editing the configuration", err)
		}
		return err
	}
	err := edit()
	for _, operation := range []string{"<discard-changes/>", "<unlock><target><candidate/></target></unlock>"} {
		if _, err := c.Call(context.WithoutCancel(ctx), operation, 0); err != nil {
			c.Close() // which does both
			break
		}
	}
	return err
}

// Commit calls an operation that commits. If no answer comes it may have taken effect.
func Commit(ctx context.Context, c Caller, operation string) error {
	_, err := c.Call(ctx, operation, 0)
	if _, refused := errors.AsType[*driver.RefusedError](err); err != nil && !refused {
		return fmt.Errorf("%w; %w", err, driver.ErrNotUndone)
	}
	return err
}
