package junos

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// BGPNeighbors asks each routing instance, since older releases do not say which one a neighbour is in.
func (s *session) BGPNeighbors(ctx context.Context, address string) (driver.BGPNeighbors, error) {
	instances, err := s.rpc(ctx, "get-instance-information", "")
	all := driver.BGPNeighbors{}
	for _, instance := range instances.Below("instance-core") {
		name := instance.Text("instance-name")
		if strings.HasPrefix(name, "__") { // Junos's own
			continue
		}
		reply, err := s.rpc(ctx, "get-bgp-neighbor-information", netconf.Element("instance", name))
		if err != nil && !strings.Contains(err.Error(), "not running") {
			return nil, err
		}
		if name == "master" {
			name = "global"
		}
		for _, peer := range reply.Below("bgp-peer") {
			if n := neighbor(peer); address == "" || n.RemoteAddress == scrape.IP(address) {
				n.RoutingTable = name
				all.Add(name, n)
			}
		}
	}
	return all, err
}

// endpoint reads an address such as 192.0.2.1+179.
func endpoint(text string) (address string, port int) {
	address, number, _ := strings.Cut(text, "+")
	return scrape.IP(address), cmp.Or(scrape.Int(number), 179)
}

func neighbor(p *netconf.Node) driver.BGPNeighbor {
	// sum adds the numbers at a path.
	sum := func(path string) (total int) {
		for _, n := range p.All(path) {
			total += scrape.Int(n.Value)
		}
		return total
	}
	count := func(name string) int { return scrape.Int(cmp.Or(p.Text(name), "-1")) }
	prefixes := func(kind string) int {
		if p.Find("bgp-rib") == nil {
			return -1
		}
		return sum("bgp-rib/" + kind + "-prefix-count")
	}
	options := strings.Fields(p.Text("bgp-option-information/bgp-options"))
	n := driver.BGPNeighbor{
		Up: p.Text("peer-state") == "Established", State: p.Text("peer-state"), PreviousState: p.Text("last-state"), LastEvent: p.Text("last-event"),
		LocalAS: scrape.AS(p.Text("local-as")), RemoteAS: scrape.AS(p.Text("peer-as")), RouterID: p.Text("peer-id"),
		Multihop: slices.Contains(options, "Multihop"), Multipath: slices.Contains(options, "Multipath"), RemovePrivateAS: slices.Contains(options, "RemovePrivateAS"),
		ImportPolicy: p.Text("bgp-option-information/import-policy"), ExportPolicy: p.Text("bgp-option-information/export-policy"),
		InputMessages: count("input-messages"), OutputMessages: count("output-messages"), InputUpdates: count("input-updates"), OutputUpdates: count("output-updates"),
		MessagesQueuedOut: sum("bgp-output-queue/count"), Flaps: sum("flap-count"),
		Holdtime: sum("active-holdtime"), ConfiguredHoldtime: sum("bgp-option-information/holdtime"),
		Keepalive: sum("keepalive-interval"), ConfiguredKeepalive: sum("keepalive-interval"),
		ActivePrefixes: prefixes("active"), ReceivedPrefixes: prefixes("received"), AcceptedPrefixes: prefixes("accepted"),
		SuppressedPrefixes: prefixes("suppressed"), AdvertisedPrefixes: prefixes("advertised"),
		LocalAddressConfigured: slices.Contains(options, "LocalAddress"),
		LocalASPrepend:         p.Find("peer-addpath-not-supported") != nil, // as NAPALM reads it
	}
	n.Suppress4ByteAS = scrape.AS(p.Text("peer-4byte-as-capability-advertised")) != n.RemoteAS
	n.LocalAddress, n.LocalPort = endpoint(p.Text("local-address"))
	n.RemoteAddress, n.RemotePort = endpoint(p.Text("peer-address"))
	return n
}

func (s *session) Routes(ctx context.Context, destination, protocol string) (map[string][]driver.Route, error) {
	if _, err := scrape.Destination(destination); err != nil {
		return nil, err
	}
	reply, err := s.rpc(ctx, "get-route-information", netconf.Element("destination", destination))
	if strings.EqualFold(protocol, "connected") {
		protocol = "direct"
	}
	all := map[string][]driver.Route{}
	for _, table := range reply.Below("route-table") {
		for _, route := range table.All("rt") {
			prefix := route.Text("rt-destination")
			for _, e := range route.All("rt-entry") {
				if protocol == "" || strings.EqualFold(protocol, e.Text("protocol-name")) {
					all[prefix] = append(all[prefix], hops(table.Text("table-name"), e)...)
				}
			}
		}
	}
	return all, err
}

func hops(table string, e *netconf.Node) (all []driver.Route) {
	next := e.All("nh")
	if next == nil { // such as a route that discards
		next = []*netconf.Node{nil}
	}
	for _, hop := range next {
		all = append(all, driver.Route{
			Protocol: e.Text("protocol-name"), Active: e.Text("active-tag") == "*" || e.Find("current-active") != nil, LastActive: e.Find("last-active") != nil,
			Age: scrape.Int(e.Find("age").Attr("seconds")), NextHop: hop.Text("to"), Interface: cmp.Or(hop.Text("via"), hop.Text("nh-local-interface")),
			SelectedNextHop: hop.Find("selected-next-hop") != nil, Preference: scrape.Int(e.Text("preference")),
			InactiveReason: e.Text("inactive-reason"), RoutingTable: table, Attributes: map[string]any{"metric": scrape.Int(e.Text("metric"))},
		})
	}
	return all
}
