package devices

import (
	"fmt"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
)

// A device's history keeps its newest versions, up to both of these.
const (
	maxVersions     = 100
	maxHistoryBytes = 8 << 20
)

// Both are keyed by [versionKey].
const (
	versions consensus.Table[version]       = "devices.versions"
	configs  consensus.Table[sitewire.Body] = "devices.configs" // sealed
)

type version struct {
	Number int                  `cbor:"1,keyasint"`
	About  sitewire.SavedConfig `cbor:"2,keyasint"` // without its text
	Bytes  int                  `cbor:"3,keyasint"`
}

func versionKey(id string, number int) string { return fmt.Sprintf("%s/%010d", id, number) }

func newest(tx *consensus.Tx, id string) int {
	for _, v := range versions.ScanBack(tx, id+"/", "") {
		return v.Number
	}
	return 0
}

func dropVersion(tx *consensus.Tx, key string) {
	versions.Delete(tx, key)
	configs.Delete(tx, key)
}

func (s *Store) addVersion(tx *consensus.Tx, id string, c sitewire.SavedConfig) {
	v := version{Number: newest(tx, id) + 1, About: c, Bytes: len(c.Text.Data)}
	v.About.Text = sitewire.Body{}
	versions.Put(tx, versionKey(id, v.Number), v)
	configs.Put(tx, versionKey(id, v.Number), c.Text)
	size := 0
	for key, kept := range versions.ScanBack(tx, id+"/", "") {
		if size += kept.Bytes; size > maxHistoryBytes || v.Number-kept.Number >= maxVersions {
			dropVersion(tx, key)
		}
	}
	what := "config"
	if c.Cause == sitewire.Drifted {
		what = "drift"
	}
	s.Events.Append(tx, events.New(tag(id, what), c.Time,
		"id", id, "site", fleet.SiteIn(tx, id), "version", v.Number, "cause", string(c.Cause), "jid", c.JID, "user", c.User))
}

// History lists a device's saved configurations, oldest first.
func (s *Store) History(id string) ([]client.ConfigVersion, error) {
	list := []client.ConfigVersion{}
	s.Group.View(func(tx *consensus.Tx) {
		for _, v := range versions.Scan(tx, id+"/", "") {
			list = append(list, client.ConfigVersion{
				Version: v.Number, Time: v.About.Time.Std(), Cause: string(v.About.Cause), JID: v.About.JID, User: v.About.User,
			})
		}
	})
	return list, s.known(id)
}

func (s *Store) config(tx *consensus.Tx, id string, number int) (text sitewire.Body, err error) {
	text, known := configs.Get(tx, versionKey(id, number))
	if !known {
		return text, apierr.NotFound("%s has no version %d: `brine device history %[1]s` lists those that are kept", id, number)
	}
	text.Data, err = s.Sealer.Unseal(purpose("configuration", id), text.Data)
	return text, err
}

func (s *Store) text(tx *consensus.Tx, id string, number int) (string, error) {
	body, err := s.config(tx, id, number)
	if err != nil {
		return "", err
	}
	text, err := body.Value()
	return string(text), err
}

// Diff compares two versions. With to 0 that is the newest, and with from 0 the
// one before to. The first version is compared with nothing.
func (s *Store) Diff(id string, from, to int) (_ client.ConfigDiff, err error) {
	if err := s.known(id); err != nil {
		return client.ConfigDiff{}, err
	}
	var before, after string
	s.Group.View(func(tx *consensus.Tx) {
		if to == 0 {
			to = max(newest(tx, id), 1)
		}
		if from == 0 {
			from = to - 1
		}
		if after, err = s.text(tx, id, to); err == nil && from > 0 {
			before, err = s.text(tx, id, from)
		}
	})
	if err != nil {
		return client.ConfigDiff{}, err
	}
	diff := udiff.Named(before, after, fmt.Sprintf("%s version %d", id, from), fmt.Sprintf("%s version %d", id, to))
	return client.ConfigDiff{From: from, To: to, Diff: confmask.Mask(diff)}, nil
}
