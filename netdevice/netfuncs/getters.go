package netfuncs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/policy/funcs"
)

type arpArgs struct {
	Interface string `arg:"interface" help:"Keep the entries of this interface."`
	IP        string `arg:"ipaddr" help:"Keep the entries of this IP address."`
	MAC       string `arg:"macaddr" help:"Keep the entries of this MAC address."`
	VRF       string `arg:"vrf,keyword" help:"List this VRF."`
}

type macArgs struct {
	MAC       string `arg:"address" help:"Keep the entries of this MAC address."`
	Interface string `arg:"interface" help:"Keep the entries of this interface."`
	VLAN      int    `arg:"vlan" help:"Keep the entries of this VLAN."`
}

type lldpArgs struct {
	Interface string `arg:"interface" help:"Keep the neighbours on this interface."`
}

type configArgs struct {
	Source string `arg:"source" default:"all" help:"running, startup, candidate or all."`
}

type pingArgs struct {
	Destination string `arg:"destination,required" help:"Name or address to ping."`
	Source      string `arg:"source" help:"Address to send from."`
	TTL         int    `arg:"ttl" help:"Most hops."`
	Timeout     int    `arg:"timeout" help:"Seconds to wait for each answer."`
	Size        int    `arg:"size" help:"Bytes in each request."`
	Count       int    `arg:"count" help:"Number of requests."`
	VRF         string `arg:"vrf" help:"VRF to send from."`
}

type neighborArgs struct {
	Neighbor string `arg:"neighbor" help:"Keep the neighbour with this address."`
}

type routeArgs struct {
	Destination string `arg:"destination,required" help:"Address or prefix."`
	Protocol    string `arg:"protocol" help:"Keep the routes of this protocol, such as bgp or static."`
}

// getter defines a function that asks a driver's optional interface T, and changes nothing.
func getter[T, A, Out any](name, doc string, ask func(context.Context, T, A) (Out, error)) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, a A) (any, error) {
		out, err := use(c, func(v visit) (Out, error) {
			return line.Read(v.ctx, v.Line, func(t T) (Out, error) { return ask(v.ctx, t, a) })
		})
		return reply(driver.Value(out), "", err), nil
	})
}

func plain[T, Out any](name, doc string, ask func(T, context.Context) (Out, error)) *funcs.Func {
	return getter(name, doc, func(ctx context.Context, t T, _ funcs.None) (Out, error) { return ask(t, ctx) })
}

// connect opens a session if there is none. One that can only be polled, as by
// SNMP, has no connection that would show a dead device, so that is asked.
func connect(v visit) (bool, error) {
	session, err := v.Line.Session(v.ctx)
	switch session := session.(type) {
	case driver.Commander, driver.Configurer:
	case driver.FactsGetter:
		_, err = session.Facts(v.ctx)
	}
	return err == nil, err
}

func getterFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("test.ping", "Return True if there is a session with the device, and else say why not.",
			func(c *funcs.Call, _ funcs.None) (any, error) { return use(c, connect) }),
		funcs.Define("net.connected", "Say whether there is a session with the device.", func(c *funcs.Call, _ funcs.None) (any, error) {
			up, _ := use(c, connect) // test.ping gives the reason
			return value.MapOf("out", up), nil
		}),
		plain("net.facts", "Return the device's name, model, version and uptime.", driver.FactsGetter.Facts),
		plain("net.interfaces", "Return the state of each interface.", driver.InterfacesGetter.Interfaces),
		plain("net.ipaddrs", "Return the addresses of each interface.", driver.IPAddrsGetter.IPAddrs),
		getter("net.arp", "Return the ARP table.", getARP),
		getter("net.mac", "Return the MAC address table.", getMACs),
		getter("net.lldp", "Return the LLDP neighbours of each interface.", getLLDP),
		getter("net.config", "Return the device's configurations, with secrets hidden.", getConfig),
		getter("net.ping", "Ping an address from the device.", ping),
		getter("bgp.neighbors", "Return the BGP neighbours, by VRF and remote AS.",
			func(ctx context.Context, g driver.BGPGetter, a neighborArgs) (driver.BGPNeighbors, error) {
				return g.BGPNeighbors(ctx, a.Neighbor)
			}),
		getter("route.show", "Return the routes to an address or a prefix.",
			func(ctx context.Context, g driver.RouteGetter, a routeArgs) (map[string][]driver.Route, error) {
				return g.Routes(ctx, a.Destination, a.Protocol)
			}),
	}
}

// differs reports whether a filter is set, and to something else.
func differs[T comparable](filter, v T) bool {
	var unset T
	return filter != unset && filter != v
}

func getARP(ctx context.Context, g driver.ARPGetter, a arpArgs) ([]driver.ARPEntry, error) {
	entries, err := g.ARP(ctx, a.VRF)
	return slices.DeleteFunc(entries, func(e driver.ARPEntry) bool {
		return differs(a.Interface, e.Interface) || differs(a.IP, e.IP) || differs(strings.ToUpper(a.MAC), strings.ToUpper(e.MAC))
	}), err
}

func getMACs(ctx context.Context, g driver.MACGetter, a macArgs) ([]driver.MACEntry, error) {
	entries, err := g.MACs(ctx)
	return slices.DeleteFunc(entries, func(e driver.MACEntry) bool {
		return differs(a.Interface, e.Interface) || differs(a.VLAN, e.VLAN) || differs(strings.ToUpper(a.MAC), strings.ToUpper(e.MAC))
	}), err
}

func getLLDP(ctx context.Context, g driver.LLDPGetter, a lldpArgs) (any, error) {
	all, err := g.LLDP(ctx)
	if a.Interface == "" {
		return all, err
	}
	one := map[string]any{a.Interface: nil}
	if neighbors, ok := all[a.Interface]; ok {
		one[a.Interface] = neighbors
	}
	return one, err
}

func getConfig(ctx context.Context, g driver.ConfigGetter, a configArgs) (driver.Config, error) {
	if !slices.Contains([]string{"running", "startup", "candidate", "all"}, a.Source) {
		return driver.Config{}, fmt.Errorf("source must be running, startup, candidate or all, not %.40q", a.Source)
	}
	config, err := g.Config(ctx, a.Source)
	for _, text := range []*string{&config.Running, &config.Startup, &config.Candidate} {
		*text = confmask.Mask(*text)
	}
	return config, err
}

func ping(ctx context.Context, p driver.Pinger, a pingArgs) (map[string]driver.Ping, error) {
	result, err := p.Ping(ctx, driver.PingRequest{
		Destination: a.Destination, Source: a.Source, VRF: a.VRF, TTL: a.TTL, Timeout: a.Timeout, Size: a.Size, Count: a.Count,
	})
	return map[string]driver.Ping{"success": result}, err
}
