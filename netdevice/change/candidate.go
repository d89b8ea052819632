package change

import (
	"context"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/record"
)

func stored(c driver.Change) (*record.Change, error) {
	text, err := record.Squeeze(c.Text)
	return &record.Change{Text: text, Replace: c.Replace}, err
}

func loaded(c *record.Change) (driver.Change, error) {
	text, err := record.Expand(c.Text)
	return driver.Change{Text: text, Replace: c.Replace}, err
}

// Candidate gives what has been loaded and not committed, which may be nothing.
// It is kept in the record, so that it locks nothing on the device.
func (m *Manager) Candidate(ctx context.Context) (driver.Change, error) {
	o, err := m.begin(ctx)
	if err != nil || o.Loaded == nil {
		return driver.Change{}, err
	}
	return loaded(o.Loaded)
}

// SetCandidate replaces the candidate. An empty change discards it.
func (m *Manager) SetCandidate(ctx context.Context, c driver.Change) error {
	o, err := m.begin(ctx)
	if err != nil || c.Text == "" && o.Loaded == nil {
		return err
	}
	if o.Loaded = nil; c.Text != "" {
		if o.Loaded, err = stored(c); err != nil {
			return err
		}
	}
	return o.share()
}

// Join gives the change that is first and then next.
func Join(first, next driver.Change) driver.Change {
	if first.Text == "" || next.Replace {
		return next
	}
	first.Text = strings.TrimSuffix(first.Text, "\n") + "\n" + next.Text
	return first
}
