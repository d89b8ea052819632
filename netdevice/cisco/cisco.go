// Package cisco has what the drivers of IOS and NX-OS share.
package cisco

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/lineconf"
	"github.com/brinemesh/brine/netdevice/scrape"
	"github.com/brinemesh/brine/netdevice/sshconn"
)

// longNames lists the kinds of interface. A short name stands for the first that it starts.
var longNames = []string{
	"Ethernet", "FastEthernet", "GigabitEthernet", "TenGigabitEthernet", "TwoGigabitEthernet", "TwentyFiveGigE",
	"FiveGigabitEthernet", "FortyGigabitEthernet", "FiftyGigabitEthernet", "FourHundredGigE", "HundredGigabitEthernet", "ATM", "AppGigabitEthernet",
	"Loopback", "Management", "Multilink", "Port-channel", "Serial", "Tunnel", "Vlan", "Virtual-Access", "Wlan-GigabitEthernet",
}

// LongName writes an interface's name in full, as NAPALM does: Gi0/1 is GigabitEthernet0/1.
func LongName(name string) string {
	name = strings.Replace(name, "mgmt", "Management", 1)
	kind := strings.TrimRight(name, "0123456789/.: ")
	if len(kind) < 2 || kind == name {
		return name
	}
	for _, long := range longNames {
		if strings.HasPrefix(strings.ToLower(long), strings.ToLower(kind)) {
			return long + strings.TrimSpace(name[len(kind):])
		}
	}
	return name
}

var capabilities = map[string]string{
	"O": "other", "N/A": "other", "P": "repeater", "B": "bridge", "W": "wlan-access-point",
	"R": "router", "T": "telephone", "C": "docsis-cable-device", "S": "station",
}

// Neighbor reads one entry of `show lldp neighbors detail`.
func Neighbor(entry scrape.Text) driver.LLDPNeighbor {
	field := func(pattern string) string {
		if text := entry.Find(pattern); !strings.Contains(text, "not advertised") {
			return text
		}
		return ""
	}
	roles := func(pattern string) (names []string) {
		for code := range strings.SplitSeq(field(pattern), ",") {
			if name, ok := capabilities[strings.ToUpper(strings.TrimSpace(code))]; ok {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return names
	}
	return driver.LLDPNeighbor{
		ChassisID: field(`^Chassis id:(.*)`), Port: field(`^Port id:(.*)`), PortDescription: field(`^Port Description:(.*)`),
		SystemName: field(`^System Name:(.*)`), SystemDescription: field(`^System Description: *\n?(.*)`),
		Capabilities: roles(`^System Capabilities:(.*)`), Enabled: roles(`^Enabled Capabilities:(.*)`),
	}
}

// FileReplace says how a device replaces its configuration with a file.
type FileReplace struct {
	// FileSystem applies unless the options have one.
	FileSystem string
	// Replace and Delete are commands, with %s for the file. Done is a pattern for a success.
	Replace, Delete, Done string
}

// Run copies a configuration to the device by SCP, and makes it the running one.
func (f FileReplace) Run(ctx context.Context, t cli.Terminal, o driver.Options, text string) error {
	file := cmp.Or(o.FileSystem, f.FileSystem) + "brine.cfg"
	err := cli.Word("optional_args:dest_file_system", file)
	if err == nil {
		err = sshconn.Upload(ctx, o, file, text)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", lineconf.ErrNoReplace, err)
	}
	command := fmt.Sprintf(f.Replace, file)
	output, err := t.Slow(ctx, command, 5*time.Minute)
	if err == nil && !scrape.Text(output).Has(f.Done) {
		err = &driver.RefusedError{Command: command, Answer: output}
	}
	_, _ = t.CLI(ctx, fmt.Sprintf(f.Delete, file)) // a file that stays is overwritten the next time
	return err
}
