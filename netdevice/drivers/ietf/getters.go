package ietf

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// get reads the configuration and the state of ietf-system or ietf-interfaces.
func (s *session) get(ctx context.Context, model string) (*netconf.Node, error) {
	namespace := ` xmlns="urn:ietf:params:xml:ns:yang:ietf-` + model + `"/>`
	return s.data(ctx, `<get><filter type="subtree"><`+model+namespace+"<"+model+"-state"+namespace+"</filter></get>")
}

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	data, err := s.get(ctx, "system")
	if err != nil {
		return driver.Facts{}, err
	}
	state := data.Find("system-state")
	f := driver.Facts{
		FQDN: data.Text("system/hostname"), Vendor: state.Text("platform/os-name"), Model: state.Text("platform/machine"),
		OSVersion: cmp.Or(state.Text("platform/os-release"), state.Text("platform/os-version")), Uptime: -1,
	}
	f.Hostname, _, _ = strings.Cut(f.FQDN, ".")
	now, noClock := time.Parse(time.RFC3339, state.Text("clock/current-datetime"))
	if boot, err := time.Parse(time.RFC3339, state.Text("clock/boot-datetime")); err == nil && noClock == nil {
		f.Uptime = now.Sub(boot).Seconds()
	}
	links, err := s.links(ctx)
	f.Interfaces = slices.Sorted(maps.Keys(links))
	return f, err
}

// links has each interface's state and configuration in one element. Older devices keep them apart.
func (s *session) links(ctx context.Context) (map[string]*netconf.Node, error) {
	data, err := s.get(ctx, "interfaces")
	links := map[string]*netconf.Node{}
	for _, n := range append(data.All("interfaces-state/interface"), data.All("interfaces/interface")...) {
		if first := links[n.Text("name")]; first != nil {
			first.Children = append(first.Children, n.Children...)
		} else {
			links[n.Text("name")] = n
		}
	}
	return links, err
}

func (s *session) Interfaces(ctx context.Context) (map[string]driver.Interface, error) {
	links, err := s.links(ctx)
	all := map[string]driver.Interface{}
	for name, n := range links {
		link := driver.Interface{
			Up: n.Text("oper-status") == "up", Enabled: n.Text("enabled") != "false" && n.Text("admin-status") != "down",
			Description: n.Text("description"), LastFlapped: -1, MTU: cmp.Or(scrape.Int(n.Text("ipv4/mtu")), -1),
			Speed: cmp.Or(scrape.Float(n.Text("speed"))/1e6, -1), MAC: scrape.MAC(n.Text("phys-address")),
		}
		if changed, err := time.Parse(time.RFC3339, n.Text("last-change")); err == nil {
			link.LastFlapped = time.Since(changed).Round(time.Second).Seconds()
		}
		all[name] = link
	}
	return all, err
}

func (s *session) IPAddrs(ctx context.Context) (driver.IPAddrs, error) {
	links, err := s.links(ctx)
	all := driver.IPAddrs{}
	for name, n := range links {
		for _, family := range []string{"ipv4", "ipv6"} {
			for _, a := range n.All(family + "/address") {
				length := cmp.Or(scrape.Int(a.Text("prefix-length")), scrape.MaskLength(a.Text("netmask")))
				all.Add(name, family, scrape.IP(a.Text("ip")), length)
			}
		}
	}
	return all, err
}
