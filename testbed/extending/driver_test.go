package extending

import (
	"context"
	"slices"
	"testing"

	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/scrape"
	"github.com/brinemesh/brine/testbed/netlab"
	"github.com/brinemesh/brine/testbed/simdevice"
)

// Driver is the acme driver.
var Driver = driver.Driver{Name: "acme", Type: (*session)(nil), Open: open}

// session has net.cli from the session that it embeds, and net.facts from its own method.
type session struct{ *cli.Session }

func open(ctx context.Context, o driver.Options) (driver.Session, error) {
	terminal, err := cli.Open(ctx, o, &cli.Platform{
		Modes:    []*cli.Mode{{Prompt: cli.Prompt(`^[\w.-]+#`)}},
		Failures: []string{"% Invalid input"},
	})
	if err != nil {
		return nil, err
	}
	return &session{terminal}, nil
}

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	output, err := s.CLI(ctx, "show version")
	return driver.Facts{Vendor: "Acme", OSVersion: scrape.Text(output).Find(`Version (\S+)`)}, err
}

func TestDriverOnASimulatedDevice(t *testing.T) {
	device, err := simdevice.Start("127.0.0.1:0", simdevice.Config{Hostname: "sw1", Outputs: map[string]string{"show version": "AcmeOS Version 4.2"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(device.Close)
	if facts, err := netlab.Open[driver.FactsGetter](t, Driver, device.Options()).Facts(t.Context()); facts.OSVersion != "4.2" || err != nil {
		t.Errorf("got %+v, %v", facts, err)
	}
	if can := Driver.Capabilities(); !slices.Equal(can, []string{"facts", "cli"}) {
		t.Errorf("the driver can do %q", can)
	}
}
