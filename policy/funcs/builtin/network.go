package builtin

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// The networks that Python's ipaddress calls private.
const privateNetworks = `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31
	192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
	::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10`

type addrArgs struct {
	Addr string `arg:"ip_addr,required" help:"An IPv4 or IPv6 address."`
}

type calcNetArgs struct {
	addrArgs
	Mask string `arg:"netmask" help:"Its mask or prefix length, unless that follows a slash."`
}

type cidrArgs struct {
	CIDR string `arg:"cidr,required" help:"A network, such as 192.0.2.0/24."`
}

type inSubnetArgs struct {
	Addrs any `arg:"ip_addr,required" help:"An address, or a list of which one is enough."`
	cidrArgs
}

func networkFuncs() []*funcs.Func {
	of := func(name, doc string, derive func(netip.Addr) any) *funcs.Func {
		return funcs.Define(name, doc, func(_ *funcs.Call, a addrArgs) (any, error) {
			addr, err := netip.ParseAddr(a.Addr)
			if err != nil {
				return nil, fmt.Errorf("'%s' is not an IP address", a.Addr)
			}
			return derive(addr), nil
		})
	}
	return []*funcs.Func{
		of("network.is_loopback", "Tell whether an address is a loopback address.", func(addr netip.Addr) any { return addr.IsLoopback() }),
		of("network.is_private", "Tell whether an address is not a public one.", func(addr netip.Addr) any {
			return slices.ContainsFunc(strings.Fields(privateNetworks), func(n string) bool { return netip.MustParsePrefix(n).Contains(addr.Unmap()) })
		}),
		of("network.reverse_ip", "Return the name of an address's PTR record.", reversePointer),
		funcs.Define("network.calc_net", "Return the network that an address is in.", func(_ *funcs.Call, a calcNetArgs) (any, error) {
			prefix, err := parseNetwork(strings.TrimSuffix(a.Addr+"/"+a.Mask, "/"))
			return prefix.Masked().String(), err
		}),
		funcs.Define("network.convert_cidr", "Return a network's address, mask and broadcast address.", convertCIDR),
		funcs.Define("network.ip_in_subnet", "Tell whether an address is in a network.", inSubnet),
	}
}

// parseNetwork reads an address with a prefix length, a mask, or neither.
func parseNetwork(text string) (netip.Prefix, error) {
	host, size, sized := strings.Cut(text, "/")
	addr, _ := netip.ParseAddr(host) // a faulty one makes the prefix invalid
	bits, err := strconv.Atoi(size)
	if !sized {
		bits, err = addr.BitLen(), nil
	} else if ones, width := net.IPMask(net.ParseIP(size).To4()).Size(); width == addr.BitLen() {
		bits, err = ones, nil
	}
	if prefix := netip.PrefixFrom(addr, bits); err == nil && prefix.IsValid() {
		return prefix, nil
	}
	return netip.Prefix{}, fmt.Errorf("'%s' is not an IP network", text)
}

func convertCIDR(_ *funcs.Call, a cidrArgs) (any, error) {
	prefix, err := parseNetwork(a.CIDR)
	if err != nil {
		return nil, err
	}
	first := prefix.Masked().Addr()
	mask, last := net.CIDRMask(prefix.Bits(), first.BitLen()), first.AsSlice()
	for i := range last {
		last[i] |= ^mask[i]
	}
	return value.MapOf("network", first.String(), "netmask", net.IP(mask).String(), "broadcast", net.IP(last).String()), nil
}

func inSubnet(c *funcs.Call, a inSubnetArgs) (any, error) {
	prefix, err := parseNetwork(a.CIDR)
	if err != nil || prefix != prefix.Masked() {
		c.Logger().Error("Invalid CIDR", "cidr", a.CIDR)
		return false, nil
	}
	for _, text := range funcs.Words(a.Addrs) {
		addr, err := netip.ParseAddr(text)
		if err != nil {
			return nil, fmt.Errorf("'%s' is not an IP address", text)
		}
		if prefix.Contains(addr) {
			return true, nil
		}
	}
	return false, nil
}

func reversePointer(addr netip.Addr) any {
	labels, zone := strings.Split(addr.String(), "."), ".in-addr.arpa"
	if addr.Is6() {
		labels, zone = strings.Split(fmt.Sprintf("%x", addr.AsSlice()), ""), ".ip6.arpa"
	}
	slices.Reverse(labels)
	return strings.Join(labels, ".") + zone
}
