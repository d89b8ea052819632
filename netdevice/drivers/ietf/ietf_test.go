package ietf

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/netlab"
)

func hostname(name string) driver.Change {
	return driver.Change{Text: `<system xmlns="urn:ietf:params:xml:ns:yang:ietf-system"><hostname>` + name + `</hostname></system>`}
}

var uplink = driver.Change{Text: `<?xml version="1.0"?><config xmlns:t="urn:ietf:params:xml:ns:yang:iana-if-type">
<interfaces xmlns="urn:ietf:params:xml:ns:yang:ietf-interfaces"><interface>
<name>uplink</name><type>t:ethernetCsmacd</type><description>who? ]]&gt;]]&gt; &amp; Zoë</description><enabled>false</enabled>
<ipv4 xmlns="urn:ietf:params:xml:ns:yang:ietf-ip"><address><ip>203.0.113.1</ip><prefix-length>25</prefix-length></address></ipv4>
</interface></interfaces></config>`}

type server struct {
	*session
	device *netlab.Device
}

func (s server) another(t *testing.T) server {
	return server{netlab.Open[*session](t, Driver, s.device.Options(netlab.ShellUser)), s.device}
}

func (s server) running(t *testing.T) string {
	t.Helper()
	text, err := s.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestRealNetconfd(t *testing.T) {
	if !need.OwnNetwork(t) {
		return
	}
	s := server{device: netlab.New(t).Start("n1", netlab.NETCONF)}.another(t)
	t.Run("changes", s.changes)
	t.Run("refusals", s.refusals)
	t.Run("timers", s.timers)
}

func (s server) changes(t *testing.T) {
	before := s.running(t)
	preview, err := s.Diff(t.Context(), uplink)
	if err != nil || !strings.Contains(preview, "+    <name>uplink</name>") || s.running(t) != before {
		t.Fatalf("preview: %s, %v", preview, err)
	}
	for _, want := range []string{preview, ""} {
		if diff, err := s.Apply(t.Context(), uplink); err != nil || diff != want {
			t.Fatalf("apply: %s, %v", diff, err)
		}
	}
	if all, err := s.Interfaces(t.Context()); err != nil || all["uplink"].Description != "who? ]]>]]> & Zoë" || all["uplink"].Enabled {
		t.Errorf("interfaces: %+v, %v", all, err)
	}
	if all, err := s.IPAddrs(t.Context()); err != nil || all["uplink"]["ipv4"]["203.0.113.1"].Length != 25 {
		t.Errorf("addresses: %+v, %v", all, err)
	}
	withUplink := s.running(t)
	if _, err := s.Apply(t.Context(), hostname("n1.example.com")); err != nil {
		t.Fatal(err)
	}
	if f, err := s.Facts(t.Context()); err != nil || f.Hostname != "n1" || len(f.Interfaces) != 1 {
		t.Errorf("facts: %+v, %v", f, err)
	}
	for _, snapshot := range []string{before, withUplink} {
		if err := s.Restore(t.Context(), snapshot); err != nil || s.running(t) != snapshot {
			t.Fatalf("restore: %v\n%s\nwant\n%s", err, s.running(t), snapshot)
		}
	}
}

func (s server) refusals(t *testing.T) {
	before := s.running(t)
	for text, want := range map[string]string{
		hostname("good").Text + strings.Replace(uplink.Text, "false", "perhaps", 1): "refused `edit-config`",
		"hostname r1": "configured in XML",
		hostname("a").Text + "</config></edit-config></rpc>": "nothing was sent",
	} {
		_, err := s.Apply(t.Context(), driver.Change{Text: text})
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, driver.ErrNotUndone) {
			t.Errorf("%q: %v", text, err)
		}
	}
	other := s.another(t)
	err := netconf.WithCandidate(t.Context(), other, func() error { _, err := s.Apply(t.Context(), hostname("a")); return err })
	if err == nil || !strings.Contains(err.Error(), "someone else") {
		t.Errorf("while locked: %v", err)
	}
	if c, err := s.Config(t.Context(), "all"); err != nil || c.Running != before || c.Candidate != before {
		t.Errorf("afterwards: %+v, %v", c, err)
	}
}

func (s server) timers(t *testing.T) {
	timed := func(name string, within time.Duration) {
		t.Helper()
		first := s.another(t)
		if diff, err := first.ApplyConfirmed(t.Context(), hostname(name), name, within); err != nil || !strings.Contains(diff, name) {
			t.Fatalf("%s: %s, %v", name, diff, err)
		}
	}
	timed("kept", time.Hour)
	if err := s.Confirm(t.Context(), "kept"); err != nil {
		t.Fatal(err)
	}
	timed("cancelled", time.Hour)
	if err := s.Cancel(t.Context(), "cancelled"); err != nil || !strings.Contains(s.running(t), "kept") {
		t.Fatalf("%v\n%s", err, s.running(t))
	}
	timed("forgotten", time.Second)
	// netconfd looks at its timer only when it is idle, so the link stays cut for longer each time.
	for cut := 2500 * time.Millisecond; cut < time.Minute; cut *= 2 {
		s.device.Cut()
		time.Sleep(cut)
		s.device.Mend()
		if strings.Contains(s.running(t), "kept") {
			if err := s.Confirm(t.Context(), "forgotten"); err == nil {
				t.Error("confirmed after the revert")
			}
			return
		}
	}
	t.Error("the device did not revert")
}
