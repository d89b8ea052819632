// Package gossip finds the other relays of a site, with memberlist. What it
// learns is a hint about who is alive and who has a way up. It decides nothing.
package gossip

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/brinemesh/brine/internal/codec"
)

// Port is where a site's relays gossip, on UDP and TCP.
const Port = 4507

// spreadTimeout bounds the wait for news to leave.
const spreadTimeout = 200 * time.Millisecond

// Standing is what a relay tells its siblings.
type Standing struct {
	// Forward is the address at which it forwards.
	Forward string `cbor:"1,keyasint"`
	// Hops is the length of its way up, with the master; 0 while it has none.
	Hops int `cbor:"2,keyasint,omitempty"`
	// Outward is set if that way leaves the site from this relay.
	Outward bool `cbor:"3,keyasint,omitempty"`
}

// Config describes one relay's part.
type Config struct {
	Name      string
	Listen    netip.AddrPort
	Advertise netip.Addr
	// Key encrypts all gossip, and nothing else is heard.
	Key []byte
	Log *slog.Logger
}

// Circle is the relays of a site, as one of them sees them. It is safe for concurrent use.
type Circle struct {
	name    string
	log     *slog.Logger
	list    *memberlist.Memberlist
	keys    *memberlist.Keyring
	address string

	mu       sync.Mutex
	own      Standing
	siblings map[string]sibling
}

type sibling struct {
	Standing
	address string
}

// Open binds the port, and begins with no siblings. Close it after use.
func Open(config Config) (_ *Circle, err error) {
	c := &Circle{name: config.Name, log: config.Log, siblings: map[string]sibling{}}
	if c.keys, err = memberlist.NewKeyring(nil, config.Key); err != nil {
		return nil, err
	}
	settings := memberlist.DefaultLANConfig()
	settings.Name, settings.Keyring = config.Name, c.keys
	settings.BindAddr, settings.BindPort = config.Listen.Addr().String(), int(config.Listen.Port())
	settings.AdvertiseAddr, settings.AdvertisePort = config.Advertise.String(), settings.BindPort
	settings.Delegate, settings.Events = delegate{c}, delegate{c}
	settings.DeadNodeReclaimTime = time.Second // a relay may come back at another address
	settings.TCPTimeout, settings.EnableCompression = 3*time.Second, false
	settings.Logger = slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug)
	if c.list, err = memberlist.Create(settings); err != nil {
		return nil, fmt.Errorf("gossip on %s: %w; stop what holds the port, or choose another", config.Listen, err)
	}
	c.address = netip.AddrPortFrom(config.Advertise, uint16(settings.AdvertisePort)).String()
	return c, nil
}

// Close says goodbye, and frees the port.
func (c *Circle) Close() error {
	_ = c.list.Leave(spreadTimeout) // otherwise they find out by themselves
	return c.list.Shutdown()
}

// Address is where siblings reach this relay.
func (c *Circle) Address() string { return c.address }

// Rekey replaces the key.
func (c *Circle) Rekey(key []byte) error {
	old := c.keys.GetPrimaryKey()
	if slices.Equal(old, key) {
		return nil
	}
	return cmp.Or(c.keys.AddKey(key), c.keys.UseKey(key), c.keys.RemoveKey(old))
}

// Meet calls on those of the addresses that are not in the circle, until ctx ends.
func (c *Circle) Meet(ctx context.Context, addresses []string) {
	for _, address := range addresses {
		if ctx.Err() == nil && !slices.ContainsFunc(c.alive(), func(s sibling) bool { return s.address == address }) {
			_, _ = c.list.Join([]string{address}) // it may be down, and is tried again
		}
	}
}

// Tell passes this relay's standing round, if it has changed.
func (c *Circle) Tell(standing Standing) {
	c.mu.Lock()
	changed := c.own != standing
	c.own = standing
	c.mu.Unlock()
	if changed {
		_ = c.list.UpdateNode(spreadTimeout) // it spreads all the same
	}
}

func (c *Circle) alive() []sibling {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.siblings))
}

// Siblings lists the other relays that are alive, those with the shortest way up first.
func (c *Circle) Siblings() (list []Standing) {
	for _, s := range c.alive() {
		list = append(list, s.Standing)
	}
	// One without a way comes last: news of its way may not have come yet.
	slices.SortFunc(list, func(a, b Standing) int {
		return cmp.Or(cmp.Compare(uint(a.Hops-1), uint(b.Hops-1)), cmp.Compare(a.Forward, b.Forward))
	})
	return list
}

// delegate is the circle as memberlist calls it.
type delegate struct{ *Circle }

func (d delegate) NodeMeta(int) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	meta, _ := codec.Marshal(d.own) // a plain struct
	return meta
}

func (d delegate) NotifyUpdate(n *memberlist.Node) {
	s := sibling{address: n.Address()}
	if n.Name != d.name && codec.Unmarshal(n.Meta, &s.Standing) == nil && s.Forward != "" {
		d.mu.Lock()
		defer d.mu.Unlock()
		if _, known := d.siblings[n.Name]; !known {
			d.log.Info("a sibling is there", "name", n.Name, "address", s.address)
		}
		d.siblings[n.Name] = s
	}
}

func (d delegate) NotifyLeave(n *memberlist.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, known := d.siblings[n.Name]; known {
		d.log.Info("a sibling has gone", "name", n.Name)
	}
	delete(d.siblings, n.Name)
}

func (d delegate) NotifyJoin(n *memberlist.Node) { d.NotifyUpdate(n) }
func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(_, _ int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
