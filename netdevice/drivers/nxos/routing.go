package nxos

import (
	"cmp"
	"context"
	"strings"

	"github.com/brinemesh/brine/netdevice/cisco"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

func (s *session) BGPNeighbors(ctx context.Context, address string) (driver.BGPNeighbors, error) {
	parts, err := scrape.RunSections(ctx, s, "show bgp vrf all all neighbors", `^BGP neighbor is`)
	all := driver.BGPNeighbors{}
	if len(parts) == 0 {
		return all, err
	}
	process, err := scrape.Run(ctx, s, "show bgp process")
	for _, t := range parts {
		if n := neighbor(t); address == "" || n.RemoteAddress == scrape.IP(address) {
			n.LocalAS = scrape.AS(cmp.Or(t.Find(`local AS ([\d.]+)`), process.Find(`Protocol Tag *: *(\S+)`)))
			all.Add(n.RoutingTable, n)
		}
	}
	return all, err
}

func neighbor(t scrape.Text) driver.BGPNeighbor {
	sum := func(pattern string) (total int) {
		for _, m := range t.All(pattern) {
			total += scrape.Int(m[1])
		}
		return total
	}
	state, accepted := t.Find(`BGP state = (\w+)`), sum(`(\d+) accepted (?:paths|prefixes)`)
	return driver.BGPNeighbor{
		Up: state == "Established", State: state, RouterID: t.Find(`remote router ID (\S+)`), RemoteAS: scrape.AS(t.Find(`remote AS ([\d.]+)`)),
		RoutingTable:  cmp.Or(t.Find(`^BGP neighbor is .*vrf (\S+),`), "global"),
		RemoteAddress: scrape.IP(t.Find(`^BGP neighbor is (\S+),`)), RemotePort: t.Int(`Foreign port: (\d+)`),
		LocalAddress: scrape.IP(t.Find(`Local host: (\S+),`)), LocalPort: t.Int(`Local port: (\d+)`),
		LocalAddressConfigured: t.Has(`as update source`), Multihop: t.Has(`might be up ?to \d+ hops`), RemovePrivateAS: t.Has(`Private AS numbers removed`),
		ImportPolicy: t.Find(`Inbound route-map configured is (\S+),`), ExportPolicy: t.Find(`Outbound route-map configured is (\S+),`),
		InputMessages: t.Int(`Received (\d+) messages`), OutputMessages: t.Int(`Sent (\d+) messages`),
		OutputUpdates: t.Int(`Updates: +(\d+)`), InputUpdates: t.Int(`Updates: +\d+ +(\d+)`), MessagesQueuedOut: -1,
		Holdtime: t.Int(`hold time = (\d+)`), Keepalive: t.Int(`keepalive interval is (\d+)`), Flaps: t.Int(`established \d+, dropped (\d+)`),
		ActivePrefixes: -1, SuppressedPrefixes: -1, ReceivedPrefixes: accepted, AcceptedPrefixes: accepted, AdvertisedPrefixes: sum(`(\d+) sent (?:paths|prefixes)`),
	}
}

func (s *session) Routes(ctx context.Context, destination, protocol string) (map[string][]driver.Route, error) {
	v6, err := scrape.Destination(destination)
	if err != nil {
		return nil, err
	}
	command := "show ip route " + destination + " vrf all"
	if v6 {
		command = "show ipv6 route " + destination + " vrf all"
	}
	tables, err := scrape.RunSections(ctx, s, command, `^IP(?:v6)? Rout\w+ Table for VRF`)
	all := map[string][]driver.Route{}
	for _, table := range tables {
		for _, entry := range table.Sections(`^\S+/\d+, ubest`) {
			prefix := entry.Find(`\A(\S+),`)
			for _, m := range entry.All(`^ +(\*?)\**via (?:([[:xdigit:]]*[.:][[:xdigit:].:]+)\S*, )?(?:(\S+), )?\[(\d+)/(\d+)\], (\S+), ([a-z]+)`) {
				source, best := strings.Replace(m[7], "direct", "connected", 1), m[1] == "*"
				if protocol == "" || strings.EqualFold(protocol, source) {
					all[prefix] = append(all[prefix], driver.Route{
						Protocol: source, Active: best, LastActive: best, SelectedNextHop: best, NextHop: m[2], Interface: cisco.LongName(m[3]),
						Preference: scrape.Int(m[4]), Age: int(scrape.Seconds(m[6])), RoutingTable: table.Find(`VRF "(.*?)"`),
						Attributes: map[string]any{"metric": scrape.Int(m[5])},
					})
				}
			}
		}
	}
	return all, err
}
