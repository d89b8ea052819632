// Package beacon watches a host, and tells of what it sees as Salt's beacons do.
//
// A [Set] has no clock and sends nothing: its owner calls [Set.Look] about once a
// second, and fires the events that it returns. Beacons come from [Book].
package beacon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// lookTimeout bounds one look of one beacon.
const lookTimeout = time.Minute

// Book holds the beacons.
var Book = standing.Book{Option: "beacons", File: "beacons.conf"}

// watcher is one beacon at work. It may be an [io.Closer].
type watcher interface {
	// Look returns the data of events. A key "tag" ends the event's tag.
	Look(c *funcs.Call) ([]*value.Map, error)
}

// kinds make the built-in watchers from their options. Making one opens nothing.
var kinds = map[string]func(options *value.Map) (watcher, error){
	"diskusage": newDiskUsage, "inotify": newInotify, "load": newLoad, "memusage": newMemUsage,
	"ps": newProcesses, "service": newServices, "status": newStatus,
}

// bind reads options into a struct that is tagged as a function's arguments are.
func bind[T any](options *value.Map) (*T, error) {
	var bound T
	return &bound, funcs.Bind(&bound, funcs.ParamsOf(reflect.TypeFor[T]()), nil, options)
}

// common is the options of every beacon.
type common struct {
	Module      string     `arg:"beacon_module" help:"The kind of beacon, if it is not its name."`
	Enabled     bool       `arg:"enabled" default:"true" help:"With False, keep it but do not look."`
	Interval    float64    `arg:"interval" help:"Seconds between looks."`
	Once        bool       `arg:"run_once" help:"Look only once."`
	NotInStates bool       `arg:"disable_during_state_run" help:"Tell of nothing that happens while states run."`
	Own         *value.Map `arg:"kwargs,kwargs" help:"The options of its kind."`
}

// optionsOf joins a beacon's list of dicts into one.
func optionsOf(config any) (*value.Map, error) {
	options, ok := value.JoinMaps(config)
	if !ok {
		return nil, errors.New("its configuration must be a list of dicts")
	}
	return options, nil
}

// available lists the kinds of beacon that a node has.
func available(c *funcs.Call) []string {
	names := slices.AppendSeq(extension.Beacons(c), maps.Keys(kinds))
	slices.Sort(names)
	return slices.Compact(names)
}

type beacon struct {
	*common
	watcher
	source  any // what it was made from
	due     time.Time
	spent   bool
	looked  bool
	lastRun time.Time // the end of the latest state run, at the last look
	told    string    // the last error, which is logged once
}

func build(c *funcs.Call, name string, config any) (*beacon, error) {
	b := &beacon{source: config}
	options, err := optionsOf(config)
	if err == nil {
		b.common, err = bind[common](options)
	}
	if err != nil {
		return b, err
	}
	var made watcher
	switch kind := cmp.Or(b.Module, name); {
	case slices.Contains(extension.Beacons(c), kind):
		made = extension.NewBeacon(kind, ownConfig(config, name))
	case kinds[kind] != nil:
		made, err = kinds[kind](b.Own)
	default:
		err = fmt.Errorf("the beacon '%s' is not available; there are %s", kind, strings.Join(available(c), ", "))
	}
	if err == nil {
		b.watcher = made
	}
	return b, err
}

// ownConfig is the list that Salt hands to a beacon's code.
func ownConfig(config any, name string) []any {
	items, _ := value.Items(config)
	items = slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		m, _ := item.(*value.Map)
		return m.Len() == 1 && (m.Has("interval") || m.Has("enabled") || m.Has("disable_during_state_run"))
	})
	return append(items, value.MapOf("_beacon_name", name))
}

// Validate reports a configuration that could not work.
func Validate(c *funcs.Call, name string, config any) error {
	_, err := build(c, name, config)
	return err
}

// Check is [Validate] for the beacons in a node's config.
func Check(c *funcs.Call) (err error) {
	for name, config := range c.Opts.Map(Book.Option).All() {
		if fault := Validate(c, value.Str(name), config); fault != nil && name != "enabled" {
			err = errors.Join(err, fmt.Errorf("beacon '%v': %w", name, fault))
		}
	}
	return err
}

// Event is what a beacon has seen.
type Event struct {
	Tag  string
	Data *value.Map
}

// Set is the beacons that are at work. The zero Set is ready for use by one goroutine.
type Set struct{ active map[string]*beacon }

// Look brings the set in line with entries, and has each beacon look that is due.
func (s *Set) Look(c *funcs.Call, entries *value.Map, now time.Time) (events []Event) {
	old := *s
	s.active = map[string]*beacon{}
	for key, config := range entries.All() {
		name := value.Str(key)
		if name == "enabled" || entries.Get("enabled") == false {
			continue
		}
		b := old.active[name]
		if b != nil && b.watcher != nil && value.Equal(b.source, config) {
			delete(old.active, name)
		} else {
			b = rebuild(c, name, config, b)
		}
		if s.active[name] = b; b.watcher != nil && b.Enabled && !b.spent && !now.Before(b.due) {
			// Less half a tick, or a tick that comes a moment early would be missed.
			b.due, b.spent = now.Add(duration.Seconds(b.Interval-0.5)), b.Once
			events = append(events, b.look(c, name)...)
		}
	}
	old.Close()
	return events
}

// rebuild also gives a faulty beacon another try, since its kind may have been synced.
func rebuild(c *funcs.Call, name string, config any, old *beacon) *beacon {
	b, err := build(c, name, config)
	if old != nil {
		b.told = old.told
	}
	b.tell(c, name, err)
	return b
}

func (b *beacon) tell(c *funcs.Call, name string, err error) {
	if err == nil {
		b.told = ""
	} else if err.Error() != b.told && c.Ctx.Err() == nil {
		b.told = err.Error()
		c.Logger().Error("a beacon cannot look", "beacon", name, "error", err)
	}
}

func (b *beacon) look(c *funcs.Call, name string) (events []Event) {
	ctx, cancel := context.WithTimeout(c.Ctx, lookTimeout)
	defer cancel()
	seen, err := b.Look(c.NewCall(ctx))
	b.tell(c, name, err)
	if b.NotInStates && b.statesRan(c) {
		return nil
	}
	for _, data := range seen {
		tag := "salt/beacon/" + c.ID + "/" + name + "/"
		if end, ok := data.Delete("tag"); ok {
			tag += value.Str(end)
		}
		data.Set("id", c.ID)
		events = append(events, Event{tag, data})
	}
	return events
}

// statesRan reports whether states are running or have run since the last look,
// as a run shorter than the interval may.
func (b *beacon) statesRan(c *funcs.Call) bool {
	last := b.lastRun
	if info, err := os.Stat(standing.RunNote(c.Opts.Text("cachedir"))); err == nil {
		b.lastRun = info.ModTime()
	}
	runs, _ := c.Invoke("state.running", nil, nil)
	looked := b.looked
	b.looked = true
	return value.Truthy(runs) || looked && !b.lastRun.Equal(last)
}

func (b *beacon) close() {
	if closer, ok := b.watcher.(io.Closer); ok {
		closer.Close()
	}
}

// Close releases what the beacons hold.
func (s *Set) Close() {
	for _, b := range s.active {
		b.close()
	}
}
