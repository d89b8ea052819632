// Package devices is a relay's part in serving switches and routers. It keeps on
// disk which devices the relay holds and what is known of each, passes that on to
// the masters, and leaves the devices themselves to package keeper, or to package
// agentless if they are hosts. Start at [Load].
package devices

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/sitefuncs"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/keeper"
	"github.com/brinemesh/brine/relay/agentless"
	"github.com/brinemesh/brine/relay/clock"
	"github.com/brinemesh/brine/relay/roster"
	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/relay/uplink"
)

const (
	// bootHold is how long a starting relay waits to hear whether it still holds its devices.
	bootHold    = 10 * time.Second
	sendsAtOnce = 16
	sendAgain   = time.Second
)

// Config holds the collaborators.
type Config struct {
	Site   endpoint.Site
	Spool  *spool.Spool
	Clock  *clock.Clock
	Roster *roster.Roster
	Uplink *uplink.Uplink
	// Find gives a driver by its name.
	Find func(name string) (driver.Driver, error)
	Log  *slog.Logger
}

// Devices is safe for concurrent use.
type Devices struct {
	Config
	keeper  *keeper.Keeper
	hosts   *agentless.Hosts
	unsent  *wake.Set
	started time.Time
	told    atomic.Bool // by the masters, which devices it holds

	mu   sync.Mutex
	held map[string]*store
}

// Load reads from the spool which devices the relay holds.
func Load(config Config) *Devices {
	d := &Devices{Config: config, unsent: wake.NewSet(), started: time.Now(), held: map[string]*store{}}
	d.keeper = keeper.New(keeper.Config{
		Site: d.Site, Report: d.Roster.Hold, Find: d.Find, Funcs: sitefuncs.Confined(keeper.Masters{}), Log: d.Log,
	})
	d.hosts = agentless.New(agentless.Config{Site: d.Site, Report: d.Roster.Hold, Log: d.Log})
	chargeTable.Scan(d.Spool, "", func(id string, c charge) bool {
		d.held[id] = &store{Devices: d, id: id, charge: c}
		return true
	})
	for id, s := range d.held {
		if s.charge.Shared < s.charge.Seq {
			d.unsent.Add(id)
		}
		d.take(s, s.charge.Device)
	}
	return d
}

func (d *Devices) take(s *store, given sitewire.Device) {
	if given.Host {
		d.hosts.Take(s.id, s)
	} else {
		d.keeper.Take(s.id, s)
	}
}

// Set takes the masters' word on which devices the relay holds. It does not block.
func (d *Devices) Set(news sitewire.Devices) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, s := range d.held {
		if given, named := news.Set[id]; (named || news.Replace) && given.Term != s.term() {
			d.keeper.Drop(id)
			d.hosts.Drop(id)
			s.drop()
			delete(d.held, id)
		}
	}
	for id, given := range news.Set {
		switch s := d.held[id]; {
		case given.Term == 0:
		case s == nil:
			s = &store{Devices: d, id: id}
			d.held[id] = s
			s.update(given)
			d.take(s, given)
		default:
			if s.update(given) {
				d.keeper.Reconnect(id)
			}
		}
	}
	d.told.Store(true)
}

// Run serves the devices, and passes their news on to the masters, until ctx ends.
func (d *Devices) Run(ctx context.Context) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { d.keeper.Run(ctx) })
	serving.Go(func() { d.hosts.Run(ctx) })
	for {
		select {
		case <-d.unsent.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := d.Uplink.Changed.Until(ctx, d.Uplink.Up); err != nil {
			return err
		}
		if d.sendAll(ctx) != nil {
			wake.Sleep(ctx, sendAgain)
		}
	}
}

func (d *Devices) sendAll(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(sendsAtOnce)
	for _, id := range d.unsent.Take() {
		d.mu.Lock()
		s := d.held[id]
		d.mu.Unlock()
		if s == nil {
			continue
		}
		group.Go(func() error {
			err := s.send(ctx)
			if err != nil {
				d.Log.Debug("a device's news has to wait", "device", id, "error", err)
				d.unsent.Add(id)
			}
			return err
		})
	}
	return group.Wait()
}
