package drivers

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/testbed/netlab"
	"github.com/brinemesh/brine/testbed/simdevice"
)

func TestAnUnknownDriverIsRefusedWithTheKnownOnes(t *testing.T) {
	if _, err := Find("../ios"); err == nil || !strings.Contains(err.Error(), "eos, frr, hp_comware") {
		t.Errorf("got %v", err)
	}
}

// simulated is a vendor's driver on a simulated device, which shows the flow of a change and not the vendor's behaviour.
type simulated struct {
	*simdevice.Device
	driver.Configurer
}

func simulate(t *testing.T, name string, scp bool) simulated {
	t.Helper()
	device, err := simdevice.Start("127.0.0.1:0", simdevice.Config{Hostname: "sw1", Secret: "enable", Page: 3, SCP: scp})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(device.Close)
	d, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return simulated{device, netlab.Open[driver.Configurer](t, d, device.Options())}
}

const merge = `interface GigabitEthernet0/1
 description who? me
interface Loopback0
 mtu 1400
username ops secret 0 hunter2
banner motd ^C
sw1#
reload? no
^C
hostname sw2
`

func TestChangesOnSimulatedDevices(t *testing.T) {
	for _, name := range []string{"ios", "nxos_ssh", "eos"} {
		for _, scp := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				s := simulate(t, name, scp)
				s.mergeAndRestore(t)
				s.refuse(t)
				s.replace(t, scp || name == "eos")
			})
		}
	}
}

func (s simulated) mergeAndRestore(t *testing.T) {
	before, change := s.Running(), driver.Change{Text: merge}
	snapshot, err := s.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if diff, err := s.Diff(t.Context(), change); err != nil || !strings.Contains(diff, "+ mtu 1400") || s.Running() != before {
		t.Fatalf("preview: %s, %v", diff, err)
	}
	if diff, err := s.Apply(t.Context(), change); err != nil || !strings.Contains(diff, "+hostname sw2") || strings.Contains(diff, "hunter2") {
		t.Fatalf("apply: %s, %v", diff, err)
	}
	if diff, err := s.Diff(t.Context(), change); err != nil || diff != "" || slices.Contains(s.Typed(), "?") {
		t.Fatalf("a second time: %s, %v", diff, err)
	}
	after := s.Running()
	changed, err := s.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{{snapshot, before}, {changed, after}, {snapshot, before}} {
		if err := s.Restore(t.Context(), step[0]); err != nil || s.Running() != step[1] {
			t.Fatalf("restore: %v\n%s", err, s.Running())
		}
	}
}

func (s simulated) refuse(t *testing.T) {
	before := s.Running()
	for last, want := range map[string]string{"some nonsense": "refused `some nonsense`", "do reload": "is a command", "hostname a\rreload": "nothing was sent"} {
		_, err := s.Apply(t.Context(), driver.Change{Text: merge + last})
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, driver.ErrNotUndone) || s.Running() != before {
			t.Fatalf("%q: %v\n%s", last, err, s.Running())
		}
	}
}

func (s simulated) replace(t *testing.T, can bool) {
	before, text := s.Running(), "version 15.2\nhostname sw3\n"
	diff, err := s.Apply(t.Context(), driver.Change{Text: text, Replace: true})
	if can && (err != nil || s.Running() != text || !strings.Contains(diff, "- description uplink")) {
		t.Errorf("replace: %s, %v", diff, err)
	}
	if !can && (err == nil || !strings.Contains(err.Error(), "SCP server enabled") || s.Running() != before) {
		t.Errorf("replace without SCP: %v", err)
	}
}

func TestAChangeThatIsCutShortSaysSo(t *testing.T) {
	for name, line := range map[string]string{"ios": "mtu 1400", "eos": "commit"} {
		s := simulate(t, name, false)
		s.Break(line, simdevice.HangUp)
		if _, err := s.Apply(t.Context(), driver.Change{Text: merge}); !errors.Is(err, driver.ErrNotUndone) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestATruncatedConfigurationIsNoBaseForAChange(t *testing.T) {
	s := simulate(t, "ios", false)
	before := s.Running()
	s.Break("show running-config", simdevice.Truncated)
	if _, err := s.Apply(t.Context(), driver.Change{Text: merge}); err == nil || !strings.Contains(err.Error(), "only part") || s.Running() != before {
		t.Errorf("got %v", err)
	}
}

func TestEOSCommitTimer(t *testing.T) {
	s := simulate(t, "eos", false)
	timer := s.Configurer.(driver.Confirmer)
	for _, id := range []string{"kept", "cancelled"} {
		if _, err := timer.ApplyConfirmed(t.Context(), driver.Change{Text: "hostname " + id}, id, 3725*time.Second); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(timer.Confirm(t.Context(), "kept"), timer.Cancel(t.Context(), "cancelled")); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(s.Running(), "kept") || !slices.Contains(s.Typed(), "commit timer 01:02:05") || timer.Confirm(t.Context(), "cancelled") == nil {
		t.Errorf("typed %q", s.Typed())
	}
}
