package ios

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

func (s *session) BGPNeighbors(ctx context.Context, address string) (driver.BGPNeighbors, error) {
	summary, err := scrape.RunTable(ctx, s, "show ip bgp all sum", `^For address family|BGP not active`)
	all := driver.BGPNeighbors{}
	for _, table := range summary.Sections(`^For address family`) {
		family := strings.ToLower(table.Find(`^For address family: ([\w -]+)`))
		if strings.HasPrefix(family, "vpnv") {
			family = strings.Replace(family, "unicast", "all", 1)
		}
		// A long address has a line to itself.
		for _, row := range table.All(`^\*?([[:xdigit:].:]+(?:%\S+)?)\s+4 +([\d.]+)(?: +\d+){4} +(\d+)`) {
			if address != "" && scrape.IP(address) != scrape.IP(row[1]) {
				continue
			}
			detail, err := scrape.RunTable(ctx, s, "show ip bgp "+family+" neigh "+row[1], `^BGP neighbor is`)
			if err != nil {
				return nil, err
			}
			n := neighbor(detail)
			n.LocalAS, n.RemoteAS, n.MessagesQueuedOut = scrape.AS(table.Find(`local AS number (\S+)`)), scrape.AS(row[2]), scrape.Int(row[3])
			all.Add(n.RoutingTable, n)
		}
	}
	return all, err
}

func neighbor(t scrape.Text) driver.BGPNeighbor {
	state, fourBytes := t.Find(`BGP state = (\w+)`), t.Find(`Four-octets ASN Capability:(.*)`)
	denied, accepted := t.Int(`Denied Prefixes:(?:.*\n)*? +Total: +\d+ +(\d+)`), t.Int(`Prefixes Current: +\d+ +(\d+)`)
	messages, _, _ := strings.Cut(string(t), "For address family")
	counts := scrape.Text(messages)
	return driver.BGPNeighbor{
		Up: state == "Established", State: state, RouterID: t.Find(`remote router ID (\S+)`),
		RoutingTable:  cmp.Or(t.Find(`^BGP neighbor is \S+, +vrf (\S+),`), "global"),
		RemoteAddress: scrape.IP(t.Find(`^BGP neighbor is (\S+),`)), RemotePort: t.Int(`Foreign port: (\d+)`),
		LocalAddress: scrape.IP(t.Find(`^Local host: (\S+),`)), LocalPort: t.Int(`Local port: (\d+)`),
		LocalAddressConfigured: t.Has(`peering address in same link`), Multihop: t.Has(`External BGP neighbor may be up to \d+ hops`),
		Multipath: t.Int(`Used as multipath: +\S+ +(\d+)`) > 0, RemovePrivateAS: t.Has(`Private AS number removed`),
		ImportPolicy: t.Find(`Route map for incoming advertisements is (\S+)`), ExportPolicy: t.Find(`Route map for outgoing advertisements is (\S+)`),
		OutputMessages: counts.Int(`Total: +(\d+)`), InputMessages: counts.Int(`Total: +\d+ +(\d+)`),
		OutputUpdates: counts.Int(`Updates: +(\d+)`), InputUpdates: counts.Int(`Updates: +\d+ +(\d+)`),
		LastEvent: strings.TrimPrefix(t.Find(`Last reset (.*)`), "never"), Suppress4ByteAS: fourBytes != "" && fourBytes != "advertised and received",
		Holdtime: t.Int(`Last read .*hold time is (\d+)`), Keepalive: t.Int(`Last read .*keepalive interval is (\d+)`),
		ActivePrefixes: t.Int(`Used as bestpath: +\S+ +(\d+)`), ReceivedPrefixes: accepted + denied, AcceptedPrefixes: accepted,
		SuppressedPrefixes: denied, AdvertisedPrefixes: t.Int(`Prefixes Current: +(\d+)`), Flaps: t.Int(`established \d+; dropped (\d+)`),
	}
}

// Routes reads the global table.
func (s *session) Routes(ctx context.Context, destination, protocol string) (map[string][]driver.Route, error) {
	v6, err := scrape.Destination(destination)
	if err != nil {
		return nil, err
	}
	command := "show ip route " + destination
	if prefix, err := netip.ParsePrefix(destination); v6 {
		command = "show ipv6 route " + destination
	} else if err == nil {
		command = "show ip route " + prefix.Masked().Addr().String() + " " + net.IP(net.CIDRMask(prefix.Bits(), 32)).String()
	}
	output, err := scrape.RunTable(ctx, s, command, `^Routing entry for|not in table|not found`)
	all := map[string][]driver.Route{}
	for _, entry := range output.Sections(`^Routing entry for`) {
		prefix, source := entry.Find(`^Routing entry for ([^\s,]+)`), entry.Find(`Known via "(\w+)`)
		if protocol != "" && !strings.EqualFold(protocol, source) {
			continue
		}
		for _, hop := range entry.Sections(`^[ *]+(?:directly connected|receive via|[[:xdigit:]]*[.:][[:xdigit:].:]+(?:,|$| *\())`) {
			all[prefix] = append(all[prefix], driver.Route{
				Protocol: source, Active: true, LastActive: true, SelectedNextHop: true, RoutingTable: "default",
				NextHop: scrape.IP(hop.Find(`\A[ *]+([[:xdigit:]]*[.:][[:xdigit:].:]+)`)), Interface: hop.Find(`\A.*(?:via|,) ([A-Z][\w/.:-]+) *$`),
				Age: int(scrape.Seconds(hop.Find(`(\S+) ago`))), Preference: entry.Int(`distance (\d+)`),
				Attributes: map[string]any{"metric": entry.Int(`metric (\d+)`)},
			})
		}
	}
	return all, err
}
