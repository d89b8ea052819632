package filters

import (
	"encoding/hex"
	"net/netip"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func networkFilters() []*py.Builtin {
	test := func(name string, versions ...int) *py.Builtin {
		return py.Def(name+"(ip_addr, options=None)", func(c py.Call) any { return len(matching(c, c.Args[:1], versions)) > 0 })
	}
	sieve := func(name string, versions ...int) *py.Builtin {
		return py.Def(name+"(value, options=None)", func(c py.Call) any {
			return eachAddress(c, versions, func(a address) any { return a.String() })
		})
	}
	derive := func(name string, fn func(py.Call, address) any) *py.Builtin {
		return py.Def(name+"(value, options=None, version=None)", func(c py.Call) any {
			versions := []int{4, 6}
			if c.Bool(2) {
				versions = []int{c.Int(2)}
			}
			found := eachAddress(c, versions, func(a address) any { return fn(c, a) })
			if !py.Truthy(found) {
				return nil
			}
			return found
		})
	}
	return []*py.Builtin{
		test("is_ip", 4, 6), test("is_ipv4", 4), test("is_ipv6", 6),
		sieve("ipaddr", 4, 6), sieve("ipv4", 4), sieve("ipv6", 6),
		derive("ip_host", func(_ py.Call, a address) any { return address{a.Addr, a.bits, true}.String() }),
		derive("network_size", func(c py.Call, a address) any { return c.Arithmetic("**", int64(2), int64(a.BitLen()-a.bits)) }),
		derive("network_hosts", hosts),
		py.Def("filter_by_networks(values, networks)", filterByNetworks),
		py.Def("ipwrap(data)", func(c py.Call) any {
			if items, ok := value.Items(c.Args[0]); ok {
				return convert(c.Run, items, bracketed)
			}
			return bracketed(c.Args[0])
		}),
		py.Def("mac_str_to_bytes(mac_str)", macBytes),
	}
}

// matching returns the addresses among items that have the properties which the
// second argument lists, version by version.
func matching(c py.Call, items []any, versions []int) (found []address) {
	var options []string
	if c.Bool(1) {
		options = strings.Split(c.Text(1), ",")
	}
	for _, version := range versions {
		for _, item := range items {
			c.Step(1 + 8*len(options))
			a, ok := parseAddress(py.Defined(item))
			lacks := func(option string) bool { return !a.is(strings.TrimSpace(option)) }
			if ok && (version == 4 && a.Is4() || version == 6 && a.Is6()) && !slices.ContainsFunc(options, lacks) {
				found = append(found, a)
			}
		}
	}
	return found
}

// eachAddress applies fn to a subject that is an address, or to those in a list.
func eachAddress(c py.Call, versions []int, fn func(address) any) any {
	if _, single := py.Text(c.Args[0]); single {
		if found := matching(c, c.Args[:1], versions); found != nil {
			return fn(found[0])
		}
		return nil
	}
	if v := c.Args[0]; !isList(v) && !is[value.Tuple](v) && !is[*py.Generator](v) {
		return nil
	}
	results := c.List(nil)
	for _, a := range matching(c, c.All(0), versions) {
		results.Items = c.Append(results.Items, fn(a))
	}
	return results
}

func hosts(c py.Call, a address) any {
	network, hostBits := a.network(), a.BitLen()-a.bits
	c.Grow(0, 1<<min(hostBits, 30))
	var all []any
	for ip := network.Addr(); network.Contains(ip); ip = ip.Next() {
		all = c.Append(all, ip.String())
	}
	if hostBits > 1 && a.Is4() {
		all = all[1 : len(all)-1]
	} else if hostBits > 1 {
		all = all[1:]
	}
	return value.NewList(all...)
}

func mustParseAddress(c py.Call, v any) address {
	a, ok := parseAddress(py.Defined(v))
	if !ok {
		panic(py.Errorf("%s(): %s is not an IP address or network", c.Name(), py.Brief(v)))
	}
	return a
}

func filterByNetworks(c py.Call) any {
	if c.Args[1] == nil {
		return c.Args[0]
	}
	var networks []netip.Prefix
	for _, item := range c.All(1) {
		a := mustParseAddress(c, item)
		if a.network().Addr() != a.Addr {
			panic(py.Errorf("filter_by_networks(): %v has host bits set; write %v", a, a.network()))
		}
		networks = append(networks, a.network())
	}
	sift := func(ips any) any {
		var kept []any
		for _, ip := range c.Items(ips) {
			for _, network := range networks {
				if c.Step(1); network.Contains(mustParseAddress(c, ip).WithZone("")) {
					kept = c.Append(kept, ip)
				}
			}
		}
		return value.NewList(kept...)
	}
	byInterface, ok := c.Args[0].(*value.Map)
	if !ok {
		return sift(c.Args[0])
	}
	result := c.Dict(byInterface.Len())
	for name, ips := range byInterface.All() {
		c.Put(result, name, sift(ips))
	}
	return result
}

func bracketed(v any) any {
	a, ok := parseAddress(v)
	if !ok || a.Is4() {
		return v
	} else if a.hasPrefix {
		panic(py.Errorf("ipwrap() needs an address, not the network %v", a))
	}
	return "[" + a.String() + "]"
}

func macBytes(c py.Call) any {
	digits := c.Text(0)
	if len(digits) == len("00:11:22:33:44:55") {
		digits = strings.ReplaceAll(digits, digits[2:3], "")
	}
	mac, err := hex.DecodeString(digits)
	if err != nil || len(mac) != 6 {
		panic(py.Errorf("%s is not a MAC address", py.Brief(c.Args[0])))
	}
	return mac
}
