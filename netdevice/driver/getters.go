package driver

import (
	"context"
	"fmt"
)

// The getters' results have NAPALM's shapes: [Value] turns one into what Salt returns as `out`.
// As there, -1 stands for a number that the device does not tell.

// FactsGetter serves net.facts and the grains.
type FactsGetter interface {
	Facts(ctx context.Context) (Facts, error)
}

// Facts says what a device is. Uptime is in seconds.
type Facts struct {
	Hostname     string   `salt:"hostname"`
	FQDN         string   `salt:"fqdn"`
	Vendor       string   `salt:"vendor"`
	Model        string   `salt:"model"`
	SerialNumber string   `salt:"serial_number"`
	OSVersion    string   `salt:"os_version"`
	Uptime       float64  `salt:"uptime"`
	Interfaces   []string `salt:"interface_list"`
}

// InterfacesGetter serves net.interfaces.
type InterfacesGetter interface {
	Interfaces(ctx context.Context) (map[string]Interface, error)
}

// Interface is the state of a port. LastFlapped is in seconds ago, and Speed in Mbit/s.
type Interface struct {
	Up          bool    `salt:"is_up"`
	Enabled     bool    `salt:"is_enabled"`
	Description string  `salt:"description"`
	LastFlapped float64 `salt:"last_flapped"`
	MTU         int     `salt:"mtu"`
	Speed       float64 `salt:"speed"`
	MAC         string  `salt:"mac_address"`
}

// IPAddrsGetter serves net.ipaddrs.
type IPAddrsGetter interface {
	IPAddrs(ctx context.Context) (IPAddrs, error)
}

// IPAddrs has addresses by interface, then "ipv4" or "ipv6", then address.
type IPAddrs map[string]map[string]map[string]Prefix

// Prefix is the length of an address's network.
type Prefix struct {
	Length int `salt:"prefix_length"`
}

// Add records an address of an interface.
func (a IPAddrs) Add(name, family, address string, length int) {
	a.AddFamily(name, family)
	a[name][family][address] = Prefix{length}
}

// AddFamily records that an interface has a family, with or without addresses.
func (a IPAddrs) AddFamily(name, family string) {
	if a[name] == nil {
		a[name] = map[string]map[string]Prefix{}
	}
	if a[name][family] == nil {
		a[name][family] = map[string]Prefix{}
	}
}

// ARPGetter serves net.arp.
type ARPGetter interface {
	// ARP lists one VRF's entries, or with "" those that the device lists by default.
	ARP(ctx context.Context, vrf string) ([]ARPEntry, error)
}

// ARPEntry is a neighbour's address. Age is in the device's own unit.
type ARPEntry struct {
	Interface string  `salt:"interface"`
	MAC       string  `salt:"mac"`
	IP        string  `salt:"ip"`
	Age       float64 `salt:"age"`
}

// MACGetter serves net.mac.
type MACGetter interface {
	MACs(ctx context.Context) ([]MACEntry, error)
}

// MACEntry is a row of the forwarding table.
type MACEntry struct {
	MAC       string  `salt:"mac"`
	Interface string  `salt:"interface"`
	VLAN      int     `salt:"vlan"`
	Static    bool    `salt:"static"`
	Active    bool    `salt:"active"`
	Moves     int     `salt:"moves"`
	LastMove  float64 `salt:"last_move"`
}

// LLDPGetter serves net.lldp.
type LLDPGetter interface {
	// LLDP lists neighbours by local interface.
	LLDP(ctx context.Context) (map[string][]LLDPNeighbor, error)
}

// LLDPNeighbor is what a neighbour says of itself.
type LLDPNeighbor struct {
	ParentInterface   string   `salt:"parent_interface"`
	ChassisID         string   `salt:"remote_chassis_id"`
	Port              string   `salt:"remote_port"`
	PortDescription   string   `salt:"remote_port_description"`
	SystemName        string   `salt:"remote_system_name"`
	SystemDescription string   `salt:"remote_system_description"`
	Capabilities      []string `salt:"remote_system_capab"`
	Enabled           []string `salt:"remote_system_enable_capab"`
}

// ConfigGetter serves net.config.
type ConfigGetter interface {
	// Config reads source, which is "running", "startup", "candidate" or "all".
	// The text holds the device's secrets: see [confmask.Mask].
	Config(ctx context.Context, source string) (Config, error)
}

// Config is a device's configurations. Those not asked for, or that it lacks, are empty.
type Config struct {
	Running   string `salt:"running"`
	Startup   string `salt:"startup"`
	Candidate string `salt:"candidate"`
}

// ReadConfig serves [ConfigGetter], given a reader for each source that the device has.
func ReadConfig(source string, readers map[string]func() (string, error)) (c Config, err error) {
	texts := map[string]*string{"running": &c.Running, "startup": &c.Startup, "candidate": &c.Candidate}
	if source != "all" && texts[source] == nil {
		return c, fmt.Errorf("source must be running, startup, candidate or all, not %q", source)
	}
	for name, read := range readers {
		if source == name || source == "all" {
			if *texts[name], err = read(); err != nil {
				return Config{}, err
			}
		}
	}
	return c, nil
}

// Commander serves net.cli.
type Commander interface {
	// CLI runs one command and returns its output. It refuses control characters and `?`.
	CLI(ctx context.Context, command string) (string, error)
}

// Pinger serves net.ping.
type Pinger interface {
	Ping(ctx context.Context, r PingRequest) (Ping, error)
}

// PingRequest says what to ping. A zero field leaves the device's default. Timeout is in seconds.
type PingRequest struct {
	Destination, Source, VRF  string
	TTL, Timeout, Size, Count int
}

// Ping is what NAPALM returns under "success". Times are in milliseconds.
type Ping struct {
	Sent    int     `salt:"probes_sent"`
	Lost    int     `salt:"packet_loss"`
	Min     float64 `salt:"rtt_min"`
	Max     float64 `salt:"rtt_max"`
	Avg     float64 `salt:"rtt_avg"`
	StdDev  float64 `salt:"rtt_stddev"`
	Results []Probe `salt:"results"`
}

// Probe is one answer to a ping.
type Probe struct {
	IP  string  `salt:"ip_address"`
	RTT float64 `salt:"rtt"`
}
