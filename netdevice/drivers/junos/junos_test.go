package junos

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
)

// script stands in for a device: it has a reply for each operation's name, and notes what was called.
type script struct {
	driver.Session
	replies map[string]string
	names   []string
	sent    string
}

const hangUp = "hang up"

func (s *script) Alive() bool { return true }

func (s *script) Call(_ context.Context, operation string, _ time.Duration) (*netconf.Node, error) {
	name := netconf.OperationName(operation)
	s.names, s.sent = append(s.names, name), s.sent+operation
	if s.replies[name] == hangUp {
		return nil, io.EOF
	}
	reply, err := netconf.ParseXML(s.replies[name])
	if err != nil {
		return nil, err
	}
	return reply, netconf.Refusal(operation, reply)
}

func scripted(pairs ...string) (*session, *script) {
	device := &script{replies: map[string]string{
		"get-configuration":      "<configuration-information><configuration-output>\n[edit system]\n+  secret \"$9$abc\";\n</configuration-output></configuration-information>",
		"get-commit-information": "<commit-information><commit-history><log>brine 7</log></commit-history><commit-history><log>brine 6</log></commit-history></commit-information>",
	}}
	for i := 0; i < len(pairs); i += 2 {
		device.replies[pairs[i]] = pairs[i+1]
	}
	return &session{device}, device
}

func TestAChangeCommitsOnlyWhatLoadedAndDiffers(t *testing.T) {
	const (
		start, end = "lock load-configuration ", "discard-changes unlock"
		problem    = "<load-configuration-results><rpc-error><error-severity>%</error-severity><error-message>syntax error</error-message></rpc-error></load-configuration-results>"
	)
	for _, c := range []struct{ operation, reply, calls, err string }{
		{"load-configuration", strings.Replace(problem, "%", "warning", 1), start + "get-configuration commit-configuration " + end, ""},
		{"load-configuration", strings.Replace(problem, "%", "error", 1), start + end, "syntax error"},
		{"get-configuration", "<configuration-output>\n</configuration-output>", start + "get-configuration " + end, ""},
		{"lock", strings.Replace(problem, "%", "error", 1), "lock", "someone else"},
		{"commit-configuration", hangUp, start + "get-configuration commit-configuration " + end, driver.ErrNotUndone.Error()},
	} {
		s, device := scripted(c.operation, c.reply)
		diff, err := s.Apply(t.Context(), driver.Change{Text: "set system host-name a"})
		if strings.Join(device.names, " ") != c.calls || strings.Contains(diff, "abc") || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: called %q: %q, %v", c.reply, device.names, diff, err)
		}
	}
}

func TestAPreviewLoadsEachFormatAsText(t *testing.T) {
	for change, want := range map[driver.Change]string{
		{Text: "\ufeff# note\r\ndelete a </rpc>"}: `action="set" format="text"><configuration-set># note` + "\ndelete a &lt;/rpc&gt;<",
		{Text: "system { a; }", Replace: true}:    `action="override" format="text"><configuration-text>system { a; }<`,
		{Text: "<configuration/>"}:                `action="replace" format="xml"><configuration/>`,
	} {
		s, device := scripted()
		if diff, err := s.Diff(t.Context(), change); diff == "" || err != nil || !strings.Contains(device.sent, want) || strings.Contains(device.sent, "commit") {
			t.Errorf("sent %s: %v", device.sent, err)
		}
	}
}

func TestOnlyTheLastCommitIsConfirmedOrCancelled(t *testing.T) {
	s, device := scripted()
	if s.Confirm(t.Context(), "6") == nil || s.Cancel(t.Context(), "6") == nil || strings.Contains(device.sent, "lock") {
		t.Errorf("sent %s", device.sent)
	}
	_, err := s.ApplyConfirmed(t.Context(), driver.Change{Text: "set a"}, "7", 61*time.Second)
	if err := errors.Join(err, s.Confirm(t.Context(), "7"), s.Cancel(t.Context(), "7")); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"<confirm-timeout>2</confirm-timeout><log>brine 7</log>", `rollback="1"`} {
		if !strings.Contains(device.sent, want) {
			t.Errorf("sent %s", device.sent)
		}
	}
}

func TestCommands(t *testing.T) {
	s, device := scripted("command", "<output>\nup\n</output>")
	for _, command := range []string{"show a\nrequest system halt", "show ?", "show log | match a"} {
		if _, err := s.CLI(t.Context(), command); err == nil || device.sent != "" {
			t.Errorf("%q: %v", command, err)
		}
	}
	if output, err := s.CLI(t.Context(), "show <a>"); output != "up" || err != nil || !strings.Contains(device.sent, "show &lt;a&gt;") {
		t.Errorf("%q, %v", output, err)
	}
}
