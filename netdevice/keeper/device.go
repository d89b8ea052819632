package keeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/netdevice/record"
)

const (
	// redialPatience is how long a job waits for another attempt to reach a device that is down.
	redialPatience = 2 * time.Second
	maxTrouble     = 500 // bytes
	connecting     = "connecting"
)

// device is an endpoint.Node.
type device struct {
	*Keeper
	id    string
	log   *slog.Logger
	store record.Store
	ctx   context.Context
	end   context.CancelCauseFunc
	poked chan struct{} // wakes tend

	// turn is held while the device is talked to, and guards the fields below it.
	turn     chan struct{}
	line     line.Line
	changes  change.Manager
	applied  *settings // those that the line has
	resumed  bool      // the record has been read
	gathered time.Time // when the facts were last read; zero if they are to be

	refreshing chan struct{} // held while the pillar is renewed

	mu        sync.Mutex
	known     knowledge
	trouble   string
	redialing context.CancelFunc // set during an attempt that no job has asked for
	jobs      []*job             // oldest first
}

func newDevice(k *Keeper, id string, store record.Store) *device {
	d := &device{
		Keeper: k, id: id, log: k.Log.With("device", id), store: store, trouble: connecting,
		poked: make(chan struct{}, 1), turn: make(chan struct{}, 1), refreshing: make(chan struct{}, 1),
	}
	d.ctx, d.end = context.WithCancelCause(context.WithValue(k.life, deviceKey{}, d))
	d.line = line.Line{Guard: d.guard, Changed: d.lineChanged}
	d.changes = change.Manager{Line: &d.line, Store: store, Log: d.log, Missed: d.missed}
	return d
}

// deviceKey finds the device in the context of its work.
type deviceKey struct{}

func deviceOf(ctx context.Context) *device { return ctx.Value(deviceKey{}).(*device) }

func (d *device) start() {
	d.report(connecting)
	d.workers.Go(d.tend)
}

// Close implements endpoint.Node.
func (d *device) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.end(errDropped)
	d.Site.Detach(d.id, d)
}

func (d *device) poke() {
	wake.Nudge(d.poked)
}

// use runs do with the line to itself.
func (d *device) use(ctx context.Context, do func(*change.Manager) error) (err error) {
	if err := d.awaitTurn(ctx); err != nil {
		return err
	}
	defer func() {
		if fault := recover(); fault != nil { // one device's odd output must not end the relay
			d.log.Error("a driver panicked", "panic", d.now().secrets.HideIn(fmt.Sprint(fault)), "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in Brine ended the session: %v", fault)
			d.line.Fail(err)
		}
		<-d.turn
	}()
	if s := d.now().settings; s != d.applied {
		d.applied, d.gathered = s, time.Time{}
		d.line.Configure(s.driver, s.options, s.unfit)
	}
	return do(&d.changes)
}

// awaitTurn gives up early if the turn is with yet another attempt to reach a device that hangs.
func (d *device) awaitTurn(ctx context.Context) error {
	for {
		select {
		case d.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(redialPatience):
		}
		d.mu.Lock()
		trouble, hopeless := d.trouble, d.redialing != nil
		d.mu.Unlock()
		if hopeless {
			return errors.New(trouble)
		}
	}
}

func (d *device) lineChanged(trouble error) {
	if trouble != nil {
		d.gathered = time.Time{}
		d.fail(trouble)
	}
	d.poke() // a new session counts as up once its facts are read
}

func (d *device) fail(cause error) {
	text := d.now().secrets.HideIn(cause.Error())
	d.report(strings.ToValidUTF8(text[:min(len(text), maxTrouble)], ""))
}

func (d *device) report(trouble string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return
	}
	switch old := d.trouble; {
	case trouble == old:
	case trouble != "":
		d.log.Warn("a device is down", "reason", trouble)
	case old != connecting:
		d.log.Info("a device is up again")
	}
	d.trouble = trouble
	d.Report(d.id, d, trouble)
}

// guard has each server show the key that is pinned for it, and pins the first that it shows.
func (d *device) guard(ctx context.Context, o *driver.Options) {
	if pinned := d.store.Pinned(""); o.HostKey == "" && !strings.HasPrefix(pinned, "SHA256:") {
		o.HostKey = pinned // a whole key also tells which kind to ask for
	}
	o.CheckKey = func(key driver.HostKey) error {
		address, what := "", "device"
		if key.Jump {
			address, what = key.Address, "jump host"
		}
		pinned, err := d.store.Pin(ctx, address, key.Fingerprint)
		if err != nil || pinned == key.Fingerprint {
			return err
		}
		return fmt.Errorf("the host key has changed: it is %s, and %s is pinned; if the %s was replaced, run `brine device add %s --forget-keys`",
			key.Fingerprint, pinned, what, d.id)
	}
}

// missed tells of a scheduled commit that did not take place.
func (d *device) missed(ctx context.Context, id string, cause error) {
	reason := d.now().secrets.HideIn(cause.Error())
	d.log.Warn("a scheduled commit did not take place", "commit", id, "reason", reason)
	if err := (Masters{}).Event(ctx, "salt/minion/"+d.id+"/commit_missed", value.MapOf("commit_id", id, "reason", reason)); err != nil {
		d.log.Warn("an event was not fired", "error", err)
	}
}
