// Package inventory lists the nodes for other tools, from their last grains.
// Start at [Lister.List].
package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/policy/target"
)

// MaxGrains is how many grains a query may name.
const MaxGrains = 100

var commonGrains = []string{"os", "osrelease", "os_family", "kernel", "cpuarch", "fqdn"}

// Lister is safe for concurrent use.
type Lister struct {
	Fleet  *fleet.Fleet
	Groups *groups.Store
	// Preview resolves a selector for the caller.
	Preview func(context.Context, client.Selector) (client.Preview, error)
}

// List gives the nodes that a query picks, by id.
func (l Lister) List(ctx context.Context, q client.InventoryQuery) ([]client.InventoryNode, error) {
	if len(q.Grains) > MaxGrains {
		return nil, apierr.Invalid("%d grains are named, and the limit is %d: ask for * to get all", len(q.Grains), MaxGrains)
	}
	if len(q.Grains) == 0 {
		q.Grains = commonGrains
	}
	nodes, err := l.pick(ctx, q.Selector)
	if err != nil {
		return nil, err
	}
	groupsOf, err := l.Groups.Memberships(ctx)
	if err != nil {
		return nil, err
	}
	list := make([]client.InventoryNode, len(nodes))
	for i, node := range nodes {
		grains, err := l.Fleet.Grains(node.ID)
		if err != nil && !errors.Is(err, target.ErrUnknown) {
			return nil, err
		}
		list[i] = client.InventoryNode{Node: node, Address: addressOf(grains), Groups: append([]string{}, groupsOf[node.ID]...), Grains: some(grains, q.Grains)}
	}
	return list, nil
}

func (l Lister) pick(ctx context.Context, selector client.Selector) ([]client.Node, error) {
	nodes, err := l.Fleet.Nodes(ctx)
	if err != nil || selector.Target == "" {
		return nodes, err
	}
	picked, err := l.Preview(ctx, selector)
	slices.Sort(picked.Matched)
	return slices.DeleteFunc(nodes, func(n client.Node) bool {
		_, matched := slices.BinarySearch(picked.Matched, n.ID)
		return !matched
	}), err
}

// addressOf prefers the address of the node's own name. It takes nothing but an IP address that others could reach.
func addressOf(grains *value.Map) string {
	for _, grain := range []string{"fqdn_ip4", "ipv4", "fqdn_ip6", "ipv6"} {
		for _, text := range value.Strings(grains.Get(grain)) {
			if address, err := netip.ParseAddr(text); err == nil && address.IsGlobalUnicast() && address.Zone() == "" {
				return address.String()
			}
		}
	}
	return ""
}

func some(grains *value.Map, keys []string) map[string]json.RawMessage {
	chosen := map[string]json.RawMessage{}
	add := func(key string, v any) {
		if packed, err := value.Pack(v); err == nil { // it came packed
			chosen[key] = pyjson.Strict(packed)
		}
	}
	for _, key := range keys {
		if key == "*" {
			for name, v := range grains.All() {
				add(value.Str(name), v)
			}
		} else if v, found := value.Traverse(grains.Clone(), key, ":"); found {
			add(key, v)
		}
	}
	return chosen
}
