package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/testbed/simdevice"
)

var ios = Adapted("cisco_iosxe")

func simulate(t *testing.T, c simdevice.Config) *simdevice.Device {
	t.Helper()
	c.Hostname = "sw1"
	d, err := simdevice.Start("127.0.0.1:0", c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func login(t *testing.T, d *simdevice.Device) *Session {
	t.Helper()
	s, err := Open(t.Context(), d.Options(), ios())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestBannersAndPagesLeaveOutputAsItIs(t *testing.T) {
	long := strings.Repeat("a line\n  other#\nsw1>\n\n", 20) + "% Invalid input detected, says the log"
	for _, banner := range []string{"", "#####\nkeep-out#\nPassword:\nsw1>\n --More-- \nWelcome", "\x1b[2J\x1b]0;title\a\x1b[1mbold\x1b[0m"} {
		for _, page := range []int{0, 1, 7} {
			s := login(t, simulate(t, simdevice.Config{Banner: banner, Page: page, Drip: page == 7, Secret: "en?able", Outputs: map[string]string{"show log": long}}))
			for range 2 {
				if got, err := s.CLI(t.Context(), "show log"); got != long || err != nil {
					t.Fatalf("banner %q, page %d: %q, %v", banner, page, got, err)
				}
			}
		}
	}
}

func TestAWrongSecretIsARefusedLogin(t *testing.T) {
	o := simulate(t, simdevice.Config{Secret: "right"}).Options()
	for _, o.Secret = range []string{"hunter2", ""} {
		if _, err := Open(t.Context(), o, ios()); !errors.Is(err, driver.ErrLogin) || !strings.Contains(err.Error(), "set optional_args:secret") {
			t.Errorf("got %v", err)
		}
	}
}

func TestABadAnswerEndsTheSession(t *testing.T) {
	for fault, want := range map[simdevice.Fault]string{
		simdevice.Endless: "longer than 32 MiB", simdevice.HangUp: "was closed", simdevice.Silent: "timed out",
		simdevice.Asks: `asked "Proceed? [confirm]"`,
	} {
		d := simulate(t, simdevice.Config{})
		s := login(t, d)
		d.Break("show version", fault)
		var extra time.Duration
		if fault == simdevice.Silent {
			extra = 50*time.Millisecond - d.Options().Timeout
		}
		if got, err := s.Slow(t.Context(), "show version", extra); got != "" || err == nil || !strings.Contains(err.Error(), want) || s.Alive() {
			t.Errorf("want %q, got %.20q, %v", want, got, err)
		}
	}
}

func TestAValueNeverBecomesACommand(t *testing.T) {
	d := simulate(t, simdevice.Config{})
	s := login(t, d)
	before := d.Typed()
	for _, c := range "\n\r?\t\x03\x1a\x16\x1b\x7f\x00\u0085" {
		if _, err := s.CLI(t.Context(), fmt.Sprintf("show hosts%creload", c)); err == nil || !strings.Contains(err.Error(), "nothing was sent") {
			t.Errorf("%q: %v", c, err)
		}
	}
	if !slices.Equal(d.Typed(), before) {
		t.Errorf("typed %q", d.Typed())
	}
	if _, err := s.CLI(t.Context(), "show nothing"); !errors.As(err, new(*driver.RefusedError)) || !s.Alive() {
		t.Errorf("got %v", err)
	}
	for _, value := range []string{"a b", "a;b", "a|b", "-f", "a?", "a\n"} {
		if Word("vrf", value) == nil {
			t.Errorf("%q is taken for a word", value)
		}
	}
}

func TestScrapligosPromptsAreRecognised(t *testing.T) {
	for name, prompt := range map[string]string{
		"aruba_wlc": "(wlc) *#", "cisco_iosxr": "RP/0/RP0/CPU0:r1#", "cumulus_linux": "ops@sw:mgmt:~$ ", "cumulus_vtysh": "sw# ",
		"hp_comware": "<sw>", "huawei_vrp": "<sw>", "ipinfusion_ocnos": "sw>", "nokia_srl": "--{ running }--[  ]--\nA:sw# ",
		"nokia_sros": "[/]\nA:ops@r1# ", "nokia_sros_classic": "*A:r1# ", "paloalto_panos": "ops@fw> ", "ruijie_rgos": "sw#",
		"vyatta_vyos": "ops@r1:~$ ", "cisco_nxos": "sw# ", "arista_eos": "sw#",
	} {
		p := Scrapli(name)()
		if got, mode := p.match(prompt); mode != p.home() || got != strings.TrimSpace(prompt) {
			t.Errorf("%s: %q gives %q, %v", name, prompt, got, mode)
		}
	}
}

func TestTheScreenDoesNotDependOnHowOutputIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "é", "\r", "\n", "\b", "\x1b[1;2m", "\x1b]0;t\a"}))
		data := []byte(strings.Join(pieces.Draw(t, "output"), ""))
		var whole, cut screen
		whole.write(data)
		for part := range slices.Chunk(data, rapid.IntRange(1, 5).Draw(t, "size")) {
			cut.write(part)
		}
		if string(whole.text) != string(cut.text) || strings.ContainsAny(string(cut.text), "\r\b\x1b[;mt") {
			t.Fatalf("%q and %q", whole.text, cut.text)
		}
	})
}
