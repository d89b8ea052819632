package eos

import (
	"context"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

func (s *session) BGPNeighbors(ctx context.Context, address string) (driver.BGPNeighbors, error) {
	all := driver.BGPNeighbors{}
	for _, commands := range [][2]string{
		{"show ip bgp neighbors vrf all", "show ip bgp summary vrf all"}, {"show ipv6 bgp peers vrf all", "show ipv6 bgp summary vrf all"},
	} {
		detail, err := scrape.RunTable(ctx, s, commands[0], `BGP`)
		if err != nil {
			return nil, err
		}
		parts := detail.Sections(`^BGP neighbor is`)
		if len(parts) == 0 {
			continue
		}
		var summary struct {
			VRFs map[string]struct {
				Peers map[string]struct{ PrefixAccepted int }
			}
		}
		if err := s.json(ctx, commands[1], &summary); err != nil {
			return nil, err
		}
		for _, part := range parts {
			if n := neighbor(part); address == "" || n.RemoteAddress == scrape.IP(address) {
				n.AcceptedPrefixes = summary.VRFs[n.RoutingTable].Peers[n.RemoteAddress].PrefixAccepted
				all.Add(n.RoutingTable, n)
			}
		}
	}
	return all, nil
}

func neighbor(t scrape.Text) driver.BGPNeighbor {
	n := driver.BGPNeighbor{
		Up: t.Has(`BGP state is \w+, up`), State: t.Find(`BGP state is (\w+)`), PreviousState: t.Find(`Last state was (\S+)`), LastEvent: t.Find(`Last event was (\S+)`),
		LocalAS: scrape.AS(t.Find(`^Local AS is ([\d.]+)`)), RemoteAS: scrape.AS(t.Find(`remote AS ([\d.]+)`)),
		RouterID: t.Find(`remote router ID (\S+),`), RoutingTable: t.Find(`remote router ID \S+, VRF (\S+)`),
		LocalAddress: scrape.IP(t.Find(`^Local TCP address is ([^\s,]+)`)), LocalPort: t.Int(`local port is (\d+)`),
		RemoteAddress: scrape.IP(t.Find(`^BGP neighbor is (\S+),`)), RemotePort: t.Int(`remote port is (\d+)`),
		Multihop:     t.Int(`Nexthop matches local IP address: (\d+)`) > 0, // as NAPALM reads it
		ImportPolicy: t.Find(`^ +Inbound route map is (\S+)`), ExportPolicy: t.Find(`^ +Outbound route map is (\S+)`),
		OutputMessages: t.Int(`Total messages: +(\d+)`), InputMessages: t.Int(`Total messages: +\d+ +(\d+)`),
		OutputUpdates: t.Int(`^ +Updates: +(\d+)`), InputUpdates: t.Int(`^ +Updates: +\d+ +(\d+)`), MessagesQueuedOut: t.Int(`OutQ depth is (\d+)`, `Send-Q: (\d+)`),
		Holdtime: t.Int(`^ +Hold time is (\d+)`), Keepalive: t.Int(`^ +Hold time .*interval is (\d+)`),
		ConfiguredHoldtime: t.Int(`Configured hold time is (\d+)`), ConfiguredKeepalive: t.Int(`Configured hold time .*interval is (\d+)`),
	}
	n.LocalAddressConfigured = n.LocalAddress != ""
	for _, m := range t.All(`^ +IPv[46] Unicast: +(\d+) +(\d+)`) {
		n.AdvertisedPrefixes += scrape.Int(m[1])
		n.ReceivedPrefixes += scrape.Int(m[2])
	}
	return n
}

func (s *session) Routes(ctx context.Context, destination, protocol string) (map[string][]driver.Route, error) {
	v6, err := scrape.Destination(destination)
	if err != nil {
		return nil, err
	}
	command := "show ip route vrf all " + destination
	if v6 {
		command = "show ipv6 route vrf all " + destination
	}
	var list struct {
		VRFs scrape.Ordered[struct {
			Routes map[string]struct {
				RouteType          string
				Preference, Metric int
				Vias               []struct{ NexthopAddr, Interface string }
			}
		}]
	}
	err = s.json(ctx, command, &list)
	all := map[string][]driver.Route{}
	for _, table := range list.VRFs {
		for prefix, r := range table.Value.Routes {
			for _, via := range r.Vias {
				if strings.Contains(strings.ToLower(r.RouteType), strings.ToLower(protocol)) { // such as eBGP
					all[prefix] = append(all[prefix], driver.Route{
						Protocol: r.RouteType, Active: true, LastActive: true, SelectedNextHop: true, Age: -1, NextHop: via.NexthopAddr,
						Interface: via.Interface, Preference: r.Preference, RoutingTable: table.Key, Attributes: map[string]any{"metric": r.Metric},
					})
				}
			}
		}
	}
	return all, err
}
