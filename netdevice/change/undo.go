package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/netdevice/record"
)

// repairFor is how long a change that was cut short is still undone. After that
// people have probably been at the device, and what it has counts as drift.
const repairFor = time.Hour

// repair undoes a change that has begun and not ended.
func (o *op) repair() error {
	found, err := o.snapshot()
	if err != nil {
		return err
	}
	if !record.Holds(o.Last, found) && o.now() < o.Begun.Add(repairFor) {
		text, err := record.Expand(o.Last)
		if err != nil {
			return err
		}
		d, err := line.As[driver.Configurer](o.ctx, o.Line)
		if err != nil {
			return err
		}
		if err := d.Restore(o.ctx, text); err != nil {
			return err
		}
		o.Log.Warn("a change that was cut short has been undone")
	}
	o.Begun = 0
	return o.save(nil)
}

// Rollback returns to the configuration from before the last commit.
func (m *Manager) Rollback(ctx context.Context, by Author) (Outcome, error) {
	o, err := m.begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	return o.undo(by.note(sitewire.RolledBack))
}

func (o *op) undo(note *sitewire.SavedConfig) (out Outcome, err error) {
	running, err := o.settle()
	if err != nil {
		return out, err
	}
	if o.Undo == nil {
		return out, errors.New("nothing has been committed through Brine, so there is nothing to roll back")
	}
	text, err := record.Expand(o.Undo)
	if err != nil {
		return out, err
	}
	if out.Diff = compare(running, text); out.Diff != "" {
		err = o.guard(func(d driver.Configurer) error {
			if confirmer, ok := d.(driver.Confirmer); ok && o.Revert != nil && o.Revert.OnDevice {
				return confirmer.Cancel(o.ctx, o.Revert.ID)
			}
			return d.Restore(o.ctx, text)
		})
	}
	if err != nil {
		return Outcome{}, err
	}
	if o.Revert = nil; out.Diff == "" {
		return out, o.share()
	}
	out.Warning, err = o.conclude(note)
	return out, err
}

func compare(running, wanted string) string {
	return confmask.Mask(udiff.Named(running, wanted, "running", "restored"))
}

// Restore makes a version from the history the running configuration, or with
// preview only compares the two. revert is as for Commit.
func (m *Manager) Restore(ctx context.Context, by Author, version int, preview bool, revert sitewire.Time) (Outcome, error) {
	body, err := m.Store.Config(ctx, version)
	if err != nil {
		return Outcome{}, fmt.Errorf("fetch version %d: %w", version, err)
	}
	text, err := record.Expand(&body)
	if err != nil {
		return Outcome{}, err
	}
	o, err := m.begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	read := o.settle
	if preview {
		read = o.snapshot
	}
	running, err := read()
	if err != nil {
		return Outcome{}, err
	}
	diff := compare(running, text)
	if preview || diff == "" {
		return Outcome{Diff: diff}, nil
	}
	return o.apply(by, sitewire.RolledBack, revert, func(d driver.Configurer, _ *record.Timer) (string, error) {
		return diff, d.Restore(ctx, text)
	})
}
