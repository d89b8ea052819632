// Package drivers lists the device drivers. Each is a package below this one, and a line in the table.
package drivers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/drivers/eos"
	"github.com/brinemesh/brine/netdevice/drivers/frr"
	"github.com/brinemesh/brine/netdevice/drivers/ietf"
	"github.com/brinemesh/brine/netdevice/drivers/ios"
	"github.com/brinemesh/brine/netdevice/drivers/junos"
	"github.com/brinemesh/brine/netdevice/drivers/nxos"
	"github.com/brinemesh/brine/netdevice/drivers/plain"
	"github.com/brinemesh/brine/netdevice/drivers/snmp"
)

// All returns every driver.
func All() []driver.Driver {
	return append([]driver.Driver{eos.Driver, frr.Driver, ietf.Driver, ios.Driver, junos.Driver, nxos.Driver, snmp.Driver}, plain.Drivers()...)
}

// Find returns the driver that pillar names.
func Find(name string) (driver.Driver, error) {
	var names []string
	for _, d := range All() {
		if d.Name == name {
			return d, nil
		}
		names = append(names, d.Name)
	}
	slices.Sort(names)
	return driver.Driver{}, fmt.Errorf("unknown driver %q; set proxy:driver to one of %s", name, strings.Join(names, ", "))
}
