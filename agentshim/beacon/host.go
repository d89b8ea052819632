package beacon

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/vitals"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// lookFunc is a watcher that remembers nothing but what it closes over.
type lookFunc func(*funcs.Call) ([]*value.Map, error)

func (f lookFunc) Look(c *funcs.Call) ([]*value.Map, error) { return f(c) }

func number(v any) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSuffix(value.Str(v), "%"), 64)
	if err != nil {
		return 0, fmt.Errorf("%s is no number", value.Repr(v))
	}
	return n, nil
}

func newDiskUsage(options *value.Map) (watcher, error) {
	type limit struct {
		mounts  *pyre.Regexp
		percent float64
	}
	var limits []limit
	for pattern, given := range options.All() {
		mounts, err := pyre.Compile(strings.TrimSuffix(value.Str(pattern), "$")+"$", 0)
		percent, bad := number(given)
		if err = errors.Join(err, bad); err != nil {
			return nil, fmt.Errorf("for the mount '%v': %w", pattern, err)
		}
		limits = append(limits, limit{mounts, percent})
	}
	return lookFunc(func(c *funcs.Call) (seen []*value.Map, _ error) {
		mounts, err := vitals.MountPoints(c.Ctx)
		for _, l := range limits {
			for _, mount := range mounts {
				if match, _ := l.mounts.Match(mount); match == nil {
					continue
				}
				if used, err := vitals.DiskPercent(c.Ctx, mount); err == nil && used >= l.percent {
					seen = append(seen, value.MapOf("diskusage", used, "mount", mount))
				}
			}
		}
		return seen, err
	}), nil
}

func newMemUsage(options *value.Map) (watcher, error) {
	o, err := bind[struct {
		Percent any `arg:"percent,required" help:"Tell when this much is in use."`
	}](options)
	if err != nil {
		return nil, err
	}
	limit, err := number(o.Percent)
	return lookFunc(func(c *funcs.Call) ([]*value.Map, error) {
		used, err := vitals.MemoryPercent(c.Ctx)
		if err != nil || used < limit {
			return nil, err
		}
		return []*value.Map{value.MapOf("memusage", used)}, nil
	}), err
}

type loadOptions struct {
	Averages     *value.Map `arg:"averages,required" help:"For 1m, 5m or 15m, the least and the most that is normal."`
	AtStartup    bool       `arg:"emitatstartup" default:"true" help:"Makes no difference: the first look sees no change."`
	OnChangeOnly bool       `arg:"onchangeonly" help:"Tell only when an average leaves the normal."`
}

func newLoad(options *value.Map) (watcher, error) {
	o, err := bind[loadOptions](options)
	if err != nil {
		return nil, err
	}
	normal := map[string][2]float64{}
	for period, given := range o.Averages.All() {
		pair, _ := value.Items(given)
		if len(pair) != 2 || period != "1m" && period != "5m" && period != "15m" {
			return nil, errors.New("averages must give 1m, 5m or 15m a list of two numbers")
		}
		least, errLeast := number(pair[0])
		most, errMost := number(pair[1])
		normal[value.Str(period)], err = [2]float64{least, most}, errors.Join(err, errLeast, errMost)
	}
	sides := map[string]int{}
	return lookFunc(func(c *funcs.Call) ([]*value.Map, error) {
		returned, err := c.Invoke("status.loadavg", nil, nil)
		load, _ := returned.(*value.Map)
		averages, tell := value.MapOf("1m", load.Get("1-min"), "5m", load.Get("5-min"), "15m", load.Get("15-min")), false
		for period, limits := range normal {
			average, _ := averages.Get(period).(float64)
			last, known := sides[period]
			sides[period] = sideOf(average, limits)
			tell = tell || sides[period] != 0 && (!o.OnChangeOnly || known && sides[period] != last)
		}
		if err != nil || !tell {
			return nil, err
		}
		return []*value.Map{averages}, nil
	}), err
}

// sideOf is -1 below the limits, 1 above, and 0 within.
func sideOf(n float64, limits [2]float64) int {
	switch {
	case n < limits[0]:
		return -1
	case n > limits[1]:
		return 1
	}
	return 0
}

func newProcesses(options *value.Map) (watcher, error) {
	o, err := bind[struct {
		Processes *value.Map `arg:"processes,required" help:"For each name, running or stopped: what to tell of."`
	}](options)
	return lookFunc(func(c *funcs.Call) (seen []*value.Map, _ error) {
		running, err := vitals.ProcessNames(c.Ctx)
		if err != nil {
			return nil, err
		}
		for name, wanted := range o.Processes.All() {
			switch up := running[value.Str(name)]; {
			case wanted == "running" && up:
				seen = append(seen, value.MapOf(name, "Running"))
			case wanted == "stopped" && !up:
				seen = append(seen, value.MapOf(name, "Stopped"))
			case wanted != "running" && !up:
				seen = append(seen, value.MapOf(name, false))
			}
		}
		return seen, nil
	}), err
}

type serviceOptions struct {
	OnChangeOnly bool    `arg:"onchangeonly" help:"Tell only of changes."`
	AtStartup    bool    `arg:"emitatstartup" default:"true" help:"Count the first look as a change."`
	Delay        float64 `arg:"delay" help:"Tell of a change once it has lasted this many seconds."`
	PIDFile      string  `arg:"uncleanshutdown" help:"A file that a clean stop removes."`
	OnlyIf       any     `arg:"is_running_state" help:"Tell only if it is running (True) or stopped (False)."`
}

type service struct {
	*serviceOptions
	name    string
	running any       // nil before the first look
	changed time.Time // zero once that has been told
}

func newServices(options *value.Map) (watcher, error) {
	o, err := bind[struct {
		Services *value.Map `arg:"services,required" help:"Services, each with its options."`
	}](options)
	var services []*service
	for name, given := range o.Services.All() {
		own, _ := given.(*value.Map)
		bound, bad := bind[serviceOptions](own)
		services, err = append(services, &service{serviceOptions: bound, name: value.Str(name)}), errors.Join(err, bad)
	}
	return lookFunc(func(c *funcs.Call) (seen []*value.Map, err error) {
		for _, s := range services {
			running, failure := c.Invoke("service.status", []any{s.name}, nil)
			if err = errors.Join(err, failure); failure == nil && s.tells(running == true, time.Now()) {
				seen = append(seen, s.event())
			}
		}
		return seen, err
	}), err
}

func (s *service) tells(running bool, now time.Time) bool {
	if s.running != running && (s.running != nil || s.AtStartup) {
		s.changed = now
	}
	s.running = running
	if s.OnChangeOnly {
		if s.changed.IsZero() || now.Sub(s.changed).Seconds() < s.Delay {
			return false
		}
		s.changed = time.Time{}
	}
	return s.OnlyIf == nil || s.OnlyIf == running
}

func (s *service) event() *value.Map {
	status := value.MapOf("running", s.running)
	if s.PIDFile != "" && s.running == false {
		_, err := os.Stat(s.PIDFile)
		status.Set("uncleanshutdown", err == nil)
	}
	return value.MapOf(s.name, status, "service_name", s.name, "tag", s.name)
}

func newStatus(options *value.Map) (watcher, error) {
	if options.Len() == 0 {
		options = value.MapOf("loadavg", "all", "cpustats", "all", "meminfo", "all", "vmstats", "all", "time", "all")
	}
	return lookFunc(func(c *funcs.Call) ([]*value.Map, error) {
		data := &value.Map{}
		for function, keys := range options.All() {
			returned, err := c.Invoke("status."+value.Str(function), nil, nil)
			if err != nil {
				return nil, err
			}
			data.Set(function, pick(returned, value.Listed(keys)))
		}
		return []*value.Map{value.MapOf("tag", time.Now().UTC().Format("2006-01-02T15:04:05.000000"), "data", data)}, nil
	}), nil
}

func pick(from any, keys []any) any {
	picked := &value.Map{}
	for _, key := range keys {
		if key == "all" {
			return from
		}
		part, ok := value.Traverse(from, value.Str(key), "\x00")
		if !ok {
			return "Status beacon is incorrectly configured: " + value.Repr(key)
		}
		picked.Set(key, part)
	}
	return picked
}
