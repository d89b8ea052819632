package eos

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
)

type link struct {
	LineProtocolStatus, InterfaceStatus, Description, PhysicalAddress string
	LastStatusChangeTimestamp, Bandwidth                              float64
	MTU                                                               int
}

func (s *session) links(ctx context.Context) (map[string]link, error) {
	var list struct{ Interfaces map[string]link }
	err := s.json(ctx, "show interfaces", &list)
	return list.Interfaces, err
}

var digits = lazy.Regexp(`\d+`)

// natural orders names so that Ethernet2 comes before Ethernet10.
func natural(a, b string) int {
	pad := func(n string) string { return strings.Repeat("0", max(0, 10-len(n))) + n }
	return cmp.Compare(digits().ReplaceAllStringFunc(a, pad), digits().ReplaceAllStringFunc(b, pad))
}

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	var d struct {
		Hostname, FQDN, ModelName, SerialNumber, InternalVersion string
		BootupTimestamp, Uptime                                  float64
	}
	for _, command := range []string{"show version", "show hostname"} {
		if err := s.json(ctx, command, &d); err != nil {
			return driver.Facts{}, err
		}
	}
	links, err := s.links(ctx)
	maps.DeleteFunc(links, func(name string, _ link) bool { return strings.Contains(name, ".") })
	return driver.Facts{
		Hostname: d.Hostname, FQDN: d.FQDN, Vendor: "Arista", Model: d.ModelName, SerialNumber: d.SerialNumber, OSVersion: d.InternalVersion,
		Uptime: cmp.Or(d.Uptime, float64(time.Now().Unix())-d.BootupTimestamp), Interfaces: slices.SortedFunc(maps.Keys(links), natural),
	}, err
}

// Interfaces gives last_flapped as a Unix time, as NAPALM does for EOS.
func (s *session) Interfaces(ctx context.Context) (map[string]driver.Interface, error) {
	links, err := s.links(ctx)
	all := map[string]driver.Interface{}
	for name, l := range links {
		all[name] = driver.Interface{
			Up: l.LineProtocolStatus == "up", Enabled: l.LineProtocolStatus == "up" || l.InterfaceStatus != "disabled", Description: l.Description,
			LastFlapped: cmp.Or(l.LastStatusChangeTimestamp, -1), MTU: l.MTU, Speed: l.Bandwidth / 1e6, MAC: scrape.MAC(l.PhysicalAddress),
		}
	}
	return all, err
}

func (s *session) IPAddrs(ctx context.Context) (driver.IPAddrs, error) {
	type address struct {
		Address, Subnet string
		MaskLen         int
	}
	type list struct {
		Interfaces map[string]struct {
			InterfaceAddress struct {
				PrimaryIP               address
				SecondaryIPsOrderedList []address
			}
			LinkLocal address
			Addresses []address
		}
	}
	all := driver.IPAddrs{}
	for _, command := range []string{"show ip interface", "show ipv6 interface"} {
		var l list
		if err := s.json(ctx, command, &l); err != nil && !strings.Contains(err.Error(), "No IPv6 configured") {
			return nil, err
		}
		for name, link := range l.Interfaces {
			all.AddFamily(name, "ipv4")
			all.AddFamily(name, "ipv6")
			for _, a := range append(link.InterfaceAddress.SecondaryIPsOrderedList, link.InterfaceAddress.PrimaryIP) {
				if a.Address != "" && a.Address != "0.0.0.0" {
					all.Add(name, "ipv4", a.Address, a.MaskLen)
				}
			}
			for _, a := range append(link.Addresses, link.LinkLocal) {
				_, length, _ := strings.Cut(a.Subnet, "/")
				scrape.AddPrefix(all, name, a.Address+"/"+length)
			}
		}
	}
	return all, nil
}

func (s *session) ARP(ctx context.Context, vrf string) (all []driver.ARPEntry, err error) {
	var list struct {
		VRFs scrape.Ordered[struct {
			IPv4Neighbors []struct {
				Interface, HWAddress, Address string
				Age                           *float64
			}
		}]
	}
	err = s.json(ctx, "show arp vrf all", &list)
	for _, table := range list.VRFs {
		for _, n := range table.Value.IPv4Neighbors {
			if vrf == "" || vrf == table.Key {
				all = append(all, driver.ARPEntry{Interface: n.Interface, MAC: scrape.MAC(n.HWAddress), IP: n.Address, Age: *cmp.Or(n.Age, new(-1.0))})
			}
		}
	}
	return all, err
}

func (s *session) MACs(ctx context.Context) (all []driver.MACEntry, err error) {
	var list struct {
		UnicastTable struct {
			TableEntries []struct {
				MACAddress, Interface, EntryType string
				VLANID, Moves                    int
				LastMove                         float64
			}
		}
	}
	err = s.json(ctx, "show mac address-table", &list)
	for _, e := range list.UnicastTable.TableEntries {
		all = append(all, driver.MACEntry{
			MAC: scrape.MAC(e.MACAddress), Interface: e.Interface, VLAN: e.VLANID, Static: e.EntryType == "static", Active: true, Moves: e.Moves, LastMove: e.LastMove,
		})
	}
	return all, err
}

type lldpNeighbor struct {
	ChassisID, ChassisIDType, SystemName, SystemDescription string
	SystemCapabilities                                      map[string]bool
	NeighborInterfaceInfo                                   struct{ InterfaceID, InterfaceDescription string }
}

func (s *session) LLDP(ctx context.Context) (map[string][]driver.LLDPNeighbor, error) {
	var list struct {
		LLDPNeighbors map[string]struct{ LLDPNeighborInfo []lldpNeighbor }
	}
	err := s.json(ctx, "show lldp neighbors detail", &list)
	all := map[string][]driver.LLDPNeighbor{}
	for name, port := range list.LLDPNeighbors {
		for _, n := range port.LLDPNeighborInfo {
			if n.ChassisIDType == "macAddress" {
				n.ChassisID = scrape.MAC(n.ChassisID)
			}
			var has, enabled string
			for role, on := range n.SystemCapabilities {
				if has += role + ","; on {
					enabled += role + ","
				}
			}
			all[name] = append(all[name], driver.LLDPNeighbor{
				ParentInterface: name, ChassisID: n.ChassisID, SystemName: n.SystemName, SystemDescription: n.SystemDescription,
				Port: strings.ReplaceAll(n.NeighborInterfaceInfo.InterfaceID, `"`, ""), PortDescription: n.NeighborInterfaceInfo.InterfaceDescription,
				Capabilities: scrape.Roles(has), Enabled: scrape.Roles(enabled),
			})
		}
	}
	return all, err
}
