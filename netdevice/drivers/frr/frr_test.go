package frr

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/drivers/plain"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/netlab"
)

const peering = `router bgp LOCAL
 no bgp ebgp-requires-policy
 neighbor 192.0.2.PEER remote-as PEER
 neighbor 192.0.2.PEER timers connect 1
 address-family ipv4 unicast
  redistribute static
ip route 198.51.LOCAL.0/24 blackhole
interface eth0
 description who? Zoë
`

type router struct {
	*session
	device *netlab.Device
}

func (r router) apply(t *testing.T, c driver.Change) string {
	t.Helper()
	diff, err := r.Apply(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

func TestRealFRR(t *testing.T) {
	if !need.OwnNetwork(t) {
		return
	}
	lab := netlab.New(t)
	var routers []router
	for _, ends := range []string{"12", "21"} {
		device := lab.Start("r"+ends[:1], netlab.FRR)
		r := router{netlab.Open[*session](t, Driver, device.Options(netlab.CLIUser)), device}
		change := driver.Change{Text: strings.NewReplacer("LOCAL", ends[:1], "PEER", ends[1:]).Replace(peering)}
		before := device.Running()
		preview, err := r.Diff(t.Context(), change)
		if err != nil || !strings.Contains(preview, "+  redistribute static") || device.Running() != before {
			t.Fatalf("preview: %s, %v", preview, err)
		}
		if diff := r.apply(t, change); len(diff) != len(preview) {
			t.Errorf("foresaw\n%s\nand did\n%s", preview, diff)
		}
		if again, err := r.Diff(t.Context(), change); again != "" || err != nil {
			t.Errorf("a second time: %s, %v", again, err)
		}
		routers = append(routers, r)
	}
	r := routers[0]
	t.Run("routing", r.routing)
	t.Run("getters", r.getters)
	t.Run("as a plain command line", r.plain)
	t.Run("failed changes", r.failedChanges)
	t.Run("restore", r.restore)
	t.Run("replace", r.replace)
	t.Run("values stay values", r.values)
	t.Run("a cut link", r.cutLink)
}

func (r router) routing(t *testing.T) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		routes, err := r.Routes(t.Context(), "198.51.2.7", "bgp")
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("no route from the peer: %v", err)
		}
		if hops := routes["198.51.2.0/24"]; len(hops) == 1 && hops[0].NextHop == "192.0.2.2" && hops[0].Preference == 20 {
			break
		}
	}
	all, err := r.BGPNeighbors(t.Context(), "192.0.2.2")
	if n := all["global"][2]; err != nil || len(n) != 1 || !n[0].Up || n[0].AcceptedPrefixes != 1 || n[0].Holdtime != 180 || n[0].LocalAddress != "192.0.2.1" {
		t.Errorf("neighbours: %+v, %v", all, err)
	}
	if none, err := r.Routes(t.Context(), "2001:db8::/32", ""); len(none) != 0 || err != nil {
		t.Errorf("routes: %v, %v", none, err)
	}
	if p, err := r.Ping(t.Context(), driver.PingRequest{Destination: "192.0.2.2", Count: 2}); err != nil || len(p.Results) == 0 || p.Results[0].IP != "192.0.2.2" {
		t.Errorf("ping: %+v, %v", p, err)
	}
}

func (r router) getters(t *testing.T) {
	if f, err := r.Facts(t.Context()); err != nil || f.Hostname != "r1" || !slices.Contains(f.Interfaces, "eth0") || f.OSVersion == "" {
		t.Errorf("facts: %+v, %v", f, err)
	}
	if all, err := r.Interfaces(t.Context()); err != nil || !all["eth0"].Up || all["eth0"].Description != "who? Zoë" || all["eth0"].MTU != 1500 {
		t.Errorf("interfaces: %+v, %v", all, err)
	}
	if all, err := r.IPAddrs(t.Context()); err != nil || all["eth0"]["ipv4"]["192.0.2.1"].Length != 24 {
		t.Errorf("addresses: %+v, %v", all, err)
	}
	if _, err := r.Save(t.Context()); err != nil || !strings.Contains(r.device.Run("cat", "/etc/frr/frr.conf"), "router bgp 1") {
		t.Errorf("save: %v", err)
	}
}

func (r router) plain(t *testing.T) {
	all := plain.Drivers()
	d := all[slices.IndexFunc(all, func(d driver.Driver) bool { return d.Name == "cumulus_vtysh" })]
	shell := netlab.Open[driver.Commander](t, d, r.device.Options(netlab.CLIUser))
	if got, err := shell.CLI(t.Context(), "show running-config"); err != nil || got+"\n" != r.device.Running() {
		t.Errorf("%q, %v", got, err)
	}
}

func (r router) failedChanges(t *testing.T) {
	before := r.device.Running()
	for last, want := range map[string]string{
		"ip rout3 nonsense":      "refused `ip rout3 nonsense`",
		"router bgp 7":           "refused `router bgp 7`",
		"do write memory":        "is a command",
		"hostname a\rip route x": "nothing was sent",
		"exit\nquit":             "leaves the configuration mode",
	} {
		for _, replace := range []bool{false, true} {
			if replace && last == "router bgp 7" {
				continue
			}
			text := "ip route 203.0.113.0/24 blackhole\nrouter bgp 1\n neighbor 192.0.2.2 password hunter2\n" + last
			_, err := r.Apply(t.Context(), driver.Change{Text: text, Replace: replace})
			if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, driver.ErrNotUndone) || r.device.Running() != before {
				t.Fatalf("%q: %v\n%s", last, err, r.device.Running())
			}
		}
	}
}

func (r router) restore(t *testing.T) {
	before := r.device.Running()
	snapshot, err := r.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"no router bgp 1\nrouter bgp 5\n neighbor 192.0.2.9 remote-as 9",
		"router bgp 1\nneighbor 192.0.2.2 remote-as 3\nneighbor 192.0.2.2 description a b\naddress-family ipv6 unicast\nnetwork 2001:db8::/32\nexit-address-family\nbgp ebgp-requires-policy",
		"interface lo\n ip address 203.0.113.1/32\n description x\ninterface eth0\n no description\ninterface ghost\nvrf red\n ip route 10.0.0.0/8 blackhole",
		"ip prefix-list P permit 10.0.0.0/8\nroute-map M permit 10\n match ip address prefix-list P\n set metric 5\nno ip route 10.9.0.0/16 blackhole",
		"password hunter2\nlog syslog informational\nhostname other",
	} {
		if diff := r.apply(t, driver.Change{Text: text}); diff == "" || strings.Contains(diff, "hunter2") {
			t.Errorf("%q gives the diff %q", text, diff)
		}
		if err := r.Restore(t.Context(), snapshot); err != nil || r.device.Running() != before {
			t.Fatalf("after %q: %v\n%s", text, err, r.device.Running())
		}
	}
}

func (r router) replace(t *testing.T) {
	change := driver.Change{Replace: true, Text: "router bgp 9\n neighbor 192.0.2.2 remote-as 2\n"}
	diff, running := r.apply(t, change), r.device.Running()
	if !strings.Contains(diff, "-router bgp 1") || !strings.Contains(running, "router bgp 9") || strings.Contains(running, "198.51") {
		t.Errorf("diff:\n%s\nrunning:\n%s", diff, running)
	}
	if again, err := r.Diff(t.Context(), change); again != "" || err != nil {
		t.Errorf("a second time: %s, %v", again, err)
	}
}

func (r router) values(t *testing.T) {
	before := r.device.Running()
	for _, v := range []string{"192.0.2.2\nconfigure terminal\nip route 10.0.0.0/8 blackhole", "192.0.2.?", "192.0.2.2\r", "::1%a\nb"} {
		_, viaCLI := r.CLI(t.Context(), "show ip route "+v)
		_, viaPing := r.Ping(t.Context(), driver.PingRequest{Destination: v})
		_, viaRoutes := r.Routes(t.Context(), v, "")
		if viaCLI == nil || viaPing == nil || viaRoutes == nil {
			t.Errorf("%q: %v, %v, %v", v, viaCLI, viaPing, viaRoutes)
		}
	}
	if _, err := r.CLI(t.Context(), "configure terminal"); err == nil || !strings.Contains(err.Error(), "net.load_config") {
		t.Errorf("got %v", err)
	}
	if _, err := r.Facts(t.Context()); err != nil || r.device.Running() != before {
		t.Errorf("afterwards: %v", err)
	}
}

func (r router) cutLink(t *testing.T) {
	r.device.Cut()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := r.Facts(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
