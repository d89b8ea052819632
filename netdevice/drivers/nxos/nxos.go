// Package nxos is the driver named nxos_ssh, for Cisco NX-OS over SSH.
// Start at [Driver].
package nxos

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

// Driver is the nxos_ssh driver.
var Driver = driver.Driver{Name: "nxos_ssh", Type: (*session)(nil), Open: open}

var dialect = &lineconf.Dialect{
	Platform: cli.Adapted("cisco_nxos", "% Permission denied", "Syntax error while parsing", "% Invalid parameter"),
	Volatile: lazy.Regexp(`(?m)^!(?:Time:|Running configuration last done|No configuration change).*\n`),
	Whole:    lazy.Regexp(`(?m)^version `),
	Unshown:  lazy.Regexp(`^shutdown`),
	// NX-OS runs any command in the configuration mode, and several on a line.
	Forbidden: lazy.Regexp(`(?i)^(?:do|reload|write|copy|delete|run|python3?|source|tclsh|install all|rollback|clear)(?:\s|$)|\s;(?:\s|$)`),
}

var fileReplace = cisco.FileReplace{
	FileSystem: "bootflash:", Replace: "configure replace %s", Delete: "delete %s no-prompt", Done: `(?i)replace completed successfully`,
}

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
	replace := func(ctx context.Context, text string) error { return fileReplace.Run(ctx, t, o, text) }
	return &session{lineconf.Device{Terminal: t, Dialect: dialect, Replace: replace}}, nil
}

func (s *session) Save(ctx context.Context) (string, error) {
	const command = "copy running-config startup-config"
	output, err := s.Slow(ctx, command, 2*time.Minute)
	if err == nil && !strings.Contains(output, "Copy complete") {
		err = &driver.RefusedError{Command: command, Answer: output}
	}
	return output, err
}

func (s *session) Ping(ctx context.Context, r driver.PingRequest) (driver.Ping, error) {
	return scrape.PingSyntax{Driver: "nxos_ssh", IPv6: "ping6", Source: "source", VRF: "vrf", Timeout: "timeout", Size: "packet-size", Count: "count"}.Run(ctx, s, r)
}
