package snmp

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

const (
	mib2 = ".1.3.6.1.2.1"

	sysDescr    = mib2 + ".1.1.0"
	sysObjectID = mib2 + ".1.2.0"
	sysUpTime   = mib2 + ".1.3.0"
	sysName     = mib2 + ".1.5.0"

	ifDescr       = mib2 + ".2.2.1.2"
	ifMtu         = mib2 + ".2.2.1.4"
	ifSpeed       = mib2 + ".2.2.1.5"
	ifPhysAddress = mib2 + ".2.2.1.6"
	ifAdminStatus = mib2 + ".2.2.1.7"
	ifOperStatus  = mib2 + ".2.2.1.8"
	ifLastChange  = mib2 + ".2.2.1.9"
	ifHighSpeed   = mib2 + ".31.1.1.1.15"
	ifAlias       = mib2 + ".31.1.1.1.18"
	ifName        = mib2 + ".31.1.1.1.1"

	ipAdEntIfIndex          = mib2 + ".4.20.1.2"
	ipAdEntNetMask          = mib2 + ".4.20.1.3"
	ipNetToMediaPhysAddress = mib2 + ".4.22.1.2"
	ipv6AddressIfIndex      = mib2 + ".4.34.1.3.2.16"
	ipv6AddressPrefix       = mib2 + ".4.34.1.5.2.16"

	entPhysicalClass     = mib2 + ".47.1.1.1.1.5"
	entPhysicalSerialNum = mib2 + ".47.1.1.1.1.11."
	entPhysicalModelName = mib2 + ".47.1.1.1.1.13."
)

// vendors has makers by their enterprise number.
var vendors = map[string]string{
	"9": "Cisco", "11": "HP", "674": "Dell", "1916": "Extreme", "2011": "Huawei", "2636": "Juniper", "6527": "Nokia", "8072": "Net-SNMP",
	"12356": "Fortinet", "14823": "Aruba", "14988": "MikroTik", "25461": "Palo Alto Networks", "30065": "Arista", "41112": "Ubiquiti",
}

// numbers reads the parts of an index.
func numbers(index string) (parts []int) {
	for part := range strings.SplitSeq(index, ".") {
		parts = append(parts, scrape.Int(part))
	}
	return parts
}

// rows lists a column's indexes in the device's order.
func (c cells) rows() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return slices.Compare(numbers(a), numbers(b)) })
}

// names has the interfaces' names by index. ifDescr has the long name, unless it describes the hardware.
func (s *session) names(ctx context.Context) (cells, error) {
	t, err := s.walk(ctx, ifDescr, ifName)
	for i := range t[ifDescr] {
		if strings.Contains(t[ifDescr].text(i), " ") && t[ifName].text(i) != "" {
			t[ifDescr][i] = t[ifName][i]
		}
	}
	return t[ifDescr], err
}

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	system, err := s.get(ctx, sysDescr, sysObjectID, sysUpTime, sysName)
	if err != nil {
		return driver.Facts{}, err
	}
	description := scrape.Text(system.text(sysDescr))
	f := driver.Facts{
		FQDN: system.text(sysName), Uptime: float64(system.number(sysUpTime) / 100),
		Vendor:    vendors[scrape.Text(system.text(sysObjectID)).Find(`^\.1\.3\.6\.1\.4\.1\.(\d+)`)],
		OSVersion: description.Find(`(?:[Vv]ersion|JUNOS) (\d[^\s,]*)`, `^Linux \S+ (\S+)`, `(.+)`),
	}
	f.Hostname, _, _ = strings.Cut(f.FQDN, ".")
	names, err := s.names(ctx)
	if err != nil {
		return f, err
	}
	for _, i := range names.rows() {
		f.Interfaces = append(f.Interfaces, names.text(i))
	}
	const chassis = 3
	t, err := s.walk(ctx, entPhysicalClass)
	for _, i := range t[entPhysicalClass].rows() {
		if t[entPhysicalClass].number(i) == chassis {
			part, err := s.get(ctx, entPhysicalSerialNum+i, entPhysicalModelName+i)
			f.SerialNumber, f.Model = part.text(entPhysicalSerialNum+i), part.text(entPhysicalModelName+i)
			return f, err
		}
	}
	return f, err
}

// table is walk, with the interfaces' names.
func (s *session) table(ctx context.Context, oids ...string) (names cells, t map[string]cells, err error) {
	if names, err = s.names(ctx); err == nil {
		t, err = s.walk(ctx, oids...)
	}
	return names, t, err
}

func (s *session) Interfaces(ctx context.Context) (map[string]driver.Interface, error) {
	names, t, err := s.table(ctx, ifMtu, ifSpeed, ifPhysAddress, ifAdminStatus, ifOperStatus, ifLastChange, ifHighSpeed, ifAlias)
	if err != nil {
		return nil, err
	}
	system, err := s.get(ctx, sysUpTime)
	all := map[string]driver.Interface{}
	for i := range names {
		link := driver.Interface{
			Up: t[ifOperStatus].number(i) == 1, Enabled: t[ifAdminStatus].number(i) == 1, Description: t[ifAlias].text(i),
			LastFlapped: -1, MTU: t[ifMtu].number(i), MAC: t[ifPhysAddress].mac(i),
			Speed: cmp.Or(float64(t[ifHighSpeed].number(i)), float64(t[ifSpeed].number(i))/1e6),
		}
		if changed, now := t[ifLastChange].number(i), system.number(sysUpTime); changed > 0 && changed <= now {
			link.LastFlapped = float64((now - changed) / 100)
		}
		all[names.text(i)] = link
	}
	return all, err
}

func (s *session) IPAddrs(ctx context.Context) (driver.IPAddrs, error) {
	names, t, err := s.table(ctx, ipAdEntIfIndex, ipAdEntNetMask, ipv6AddressIfIndex, ipv6AddressPrefix)
	name := func(column, i string) string { return names.text(strconv.Itoa(t[column].number(i))) }
	all := driver.IPAddrs{}
	for i := range t[ipAdEntIfIndex] {
		all.Add(name(ipAdEntIfIndex, i), "ipv4", i, scrape.MaskLength(t[ipAdEntNetMask].text(i)))
	}
	for i := range t[ipv6AddressIfIndex] {
		var raw []byte
		for _, n := range numbers(i) {
			raw = append(raw, byte(n))
		}
		if address, ok := netip.AddrFromSlice(raw); ok {
			prefix := numbers(t[ipv6AddressPrefix].text(i)) // the OID of a row whose index ends in the length
			all.Add(name(ipv6AddressIfIndex, i), "ipv6", address.String(), cmp.Or(prefix[len(prefix)-1], -1))
		}
	}
	return all, err
}

func (s *session) ARP(ctx context.Context, vrf string) (all []driver.ARPEntry, err error) {
	if vrf != "" {
		return nil, &driver.UnsupportedError{Driver: "snmp", What: "vrf; set optional_args:context"}
	}
	names, t, err := s.table(ctx, ipNetToMediaPhysAddress)
	macs := t[ipNetToMediaPhysAddress]
	for _, i := range macs.rows() {
		link, ip, _ := strings.Cut(i, ".")
		all = append(all, driver.ARPEntry{Interface: names.text(link), MAC: macs.mac(i), IP: ip, Age: -1})
	}
	return all, err
}
