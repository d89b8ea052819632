package junos

import (
	"cmp"
	"context"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// first returns the first element with a name. Devices with several routing engines nest them deeper.
func first(reply *netconf.Node, name string) *netconf.Node {
	if found := reply.Below(name); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	reply, err := s.rpc(ctx, "get-software-information", "")
	if err != nil {
		return driver.Facts{}, err
	}
	// The user may lack the right to these.
	extra := &netconf.Node{}
	for _, operation := range []string{
		"<get-chassis-inventory/>", "<get-system-uptime-information/>",
		`<get-configuration database="committed" inherit="inherit"><configuration><system><domain-name/></system></configuration></get-configuration>`,
	} {
		if reply, err := s.Call(ctx, operation, 0); err == nil {
			extra.Children = append(extra.Children, reply)
		} else if !refused(err) {
			return driver.Facts{}, err
		}
	}
	software := first(reply, "software-information")
	f := driver.Facts{
		Vendor: "Juniper", Hostname: software.Text("host-name"), FQDN: software.Text("host-name"), Model: strings.ToUpper(software.Text("product-model")),
		OSVersion:    cmp.Or(software.Text("junos-version"), scrape.Text(software.Text("package-information/comment")).Find(`\[(.*)\]`)),
		SerialNumber: first(extra, "chassis").Text("serial-number"), Uptime: cmp.Or(scrape.Float(first(extra, "up-time").Attr("seconds")), -1),
	}
	if domain := first(extra, "system").Text("domain-name"); domain != "" {
		f.FQDN += "." + domain
	}
	reply, err = s.rpc(ctx, "get-interface-information", "<terse/>")
	for _, port := range reply.Below("physical-interface") {
		f.Interfaces = append(f.Interfaces, port.Text("name"))
	}
	return f, err
}

func (s *session) Interfaces(ctx context.Context) (map[string]driver.Interface, error) {
	reply, err := s.rpc(ctx, "get-interface-information", "")
	all := map[string]driver.Interface{}
	for _, port := range reply.Below("physical-interface") {
		link := driver.Interface{
			Up: port.Text("oper-status") == "up", Enabled: port.Text("admin-status") != "down", Description: port.Text("description"),
			LastFlapped: cmp.Or(scrape.Float(port.Find("interface-flapped").Attr("seconds")), -1), MTU: scrape.Int(port.Text("mtu")),
			Speed: speed(port), MAC: scrape.MAC(cmp.Or(port.Text("current-physical-address"), "None")), // NAPALM's word for none
		}
		all[port.Text("name")] = link
		for _, unit := range port.All("logical-interface") {
			link.Enabled, link.Description = unit.Find("if-config-flags/iff-down") == nil, unit.Text("description")
			all[unit.Text("name")] = link
		}
	}
	return all, err
}

func speed(port *netconf.Node) float64 {
	t := scrape.Text(port.Text("speed"))
	if t.Has(`(?i)^auto`) {
		t = scrape.Text(port.Text("ethernet-autonegotiation/link-partner-speed"))
	}
	if gigabits := t.Find(`(?i)([\d.]+) ?gbps`); gigabits != "" {
		return scrape.Float(gigabits) * 1000
	}
	return scrape.Float(cmp.Or(t.Find(`(\d+)`), "-1"))
}

func (s *session) IPAddrs(ctx context.Context) (driver.IPAddrs, error) {
	reply, err := s.rpc(ctx, "get-interface-information", "<terse/>")
	all := driver.IPAddrs{}
	for _, unit := range reply.Below("logical-interface") {
		for _, family := range unit.All("address-family") {
			for _, address := range family.All("interface-address") {
				if strings.HasPrefix(family.Text("address-family-name"), "inet") {
					scrape.AddPrefix(all, unit.Text("name"), address.Text("ifa-local"))
				}
			}
		}
	}
	return all, err
}

// ARP gives as the age the seconds until an entry expires, as NAPALM does.
func (s *session) ARP(ctx context.Context, vrf string) (all []driver.ARPEntry, err error) {
	arguments := "<expiration-time/><no-resolve/>"
	if vrf != "" {
		arguments += netconf.Element("vpn", vrf)
	}
	reply, err := s.rpc(ctx, "get-arp-table-information", arguments)
	for _, e := range reply.Below("arp-table-entry") {
		all = append(all, driver.ARPEntry{
			Interface: e.Text("interface-name"), MAC: scrape.MAC(e.Text("mac-address")), IP: e.Text("ip-address"),
			Age: scrape.Float(cmp.Or(e.Text("time-to-expire"), "-1")),
		})
	}
	return all, err
}

// MACs asks for a switch's table and then for a router's, since a device knows only its own.
func (s *session) MACs(ctx context.Context) (all []driver.MACEntry, err error) {
	answered := false
	for _, name := range []string{"get-ethernet-switching-table-information", "get-bridge-mac-table"} {
		var reply *netconf.Node
		if reply, err = s.rpc(ctx, name, "<extensive/>"); err != nil && !refused(err) {
			return nil, err
		}
		if all = macs(reply); len(all) > 0 {
			return all, nil
		}
		answered = answered || err == nil || strings.Contains(err.Error(), "l2-learning")
	}
	if answered {
		return nil, nil
	}
	return nil, err
}

func macs(reply *netconf.Node) (all []driver.MACEntry) {
	for _, style := range []struct{ entry, address, port, vlan string }{
		{"mac-table-entry", "mac-address", "mac-interface", "mac-vlan-tag"},
		{"l2ng-l2ald-mac-entry-vlan", "l2ng-l2-mac-address", "l2ng-l2-mac-logical-interface", "l2ng-l2-vlan-id"},
		{"l2ald-mac-entry", "l2-mac-address", "l2-mac-logical-interface", "l2-bridge-vlan"},
	} {
		for _, e := range reply.Below(style.entry) {
			ports := e.Below(style.port)
			for i, address := range e.Below(style.address) {
				entry := driver.MACEntry{
					MAC: scrape.MAC(strings.TrimSpace(address.Value)), VLAN: scrape.Int(e.Text(style.vlan)), Static: e.Text("mac-type") == "Static", Active: true,
				}
				if i < len(ports) {
					entry.Interface = strings.TrimSpace(ports[i].Value)
				}
				if entry.MAC != "*" { // the entry for flooding
					all = append(all, entry)
				}
			}
		}
	}
	return all
}

func (s *session) LLDP(ctx context.Context) (map[string][]driver.LLDPNeighbor, error) {
	summary, err := s.rpc(ctx, "get-lldp-neighbors-information", "")
	all := map[string][]driver.LLDPNeighbor{}
	for _, row := range summary.Below("lldp-neighbor-information") {
		port := cmp.Or(row.Text("lldp-local-interface"), row.Text("lldp-local-port-id"))
		if all[port] != nil {
			continue
		}
		detail, err := s.rpc(ctx, "get-lldp-interface-neighbors", netconf.Element("interface-device", port))
		if refused(err) { // older switches and firewalls
			detail, err = s.rpc(ctx, "get-lldp-interface-neighbors-information", netconf.Element("interface-name", port))
		}
		if err != nil {
			return nil, err
		}
		for _, n := range detail.Below("lldp-neighbor-information") {
			all[port] = append(all[port], driver.LLDPNeighbor{
				ParentInterface: n.Text("lldp-local-parent-interface-name"), ChassisID: scrape.MAC(n.Text("lldp-remote-chassis-id")),
				Port: n.Text("lldp-remote-port-id"), PortDescription: n.Text("lldp-remote-port-description"),
				SystemName: n.Text("lldp-remote-system-name"), SystemDescription: n.Text("lldp-system-description/lldp-remote-system-description"),
				Capabilities: scrape.Roles(n.Text("lldp-remote-system-capabilities-supported")), Enabled: scrape.Roles(n.Text("lldp-remote-system-capabilities-enabled")),
			})
		}
	}
	return all, err
}
