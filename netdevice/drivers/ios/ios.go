// Package ios drives Cisco IOS and IOS XE over SSH. Start at [Driver].
package ios

import (
	"context"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/cisco"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/lineconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// Driver is the ios driver.
var Driver = driver.Driver{Name: "ios", Type: (*session)(nil), Open: open}

var dialect = &lineconf.Dialect{
	Platform: cli.Adapted("cisco_iosxe", "% Authorization failed", "Command authorization failed"),
	Volatile: lazy.Regexp(`(?m)^(?:Building configuration|Current configuration|Load for five|Time source is|No time source|` +
		`! (?:Last configuration change|NVRAM config|No configuration change)|ntp clock-period).*\n`),
	Whole:     lazy.Regexp(`\nend\s*$`),
	Unshown:   lazy.Regexp(`^(?:vlan|snmp-server user) `),
	Forbidden: lazy.Regexp(`(?i)^do(?:-\w*)?\s`),
}

var fileReplace = cisco.FileReplace{FileSystem: "flash:", Replace: "configure replace %s force", Delete: "delete /force %s", Done: `^Rollback Done`}

type session struct{ lineconf.Device }

// On returns a session on a terminal, such as a recording.
func On(t cli.Terminal) driver.Session {
	return &session{lineconf.Device{Terminal: t, Dialect: dialect}}
}

func open(ctx context.Context, o driver.Options) (driver.Session, error) {
	t, err := cli.Open(ctx, o, dialect.Platform())
	if err != nil {
		return nil, err
	}
	replace := func(ctx context.Context, text string) error { return fileReplace.Run(ctx, t, o, asFile(text)) }
	return &session{lineconf.Device{Terminal: t, Dialect: dialect, Replace: replace}}, nil
}

var shownBanner = lazy.Regexp(`(?ms)^(banner \S+ )\^C(.*?)\^C`)

// asFile gives a configuration the last line that IOS asks for, and its banners the byte that is shown as ^C.
func asFile(text string) string {
	text = strings.TrimSuffix(strings.TrimSpace(text), "\nend") + "\nend\n"
	return shownBanner().ReplaceAllString(text, "${1}\x03${2}\x03")
}

func (s *session) Save(ctx context.Context) (string, error) {
	output, err := s.Slow(ctx, "write memory", time.Minute, cli.Confirm)
	if err == nil && !strings.Contains(output, "[OK]") {
		err = &driver.RefusedError{Command: "write memory", Answer: output}
	}
	return output, err
}

func (s *session) Ping(ctx context.Context, r driver.PingRequest) (driver.Ping, error) {
	return scrape.PingSyntax{Driver: "ios", Source: "source", VRF: "vrf", VRFFirst: true, Timeout: "timeout", Size: "size", Count: "repeat"}.Run(ctx, s, r)
}
