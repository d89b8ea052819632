package drivers

import (
	"errors"
	"os"
	"regexp"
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
	archive := map[string]string{"show archive": "The next archive file will be named flash:old-1"}
	device, err := simdevice.Start("127.0.0.1:0", simdevice.Config{Hostname: "sw1", Secret: "enable", Page: 3, SCP: scp, Outputs: archive})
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

func TestCommitTimers(t *testing.T) {
	for name, line := range map[string]string{"eos": "commit timer 01:02:05", "ios": "configure terminal revert timer 63"} {
		s := simulate(t, name, false)
		timer := s.Configurer.(driver.Confirmer)
		apply := func(hostname, id string, within time.Duration) error {
			_, err := timer.ApplyConfirmed(t.Context(), driver.Change{Text: "hostname " + hostname}, id, within)
			return err
		}
		err := errors.Join(apply("kept", "1", 3725*time.Second), timer.Confirm(t.Context(), "1"), apply("undone", "2", time.Hour), timer.Cancel(t.Context(), "2"))
		if err != nil || !strings.Contains(s.Running(), "kept") || !slices.Contains(s.Typed(), line) {
			t.Errorf("%s: %v; typed %q", name, err, s.Typed())
		}
		if apply("kept", "3", time.Hour) != nil || timer.Confirm(t.Context(), "3") == nil {
			t.Errorf("%s: a change of nothing leaves a timer", name)
		}
		if err := apply("late", "4", 48*time.Hour); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheManualSaysWhatEachDriverCanDo(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/drivers.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range All() {
		want := "`" + d.Name + "`"
		if can := strings.Join(d.Capabilities(), ", "); can != "cli" {
			want += `.*\| ` + can + ` \|`
		}
		if !regexp.MustCompile(want).Match(manual) {
			t.Errorf("docs/reference/drivers.md lacks %s", want)
		}
	}
}
