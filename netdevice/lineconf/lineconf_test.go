package lineconf

import (
	"context"
	"testing"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
)

// printer answers every command with one text. The drivers' tests make changes, on real and simulated devices.
type printer struct {
	cli.Terminal
	text string
}

func (p printer) CLI(context.Context, string) (string, error) { return p.text, nil }

func device(unshown string) *Device {
	return &Device{Terminal: printer{text: "! at 10:00\nhostname a\nntp server b\ninterface e1\nend"}, Dialect: &Dialect{
		Platform: func() *cli.Platform { return &cli.Platform{} }, Volatile: lazy.Regexp(`! at .*\n`), Whole: lazy.Regexp(`end$`),
		Kept: lazy.Regexp(`^hostname`), Forbidden: lazy.Regexp(`^do `), Unshown: lazy.Regexp(unshown),
	}}
}

func TestASnapshotHasNoClock(t *testing.T) {
	if got, err := device("").Snapshot(t.Context()); got != "hostname a\nntp server b\ninterface e1\nend\n" || err != nil {
		t.Errorf("%q, %v", got, err)
	}
}

func TestPreviews(t *testing.T) {
	for _, c := range []struct {
		unshown string
		change  driver.Change
		want    string
	}{
		{"^other", driver.Change{Text: "interface e1\n no shutdown"}, ""},
		{"^shutdown", driver.Change{Text: "interface e1\n no shutdown"}, " interface e1\n+ no shutdown"},
		{"^other", driver.Change{Text: "interface e1\nenable secret hunter2", Replace: true}, "-ntp server b\n+enable secret <hidden>"},
	} {
		if got, err := device(c.unshown).Diff(t.Context(), c.change); got != c.want || err != nil {
			t.Errorf("%v gives %q, %v", c, got, err)
		}
	}
}
