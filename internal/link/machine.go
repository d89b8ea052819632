package link

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
)

// MachineAddresses gives up to limit addresses that other machines might reach, IPv4 first, or else loopback.
func MachineAddresses(limit int) []string {
	var found []netip.Addr
	all, _ := net.InterfaceAddrs() // loopback will do if the system does not say
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			found = append(found, prefix.Addr())
		}
	}
	if len(found) == 0 {
		return []string{"127.0.0.1"}
	}
	slices.SortStableFunc(found, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
	var hosts []string
	for _, ip := range found[:min(len(found), limit)] {
		hosts = append(hosts, ip.String())
	}
	return hosts
}
