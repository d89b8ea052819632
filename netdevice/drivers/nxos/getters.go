package nxos

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/brinemesh/brine/netdevice/cisco"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	out, err := scrape.RunAll(ctx, s, "show version", "show hostname", "show hosts", "show interface status")
	if err != nil {
		return driver.Facts{}, err
	}
	version, domain := out[0], out[2].Find(`Default domain.* is (.*)`)
	f := driver.Facts{
		Vendor: "Cisco", Hostname: out[1].Find(`(\S+)`), Uptime: scrape.Seconds(version.Find(` uptime is (.*)`)),
		Model:     version.Find(`^ +cisco (.* [Cc]hassis)`, `^ +cisco (.*) \(.*hassis`),
		OSVersion: version.Find(`^ *(?:system|NXOS): +version (\S+)`),
	}
	if f.Uptime < 0 {
		return f, version.Unexpected("show version")
	}
	if strings.Count(f.Hostname, ".") >= 2 {
		f.FQDN, f.Hostname = f.Hostname, strings.TrimSuffix(f.Hostname, "."+domain)
	} else if domain != "" {
		f.FQDN = f.Hostname + "." + domain
	}
	for _, m := range out[3].All(`^([A-Za-z]\S*\d)\s`) {
		f.Interfaces = append(f.Interfaces, cisco.LongName(m[1]))
	}
	inventory, err := scrape.Optional(scrape.Run(ctx, s, "show inventory | json"))
	if err == nil && !inventory.Has(`ROW_inv`) { // older releases print no JSON
		inventory, err = scrape.Run(ctx, s, "show inventory")
	}
	f.SerialNumber = inventory.Find(`"name": *"(?:\\")?Chassis\\?"[^}]*"serialnum": *"(.*?)"`, `^NAME: "Chassis".*\n.*SN: *(\w*)`)
	return f, err
}

func (s *session) Interfaces(ctx context.Context) (map[string]driver.Interface, error) {
	parts, err := scrape.RunSections(ctx, s, "show interface", `^\S*\d is `)
	all := map[string]driver.Interface{}
	for _, part := range parts {
		name := part.Find(`\A(\S+)`)
		if !part.Has(`\A.*line protocol`) {
			name = cisco.LongName(name)
		}
		all[name] = driver.Interface{
			Up:      part.Find(`\A.*line protocol is (\w+)`, `\A\S+ is (\w+)`) == "up",
			Enabled: !part.Has(`\A.*[Aa]dministratively down|^admin state is down`), LastFlapped: -1,
			// Some releases leave out the newline after a description.
			Description: part.Find(`^\s+Description: (.*)  (?:MTU|Internet)`, `^\s+Description: (.*)`),
			MTU:         cmp.Or(part.Int(`\sMTU (\d+) bytes`), -1), Speed: scrape.Float(cmp.Or(part.Find(`, +BW (\d+) Kbit`), "-1000")) / 1000,
			MAC: scrape.MAC(part.Find(`^\s+Hardware: .*, +address: +(\S+) `)),
		}
	}
	return all, err
}

func (s *session) IPAddrs(ctx context.Context) (driver.IPAddrs, error) {
	const heading = `^(\S+), Interface status`
	v4, err := scrape.RunTable(ctx, s, "show ip interface vrf all", `(?i)interface status`)
	if err != nil {
		return nil, err
	}
	v6, err := scrape.Optional(scrape.Run(ctx, s, "show ipv6 interface vrf all"))
	all, name := driver.IPAddrs{}, ""
	for _, part := range v4.Sections(heading) {
		if name = part.Find(heading); part.Has(`IP address`) {
			all.AddFamily(name, "ipv4")
		}
		for _, m := range part.All(`IP address: (\S+), IP subnet: [\d.]+(/\d+)`) {
			scrape.AddPrefix(all, name, m[1]+m[2])
		}
	}
	if name != "" && v6 != "" { // NAPALM gives the last IPv4 interface both families
		all.AddFamily(name, "ipv6")
	}
	for _, part := range v6.Sections(heading) {
		name := part.Find(heading)
		all.AddFamily(name, "ipv6")
		for _, m := range part.All(`^ +(?:IPv6 address: +)?([[:xdigit:]:]+)(/\d+)? .*\[VALID`) {
			scrape.AddPrefix(all, name, m[1]+cmp.Or(m[2], part.Find(`IPv6 subnet: +\S+(/\d+)`), "/64"))
		}
		scrape.AddPrefix(all, name, part.Find(`link-local address: (\S+) .*\[VALID`)+"/64")
	}
	return all, err
}

func (s *session) ARP(ctx context.Context, vrf string) (all []driver.ARPEntry, err error) {
	if err := cli.Word("vrf", vrf); err != nil {
		return nil, err
	}
	table, err := scrape.RunTable(ctx, s, "show ip arp vrf "+cmp.Or(vrf, "all")+" | exc INCOMPLETE", `^Address +Age`)
	for _, m := range table.All(`^([\d.]+) +(\S+) +([[:xdigit:].]{14}) +(\S+)`) {
		age := scrape.Seconds(m[2])
		if scrape.Text(m[2]).Has(`^[\d.]+$`) { // under a second
			age = math.Round(scrape.Float(m[2])*10) / 10
		}
		all = append(all, driver.ARPEntry{IP: m[1], Age: age, MAC: scrape.MAC(m[3]), Interface: m[4]})
	}
	return all, err
}

func (s *session) MACs(ctx context.Context) (all []driver.MACEntry, err error) {
	table, err := scrape.RunTable(ctx, s, "show mac address-table", `MAC Address`)
	// After the type come the age, two flags and the ports, which may go on in further lines.
	for _, m := range table.All(`(\S+) +([[:xdigit:]]{4}\.[[:xdigit:]]{4}\.[[:xdigit:]]{4}) +(\S+)(?: +\S+){3}(.*(?:\n {20,}\S.*)*)`) {
		kind := strings.ToLower(m[3])
		entry := driver.MACEntry{
			MAC: scrape.MAC(m[2]), VLAN: scrape.Int(strings.TrimLeft(m[1], "*+GOCE~")), Active: kind == "dynamic", Moves: -1, LastMove: -1,
			Static: slices.Contains([]string{"static", "self", "system"}, kind),
		}
		for port := range strings.FieldsSeq(strings.ReplaceAll(m[4], "vPC Peer-Link", "vPC-Peer-Link")) {
			if entry.Interface = cisco.LongName(port); entry.Static && scrape.Text(port).Has(`(?i)^cpu$|router|switch`) {
				entry.Interface = ""
			}
			all = append(all, entry)
		}
	}
	return all, err
}

func (s *session) LLDP(ctx context.Context) (map[string][]driver.LLDPNeighbor, error) {
	detail, err := scrape.RunTable(ctx, s, "show lldp neighbors detail", `^Chassis id|^Total entries|^Capability codes`)
	if err != nil && strings.Contains(err.Error(), "No neighbour") {
		err = nil
	}
	all := map[string][]driver.LLDPNeighbor{}
	for _, entry := range detail.Sections(`^Chassis id`) {
		port := cisco.LongName(entry.Find(`^Local Port id:(.*)`))
		all[port] = append(all[port], cisco.Neighbor(entry))
	}
	return all, err
}
