package frr

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

type peer struct {
	RemoteAs, LocalAs, PortLocal, PortForeign             int
	RemoteRouterID, BGPState, HostLocal, UpdateSource     string
	LastResetDueTo                                        string
	ExternalBGPNbrMaxHopsAway, ConnectionsDropped         int
	LocalAsNoPrepend                                      bool
	BGPTimerHoldTimeMsecs, BGPTimerKeepAliveIntervalMsecs int
	BGPTimerConfiguredHoldTimeMsecs                       int
	BGPTimerConfiguredKeepAliveIntervalMsecs              int
	MessageStats                                          struct{ DepthOutq, UpdatesSent, UpdatesRecv, TotalSent, TotalRecv int }
	AddressFamilyInfo                                     map[string]struct {
		RouteMapForIncomingAdvertisements, RouteMapForOutgoingAdvertisements string
		AcceptedPrefixCounter, SentPrefixCounter                             int
		PrivateAsNumsRemovedInUpdatesToNbr                                   bool
	}
}

func (s *session) BGPNeighbors(ctx context.Context, address string) (driver.BGPNeighbors, error) {
	var vrfs map[string]map[string]json.RawMessage
	if err := scrape.JSON(ctx, s, "show bgp vrf all neighbors json", &vrfs); err != nil {
		return nil, err
	}
	all := driver.BGPNeighbors{}
	for vrf, members := range vrfs {
		if vrf == "default" {
			vrf = "global"
		}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if members[name][0] != '{' || address != "" && name != scrape.IP(address) {
				continue
			}
			var p peer
			if err := json.Unmarshal(members[name], &p); err != nil {
				return nil, fmt.Errorf("read neighbour %s: %w", name, err)
			}
			all.Add(vrf, p.neighbor(vrf, name))
		}
	}
	return all, nil
}

func (p peer) neighbor(vrf, address string) driver.BGPNeighbor {
	n := driver.BGPNeighbor{
		Up: p.BGPState == "Established", LocalAS: p.LocalAs, RemoteAS: p.RemoteAs, RouterID: p.RemoteRouterID, RoutingTable: vrf,
		LocalAddress: strings.TrimPrefix(p.HostLocal, "Unknown"), LocalAddressConfigured: p.UpdateSource != "",
		LocalPort: p.PortLocal, RemoteAddress: address, RemotePort: p.PortForeign, Multihop: p.ExternalBGPNbrMaxHopsAway > 1,
		InputMessages: p.MessageStats.TotalRecv, OutputMessages: p.MessageStats.TotalSent,
		InputUpdates: p.MessageStats.UpdatesRecv, OutputUpdates: p.MessageStats.UpdatesSent, MessagesQueuedOut: p.MessageStats.DepthOutq,
		State: p.BGPState, LastEvent: p.LastResetDueTo, LocalASPrepend: !p.LocalAsNoPrepend,
		Holdtime: p.BGPTimerHoldTimeMsecs / 1000, ConfiguredHoldtime: p.BGPTimerConfiguredHoldTimeMsecs / 1000,
		Keepalive: p.BGPTimerKeepAliveIntervalMsecs / 1000, ConfiguredKeepalive: p.BGPTimerConfiguredKeepAliveIntervalMsecs / 1000,
		ActivePrefixes: -1, SuppressedPrefixes: -1, Flaps: p.ConnectionsDropped,
	}
	for _, name := range slices.Sorted(maps.Keys(p.AddressFamilyInfo)) {
		family := p.AddressFamilyInfo[name]
		n.ImportPolicy = cmp.Or(n.ImportPolicy, family.RouteMapForIncomingAdvertisements)
		n.ExportPolicy = cmp.Or(n.ExportPolicy, family.RouteMapForOutgoingAdvertisements)
		n.RemovePrivateAS = n.RemovePrivateAS || family.PrivateAsNumsRemovedInUpdatesToNbr
		n.AcceptedPrefixes += family.AcceptedPrefixCounter
		n.AdvertisedPrefixes += family.SentPrefixCounter
	}
	n.ReceivedPrefixes = n.AcceptedPrefixes
	return n
}

type route struct {
	Protocol, VRFName, Uptime string
	Selected                  bool
	Distance, Metric          int
	Nexthops                  []struct {
		IP, InterfaceName string
		FIB               bool
	}
}

func (s *session) Routes(ctx context.Context, destination, protocol string) (map[string][]driver.Route, error) {
	v6, err := scrape.Destination(destination)
	if err != nil {
		return nil, err
	}
	command := "show ip route vrf all " + destination + " json"
	if v6 {
		command = "show ipv6 route vrf all " + destination + " json"
	}
	output, err := s.CLI(ctx, command)
	if err != nil || strings.Contains(output, "not in table") {
		return nil, err
	}
	all := map[string][]driver.Route{}
	for tables := json.NewDecoder(strings.NewReader(output)); ; { // one for each VRF
		var table map[string][]route
		if err := tables.Decode(&table); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, scrape.Text(output).Unexpected(command)
		}
		for prefix, routes := range table {
			for _, r := range routes {
				if protocol == "" || strings.EqualFold(protocol, r.Protocol) {
					all[prefix] = append(all[prefix], r.hops()...)
				}
			}
		}
	}
}

func (r route) hops() (hops []driver.Route) {
	for _, hop := range r.Nexthops {
		hops = append(hops, driver.Route{
			Protocol: r.Protocol, Active: r.Selected, LastActive: r.Selected, Age: int(scrape.Seconds(r.Uptime)),
			NextHop: hop.IP, Interface: hop.InterfaceName, SelectedNextHop: hop.FIB, Preference: r.Distance,
			RoutingTable: r.VRFName, Attributes: map[string]any{"metric": r.Metric},
		})
	}
	return hops
}
