// Package memdevice is a simulated router in memory, with a driver and a store,
// for testing what lies above the drivers in simulated time. Start at [Lab].
//
// A configuration is a sorted set of lines. A change adds its lines, and "no X"
// removes X. The line "bad" is refused, and "hangup" ends the session halfway.
package memdevice

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/netdevice/driver"
)

// Password is that of every router.
const Password = "sesame-street"

// Lab has routers by their host. The zero Lab is ready, and makes each on first use.
type Lab struct{ routers sync.Map }

// Router is safe for concurrent use.
type Router struct {
	mu    sync.Mutex
	state State
	timer *time.Timer
	undo  []string
}

// State is all about a router that a test can see and change.
type State struct {
	Running, Startup []string
	Key              string // a fingerprint
	// Down refuses connections and has ended every session. Silent answers nothing.
	Down, Silent bool
	// Rude ends each session once it has told its facts. Odd makes the driver panic over them.
	Rude, Odd bool
	// HasTimer lets it revert commits by itself.
	HasTimer bool
	// Dials counts connections, and Logins those that sent a password.
	Dials, Logins int
}

// Router gives the router at a host.
func (l *Lab) Router(host string) *Router {
	r, _ := l.routers.LoadOrStore(host, &Router{state: State{Running: []string{"hostname " + host}, Key: "SHA256:" + strings.Repeat("A", 43)}})
	return r.(*Router)
}

// Edit changes the router behind its sessions' backs.
func (r *Router) Edit(edit func(*State)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.state)
}

// Now gives the router's state.
func (r *Router) Now() (now State) {
	r.Edit(func(s *State) { now = *s })
	return now
}

// Has reports whether the running configuration has a line.
func (r *Router) Has(line string) bool { return slices.Contains(r.Now().Running, line) }

// Find gives the one driver, which is called mem.
func (l *Lab) Find(name string) (driver.Driver, error) {
	if name != "mem" {
		return driver.Driver{}, fmt.Errorf("unknown driver %q", name)
	}
	return driver.Driver{Name: name, Type: (*session)(nil), Open: l.open}, nil
}

func (l *Lab) open(ctx context.Context, o driver.Options) (driver.Session, error) {
	s := &session{Router: l.Router(o.Host), options: o}
	s.Edit(func(state *State) { state.Dials++ })
	if err := s.exchange(ctx); err != nil {
		return nil, err
	}
	if key := s.Now().Key; o.HostKey != key {
		if err := o.CheckKey(driver.HostKey{Address: o.Address(22), Fingerprint: key}); err != nil {
			return nil, err
		}
	}
	if s.Edit(func(state *State) { state.Logins++ }); o.Password != Password {
		return nil, fmt.Errorf("%w with %s", driver.ErrLogin, o.Password) // as a careless driver might
	}
	return s, nil
}

type session struct {
	*Router
	options driver.Options
	closed  bool
}

func (s *session) Alive() bool {
	s.closed = s.closed || s.Now().Down
	return !s.closed
}

func (s *session) Close() error {
	s.closed = true
	return nil
}

func (s *session) exchange(ctx context.Context) error {
	if s.Now().Silent {
		s.closed = true
		select {
		case <-time.After(s.options.Timeout):
			return errors.New("no answer")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if !s.Alive() {
		return errors.New("connection refused")
	}
	return nil
}

func (s *session) Facts(ctx context.Context) (driver.Facts, error) {
	if s.Now().Odd {
		panic("odd output")
	}
	defer func() { s.closed = s.closed || s.Now().Rude }()
	return driver.Facts{Hostname: s.options.Host, Model: "m1", Interfaces: []string{"e0", "e1"}}, s.exchange(ctx)
}

func (s *session) ARP(ctx context.Context, _ string) ([]driver.ARPEntry, error) {
	return []driver.ARPEntry{{Interface: "e0", MAC: "AA:00:00:00:00:01", IP: "192.0.2.1"}, {Interface: "e1", MAC: "AA:00:00:00:00:02", IP: "192.0.2.2"}}, s.exchange(ctx)
}

// CLI prints the running configuration, whatever the command.
func (s *session) CLI(ctx context.Context, _ string) (string, error) { return s.Snapshot(ctx) }

func (s *session) Config(ctx context.Context, _ string) (driver.Config, error) {
	text, err := s.Snapshot(ctx)
	return driver.Config{Running: text}, err
}

func (s *session) Save(ctx context.Context) (string, error) {
	s.Edit(func(state *State) { state.Startup = state.Running })
	return "", s.exchange(ctx)
}

func (s *session) Snapshot(ctx context.Context) (string, error) {
	return strings.Join(s.Now().Running, "\n") + "\n", s.exchange(ctx)
}

func (s *session) Restore(ctx context.Context, text string) error {
	_, err := s.Apply(ctx, driver.Change{Text: text, Replace: true})
	return err
}

func (s *session) plan(c driver.Change) (next []string, diff string) {
	old := s.Now().Running
	if !c.Replace {
		next = slices.Clone(old)
	}
	for line := range strings.Lines(c.Text) {
		gone, negated := strings.CutPrefix(strings.TrimSpace(line), "no ")
		if next = slices.DeleteFunc(next, func(other string) bool { return other == gone }); !negated && gone != "" {
			next = append(next, gone)
		}
	}
	slices.Sort(next)
	for _, line := range slices.Concat(old, next) {
		if !slices.Contains(next, line) {
			diff += "-" + line + "\n"
		} else if !slices.Contains(old, line) {
			diff += "+" + line + "\n"
		}
	}
	return next, confmask.Mask(diff)
}

func (s *session) Diff(ctx context.Context, c driver.Change) (string, error) {
	_, diff := s.plan(c)
	return diff, s.exchange(ctx)
}

func (s *session) Apply(ctx context.Context, c driver.Change) (string, error) {
	if err := s.exchange(ctx); err != nil {
		return "", err
	}
	next, diff := s.plan(c)
	if slices.Contains(next, "bad") {
		return "", &driver.RefusedError{Command: "bad", Answer: "% Unknown command"}
	}
	s.Edit(func(state *State) {
		state.Running, state.Down = next, slices.Contains(next, "shutdown")
	})
	if slices.Contains(next, "hangup") {
		s.closed = true
		return "", fmt.Errorf("the session broke: %w", driver.ErrNotUndone)
	}
	return diff, nil
}

func (s *session) ApplyConfirmed(ctx context.Context, c driver.Change, _ string, within time.Duration) (string, error) {
	before := s.Now()
	if !before.HasTimer {
		return "", &driver.UnsupportedError{Driver: "mem", What: "timer"}
	}
	diff, err := s.Apply(ctx, c)
	if diff != "" {
		s.Edit(func(*State) { s.undo, s.timer = before.Running, time.AfterFunc(within, s.revert) })
	}
	return diff, err
}

func (r *Router) revert() { r.Edit(func(s *State) { s.Running, s.Down = r.undo, false }) }

func (s *session) Confirm(ctx context.Context, _ string) error {
	s.Edit(func(*State) { s.timer.Stop() })
	return s.exchange(ctx)
}

func (s *session) Cancel(ctx context.Context, id string) error {
	s.revert()
	return s.Confirm(ctx, id)
}
