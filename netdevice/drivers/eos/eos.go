// Package eos drives Arista EOS over SSH. Changes are made in a configuration session.
// Start at [Driver].
package eos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/lineconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// Driver is the eos driver.
var Driver = driver.Driver{Name: "eos", Type: (*session)(nil), Open: open}

// ours starts the names of Brine's configuration sessions.
const ours = "brine-"

var dialect = &lineconf.Dialect{
	Platform: cli.Adapted("arista_eos", "% Authorization denied"),
	Volatile: lazy.Regexp(`(?m)^! (?:Time|Startup-config last modified).*\n`),
	Whole:    lazy.Regexp(`\nend\s*$`),
	// EOS runs any command in a session, also in a preview, and takes any start of its name that is not ambiguous.
	Forbidden: lazy.Regexp(`(?i)^(?:do|comm|commi|commit|ab|abo|abor|abort|conf|confi|config|configu|configur|configure|` +
		`rel|relo|reloa|reload|wr|wri|writ|write|cop|copy|del|dele|delet|delete|bas|bash|cle|clea|clear|run|python-shell|tclsh)(?:\s|$)`),
}

type session struct {
	cli.Terminal
	reader lineconf.Device
}

// On returns a session on a terminal, such as a recording.
func On(t cli.Terminal) driver.Session {
	return &session{t, lineconf.Device{Terminal: t, Dialect: dialect}}
}

func open(ctx context.Context, o driver.Options) (driver.Session, error) {
	t, err := cli.Open(ctx, o, dialect.Platform())
	if err != nil {
		return nil, err
	}
	return On(t), nil
}

func (s *session) json(ctx context.Context, command string, into any) error {
	return scrape.JSON(ctx, s, command+" | json", into)
}

func (s *session) Config(ctx context.Context, source string) (driver.Config, error) {
	return s.reader.Config(ctx, source)
}

func (s *session) Snapshot(ctx context.Context) (string, error) { return s.reader.Snapshot(ctx) }

func (s *session) Save(ctx context.Context) (string, error) {
	return s.Slow(ctx, "write memory", time.Minute)
}

func (s *session) Ping(ctx context.Context, r driver.PingRequest) (driver.Ping, error) {
	return scrape.PingSyntax{Driver: "eos", Source: "source", VRF: "vrf", VRFFirst: true, Timeout: "timeout", Size: "size", Count: "repeat"}.Run(ctx, s, r)
}

// sessions has the states of the device's configuration sessions, by name.
func (s *session) sessions(ctx context.Context) (map[string]struct{ State string }, error) {
	var list struct {
		Sessions map[string]struct{ State string }
	}
	err := s.json(ctx, "show configuration sessions", &list)
	return list.Sessions, err
}

// tidy aborts the sessions that a broken connection left open, since a device allows only a few.
func (s *session) tidy(ctx context.Context) error {
	all, err := s.sessions(ctx)
	for name, session := range all {
		if err == nil && strings.HasPrefix(name, ours) && session.State == "pending" && cli.Word("session", name) == nil {
			_, err = s.CLI(ctx, "configure session "+name+" abort")
		}
	}
	return err
}

// change types a change into a new session, and if that alters anything ends it with finish.
func (s *session) change(ctx context.Context, c driver.Change, id, finish string) (diff string, err error) {
	lines, err := dialect.Parse(c.Text)
	if err != nil {
		return "", err
	}
	if err := s.tidy(ctx); err != nil {
		return "", err
	}
	finishing := false
	err = s.Configure(ctx, "configure session "+ours+id, func(e *cli.Editor) (err error) {
		if c.Replace {
			err = e.Line(ctx, "rollback clean-config")
		}
		if err == nil {
			err = lineconf.Type(ctx, e, lines, nil)
		}
		if err == nil {
			diff, err = e.Run(ctx, "show session-config diffs", false)
		}
		if diff = strings.TrimSpace(diff); err == nil && diff != "" {
			finishing = finish != "abort"
			_, err = e.Run(ctx, finish, true)
		}
		if e.Mode() != "" && s.Alive() {
			_, _ = e.Run(ctx, "abort", true) // or else tidy will
		}
		return err
	})
	if _, refused := errors.AsType[*driver.RefusedError](err); err != nil && finishing && !refused {
		err = fmt.Errorf("%w; %w", err, driver.ErrNotUndone)
	}
	if err != nil {
		return "", err
	}
	return confmask.Mask(scrape.Text(diff).Find(`\A--- .*\n\+\+\+ .*\n((?s).*)`, `((?s).*)`)), nil
}

func newID() string { return rand.Text()[:10] }

func (s *session) Diff(ctx context.Context, c driver.Change) (string, error) {
	return s.change(ctx, c, newID(), "abort")
}

func (s *session) Apply(ctx context.Context, c driver.Change) (string, error) {
	return s.change(ctx, c, newID(), "commit")
}

func (s *session) Restore(ctx context.Context, snapshot string) error {
	_, err := s.Apply(ctx, driver.Change{Text: snapshot, Replace: true})
	return err
}

func (s *session) ApplyConfirmed(ctx context.Context, c driver.Change, id string, within time.Duration) (string, error) {
	seconds := max(1, int(math.Ceil(within.Seconds())))
	if seconds >= 24*3600 {
		return "", &driver.UnsupportedError{Driver: "eos", What: "a timer of a day or more"}
	}
	return s.change(ctx, c, id, fmt.Sprintf("commit timer %02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60))
}

func (s *session) Confirm(ctx context.Context, id string) error { return s.settle(ctx, id, "commit") }

func (s *session) Cancel(ctx context.Context, id string) error { return s.settle(ctx, id, "abort") }

func (s *session) settle(ctx context.Context, id, how string) error {
	all, err := s.sessions(ctx)
	if err != nil {
		return err
	}
	if all[ours+id].State != "pendingCommitTimer" {
		return fmt.Errorf("the device is not waiting for commit %s; its time may have run out", id)
	}
	_, err = s.CLI(ctx, "configure session "+ours+id+" "+how)
	return err
}
