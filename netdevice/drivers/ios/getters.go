package ios

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/brinemesh/brine/netdevice/cisco"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	const unknown = "Unknown"
	out, err := scrape.RunAll(ctx, s, "show version", "show hosts", "show ip interface brief")
	if err != nil {
		return driver.Facts{}, err
	}
	version := out[0]
	f := driver.Facts{
		Vendor: "Cisco", FQDN: unknown, Hostname: version.Find(`^ *(\S+) uptime is `), Uptime: scrape.Seconds(version.Find(` uptime is (.*)`)),
		Model:        cmp.Or(version.Find(`(?i)cisco (\S+) .+bytes of`), unknown),
		SerialNumber: cmp.Or(version.Find(`Processor board ID ([^\s,]+)`), unknown),
		OSVersion:    cmp.Or(version.Find(`Cisco IOS Software(?: \[.*?\])?, (.*)`, `IOS \(tm\) (.+Software.*)`), unknown),
	}
	if f.Hostname == "" {
		return f, version.Unexpected("show version")
	}
	if domain := out[1].Find(`Default domain is (\S+)$`); domain != "" {
		f.FQDN = f.Hostname + "." + domain
	}
	for _, m := range out[2].All(`^(\S+) +(?:\S+ +)?(?:YES|NO) `) {
		f.Interfaces = append(f.Interfaces, m[1])
	}
	return f, nil
}

// heading starts the part of an interface.
const heading = `^(\S.*?) is (?:up|down|administratively|reset|deleted|standby|[\w -]+, line protocol)`

func (s *session) Interfaces(ctx context.Context) (map[string]driver.Interface, error) {
	parts, err := scrape.RunSections(ctx, s, "show interfaces", heading)
	all := map[string]driver.Interface{}
	for _, part := range parts {
		speed := scrape.Float(part.Find(`^\s+MTU .*BW (\d+)`))
		switch part.Find(`^\s+MTU .*BW \d+ (\w)`) {
		case "K":
			speed /= 1000
		case "G":
			speed *= 1000
		}
		all[part.Find(heading)] = driver.Interface{
			Up: part.Find(`\A.*line protocol is (\w+)`, `\A.* is (\w+)`) == "up", Enabled: !part.Has(`\A.* is admin`),
			Description: part.Find(`^\s+Description: (.*)`), LastFlapped: -1, MTU: part.Int(`^\s+MTU (\d+)`), Speed: speed,
			MAC: scrape.MAC(part.Find(`^\s+Hardware.*address is ([[:xdigit:].]{14})`)),
		}
	}
	return all, err
}

func (s *session) IPAddrs(ctx context.Context) (driver.IPAddrs, error) {
	v4, err := scrape.RunSections(ctx, s, "show ip interface", heading)
	if err != nil {
		return nil, err
	}
	v6, err := scrape.Optional(scrape.Run(ctx, s, "show ipv6 interface"))
	all := driver.IPAddrs{}
	for _, part := range append(v4, v6.Sections(heading)...) {
		name := part.Find(heading)
		for _, m := range part.All(`^\s+(?:Internet address is|Secondary address) (\S+/\d+)`) {
			scrape.AddPrefix(all, name, m[1])
		}
		scrape.AddPrefix(all, name, part.Find(`link-local address is (\S+)`)+"/10")
		for _, m := range part.All(`^\s+(\S+), subnet is \S+(/\d+)`) {
			scrape.AddPrefix(all, name, m[1]+m[2])
		}
	}
	return all, err
}

func (s *session) ARP(ctx context.Context, vrf string) (all []driver.ARPEntry, err error) {
	if err := cli.Word("vrf", vrf); err != nil {
		return nil, err
	}
	command := "show arp | exclude Incomplete"
	if vrf != "" {
		command = "show arp vrf " + vrf + " | exclude Incomplete"
	}
	table, err := scrape.RunTable(ctx, s, command, `^Protocol +Address`)
	for _, m := range table.All(`^Internet +(\S+) +(\S+) +([[:xdigit:].]{14}) +\S+ *(\S*)`) {
		entry := driver.ARPEntry{IP: m[1], Age: scrape.Float(m[2]), MAC: scrape.MAC(m[3]), Interface: m[4]}
		if m[2] == "-" {
			entry.Age = -1
		}
		all = append(all, entry)
	}
	return all, err
}

func (s *session) MACs(ctx context.Context) (all []driver.MACEntry, err error) {
	const header = `(?i)mac address|destination address`
	table, err := scrape.RunTable(ctx, s, "show mac address-table", header)
	if _, refused := errors.AsType[*driver.RefusedError](err); refused {
		table, err = scrape.RunTable(ctx, s, "show mac-address-table", header)
	}
	// A row is followed by the lines that continue its list of ports.
	for _, m := range table.All(`^(.*?)\b([[:xdigit:]]{4}\.[[:xdigit:]]{4}\.[[:xdigit:]]{4})[ \t]+(\w+)(.*)((?:\n {20,}\S+ *$)*)`) {
		entry, ports := macRow(strings.Fields(m[1]), strings.ToLower(m[3]), strings.Fields(m[4]))
		entry.MAC = scrape.MAC(m[2])
		for _, list := range append([]string{ports}, strings.Fields(m[5])...) {
			for port := range strings.SplitSeq(strings.Trim(list, ","), ",") {
				if entry.Interface = port; entry.Static && scrape.Text(port).Has(`(?i)^cpu$|router|switch`) {
					entry.Interface = ""
				}
				all = append(all, entry)
			}
		}
	}
	return all, err
}

// macRow reads the columns before the address and after the type, which differ from model to model.
func macRow(before []string, kind string, after []string) (entry driver.MACEntry, ports string) {
	entry = driver.MACEntry{Static: kind == "static" || kind == "self" || kind == "system", Active: true, Moves: -1, LastMove: -1}
	if len(after) > 0 {
		ports = after[len(after)-1]
	}
	if len(before) == 0 { // routers have the VLAN after the type
		before = after[:min(1, len(after))]
	}
	if len(before) == 0 {
		return entry, ports
	}
	vlan := before[len(before)-1]
	if entry.VLAN = scrape.Int(strings.TrimLeft(vlan, "*")); scrape.Text(vlan).Has(`^[A-Za-z].*\d`) { // a routed port stands in for the VLAN
		if entry.VLAN = -1; len(after) > 1 {
			ports = cisco.LongName(vlan)
		}
	}
	return entry, ports
}

func (s *session) LLDP(ctx context.Context) (map[string][]driver.LLDPNeighbor, error) {
	detail, err := scrape.RunTable(ctx, s, "show lldp neighbors detail", `^Chassis id|^Total entries|LLDP is not enabled`)
	if err != nil {
		return nil, err
	}
	entries, ports := detail.Sections(`^Chassis id`), detail.All(`^Local Int\w*: *(\S+)`)
	if len(ports) != len(entries) { // older releases name the local port only in the summary
		summary, err := scrape.Run(ctx, s, "show lldp neighbors")
		if err != nil {
			return nil, err
		}
		if ports = summary.All(`^.{20}(\S{1,15}) *\d+ `); len(ports) != len(entries) {
			return nil, errors.New("the LLDP neighbours changed while they were read; try again")
		}
	}
	all := map[string][]driver.LLDPNeighbor{}
	for i, entry := range entries {
		n, port := cisco.Neighbor(entry), cisco.LongName(ports[i][1])
		n.ChassisID = scrape.MAC(n.ChassisID)
		all[port] = append(all[port], n)
	}
	return all, nil
}
