package keeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/record"
	"github.com/brinemesh/brine/policy/funcs"
)

// knowledge is what is known of a device. Its maps are replaced, never changed.
type knowledge struct {
	// facts are the grains that the device itself has told, and nil until it has.
	facts    *value.Map
	pillar   *value.Map // nil until it has been read
	settings *settings
	secrets  confmask.Secrets
	// told are the grains that the masters have.
	told *value.Map
}

func (d *device) now() knowledge {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.known
}

// grains are those of Salt's NAPALM proxy.
func (k knowledge) grains(id string) *value.Map {
	grains := value.MapOf("id", id, "kernel", "proxy", "os_family", "proxy", "osarch", "proxy", "osrelease", "proxy",
		"saltversion", funcs.SaltVersion, "saltversioninfo", funcs.SaltVersionInfo())
	grains.Update(k.facts)
	if k.settings != nil {
		grains.Update(k.settings.grains)
	}
	return grains
}

// Grains implements endpoint.Node.
func (d *device) Grains(context.Context) (value.Packed, error) {
	known := d.now()
	if known.pillar == nil {
		return nil, errors.New("the device's pillar has not been read yet")
	}
	return value.Pack(known.grains(d.id))
}

// wakeUp reads the record and the pillar, unless that has been done.
func (d *device) wakeUp(ctx context.Context) error {
	if d.now().pillar != nil {
		return nil
	}
	err := d.use(ctx, func(m *change.Manager) error {
		if d.resumed {
			return nil
		}
		r, err := m.Resume(ctx)
		if err != nil {
			return err
		}
		facts, err := r.Grains.Map()
		if d.resumed = err == nil; facts.Len() > 0 {
			d.mu.Lock()
			d.known.facts = facts
			d.mu.Unlock()
		}
		return err
	})
	if err != nil || d.now().pillar != nil {
		return err
	}
	return d.renewPillar(ctx)
}

// connect opens a session and reads the facts. The device is reported up only
// when the masters have them, so that it can be targeted by them. It has the turn.
func (d *device) connect(ctx context.Context) error {
	if _, err := d.line.Session(ctx); err != nil {
		return err
	}
	facts, err := d.facts(ctx)
	if err == nil {
		err = d.remember(ctx, facts)
	}
	if err != nil && !d.line.Open() {
		err = fmt.Errorf("read the device's facts: %w", err)
		if ctx.Err() == nil && !d.line.Failing() {
			d.line.Fail(err)
		}
		return err
	}
	if err != nil { // it answers, so its other functions may work
		d.log.Warn("a device's grains were not renewed", "error", d.now().secrets.HideIn(err.Error()))
	}
	if known := d.now(); !value.Equal(known.grains(d.id), known.told) {
		_ = d.renewPillar(ctx) // the next request for pillar tells them
	}
	d.gathered = time.Now()
	d.line.Succeed()
	d.report("")
	return err
}

// remember keeps the facts, also for a relay that starts while the device is down.
func (d *device) remember(ctx context.Context, f driver.Facts) error {
	facts := value.MapOf("os", d.applied.driver.Name)
	if _, tells := d.applied.driver.Type.(driver.FactsGetter); tells {
		facts.Update(value.MapOf("vendor", f.Vendor, "model", f.Model, "serial", f.SerialNumber, "version", f.OSVersion,
			"hostname", f.Hostname, "interfaces", slices.Clone(f.Interfaces), "uptime", f.Uptime))
	}
	d.mu.Lock()
	old := d.known.facts.Clone()
	d.known.facts = facts
	d.mu.Unlock()
	if old.Has("uptime") {
		old.Set("uptime", f.Uptime) // which alone is not worth a write
	}
	if value.Equal(old, facts) {
		return nil
	}
	r, err := record.Load(ctx, d.store)
	if err == nil {
		r.Grains, err = value.Pack(facts)
	}
	if err != nil {
		return err
	}
	return r.Save(ctx, d.store, nil)
}
