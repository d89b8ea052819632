package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/netdevice/record"
)

const (
	// MaxLater is how many commits may be scheduled for one device.
	MaxLater = 16
	// lateLimit is how long after its time a scheduled commit may still take place.
	lateLimit = 10 * time.Minute
	// deviceSlack is how long a device is given to act on its own timer, which may count whole minutes.
	deviceSlack = 2 * time.Minute
)

// ErrNoCommit reports an id that names no waiting commit.
var ErrNoCommit = errors.New("no such commit")

func dueOf(r *record.Record) sitewire.Time {
	due := r.Begun
	sooner := func(t sitewire.Time) { due = min(cmp.Or(due, t), t) }
	if r.Revert != nil {
		sooner(r.Revert.Due)
	}
	if len(r.Later) > 0 {
		sooner(r.Later[0].Due)
	}
	return due
}

// Resume reads the record, so that Due knows of timers from before.
func (m *Manager) Resume(ctx context.Context) (*record.Record, error) {
	o, err := m.begin(ctx)
	if err != nil {
		return nil, err
	}
	return o.Record, nil
}

// Due reports whether there is work for Fire.
func (m *Manager) Due() bool {
	now, _ := m.Store.Now()
	return m.due != 0 && m.due <= now && m.Store.Sure()
}

// Waiting reports whether there is work for Fire, now or later.
func (m *Manager) Waiting() bool { return m.due != 0 }

func (o *op) newTimer(by Author, due sitewire.Time) *record.Timer {
	id := by.JID
	for n := 2; o.scheduled(id) >= 0 || o.Revert != nil && o.Revert.ID == id; n++ {
		id = fmt.Sprintf("%s-%d", by.JID, n)
	}
	return &record.Timer{ID: id, Due: due, JID: by.JID, User: by.User}
}

func (o *op) scheduled(id string) int {
	return slices.IndexFunc(o.Later, func(t record.Timer) bool { return t.ID == id })
}

// Schedule commits a change at a later time, if it would change something now.
func (m *Manager) Schedule(ctx context.Context, by Author, c driver.Change, at sitewire.Time) (Outcome, error) {
	diff, err := m.Diff(ctx, c)
	if err != nil || diff == "" {
		return Outcome{}, err
	}
	o, err := m.begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if len(o.Later) >= MaxLater {
		return Outcome{}, fmt.Errorf("%d commits are scheduled already: cancel some with net.cancel_commit", MaxLater)
	}
	timer := o.newTimer(by, at)
	if timer.Change, err = stored(c); err != nil {
		return Outcome{}, err
	}
	o.Later = append(o.Later, *timer)
	slices.SortStableFunc(o.Later, func(a, b record.Timer) int { return cmp.Compare(a.Due, b.Due) })
	return Outcome{Diff: diff, ID: timer.ID}, o.share()
}

// Cancel drops a scheduled commit.
func (m *Manager) Cancel(ctx context.Context, id string) error {
	o, err := m.begin(ctx)
	if err != nil {
		return err
	}
	i := o.scheduled(id)
	switch {
	case i >= 0:
		o.Later = slices.Delete(o.Later, i, i+1)
		return o.share()
	case o.Revert != nil && o.Revert.ID == id:
		return fmt.Errorf("commit %s has taken place: keep it with net.confirm_commit %[1]s, or undo it with net.rollback", id)
	}
	return ErrNoCommit
}

// Confirm keeps a commit that would be reverted.
func (m *Manager) Confirm(ctx context.Context, id string) (Outcome, error) {
	o, err := m.begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if o.scheduled(id) >= 0 {
		return Outcome{}, fmt.Errorf("commit %s has yet to take place: let it, or drop it with net.cancel_commit %[1]s", id)
	}
	// To confirm is to say that the device can still be reached, and it may have reverted already.
	if o.Revert != nil && o.Revert.ID == id {
		if _, err := o.settle(); err != nil {
			return Outcome{}, err
		}
	}
	if o.Revert == nil || o.Revert.ID != id {
		return Outcome{}, ErrNoCommit
	}
	if o.Revert.OnDevice {
		confirmer, err := line.As[driver.Confirmer](ctx, m.Line)
		if err == nil {
			err = confirmer.Confirm(ctx, id)
		}
		if err != nil {
			return Outcome{}, err
		}
	}
	o.Revert = nil
	if err := o.share(); err != nil {
		return Outcome{}, err
	}
	return Outcome{Warning: o.persist()}, nil
}

// Fire does what is due. What cannot be done yet stays due.
func (m *Manager) Fire(ctx context.Context) error {
	o, err := m.begin(ctx)
	if err != nil {
		return err
	}
	if o.Begun != 0 {
		err = o.repair()
	}
	if err == nil && o.Revert != nil && o.Revert.Due <= o.now() {
		err = o.revert()
	}
	if now, trusted := m.Store.Now(); trusted && len(o.Later) > 0 && o.Later[0].Due <= now {
		err = errors.Join(err, o.commitLater())
	}
	return err
}

func (o *op) revert() error {
	timer := *o.Revert
	if !timer.OnDevice {
		_, err := o.undo(Author{timer.JID, timer.User}.note(sitewire.Reverted))
		return err
	}
	running, err := o.observe()
	if err != nil || o.Revert == nil {
		return err
	}
	// It has reverted with nothing to show for it, or someone has confirmed it at the device.
	if record.Holds(o.Undo, running) || o.now() > timer.Due.Add(deviceSlack) {
		o.Revert = nil
		return o.save(nil)
	}
	return nil
}

// commitLater makes the first scheduled commit, at most once.
func (o *op) commitLater() error {
	timer := o.Later[0]
	late := o.now() > timer.Due.Add(lateLimit)
	if !late {
		if _, err := o.Line.Session(o.ctx); err != nil {
			return err
		}
	}
	o.Later = o.Later[1:]
	if err := o.share(); err != nil {
		return err
	}
	c, err := loaded(timer.Change)
	if late {
		err = fmt.Errorf("the device could not be reached within %v of that time", lateLimit)
	}
	if err == nil {
		_, err = o.commit(Author{timer.JID, timer.User}, c, 0)
	}
	if err != nil {
		o.Missed(o.ctx, timer.ID, err)
	}
	return nil
}
