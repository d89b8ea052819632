// Package services is what a relay offers its nodes: the [endpoint.Site]. It
// asks the masters where it can, and answers from the relay's own copies while
// none can be reached. Start at [Load].
package services

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/clock"
	"github.com/brinemesh/brine/relay/dispatch"
	"github.com/brinemesh/brine/relay/roster"
	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/relay/standing"
	"github.com/brinemesh/brine/relay/uplink"
)

const signInTimeout = 5 * time.Second

const secretsTable = spool.Table[endpoint.Secrets]("secrets")

// Trees gives state trees by the hash of their manifest.
type Trees interface {
	Open(ctx context.Context, manifest string) (endpoint.Files, error)
	// Hold fetches what the site would need if it were cut off.
	Hold(ctx context.Context, manifest string) error
}

// Config holds the services' collaborators.
type Config struct {
	Spool      *spool.Spool
	Clock      *clock.Clock
	Roster     *roster.Roster
	Dispatcher *dispatch.Dispatcher
	Uplink     *uplink.Uplink
	Standing   *standing.Runner
	Trees      Trees
	// Withhold gives a tree's files without its red states.
	Withhold func(ctx context.Context, manifest string, files endpoint.Files) (endpoint.Files, error)
	// Embedded is set when a master runs in the same process. The relay then
	// needs no copies of its own.
	Embedded bool
	Log      *slog.Logger
}

// Services implements [endpoint.Site] and, but for devices, [uplink.Site].
type Services struct {
	Config
	changed     wake.Signal // the secrets or the revision
	strangers   *wake.Set
	pillarTurns *semaphore.Weighted

	mu        sync.Mutex
	secrets   endpoint.Secrets
	revisions revisions
	deferred  deferredCalls
}

// Load reads what the spool remembers.
func Load(config Config) *Services {
	s := &Services{Config: config, strangers: wake.NewSet(), pillarTurns: semaphore.NewWeighted(asksAtOnce)}
	s.secrets, _ = secretsTable.Get(s.Spool, "site")
	s.revisions, _ = revisionTable.Get(s.Spool, "site")
	s.deferred.load(s.Spool)
	return s
}

// Run keeps the relay's copies fresh until ctx ends.
func (s *Services) Run(ctx context.Context) error {
	var group sync.WaitGroup
	for _, loop := range []func(context.Context){s.holdRevisions, s.meetStrangers, s.replayCalls} {
		group.Go(func() { loop(ctx) })
	}
	group.Wait()
	return ctx.Err()
}

// SetSecrets takes the site's secrets from a master.
func (s *Services) SetSecrets(secrets endpoint.Secrets) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !secrets.Equal(s.secrets) {
		s.secrets = secrets
		s.Roster.Recall()
		var change spool.Change
		secretsTable.Put(&change, "site", secrets)
		s.Spool.Commit(&change)
		s.changed.Fire()
	}
}

// NextSecrets waits until the site's secrets differ from old.
func (s *Services) NextSecrets(ctx context.Context, old endpoint.Secrets) (next endpoint.Secrets, err error) {
	err = s.changed.Until(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		next = s.secrets
		return !next.Equal(old)
	})
	return next, err
}

// SignIn implements [endpoint.Site].
func (s *Services) SignIn(ctx context.Context, id, key string, shown endpoint.Shown) endpoint.KeyState {
	holds := func() bool {
		accepted, ok := s.Roster.Key(id)
		return ok && saltcrypt.Same(accepted, key)
	}
	state := endpoint.Accepted
	if !holds() {
		ctx, cancel := context.WithTimeout(ctx, signInTimeout)
		defer cancel()
		request := sitewire.SignIn{ID: id, Key: key, Grains: shown.Bounded()}
		if err := s.Uplink.Call(ctx, sitewire.SignInCall, request, &state); err != nil {
			s.Log.Debug("a sign-in has to wait", "node", id, "error", err)
			return endpoint.Pending
		}
		// The key itself comes down the session, in order with its removal.
		if state == endpoint.Accepted && s.Roster.Rekeyed.Until(ctx, holds) != nil {
			state = endpoint.Pending
		}
	}
	if state == endpoint.Accepted || state == endpoint.Pending {
		s.Roster.Expect(id)
	}
	return state
}

// Key implements [endpoint.Site].
func (s *Services) Key(id string) (string, bool) { return s.Roster.Key(id) }

// SetGrants implements [uplink.Site].
func (s *Services) SetGrants(grants sitewire.Grants) spool.Receipt {
	return s.Standing.SetGrants(grants)
}

// Attach implements [endpoint.Site].
func (s *Services) Attach(id string, node endpoint.Node) {
	if s.Roster.Attach(id, node) {
		s.Dispatcher.Arrived(id)
	} else {
		go node.Close() // the host may hold a lock that Close takes
	}
}

// Detach implements [endpoint.Site].
func (s *Services) Detach(id string, node endpoint.Node) { s.Roster.Detach(id, node) }

// Started implements [endpoint.Site].
func (s *Services) Started(id, jid string) { s.Dispatcher.Started(id, jid) }

// Return implements [endpoint.Site].
func (s *Services) Return(ctx context.Context, id string, result endpoint.Result) error {
	return s.Dispatcher.Return(ctx, id, result)
}

// Event implements [endpoint.Site].
func (s *Services) Event(ctx context.Context, id, tag string, data value.Packed) error {
	if len(data) > endpoint.MaxEvent || len(tag) > endpoint.MaxTag {
		return fmt.Errorf("%w: an event may have a tag of %d bytes and data of %d", endpoint.ErrRefused, endpoint.MaxTag, endpoint.MaxEvent)
	}
	class := spool.Work
	if strings.HasPrefix(tag, "salt/beacon/") {
		class = spool.Beacons
	}
	if s.Spool.Admit(class) != nil {
		s.Spool.Shed()
		return nil
	}
	return s.Standing.Event(sitewire.Report{Node: id, Time: s.Clock.Now(), Event: &sitewire.Event{Tag: tag, Data: data}}).Wait(ctx)
}
