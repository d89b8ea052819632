// Package netinfo describes a host's place on the network: its interfaces and
// its names. Grains and the network.* functions share it. Start at [Interfaces] and
// [Names].
package netinfo

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// Interface is one network interface.
type Interface struct {
	Name      string
	MAC       string
	Up        bool
	Broadcast bool
	Addrs     []netip.Prefix // each with its host bits
}

// Interfaces lists the host's interfaces.
func Interfaces() ([]Interface, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", err)
	}
	all := make([]Interface, 0, len(links))
	for _, link := range links {
		addrs, err := link.Addrs()
		if err != nil {
			continue // it was removed a moment ago
		}
		iface := Interface{Name: link.Name, MAC: link.HardwareAddr.String(), Up: link.Flags&net.FlagUp != 0, Broadcast: link.Flags&net.FlagBroadcast != 0}
		if link.Flags&net.FlagLoopback != 0 {
			iface.MAC = "00:00:00:00:00:00"
		}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				iface.Addrs = append(iface.Addrs, prefix)
			}
		}
		all = append(all, iface)
	}
	return all, nil
}

// Addresses lists, in order and once each, the addresses that keep accepts.
func Addresses(interfaces []Interface, keep func(netip.Addr) bool) []string {
	var addrs []netip.Addr
	for _, iface := range interfaces {
		for _, prefix := range iface.Addrs {
			if keep(prefix.Addr()) {
				addrs = append(addrs, prefix.Addr())
			}
		}
	}
	slices.SortFunc(addrs, netip.Addr.Compare)
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = addr.String()
	}
	return slices.Compact(texts)
}
