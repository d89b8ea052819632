// Package relay serves one site's nodes on the masters' behalf. It wires the
// packages below it together: start at [Open], and then [Relay.Run].
package relay

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/drivers"
	"github.com/brinemesh/brine/relay/clock"
	"github.com/brinemesh/brine/relay/devices"
	"github.com/brinemesh/brine/relay/dispatch"
	"github.com/brinemesh/brine/relay/files"
	"github.com/brinemesh/brine/relay/guard"
	"github.com/brinemesh/brine/relay/roster"
	"github.com/brinemesh/brine/relay/services"
	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/relay/standing"
	"github.com/brinemesh/brine/relay/uplink"
	"github.com/brinemesh/brine/relay/vitals"
)

// DefaultFileBytes bounds the relay's copy of the state trees unless it is configured otherwise.
const DefaultFileBytes = 4 << 30

const (
	clockTable = spool.Table[clock.Record]("clock")
	saveEvery  = 5 * time.Second // the time and who is present
)

// Host serves nodes until ctx ends. It is started again when the site's secrets change.
type Host func(ctx context.Context, site endpoint.Site, secrets endpoint.Secrets) error

// Config describes a relay.
type Config struct {
	// Name is what the masters call it.
	Name string
	// Release is the program's version.
	Release string
	// Dir is a folder that the caller has locked.
	Dir                   string
	SpoolBytes, FileBytes int64
	// Connect finds a way to a master. It is called again when that way fails.
	Connect func(context.Context) (uplink.Route, error)
	// Nearby, if set, gives a blob of a state tree without the way up, or nil.
	Nearby func(ctx context.Context, hash string) []byte
	// Embedded is set when that master runs in the same process.
	Embedded bool
	Host     Host
	// FindDriver gives a device's driver; [drivers.Find] unless set.
	FindDriver func(name string) (driver.Driver, error)
	// Wall is the local wall clock; time.Now unless set.
	Wall func() time.Time
	Log  *slog.Logger
}

// Relay is an open relay.
type Relay struct {
	host     Host
	trees    *files.Store
	services *services.Services
	devices  *devices.Devices
	name     string
	serving  atomic.Bool
}

// Open reads the relay's folder. Call Run or Close next.
func Open(config Config) (_ *Relay, err error) {
	if config.Wall == nil {
		config.Wall = time.Now
	}
	parts := services.Config{Embedded: config.Embedded, Log: config.Log}
	if parts.Spool, err = spool.Open(config.Dir, config.SpoolBytes, config.Log); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			parts.Spool.Close()
		}
	}()
	record, _ := clockTable.Get(parts.Spool, "clock")
	parts.Clock = clock.New(config.Wall, record)
	parts.Roster = roster.Load(parts.Spool, parts.Clock, record.Last)
	if parts.Dispatcher, err = dispatch.Load(parts.Spool, parts.Roster, parts.Clock, config.Log); err != nil {
		return nil, err
	}
	parts.Standing = standing.Load(standing.Config{Spool: parts.Spool, Clock: parts.Clock, Dispatcher: parts.Dispatcher, Log: config.Log})
	parts.Uplink = uplink.New(uplink.Config{
		Connect: config.Connect, Spool: parts.Spool, Clock: parts.Clock, Roster: parts.Roster, Dispatcher: parts.Dispatcher,
		Release: config.Release, Log: config.Log,
	})
	trees, err := openTrees(config, parts.Uplink)
	if err != nil {
		return nil, err
	}
	parts.Trees, parts.Withhold = trees, (&guard.Guard{Open: trees.Tree}).Withhold
	r := &Relay{name: config.Name, host: config.Host, trees: trees, services: services.Load(parts)}
	if config.FindDriver == nil {
		config.FindDriver = drivers.Find
	}
	r.devices = devices.Load(devices.Config{
		Site: r.services, Spool: parts.Spool, Clock: parts.Clock, Roster: parts.Roster, Uplink: parts.Uplink, Find: config.FindDriver, Log: config.Log,
	})
	return r, nil
}

// site takes what the masters say.
type site struct {
	*services.Services
	devices *devices.Devices
}

func (s site) SetDevices(news sitewire.Devices) { s.devices.Set(news) }

func openTrees(config Config, up *uplink.Uplink) (*files.Store, error) {
	dir := filepath.Join(config.Dir, "files")
	if config.Embedded {
		dir = ""
	}
	if config.FileBytes == 0 {
		config.FileBytes = DefaultFileBytes
	}
	return files.New(dir, config.FileBytes, func(ctx context.Context, hash string) (data []byte, err error) {
		if config.Nearby != nil {
			data = config.Nearby(ctx, hash)
		}
		if data == nil {
			err = up.Call(ctx, sitewire.BlobCall, hash, &data)
		}
		return data, err
	})
}

// Close closes a relay that is not going to run.
func (r *Relay) Close() error {
	r.trees.Close()
	return r.services.Spool.Close()
}

// Blob gives a blob of a state tree, for a sibling.
func (r *Relay) Blob(ctx context.Context, hash string) ([]byte, error) {
	return r.trees.Blob(ctx, hash)
}

// Linked reports whether a master is connected.
func (r *Relay) Linked() bool { return r.services.Uplink.Up() }

// Health reports on the spool.
func (r *Relay) Health() sitewire.Health { return r.services.Spool.Health() }

// Vitals reports on the relay. It is a [vitals.Source].
func (r *Relay) Vitals() vitals.Vitals {
	v := vitals.Vitals{Version: vitals.Version, Name: r.name, Uplink: r.services.Uplink.State(), Serving: r.serving.Load()}
	v.Nodes, v.NodesUp = r.services.Roster.Count()
	return v
}

// Run serves until ctx ends or the relay cannot go on, and then closes it.
func (r *Relay) Run(ctx context.Context) error {
	s := r.services
	group, running := errgroup.WithContext(ctx)
	for _, loop := range []func(context.Context) error{s.Spool.Run, s.Dispatcher.Run, s.Standing.Run, s.Run, r.devices.Run, r.serveNodes, r.keepRecords} {
		group.Go(func() error { return loop(running) })
	}
	group.Go(func() error { return s.Uplink.Run(running, site{s, r.devices}) })
	err := group.Wait()
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, r.Close())
}

// serveNodes runs the host once the site's secrets are known, and anew when they change.
func (r *Relay) serveNodes(ctx context.Context) error {
	secrets, err := r.services.NextSecrets(ctx, endpoint.Secrets{})
	for r.serving.Store(err == nil); err == nil; {
		current := secrets
		serving, stop := context.WithCancel(ctx)
		ended := make(chan error, 1)
		go func() {
			defer stop()
			ended <- r.host(serving, r.services, current)
		}()
		secrets, err = r.services.NextSecrets(serving, current)
		stop()
		if cause := <-ended; cause != nil && !errors.Is(cause, context.Canceled) {
			err = cause
		}
	}
	return err
}

// keepRecords saves what a restart should remember, but need not know exactly.
func (r *Relay) keepRecords(ctx context.Context) error {
	s := r.services
	for wake.Sleep(ctx, saveEvery) {
		var change spool.Change
		if record, trusted := s.Clock.Record(); trusted {
			clockTable.Put(&change, "clock", record)
		}
		s.Roster.Save(&change)
		if err := s.Spool.Commit(&change).Wait(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}
