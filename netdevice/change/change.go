// Package change makes changes to a device's configuration safe. The running
// configuration is saved before and after each, one that fails or is cut short is
// undone, and timers revert or commit changes later, also across a restart.
//
// The owner of a [Manager] calls [Manager.Check] now and then, and [Manager.Fire]
// when [Manager.Due] says so.
package change

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/netdevice/record"
)

// Manager changes one device. It serves one goroutine at a time.
type Manager struct {
	Line  *line.Line
	Store record.Store
	Log   *slog.Logger
	// Missed is told of a scheduled commit that did not take place.
	Missed func(ctx context.Context, id string, cause error)

	due sitewire.Time
}

// Author is the job that asks for a change.
type Author struct{ JID, User string }

func (a Author) note(cause sitewire.Cause) *sitewire.SavedConfig {
	return &sitewire.SavedConfig{Cause: cause, JID: a.JID, User: a.User}
}

// Outcome is what came of a change.
type Outcome struct {
	Diff string // empty if there was nothing to change
	// ID names a commit that waits to be confirmed or to take place.
	ID string
	// Warning tells of something that went wrong after the change had been made.
	Warning string
}

// op is one operation, with the device's record.
type op struct {
	*Manager
	*record.Record
	ctx context.Context
}

func (m *Manager) begin(ctx context.Context) (*op, error) {
	r, err := record.Load(ctx, m.Store)
	if err != nil {
		return nil, err
	}
	m.due = dueOf(r)
	return &op{m, r, ctx}, nil
}

func (o *op) now() sitewire.Time {
	now, _ := o.Store.Now()
	return now
}

func (o *op) save(config *sitewire.SavedConfig) error {
	o.due = dueOf(o.Record)
	return o.Save(o.ctx, o.Store, config)
}

// share is save for what the relay's siblings must know, should it die.
func (o *op) share() error {
	err := o.save(nil)
	if err == nil {
		o.Store.Share(o.ctx)
	}
	return err
}

func (o *op) snapshot() (string, error) {
	return line.Read(o.ctx, o.Line, func(c driver.Configurer) (string, error) { return c.Snapshot(o.ctx) })
}

// observe reads the running configuration, and adds it to the history if it is new.
func (o *op) observe() (string, error) {
	text, err := o.snapshot()
	if err != nil {
		return "", err
	}
	note, same := o.Unseen, record.Holds(o.Last, text)
	if same && note == nil {
		return text, nil
	}
	switch {
	case note != nil:
	case o.Last == nil:
		note = Author{}.note(sitewire.FirstSeen)
	case o.Revert != nil && record.Holds(o.Undo, text):
		note, o.Revert = Author{o.Revert.JID, o.Revert.User}.note(sitewire.Reverted), nil
	default:
		note = Author{}.note(sitewire.Drifted)
	}
	if o.Unseen = nil; same {
		return text, o.save(nil)
	}
	if o.Last, err = record.Squeeze(text); err != nil {
		return "", err
	}
	note.Time, note.Text = o.now(), *o.Last
	return text, o.save(note)
}

// settle finishes what an earlier change left undone, and then observes.
func (o *op) settle() (string, error) {
	if err := o.Store.Room(); err != nil {
		return "", err
	}
	if o.Begun != 0 {
		if err := o.repair(); err != nil {
			return "", fmt.Errorf("an earlier change was cut short, and cannot be undone yet: %w", err)
		}
	}
	return o.observe()
}

// Check saves the running configuration if it has changed.
func (m *Manager) Check(ctx context.Context) error {
	o, err := m.begin(ctx)
	if err == nil {
		_, err = o.settle()
	}
	return err
}

func checkText(c driver.Change) error {
	switch {
	case len(c.Text) > driver.MaxChange:
		return fmt.Errorf("the change has %d bytes, and the limit is %d MiB", len(c.Text), driver.MaxChange>>20)
	case strings.Contains(c.Text, confmask.Hidden):
		return fmt.Errorf("the change holds %s, which stands for a secret that was left out of a result: put the secret back", confmask.Hidden)
	case c.Replace && strings.TrimSpace(c.Text) == "":
		return errors.New("the configuration to replace the running one with is empty")
	}
	return nil
}

// Diff says what a change would do, and does nothing.
func (m *Manager) Diff(ctx context.Context, c driver.Change) (string, error) {
	if err := checkText(c); err != nil {
		return "", err
	}
	return line.Read(ctx, m.Line, func(d driver.Configurer) (string, error) { return d.Diff(ctx, c) })
}

// Commit makes a change. Unless revert is zero, the change is undone at that time if it has not been confirmed.
func (m *Manager) Commit(ctx context.Context, by Author, c driver.Change, revert sitewire.Time) (Outcome, error) {
	o, err := m.begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	return o.commit(by, c, revert)
}

func (o *op) commit(by Author, c driver.Change, revert sitewire.Time) (Outcome, error) {
	if err := checkText(c); err != nil {
		return Outcome{}, err
	}
	if _, err := o.settle(); err != nil {
		return Outcome{}, err
	}
	if diff, err := o.Diff(o.ctx, c); err != nil || diff == "" {
		o.Store.Share(o.ctx)
		return Outcome{}, err
	}
	return o.apply(by, sitewire.Committed, revert, func(d driver.Configurer, timer *record.Timer) (string, error) {
		if confirmer, ok := d.(driver.Confirmer); ok && timer != nil {
			diff, err := confirmer.ApplyConfirmed(o.ctx, c, timer.ID, timer.Due.Std().Sub(o.now().Std()))
			if timer.OnDevice = !errors.Is(err, errors.ErrUnsupported); timer.OnDevice {
				return diff, err
			}
		}
		return d.Apply(o.ctx, c)
	})
}

// apply takes a step that Undo can take back, with a timer for that if revert is set. Last must be fresh.
func (o *op) apply(by Author, cause sitewire.Cause, revert sitewire.Time, step func(driver.Configurer, *record.Timer) (string, error)) (out Outcome, err error) {
	if o.Revert != nil {
		return out, fmt.Errorf("commit %s is not confirmed, and its revert would wipe this change: run net.confirm_commit %[1]s or net.rollback first", o.Revert.ID)
	}
	var timer *record.Timer
	if revert != 0 {
		timer = o.newTimer(by, revert)
	}
	if err := o.guard(func(d driver.Configurer) (err error) { out.Diff, err = step(d, timer); return err }); err != nil {
		return Outcome{}, err
	}
	if out.Diff == "" {
		return out, o.share()
	}
	if o.Undo, o.Revert = o.Last, timer; timer != nil {
		out.ID = timer.ID
	}
	out.Warning, err = o.conclude(by.note(cause))
	return out, err
}

// guard runs a step that changes the device, and sees to it that a step that
// fails leaves the device as Last has it. After a success the caller must save.
func (o *op) guard(step func(driver.Configurer) error) error {
	d, err := line.As[driver.Configurer](o.ctx, o.Line)
	if err != nil {
		return err
	}
	o.Begun = o.now()
	if err := o.share(); err != nil {
		return err
	}
	switch err = step(d); {
	case err == nil:
		o.Begun = 0
		return nil
	case !errors.Is(err, driver.ErrNotUndone):
		o.Begun = 0
		return errors.Join(err, o.share())
	}
	if still := o.repair(); still != nil {
		return fmt.Errorf("%w; it will be undone as soon as that is possible, which it is not now: %w", err, still)
	}
	o.Store.Share(o.ctx)
	return fmt.Errorf("%s; the configuration has been put back as it was", strings.Trim(strings.ReplaceAll(err.Error(), driver.ErrNotUndone.Error(), ""), ";: \n"))
}

// conclude records a change that has been made.
func (o *op) conclude(note *sitewire.SavedConfig) (warning string, err error) {
	o.Unseen = note
	if err := o.save(nil); err != nil {
		return "", err
	}
	defer o.Store.Share(o.ctx)
	if _, err := o.observe(); err != nil {
		return "The configuration could not be read back: " + err.Error(), nil
	}
	if o.Revert != nil {
		return "", nil // a reboot must still lose it
	}
	return o.persist(), nil
}

// persist has the device boot with its running configuration, as NAPALM's commit does.
func (o *op) persist() (warning string) {
	saver, err := line.As[driver.Saver](o.ctx, o.Line)
	if err == nil {
		_, err = saver.Save(o.ctx)
	}
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		return ""
	}
	return "The startup configuration was not written: " + err.Error()
}
