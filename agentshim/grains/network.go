package grains

import (
	"context"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/netinfo"
	"github.com/brinemesh/brine/internal/value"
)

func (h *host) network(ctx context.Context) {
	all, _ := netinfo.Interfaces()
	var both, only4, only6, macs value.Map
	for _, iface := range all {
		var v4, v6 []string
		for _, prefix := range iface.Addrs {
			if prefix.Addr().Is4() {
				v4 = append(v4, prefix.Addr().String())
			} else {
				v6 = append(v6, prefix.Addr().String())
			}
		}
		both.Set(iface.Name, value.From(slices.Concat(v4, v6)))
		only4.Set(iface.Name, value.From(v4))
		only6.Set(iface.Name, value.From(v6))
		if iface.MAC != "" {
			macs.Set(iface.Name, iface.MAC)
		}
	}
	h.set("ip_interfaces", &both, "ip4_interfaces", &only4, "ip6_interfaces", &only6, "hwaddr_interfaces", &macs)
	h.set("ipv4", netinfo.Addresses(all, netip.Addr.Is4), "ipv6", netinfo.Addresses(all, netip.Addr.Is6), "fqdns", &value.List{})
	if value.Truthy(h.opts.Get("enable_fqdns_grains")) && !h.blocked("fqdns") {
		h.set("fqdns", netinfo.Names(ctx, netinfo.Addresses(all, netip.Addr.IsGlobalUnicast)))
	}
	h.gateways()
	h.resolver()
}

// names may have to wait for DNS, which blocking the grain fqdn avoids.
func (h *host) names(ctx context.Context) {
	name, _ := os.Hostname()
	h.set("localhost", name)
	var addrs []netip.Addr
	if !h.blocked("fqdn") {
		name, addrs = netinfo.Resolve(ctx, h.root, name)
	}
	var v4, v6 []string
	for _, addr := range addrs {
		if addr.Is4() {
			v4 = append(v4, addr.String())
		} else {
			v6 = append(v6, addr.String())
		}
	}
	short, domain, _ := strings.Cut(name, ".")
	h.set("fqdn", name, "host", short, "domain", domain, "fqdn_ip4", v4, "fqdn_ip6", v6)
}

func (h *host) gateways() {
	var v4, v6 any = false, false
	for line := range strings.Lines(h.read("proc/net/route")) {
		if f := strings.Fields(line); len(f) > 7 && f[1] == "00000000" && f[7] == "00000000" {
			little, _ := hex.DecodeString(f[2])
			slices.Reverse(little)
			v4 = gateway(little)
			break
		}
	}
	for line := range strings.Lines(h.read("proc/net/ipv6_route")) {
		if f := strings.Fields(line); len(f) > 9 && f[1] == "00" && f[9] != "lo" {
			big, _ := hex.DecodeString(f[4])
			v6 = gateway(big)
			break
		}
	}
	h.set("ip4_gw", v4, "ip6_gw", v6, "ip_gw", v4 != false || v6 != false)
}

// gateway is a default route's next hop, or true if it has none.
func gateway(bytes []byte) any {
	if addr, ok := netip.AddrFromSlice(bytes); ok && !addr.IsUnspecified() {
		return addr.String()
	}
	return true
}

func (h *host) resolver() {
	found := map[string][]string{}
	for line := range strings.Lines(h.read("etc/resolv.conf")) {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, ";", "#"), "#")
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case fields[0] == "search" || fields[0] == "domain":
			found[fields[0]] = fields[1:]
		default:
			found[fields[0]] = append(found[fields[0]], fields[1:]...)
		}
	}
	servers := found["nameserver"]
	family := func(six bool) []string {
		return slices.DeleteFunc(slices.Clone(servers), func(addr string) bool { return strings.Contains(addr, ":") != six })
	}
	h.set("dns", value.MapOf("nameservers", servers, "ip4_nameservers", family(false), "ip6_nameservers", family(true),
		"sortlist", found["sortlist"], "domain", strings.Join(found["domain"], " "), "search", found["search"], "options", found["options"]))
}
