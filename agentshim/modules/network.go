package modules

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/netinfo"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type addrsArgs struct {
	Interface any    `arg:"interface" help:"Names or globs of the interfaces to look at."`
	Loopback  bool   `arg:"include_loopback" help:"Also list loopback addresses."`
	CIDR      string `arg:"cidr" help:"List only addresses in this network."`
	Type      string `arg:"type" help:"List only public or only private addresses."`
}

type ifaceArgs struct {
	Iface string `arg:"iface,required" help:"Name of an interface."`
}

type subnetsArgs struct {
	Interfaces any `arg:"interfaces" help:"Names of the interfaces to look at."`
}

type cidrArgs struct {
	CIDR string `arg:"cidr,required" help:"A network, such as 192.0.2.0/24."`
}

func networkFuncs() []*funcs.Func {
	addrs4 := funcs.Define("network.ip_addrs", "List this host's IPv4 addresses.", addresses(netip.Addr.Is4))
	addrs6 := funcs.Define("network.ip_addrs6", "List this host's IPv6 addresses.", addresses(netip.Addr.Is6))
	mac := funcs.Define("network.hw_addr", "Return an interface's hardware address.", ofInterface(func(info *value.Map) any { return info.Text("hwaddr") }))
	return []*funcs.Func{
		addrs4, addrs4.Alias("network.ipaddrs"), addrs6, addrs6.Alias("network.ipaddrs6"), mac, mac.Alias("network.hwaddr"),
		funcs.Define("network.subnets", "List the IPv4 networks that this host is on.", subnets(netip.Addr.Is4)),
		funcs.Define("network.subnets6", "List the IPv6 networks that this host is on.", subnets(netip.Addr.Is6)),
		funcs.Define("network.interfaces", "Describe every network interface.", func(*funcs.Call, funcs.None) (any, error) {
			return describeInterfaces()
		}),
		funcs.Define("network.interface", "List an interface's IPv4 addresses, with their masks.", ofInterface(func(info *value.Map) any { return lookupOr(info, "inet") })),
		funcs.Define("network.interface_ip", "Return an interface's first IPv4 address.", ofInterface(func(info *value.Map) any { return lookupOr(info, "inet:0:address") })),
		funcs.Define("network.in_subnet", "Tell whether this host has an address in a network.", func(c *funcs.Call, a cidrArgs) (any, error) {
			all, err := netinfo.Interfaces()
			if err != nil {
				return nil, err
			}
			addrs := netinfo.Addresses(all, func(addr netip.Addr) bool { return !addr.IsLoopback() })
			return c.Invoke("network.ip_in_subnet", []any{value.From(addrs), a.CIDR}, nil)
		}),
		funcs.Define("network.get_hostname", "Return this host's name.", func(*funcs.Call, funcs.None) (any, error) { return os.Hostname() }),
		funcs.Define("network.get_fqdn", "Return this host's full name.", func(c *funcs.Call, _ funcs.None) (any, error) {
			name, err := os.Hostname()
			fqdn, _ := netinfo.Resolve(c.Ctx, os.DirFS("/"), name)
			return fqdn, err
		}),
	}
}

func lookupOr(info *value.Map, path string) any {
	if found, ok := value.Traverse(info, path, ":"); ok {
		return found
	}
	return ""
}

// chosen lists the interfaces that match any of patterns, or all if it is nil.
func chosen(patterns any) ([]netinfo.Interface, error) {
	all, err := netinfo.Interfaces()
	return slices.DeleteFunc(all, func(iface netinfo.Interface) bool {
		return patterns != nil && !slices.ContainsFunc(funcs.Words(patterns), func(p string) bool { return glob.Match(p, iface.Name) })
	}), err
}

func addresses(family func(netip.Addr) bool) func(*funcs.Call, addrsArgs) (any, error) {
	return func(c *funcs.Call, a addrsArgs) (any, error) {
		interfaces, err := chosen(a.Interface)
		if err != nil {
			return nil, err
		}
		var kept []string
		for _, addr := range netinfo.Addresses(interfaces, func(ip netip.Addr) bool { return family(ip) && (a.Loopback || !ip.IsLoopback()) }) {
			var answer, want any = true, true
			switch {
			case a.CIDR != "":
				answer, err = c.Invoke("network.ip_in_subnet", []any{addr, a.CIDR}, nil)
			case a.Type == "public" || a.Type == "private":
				want = a.Type == "private"
				answer, err = c.Invoke("network.is_private", []any{addr}, nil)
			}
			if err != nil {
				return nil, err
			}
			if answer == want {
				kept = append(kept, addr)
			}
		}
		return kept, nil
	}
}

func subnets(family func(netip.Addr) bool) func(*funcs.Call, subnetsArgs) (any, error) {
	return func(_ *funcs.Call, a subnetsArgs) (any, error) {
		interfaces, err := chosen(a.Interfaces)
		var networks []netip.Prefix
		for _, iface := range interfaces {
			for _, prefix := range iface.Addrs {
				if family(prefix.Addr()) && !prefix.Addr().IsLoopback() {
					networks = append(networks, prefix.Masked())
				}
			}
		}
		slices.SortFunc(networks, netip.Prefix.Compare)
		return each(slices.Compact(networks), netip.Prefix.String), err
	}
}

func ofInterface(view func(info *value.Map) any) func(*funcs.Call, ifaceArgs) (any, error) {
	return func(_ *funcs.Call, a ifaceArgs) (any, error) {
		all, err := describeInterfaces()
		if err != nil {
			return nil, err
		}
		if !all.Has(a.Iface) { // Salt returns this text; it does not fail
			return fmt.Sprintf(`Interface "%s" not in available interfaces: "%s"`, a.Iface, strings.Join(each(all.Keys(), value.Str), `", "`)), nil
		}
		return view(all.Map(a.Iface)), nil
	}
}

func describeInterfaces() (*value.Map, error) {
	interfaces, err := netinfo.Interfaces()
	all := &value.Map{}
	for _, iface := range interfaces {
		info := value.MapOf("up", iface.Up)
		if iface.MAC != "" {
			info.Set("hwaddr", iface.MAC)
		}
		for _, prefix := range iface.Addrs {
			key, addr := describeAddress(iface, prefix)
			others, _ := value.Items(info.Get(key))
			info.Set(key, value.NewList(append(others, addr)...))
		}
		all.Set(iface.Name, info)
	}
	return all, err
}

func describeAddress(iface netinfo.Interface, prefix netip.Prefix) (key string, info *value.Map) {
	addr := prefix.Addr()
	if addr.Is6() {
		scope := "global"
		if addr.IsLoopback() {
			scope = "host"
		} else if addr.IsLinkLocalUnicast() {
			scope = "link"
		}
		return "inet6", value.MapOf("address", addr.String(), "prefixlen", strconv.Itoa(prefix.Bits()), "scope", scope)
	}
	mask, last := net.CIDRMask(prefix.Bits(), 32), addr.As4()
	for i := range last {
		last[i] |= ^mask[i]
	}
	var broadcast any
	if iface.Broadcast && prefix.Bits() < 31 {
		broadcast = netip.AddrFrom4(last).String()
	}
	return "inet", value.MapOf("address", addr.String(), "netmask", net.IP(mask).String(), "broadcast", broadcast, "label", iface.Name)
}
