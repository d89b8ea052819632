package netinfo_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/brinemesh/brine/agentshim/netinfo"
)

func TestResolveFromTheHostsFile(t *testing.T) {
	root := fstest.MapFS{"etc/hosts": {Data: []byte("#192.0.2.9 web1\n192.0.2.1 web1.example.com WEB1 # front\n2001:db8::1 other web1\n")}}
	if got := fmt.Sprint(netinfo.Resolve(t.Context(), root, "web1")); got != "web1.example.com[192.0.2.1 2001:db8::1]" {
		t.Errorf("got %s", got)
	}
}

func TestAddressesAreInNumericOrder(t *testing.T) {
	on := func(texts ...string) (iface netinfo.Interface) {
		for _, text := range texts {
			iface.Addrs = append(iface.Addrs, netip.MustParsePrefix(text))
		}
		return iface
	}
	got := netinfo.Addresses([]netinfo.Interface{on("192.0.2.10/24", "::1/128"), on("192.0.2.9/24", "192.0.2.10/32")}, netip.Addr.Is4)
	if !slices.Equal(got, []string{"192.0.2.9", "192.0.2.10"}) {
		t.Errorf("got %v", got)
	}
}

func TestTheHostHasLoopback(t *testing.T) {
	all, err := netinfo.Interfaces()
	if err != nil || !slices.Contains(netinfo.Addresses(all, netip.Addr.IsLoopback), "127.0.0.1") {
		t.Errorf("got %v, %v", all, err)
	}
}
