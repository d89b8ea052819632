// Package uplink is a relay's side of the conversation with the masters. It
// keeps a session going, feeds what comes down to the roster and the
// dispatcher, drains the outbox, and makes calls for the relay's services.
// Which way leads to a master is for its [Config.Connect] to decide.
package uplink

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/clock"
	"github.com/brinemesh/brine/relay/dispatch"
	"github.com/brinemesh/brine/relay/roster"
	"github.com/brinemesh/brine/relay/spool"
)

const (
	retrySoonest = 50 * time.Millisecond
	retryLatest  = 2 * time.Second
	// leaderless is how long to stay with a master that offers no session.
	leaderless = 3 * time.Second
	// failover is how long after losing a master that calls wait for the next.
	failover = 3 * time.Second
	// CallsAtOnce stays clear of the streams that a master takes from one relay, since it refuses any more.
	CallsAtOnce = link.DefaultMaxStreams * 3 / 4
)

// ErrDown means that no master answered a call.
var ErrDown = errors.New("no master can be reached")

// Route is a connection to a master.
type Route struct {
	Conn link.Conn
	Path []string // the relays that forward it, and then the master
}

// Site is what the relay does with the masters' other news. No method may block.
type Site interface {
	SetSecrets(endpoint.Secrets)
	SetRevision(sitewire.Revision)
	SetDevices(sitewire.Devices)
	SetGrants(sitewire.Grants) spool.Receipt
	Introduce(ids []string)
	Forget(ids []string)
	// Holding is the revision whose files and pillar the relay has, but for the bad ones.
	Holding() (string, sitewire.BadPillars)
}

// Config holds an uplink's collaborators.
type Config struct {
	// Connect finds a way to a master. It is called again when that way fails.
	Connect    func(context.Context) (Route, error)
	Spool      *spool.Spool
	Clock      *clock.Clock
	Roster     *roster.Roster
	Dispatcher *dispatch.Dispatcher
	Release    string // the program's version
	Log        *slog.Logger
}

// Uplink is safe for concurrent use.
type Uplink struct {
	// Changed fires when a master has been reached or lost.
	Changed wake.Signal

	config Config
	news   chan struct{}
	turns  *semaphore.Weighted // of calls

	mu    sync.Mutex
	conn  link.Conn
	lost  time.Time
	state State
}

// New returns an uplink that is not yet connected.
func New(config Config) *Uplink {
	return &Uplink{
		config: config, news: make(chan struct{}, 1), turns: semaphore.NewWeighted(CallsAtOnce),
		lost: time.Now(), state: State{Since: time.Now(), Failure: "it is still dialling"},
	}
}

// Run connects, and connects again, until ctx ends or the spool proves damaged.
func (u *Uplink) Run(ctx context.Context, site Site) error {
	wait, lastFailure := retrySoonest, ""
	for {
		welcomed := false
		route, err := u.config.Connect(ctx)
		if err == nil {
			welcomed, err = u.serve(ctx, route, site)
		}
		if ctx.Err() != nil || errors.Is(err, spool.ErrDamaged) {
			return err
		}
		if u.noteFailure(err); welcomed { // the next may be ready, as after a move to a better way
			wait, lastFailure = retrySoonest, ""
			u.config.Log.Info("the link to the masters ended", "error", err)
		} else if err.Error() != lastFailure {
			lastFailure = err.Error()
			u.config.Log.Warn("no link to the masters; the site carries on alone", "error", err)
		}
		if !wake.Sleep(ctx, wait) {
			return ctx.Err()
		}
		wait = min(2*wait, retryLatest)
	}
}

// serve uses one connection for as long as its master can offer sessions.
func (u *Uplink) serve(ctx context.Context, route Route, site Site) (welcomed bool, err error) {
	u.use(route.Conn)
	defer u.use(nil)
	defer route.Conn.Close()
	for good := time.Now(); ; {
		s := &session{Uplink: u, route: route, site: site}
		if err = s.open(ctx); err == nil {
			u.config.Log.Info("linked to the masters", "path", route.Path, "transport", route.Conn.Transport())
			u.noteLinked(route)
			err = s.run(ctx)
			welcomed, good = true, time.Now()
		}
		if u.noteFailure(err); errors.Is(err, spool.ErrDamaged) || time.Since(good) > leaderless {
			return welcomed, err
		}
		select {
		case <-route.Conn.Done():
			return welcomed, err
		case <-ctx.Done():
			return welcomed, ctx.Err()
		case <-time.After(retrySoonest):
		}
	}
}

func (u *Uplink) use(conn link.Conn) {
	u.mu.Lock()
	if u.conn = conn; conn == nil {
		u.lost = time.Now()
	}
	u.mu.Unlock()
	u.Changed.Fire()
}

func (u *Uplink) current() (link.Conn, time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.conn, u.lost
}

// Up reports whether a master is connected.
func (u *Uplink) Up() bool {
	conn, _ := u.current()
	return conn != nil
}

// Announce sends the relay's health now, and not with the next heartbeat.
func (u *Uplink) Announce() {
	wake.Nudge(u.news)
}

// Call asks a master, and the next one if the connection breaks meanwhile, so
// the request must bear repeating. It fails with [ErrDown] if none answers, and
// with a [link.RemoteError] if one does but cannot help.
func (u *Uplink) Call(ctx context.Context, name string, request, reply any) (err error) {
	if err := u.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer u.turns.Release(1)
	var broken link.Conn
	for range 2 {
		conn := u.await(ctx, broken)
		if conn == nil {
			break
		}
		err = link.Call(ctx, conn, name, request, reply)
		if err == nil || ctx.Err() != nil || errors.As(err, new(*link.RemoteError)) {
			return err
		}
		broken = conn
	}
	return errors.Join(ErrDown, err)
}

// CallOnce is Call for a request that must not be sent twice.
func (u *Uplink) CallOnce(ctx context.Context, name string, request, reply any) error {
	if err := u.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer u.turns.Release(1)
	conn := u.await(ctx, nil)
	if conn == nil {
		return ErrDown
	}
	return link.Call(ctx, conn, name, request, reply)
}

// await gives a connection other than broken, or nil if there has been none for a while.
func (u *Uplink) await(ctx context.Context, broken link.Conn) link.Conn {
	conn, lost := u.current()
	if conn != nil && conn != broken {
		return conn
	} else if conn != nil {
		lost = time.Now()
	}
	soon, cancel := context.WithDeadline(ctx, lost.Add(failover))
	defer cancel()
	if u.Changed.Until(soon, func() bool { conn, _ = u.current(); return conn != nil && conn != broken }) != nil {
		return nil
	}
	return conn
}

// together runs loops until one of them ends, and then closes the stream that
// the others may be blocked on.
func together(ctx context.Context, stream *link.Stream, loops ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range loops {
		group.Go(func() error { return loop(ctx) })
	}
	group.Go(func() error { <-ctx.Done(); stream.Close(); return ctx.Err() })
	return group.Wait()
}
