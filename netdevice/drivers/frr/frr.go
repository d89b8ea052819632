// Package frr drives FRRouting through vtysh, which must be the login shell of the user.
// Start at [Driver].
package frr

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/lineconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// Driver is the frr driver.
var Driver = driver.Driver{Name: "frr", Type: (*session)(nil), Open: open}

// host starts a prompt. After `no hostname`, vtysh prints a null pointer.
const host = `^(?:[\w.-]+|\(null\))`

var dialect = &lineconf.Dialect{
	Platform: sync.OnceValue(func() *cli.Platform {
		return &cli.Platform{
			Modes:    []*cli.Mode{{Prompt: cli.Prompt(host + `>`)}, {Prompt: cli.Prompt(host + `#`), Enter: "enable"}},
			Others:   []*cli.Mode{{Prompt: cli.Prompt(host + `\([\w-]+\)#`), Leave: "end"}},
			Setup:    []string{"no terminal paginate"},
			Failures: []string{"% Unknown command", "% Command incomplete", "% Ambiguous command", "% Malformed", " is not running"},
			Quotes:   true,
		}
	}),
	Volatile:  lazy.Regexp(`(?m)^(?:Building configuration|Current configuration).*\n`),
	Whole:     lazy.Regexp(`\nend\s*$`),
	Kept:      lazy.Regexp(`^(?:frr defaults|hostname|domainname|service integrated-vtysh-config|(?:no )?ip(?:v6)? forwarding)\b`),
	Forbidden: lazy.Regexp(`^(?:do|output file)\s`),
}

type session struct {
	lineconf.Device
	shell *cli.Session
	stale bool
}

func open(ctx context.Context, o driver.Options) (driver.Session, error) {
	shell, err := cli.Open(ctx, o, dialect.Platform())
	if err != nil {
		return nil, err
	}
	return &session{Device: lineconf.Device{Terminal: shell, Dialect: dialect}, shell: shell}, nil
}

// Stale reports that a daemon was missed. vtysh never finds one that first started after it.
func (s *session) Stale() bool { return s.stale }

// note leaves out zebra, without which every new session would be stale as soon as its facts are read.
func (s *session) note(output string, err error) (string, error) {
	if refusal, ok := errors.AsType[*driver.RefusedError](err); ok {
		daemon, _, missed := strings.Cut(refusal.Answer, " is not running")
		s.stale = s.stale || missed && !strings.HasSuffix(daemon, "zebra")
	}
	return output, err
}

func (s *session) CLI(ctx context.Context, command string) (string, error) {
	return s.note(s.Device.CLI(ctx, command))
}

func (s *session) Apply(ctx context.Context, c driver.Change) (string, error) {
	return s.note(s.Device.Apply(ctx, c))
}

func (s *session) Save(ctx context.Context) (string, error) {
	output, err := scrape.Run(ctx, s, "write memory")
	if err == nil && !output.Has(`onfiguration saved to|\[OK\]`) {
		err = &driver.RefusedError{Command: "write memory", Answer: string(output)}
	}
	return string(output), err
}

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	version, err := scrape.Run(ctx, s, "show version")
	if err != nil {
		return driver.Facts{}, err
	}
	m := version.All(`^FRRouting (\S+) \((.*?)\)`)
	if m == nil {
		return driver.Facts{}, version.Unexpected("show version")
	}
	links, err := s.links(ctx)
	return driver.Facts{
		Hostname: m[0][2], FQDN: m[0][2], Vendor: "FRRouting", Model: version.Find(`\) on (\w+)`), OSVersion: m[0][1],
		Uptime: -1, Interfaces: slices.Sorted(maps.Keys(links)),
	}, err
}

type link struct {
	AdministrativeStatus, OperationalStatus, Description, HardwareAddress string
	MTU                                                                   int
	Speed                                                                 float64
	IPAddresses                                                           []struct{ Address string }
}

func (s *session) links(ctx context.Context) (links map[string]link, err error) {
	err = scrape.JSON(ctx, s, "show interface vrf all json", &links)
	return links, err
}

func (s *session) Interfaces(ctx context.Context) (map[string]driver.Interface, error) {
	links, err := s.links(ctx)
	all := map[string]driver.Interface{}
	for name, l := range links {
		all[name] = driver.Interface{
			Up: l.OperationalStatus == "up", Enabled: l.AdministrativeStatus == "up", Description: l.Description,
			LastFlapped: -1, MTU: l.MTU, Speed: l.Speed, MAC: scrape.MAC(l.HardwareAddress),
		}
	}
	return all, err
}

func (s *session) IPAddrs(ctx context.Context) (driver.IPAddrs, error) {
	links, err := s.links(ctx)
	all := driver.IPAddrs{}
	for name, l := range links {
		for _, a := range l.IPAddresses {
			scrape.AddPrefix(all, name, a.Address)
		}
	}
	return all, err
}

// Ping stops vtysh's ping, which has no options and no end, after a second for each probe.
func (s *session) Ping(ctx context.Context, r driver.PingRequest) (driver.Ping, error) {
	if _, _, err := (scrape.PingSyntax{Driver: "frr", Count: "count"}).Command(r); err != nil {
		return driver.Ping{}, err
	}
	command := "ping " + r.Destination
	if strings.Contains(r.Destination, ":") {
		command = "ping ipv6 " + r.Destination
	}
	output, err := s.shell.Interrupted(ctx, command, time.Duration(cmp.Or(r.Count, 5))*time.Second-100*time.Millisecond)
	if err != nil {
		return driver.Ping{}, err
	}
	return scrape.Text(output).Ping(command)
}
