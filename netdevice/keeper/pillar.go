package keeper

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/netdevice/driver"
)

const (
	pillarTimeout = time.Minute
	// checkSetting is the pillar key for the seconds between looks at the configuration.
	checkSetting      = "brine_config_interval"
	defaultCheckEvery = 5 * time.Minute
)

// settings are what a pillar says of reaching a device. They never change.
type settings struct {
	source     any // what they were read from
	driver     driver.Driver
	options    driver.Options
	checkEvery time.Duration
	grains     *value.Map
	unfit      error // why the device cannot be reached with them
}

// settingsOf reads a pillar. It gives old, which may be nil, if that still holds.
func (k *Keeper) settingsOf(pillar *value.Map, old *settings) *settings {
	failures := pillar.Get("_errors")
	s := &settings{source: value.Tuple{pillar.Get("proxy"), pillar.Get(checkSetting), failures}, checkEvery: defaultCheckEvery}
	if old != nil && (value.Equal(old.source, s.source) || value.Truthy(failures) && old.unfit == nil) {
		return old // a pillar that is broken for a while must not cut the device off
	}
	if value.Truthy(failures) {
		s.unfit = errors.New("its pillar failed to render: " + strings.Join(value.Strings(failures), " "))
		return s
	}
	if s.options, s.unfit = driver.Parse(pillar.Map("proxy")); s.unfit == nil {
		s.driver, s.unfit = k.Find(s.options.Driver)
	}
	if given := pillar.Get(checkSetting); given != nil {
		seconds, err := strconv.ParseUint(value.Str(given), 10, 24)
		if s.checkEvery = time.Duration(seconds) * time.Second; err != nil {
			s.unfit = fmt.Errorf("pillar %s must be a whole number of seconds, or 0 for never", checkSetting)
		}
	}
	if s.unfit == nil {
		s.grains = value.MapOf("os", s.driver.Name, "host", s.options.Host, "username", s.options.Username,
			"optional_args", confmask.WithoutSecrets(pillar.Map("proxy").Map("optional_args").Clone()), "ipv4", &value.List{}, "ipv6", &value.List{})
		if address, err := netip.ParseAddr(s.options.Host); err == nil && address.Is4() {
			s.grains.Set("ipv4", value.NewList(address.String()))
		} else if err == nil {
			s.grains.Set("ipv6", value.NewList(address.WithZone("").String()))
		}
	}
	return s
}

// askPillar has the pillar rendered, which also gives the masters the grains.
func (d *device) askPillar(ctx context.Context, grains *value.Map, pillarenv string, override *value.Map) (*value.Map, error) {
	request := endpoint.PillarRequest{PillarEnv: pillarenv}
	var errs [2]error
	request.Grains, errs[0] = value.Pack(grains)
	request.Override, errs[1] = value.Pack(override.Clone())
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pillarTimeout)
	defer cancel()
	packed, err := d.Site.Pillar(ctx, d.id, request)
	if err != nil {
		return nil, fmt.Errorf("get the device's pillar: %w", err)
	}
	pillar, err := packed.Map()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.known.secrets = d.known.secrets.With(pillar.Get("proxy"))
	return pillar, err
}

// renewPillar replaces the pillar that jobs see, and the settings with it.
func (d *device) renewPillar(ctx context.Context) error {
	if err := wake.Take(ctx, d.refreshing); err != nil {
		return err
	}
	defer func() { <-d.refreshing }()
	if err := wake.Take(ctx, d.renders); err != nil {
		return err
	}
	defer func() { <-d.renders }()
	// Some grains come from the pillar, which may in turn depend on them.
	for range 2 {
		old := d.now()
		grains := old.grains(d.id)
		pillar, err := d.askPillar(ctx, grains, "", nil)
		if err != nil {
			return err
		}
		s := d.settingsOf(pillar, old.settings)
		d.mu.Lock()
		d.known.pillar, d.known.told = pillar, grains
		d.settle(s)
		d.mu.Unlock()
		if value.Equal(d.now().grains(d.id), grains) {
			break
		}
	}
	return nil
}

// settle makes s the settings, and stops an attempt with others. The caller holds mu.
func (d *device) settle(s *settings) {
	if s == d.known.settings {
		return
	}
	if d.known.settings = s; d.redialing != nil {
		d.redialing()
	}
	d.poke()
}

// reconnect passes the settings off as new, which ends the session.
func (d *device) reconnect() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.known.settings != nil {
		again := *d.known.settings
		d.settle(&again)
	}
}
