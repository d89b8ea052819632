package uplink

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	welcomeTimeout = 30 * time.Second
	presenceGap    = 20 * time.Millisecond // lets a burst of arrivals share a message
)

// session is one stay with a leader.
type session struct {
	*Uplink
	route    Route
	site     Site
	stream   *link.Stream
	began    time.Time
	position sitewire.Position
	// These are the versions on disk.
	controls, grants atomic.Uint64
}

// open says hello and waits to be welcomed.
func (s *session) open(ctx context.Context) (err error) {
	if s.position, err = s.config.Spool.Position(); err != nil {
		return err
	}
	if s.stream, err = s.route.Conn.Open(ctx, sitewire.SessionStream); err != nil {
		return err
	}
	roster := s.config.Roster
	hello := sitewire.Hello{
		Version: sitewire.Version, Position: s.position, Keys: roster.Digest(), Nodes: roster.Presence(roster.Accepted()),
		Path: s.route.Path, Transport: s.route.Conn.Transport(), Release: s.config.Release,
	}
	waiting, cancel := context.WithTimeout(ctx, welcomeTimeout)
	defer cancel()
	defer context.AfterFunc(waiting, func() { s.stream.Close() })()
	s.began = time.Now()
	if err = s.greet(ctx, hello); err != nil {
		s.stream.Close()
	}
	return err
}

func (s *session) greet(ctx context.Context, hello sitewire.Hello) error {
	var welcome sitewire.Welcome
	if err := s.stream.Send(hello); err != nil {
		return err
	}
	if err := s.stream.Recv(&welcome); err != nil {
		return err
	}
	if welcome.Version != sitewire.Version {
		return fmt.Errorf("the masters speak version %d and this relay %d: upgrade the older", welcome.Version, sitewire.Version)
	}
	if welcome.Reset {
		s.config.Log.Warn("the spool or the masters were restored from a copy; the jobs that were open here become unknown")
		return errors.Join(errors.New("starting over with a new spool"), s.config.Dispatcher.Renew().Wait(ctx))
	}
	s.config.Dispatcher.SetCatchingUp(true)
	s.config.Clock.Set(welcome.Now, s.began)
	s.site.SetSecrets(welcome.Secrets)
	return nil
}

// run serves the session until it breaks.
func (s *session) run(ctx context.Context) error {
	defer s.config.Dispatcher.SetCatchingUp(false)
	defer s.config.Dispatcher.SetHeard(time.Time{})
	loops := []func(context.Context) error{s.listen, s.speak}
	// A short backlog stays in front of new reports, which keeps events in order.
	live := s.position.Acked + 1
	if s.position.Report-s.position.Acked > shortBacklog || s.config.Spool.OutboxExceeds(shortBacklogBytes) {
		live = s.position.Report + 1
		loops = append(loops, s.lane(s.position.Acked+1, s.position.Report, backlogWindow))
	}
	return together(ctx, s.stream, append(loops, s.lane(live, math.MaxUint64, liveWindow))...)
}

func (s *session) listen(ctx context.Context) error {
	for {
		var down sitewire.Down
		if err := s.stream.Recv(&down); err != nil {
			return err
		}
		s.config.Dispatcher.SetHeard(time.Now())
		if down.Echo != 0 {
			s.config.Clock.Set(down.Now, s.began.Add(time.Duration(down.Echo-1)))
		}
		if down.Keys != nil {
			dropped := s.config.Roster.Rekey(*down.Keys)
			s.config.Dispatcher.Dismiss(dropped)
			s.site.Forget(dropped)
		}
		if down.Devices != nil {
			s.site.SetDevices(*down.Devices)
		}
		if down.Revision != nil {
			s.site.SetRevision(*down.Revision)
		}
		if err := s.obey(ctx, down); err != nil {
			return err
		}
		s.site.Introduce(down.Introduce)
		s.config.Dispatcher.Apply(down.Orders)
		if down.CaughtUp {
			s.config.Dispatcher.SetCatchingUp(false)
		}
	}
}

// obey applies locks, windows and grants, and confirms them once they are on disk.
func (s *session) obey(ctx context.Context, down sitewire.Down) error {
	if down.Controls != nil {
		if err := s.config.Dispatcher.SetControls(*down.Controls).Wait(ctx); err != nil {
			return err
		}
		s.controls.Store(down.Controls.Version)
		s.Announce()
	}
	if down.Grants != nil {
		if err := s.site.SetGrants(*down.Grants).Wait(ctx); err != nil {
			return err
		}
		s.grants.Store(down.Grants.Version)
		s.Announce()
	}
	return nil
}

func (s *session) speak(ctx context.Context) error {
	heartbeat := time.NewTicker(sitewire.Heartbeat)
	defer heartbeat.Stop()
	roster := s.config.Roster
	for {
		up := sitewire.Up{Echo: 1 + int64(time.Since(s.began)), Nodes: roster.Presence(roster.Moved.Take()), Health: s.State().Health}
		up.Health.Holding, up.Health.BadPillars = s.site.Holding()
		up.Health.Controls, up.Health.Grants = s.controls.Load(), s.grants.Load()
		if err := s.stream.Send(up); err != nil {
			return err
		}
		if !wake.Sleep(ctx, presenceGap) {
			return ctx.Err()
		}
		select {
		case <-roster.Moved.C:
		case <-s.news:
		case <-heartbeat.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
