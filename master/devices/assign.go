package devices

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	lookEvery = time.Second
	// takeOverAfter is how long a relay may be out of touch, as for a restart, and keep its devices.
	takeOverAfter = 8 * time.Second
)

// handover gives a device to another relay of its site.
type handover struct {
	ID   string `cbor:"1,keyasint"`
	Site string `cbor:"2,keyasint"`
	From string `cbor:"3,keyasint,omitempty"` // it is void unless this is still the holder
	To   string `cbor:"4,keyasint"`
}

// loads has, by site and then by connected relay, how many devices that relay holds.
type loads map[string]map[string]int

func (s *Store) loads(places map[string]fleet.Placement) loads {
	l := loads{}
	for _, relay := range s.Fleet.Presence.Relays() {
		if l[relay.Site] == nil {
			l[relay.Site] = map[string]int{}
		}
		if relay.Up {
			l[relay.Site][relay.Name] = 0
		}
	}
	for _, place := range places {
		if l.serves(place) {
			l[place.Site][place.Holder]++
		}
	}
	return l
}

func (l loads) serves(place fleet.Placement) bool {
	_, connected := l[place.Site][place.Holder]
	return connected
}

// take picks, for one more device, the site's relay that holds the fewest. It gives "" if none is connected.
func (l loads) take(site string) (least string) {
	for relay, n := range l[site] {
		if fewest := l[site][least]; least == "" || n < fewest || n == fewest && relay < least {
			least = relay
		}
	}
	if least != "" {
		l[site][least]++
	}
	return least
}

// keepAssigned finds a relay for each device whose own is gone.
func (s *Store) keepAssigned(ctx context.Context) {
	missed := map[string]time.Time{}
	for wake.Sleep(ctx, lookEvery) {
		var due []handover
		if due, missed = s.plan(missed); len(due) == 0 {
			continue
		}
		if _, err := s.assign.Submit(ctx, due); err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot give devices to another relay", "error", err)
		}
	}
}

// plan lists the handovers that are due. missed says since when each holder has been out of touch.
func (s *Store) plan(missed map[string]time.Time) (due []handover, stillMissed map[string]time.Time) {
	places := s.Fleet.Devices()
	relays, stillMissed := s.loads(places), map[string]time.Time{}
	maps.DeleteFunc(places, func(_ string, place fleet.Placement) bool { return relays.serves(place) })
	for _, id := range slices.Sorted(maps.Keys(places)) {
		place := places[id]
		since, known := missed[place.Holder]
		if !known {
			since = time.Now()
		}
		stillMissed[place.Holder] = since
		if place.Holder != "" && time.Since(since) < takeOverAfter || len(due) == client.MaxDevicesAtOnce {
			continue
		}
		if to := relays.take(place.Site); to != "" {
			due = append(due, handover{id, place.Site, place.Holder, to})
		}
	}
	return due, stillMissed
}

func (s *Store) applyHandovers(tx *consensus.Tx, due []handover) (struct{}, error) {
	for _, h := range due {
		if r, known := rows.Get(tx, h.ID); known && fleet.SiteIn(tx, h.ID) == h.Site && fleet.HolderIn(tx, h.ID) == h.From {
			r.beginTerm(tx)
			rows.Put(tx, h.ID, r)
			s.Fleet.PutDevice(tx, h.ID, h.Site, h.To)
		}
	}
	return struct{}{}, nil
}
