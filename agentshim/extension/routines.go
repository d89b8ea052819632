package extension

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/dialog"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Returners lists the returners among a node's extensions.
func Returners(c *funcs.Call) []string { return slices.Sorted(maps.Keys(readManifest(c).Returners)) }

// Return gives a job's record to one of [Returners].
func Return(c *funcs.Call, name string, record *value.Map) error {
	defer poolOf(c).StopAll()
	_, err := ask(c, readManifest(c).Returners[name].Program, value.MapOf("op", "return", "name", name, "record", record), nil)
	return err
}

// Beacons lists the beacons among a node's extensions.
func Beacons(c *funcs.Call) []string { return slices.Sorted(maps.Keys(readManifest(c).Beacons)) }

// Beacon is one of [Beacons] at work. Its program runs from its first look until it is closed.
type Beacon struct {
	kind   string
	config []any
	memory sync.Map
	pool   *dialog.Idle
}

// NewBeacon starts nothing.
func NewBeacon(kind string, config []any) *Beacon {
	b := &Beacon{kind: kind, config: config, pool: &dialog.Idle{}}
	b.memory.Store(poolKey{}, b.pool)
	return b
}

// Look returns the data of the events that the beacon has to tell.
func (b *Beacon) Look(c *funcs.Call) (seen []*value.Map, _ error) {
	o, ok := readManifest(c).Beacons[b.kind]
	if !ok {
		return nil, fmt.Errorf("the node no longer has the beacon '%s'", b.kind)
	}
	c = c.Apart()
	c.Memory = &b.memory
	answer, err := ask(c, o.Program, value.MapOf("op", "beacon", "name", b.kind, "config", b.config), nil)
	items, _ := value.Items(answer)
	for _, item := range items {
		data, ok := item.(*value.Map)
		if !ok {
			return nil, fmt.Errorf("it gave a %s among its events, not a dict", value.TypeName(item))
		}
		seen = append(seen, data)
	}
	return seen, err
}

// Close ends the program.
func (b *Beacon) Close() error {
	b.pool.StopAll()
	return nil
}
