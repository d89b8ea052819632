package driver

import (
	"context"
	"time"
)

// MaxChange is the most text, in bytes, that one change may hold.
const MaxChange = 8 << 20

// Change is configuration text in the device's own language.
type Change struct {
	Text string
	// Replace makes Text the whole configuration, where otherwise it is merged in.
	Replace bool
}

// Configurer changes a device's configuration. It keeps no candidate between
// calls. Diffs have secrets masked, mark lines with + and -, and are empty
// where nothing would change.
type Configurer interface {
	// Diff says what Apply would do, and never touches the running configuration.
	Diff(ctx context.Context, c Change) (string, error)
	// Apply makes a change and returns its diff. After an error the
	// configuration is as it was, unless the error is [ErrNotUndone].
	Apply(ctx context.Context, c Change) (string, error)
	// Snapshot returns the running configuration, secrets included, without
	// clocks and counters: its text changes only when the configuration does.
	Snapshot(ctx context.Context) (string, error)
	// Restore makes the running configuration that of a snapshot.
	Restore(ctx context.Context, snapshot string) error
}

// Confirmer makes changes that the device undoes by its own timer, which
// outlives the session. An id has only letters, digits, - and _.
type Confirmer interface {
	// ApplyConfirmed is Apply, undone unless confirmed within the given time.
	// An empty diff starts no timer. A device that turns out to have no timer
	// gives an [*UnsupportedError].
	ApplyConfirmed(ctx context.Context, c Change, id string, within time.Duration) (string, error)
	// Confirm keeps the change. Any session may call it.
	Confirm(ctx context.Context, id string) error
	// Cancel undoes the change now.
	Cancel(ctx context.Context, id string) error
}

// Saver makes the running configuration the one that the device boots with.
type Saver interface {
	// Save returns what the device printed.
	Save(ctx context.Context) (string, error)
}
