package inventory

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/plain"
	"github.com/brinemesh/brine/master/client"
)

// ScrapeGroups gives nodes as Prometheus discovers targets. One without an address is reached by its id.
func ScrapeGroups(nodes []client.InventoryNode, port int) []client.ScrapeGroup {
	groups := make([]client.ScrapeGroup, len(nodes))
	for i, n := range nodes {
		labels := map[string]string{
			"__meta_brine_id": n.ID, "__meta_brine_site": n.Site, "__meta_brine_up": strconv.FormatBool(n.Up),
			"__meta_brine_groups": "," + strings.Join(n.Groups, ",") + ",",
		}
		for key, raw := range n.Grains {
			labels["__meta_brine_grain_"+plain.Identifier(key)] = plain.Text(raw)
		}
		groups[i] = client.ScrapeGroup{Targets: []string{net.JoinHostPort(cmp.Or(n.Address, n.ID), strconv.Itoa(port))}, Labels: labels}
	}
	return groups
}
