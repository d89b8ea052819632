// Package plain gives net.cli for the platforms that scrapligo defines and that have no driver of their own.
package plain

import (
	"context"

	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
)

var drivers = func() (all []driver.Driver) {
	for _, name := range []string{
		"aruba_wlc", "cisco_iosxr", "cumulus_linux", "cumulus_vtysh", "hp_comware", "huawei_vrp", "ipinfusion_ocnos",
		"nokia_srl", "nokia_sros", "nokia_sros_classic", "paloalto_panos", "ruijie_rgos", "vyatta_vyos",
	} {
		platform := cli.Scrapli(name)
		open := func(ctx context.Context, o driver.Options) (driver.Session, error) {
			s, err := cli.Open(ctx, o, platform())
			if err != nil {
				return nil, err
			}
			return s, nil
		}
		all = append(all, driver.Driver{Name: name, Type: (*cli.Session)(nil), Open: open})
	}
	return all
}()

// Drivers returns a driver for each platform, under scrapligo's name for it.
func Drivers() []driver.Driver { return drivers }
