// Package junos drives Juniper's Junos by NETCONF, on SSH's port unless another is set.
// Start at [Driver].
package junos

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// Driver is the junos driver.
var Driver = driver.Driver{Name: "junos", Type: (*session)(nil), Open: open}

type session struct{ netconf.Caller }

// On returns a session on a caller, such as a recording.
func On(c netconf.Caller) driver.Session { return &session{c} }

func open(ctx context.Context, o driver.Options) (driver.Session, error) {
	c, err := netconf.Open(ctx, o, 22)
	if err != nil {
		return nil, err
	}
	return On(c), nil
}

// rpc calls an operation by name, with arguments in XML.
func (s *session) rpc(ctx context.Context, name, arguments string) (*netconf.Node, error) {
	return s.Call(ctx, "<"+name+">"+arguments+"</"+name+">", 0)
}

func refused(err error) bool {
	_, is := errors.AsType[*driver.RefusedError](err)
	return is
}

// text returns what the first element with one of the names holds.
func text(reply *netconf.Node, names ...string) (string, bool) {
	for _, name := range names {
		if found := reply.Below(name); len(found) > 0 {
			return strings.Trim(found[0].Value, "\n"), true
		}
	}
	return "", false
}

func (s *session) CLI(ctx context.Context, command string) (string, error) {
	return s.slow(ctx, command, 0)
}

func (s *session) slow(ctx context.Context, command string, extra time.Duration) (string, error) {
	if err := cli.CheckCommand(command); err != nil {
		return "", err
	}
	if _, pipe, ok := strings.Cut(command, "|"); ok && !strings.HasPrefix(strings.TrimSpace(pipe), "display ") {
		return "", &driver.UnsupportedError{Driver: "junos", What: "`|` in a command, which Junos ignores over NETCONF; filter the result"}
	}
	reply, err := s.Call(ctx, `<command format="text">`+netconf.Escape(command)+"</command>", extra)
	if refusal, ok := errors.AsType[*driver.RefusedError](err); ok {
		refusal.Command = command
	}
	if err != nil {
		return "", err
	}
	if output, ok := text(reply, "output", "configuration-output"); ok {
		return output, nil
	}
	return reply.Inner(), nil
}

func (s *session) Ping(ctx context.Context, r driver.PingRequest) (driver.Ping, error) {
	if r.Count == 0 { // or else it has no end
		r.Count = 5
	}
	syntax := scrape.PingSyntax{Driver: "junos", Source: "source", VRF: "routing-instance", TTL: "ttl", Timeout: "wait", Size: "size", Count: "count"}
	command, takes, err := syntax.Command(r)
	if err != nil {
		return driver.Ping{}, err
	}
	output, err := s.slow(ctx, command, takes)
	if err != nil {
		return driver.Ping{}, err
	}
	return scrape.Text(output).Ping(command)
}

func (s *session) read(ctx context.Context, database string) (string, error) {
	reply, err := s.Call(ctx, `<get-configuration database="`+database+`" format="text"/>`, 0)
	config, ok := text(reply, "configuration-text")
	if err == nil && !ok {
		err = errors.New("the answer to get-configuration has no configuration")
	}
	if strings.HasPrefix(config, "## Last ") { // the time of the last commit or change
		_, config, _ = strings.Cut(config, "\n")
	}
	return config + "\n", err
}

func (s *session) Snapshot(ctx context.Context) (string, error) { return s.read(ctx, "committed") }

func (s *session) Config(ctx context.Context, source string) (driver.Config, error) {
	return driver.ReadConfig(source, map[string]func() (string, error){
		"running":   func() (string, error) { return s.Snapshot(ctx) },
		"candidate": func() (string, error) { return s.read(ctx, "candidate") },
	})
}

// loading writes the operation that loads a change: in braces, as set commands or in XML.
func loading(c driver.Change) (string, error) {
	var body string
	c.Text = strings.ReplaceAll(strings.TrimPrefix(c.Text, "\ufeff"), "\r\n", "\n")
	action := "replace" // which merges, but for what is marked `replace:`
	if c.Replace {
		action = "override"
	}
	switch t := scrape.Text(c.Text); {
	case t.Has(`\A\s*<`):
		document, err := netconf.ParseXML(c.Text)
		if err != nil {
			return "", fmt.Errorf("nothing was sent: %w", err)
		}
		return `<load-configuration action="` + action + `" format="xml">` + document.Inner() + "</load-configuration>", nil
	case !t.Has(`\A(?:\s*#.*\n)*\s*(?:set|delete|activate|deactivate|annotate|copy|edit|insert|protect|unprotect|rename|wildcard) `):
		body = netconf.Element("configuration-text", c.Text)
	case c.Replace:
		return "", errors.New("nothing was sent: a replace needs the configuration in braces or XML, not set commands")
	default:
		action, body = "set", netconf.Element("configuration-set", c.Text)
	}
	return `<load-configuration action="` + action + `" format="text">` + body + "</load-configuration>", nil
}

// change loads the candidate, and if that alters it, calls commit unless it is "".
func (s *session) change(ctx context.Context, load, commit string) (diff string, err error) {
	err = netconf.WithCandidate(ctx, s, func() error {
		if _, err := s.Call(ctx, load, 0); err != nil {
			return err
		}
		reply, err := s.Call(ctx, `<get-configuration compare="rollback" rollback="0" format="text"/>`, 0)
		if diff, _ = text(reply, "configuration-output"); err != nil || strings.TrimSpace(diff) == "" {
			diff = ""
			return err
		}
		if commit == "" {
			return nil
		}
		return netconf.Commit(ctx, s, commit)
	})
	if err != nil {
		return "", err
	}
	return confmask.Mask(diff), nil
}

func (s *session) load(ctx context.Context, c driver.Change, commit string) (string, error) {
	load, err := loading(c)
	if err != nil {
		return "", err
	}
	return s.change(ctx, load, commit)
}

const commit = "<commit-configuration/>"

func (s *session) Diff(ctx context.Context, c driver.Change) (string, error) {
	return s.load(ctx, c, "")
}

func (s *session) Apply(ctx context.Context, c driver.Change) (string, error) {
	return s.load(ctx, c, commit)
}

func (s *session) Restore(ctx context.Context, snapshot string) error {
	_, err := s.Apply(ctx, driver.Change{Text: snapshot, Replace: true})
	return err
}

// ApplyConfirmed rounds the time up to minutes.
func (s *session) ApplyConfirmed(ctx context.Context, c driver.Change, id string, within time.Duration) (string, error) {
	return s.load(ctx, c, fmt.Sprintf("<commit-configuration><confirmed/><confirm-timeout>%.0f</confirm-timeout>%s</commit-configuration>",
		max(1, math.Ceil(within.Minutes())), netconf.Element("log", "brine "+id)))
}

// waiting checks that a commit is still the last. After its timer, going back by one would bring it back.
func (s *session) waiting(ctx context.Context, id string) error {
	reply, err := s.rpc(ctx, "get-commit-information", "")
	if err == nil && reply.Find("commit-information/commit-history").Text("log") != "brine "+id {
		err = fmt.Errorf("the device is not waiting for commit %s; its time ran out, or another commit followed it", id)
	}
	return err
}

func (s *session) Confirm(ctx context.Context, id string) error {
	if err := s.waiting(ctx, id); err != nil {
		return err
	}
	return netconf.WithCandidate(ctx, s, func() error { return netconf.Commit(ctx, s, commit) })
}

func (s *session) Cancel(ctx context.Context, id string) error {
	err := s.waiting(ctx, id)
	if err == nil {
		_, err = s.change(ctx, `<load-configuration rollback="1"/>`, commit)
	}
	return err
}
