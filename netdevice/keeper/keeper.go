// Package keeper makes switches and routers nodes of a site. For each device that
// it is given, it reads the pillar, keeps a session open, reports presence and
// grains, watches the configuration and runs jobs, one at a time.
//
// Start at [New] and [Keeper.Run]. Devices share no lock that is held while one
// of them is awaited, so a dead one delays no other.
package keeper

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/record"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
)

// rendersAtOnce bounds the pillars that the keeper asks for of its own accord.
const rendersAtOnce = 16

var (
	errStopping = errors.New("the relay was stopped")
	errDropped  = errors.New("the device was removed, or given to another relay")
)

// Config holds a keeper's collaborators.
type Config struct {
	Site endpoint.Site
	// Report attaches a device, which counts as up while trouble is empty.
	Report func(id string, node endpoint.Node, trouble string)
	// Find gives a driver by its name.
	Find func(name string) (driver.Driver, error)
	// Funcs are added to the functions that every device has.
	Funcs []*funcs.Func
	Log   *slog.Logger
}

// Keeper is safe for concurrent use.
type Keeper struct {
	Config
	table     func() *funcs.Table
	templates *jinja.Cache
	renders   chan struct{}
	life      context.Context
	stop      context.CancelCauseFunc
	workers   sync.WaitGroup

	mu      sync.Mutex
	running bool
	devices map[string]*device
}

// New returns a keeper of no devices.
func New(config Config) *Keeper {
	k := &Keeper{Config: config, templates: jinja.NewCache(), renders: make(chan struct{}, rendersAtOnce), devices: map[string]*device{}}
	k.table = sync.OnceValue(func() *funcs.Table { return newTable(config.Funcs) })
	k.life, k.stop = context.WithCancelCause(context.Background())
	return k
}

// Run serves the devices until ctx ends, which also ends their jobs. Call it once.
func (k *Keeper) Run(ctx context.Context) {
	k.mu.Lock()
	k.running = true
	for _, d := range k.devices {
		d.start()
	}
	k.mu.Unlock()
	<-ctx.Done()
	k.mu.Lock()
	k.running = false
	k.mu.Unlock()
	k.stop(errStopping)
	k.workers.Wait()
}

// spawn starts work that Run waits for, unless that has stopped.
func (k *Keeper) spawn(work func()) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.running {
		k.workers.Go(work)
	}
	return k.running
}

// Take begins to serve a device that the keeper does not have.
func (k *Keeper) Take(id string, store record.Store) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.devices[id] = newDevice(k, id, store); k.running {
		k.devices[id].start()
	}
}

// Drop ends a device's jobs and its session.
func (k *Keeper) Drop(id string) {
	k.mu.Lock()
	d := k.devices[id]
	delete(k.devices, id)
	k.mu.Unlock()
	if d != nil {
		d.Close()
	}
}

// Reconnect has a device open a new session, because its pinned keys have changed.
func (k *Keeper) Reconnect(id string) {
	k.mu.Lock()
	d := k.devices[id]
	k.mu.Unlock()
	if d != nil {
		d.reconnect()
	}
}
