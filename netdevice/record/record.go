// Package record is what is remembered of a device from one job to the next. It
// lasts through a restart of the relay, and follows the device to another.
package record

import (
	"context"
	"fmt"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
)

const format = 1

// Store is a relay's place for one device. It is safe for concurrent use.
type Store interface {
	// Load gives what was last saved, here or by the relay that held the device before.
	Load(ctx context.Context) ([]byte, error)
	// Save puts data on disk and, unless config is nil, adds that to the history.
	Save(ctx context.Context, data []byte, config *sitewire.SavedConfig) error
	// Room fails while the relay has no room for new work.
	Room() error
	// Share waits a moment for the masters to have all that was saved. They get it in the end either way.
	Share(ctx context.Context)
	// Config fetches a version from the history.
	Config(ctx context.Context, version int) (sitewire.Body, error)

	// Pinned gives the host key for an address, "" being the device itself.
	Pinned(address string) (key string)
	// Pin records a first key on disk, and gives the one that is pinned now.
	Pin(ctx context.Context, address, key string) (pinned string, err error)

	// Now gives the masters' time. If that is not trusted, it is no later than the truth.
	Now() (now sitewire.Time, trusted bool)
	// Sure is false while a relay that has just started may yet hear that another holds the device.
	Sure() bool
}

// Record is all that is remembered.
type Record struct {
	Format int `cbor:"1,keyasint"`
	// Grains are those from the last time that the device answered.
	Grains value.Packed `cbor:"2,keyasint,omitempty"`

	// Last is the configuration as it was last seen, and Undo the one before the last commit.
	Last Text `cbor:"3,keyasint,omitempty"`
	Undo Text `cbor:"4,keyasint,omitempty"`
	// Begun is when a change began whose end is not recorded. Last is to be restored.
	Begun sitewire.Time `cbor:"5,keyasint,omitempty"`
	// Unseen describes a change whose outcome has yet to be read.
	Unseen *sitewire.SavedConfig `cbor:"6,keyasint,omitempty"`

	// Revert restores Undo, unless it is confirmed first.
	Revert *Timer  `cbor:"7,keyasint,omitempty"`
	Later  []Timer `cbor:"8,keyasint,omitempty"` // commits to come, soonest first
	// Loaded is the candidate: neither committed nor discarded yet.
	Loaded *Change `cbor:"9,keyasint,omitempty"`
}

// Change is configuration text that waits to be committed.
type Change struct {
	Text    Text `cbor:"1,keyasint"`
	Replace bool `cbor:"2,keyasint,omitempty"`
}

// Timer is a revert or a commit that is to come.
type Timer struct {
	ID   string        `cbor:"1,keyasint"`
	Due  sitewire.Time `cbor:"2,keyasint"`
	JID  string        `cbor:"3,keyasint,omitempty"`
	User string        `cbor:"4,keyasint,omitempty"`
	// OnDevice is set for a revert that the device times by itself.
	OnDevice bool    `cbor:"5,keyasint,omitempty"`
	Change   *Change `cbor:"6,keyasint,omitempty"`
}

// Text is a configuration, compressed. Nil is none.
type Text = *sitewire.Body

// Squeeze compresses a configuration, and refuses one that is too large to keep.
func Squeeze(text string) (Text, error) {
	body := sitewire.BodyOf([]byte(text))
	if len(text) > sitewire.MaxBody || len(body.Data) > sitewire.MaxDeviceConfig {
		return nil, fmt.Errorf("the configuration cannot be kept: it has %d bytes, %d once compressed, and the limits are %d and %d MiB",
			len(text), len(body.Data), sitewire.MaxBody>>20, sitewire.MaxDeviceConfig>>20)
	}
	return &body, nil
}

// Expand undoes Squeeze.
func Expand(t Text) (string, error) {
	text, err := t.Value()
	return string(text), err
}

// Holds reports whether t is that text.
func Holds(t Text, text string) bool {
	if t == nil {
		return false
	}
	held, err := Expand(t)
	return err == nil && held == text
}

// Load reads a device's record, which is empty for a new device.
func Load(ctx context.Context, s Store) (*Record, error) {
	data, err := s.Load(ctx)
	r := &Record{Format: format}
	if err == nil && len(data) > 0 {
		err = codec.Unmarshal(data, r)
	}
	if err == nil && r.Format != format {
		err = fmt.Errorf("it has format %d, and this release reads %d: upgrade the relay", r.Format, format)
	}
	if err != nil {
		return nil, fmt.Errorf("read the device's record: %w", err)
	}
	return r, nil
}

// Save writes the record, and with it config, which may be nil, to the history.
func (r *Record) Save(ctx context.Context, s Store, config *sitewire.SavedConfig) error {
	data, err := codec.Marshal(r)
	if err != nil {
		return err
	}
	if len(data) > sitewire.MaxDeviceMemory {
		return fmt.Errorf("the device's waiting changes exceed %d MiB: discard or cancel some", sitewire.MaxDeviceMemory>>20)
	}
	return s.Save(ctx, data, config)
}
