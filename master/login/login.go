// Package login checks passwords, against Brine's own users, LDAP and the back
// ends of Salt's external_auth, and begins sessions. It slows those who guess, and
// audits each login and each failure. Start at [Service.Check] and [Service.Begin].
package login

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/login/ldapbind"
	"github.com/brinemesh/brine/master/login/throttle"
	"github.com/brinemesh/brine/master/plugins"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/master/users"
)

// SessionLife is how long a login lasts, unless token_expire governs it.
const SessionLife = 12 * time.Hour

// Limits on failed logins, on each master: so many at once, and then one in each interval.
const (
	failuresOfPair, pairInterval     = 10, time.Minute // one name from one source
	failuresOfSource, sourceInterval = 50, 6 * time.Second
	failuresOfName, nameInterval     = 100, 3 * time.Second

	checksAtOnce = 16
	visitsAtOnce = 200 // of one source, each of which makes a request of an OIDC provider
)

var errWrong = ldapbind.ErrWrong

// Service is safe for concurrent use.
type Service struct {
	users   *users.Directory
	plugins *plugins.Plugins
	log     *slog.Logger

	byPair, bySource, byName, visits *throttle.Limiter
	turns                            keylock.Set
	checking                         *semaphore.Weighted
}

// New returns a service.
func New(directory *users.Directory, plugins *plugins.Plugins, log *slog.Logger) *Service {
	return &Service{
		users: directory, plugins: plugins, log: log, checking: semaphore.NewWeighted(checksAtOnce),
		byPair: throttle.New(failuresOfPair, pairInterval), bySource: throttle.New(failuresOfSource, sourceInterval), byName: throttle.New(failuresOfName, nameInterval),
		visits: throttle.New(visitsAtOnce, time.Second),
	}
}

// Methods lists the ways to log in.
func (s *Service) Methods(ctx context.Context) ([]client.LoginMethod, error) {
	methods := []client.LoginMethod{{ID: users.ByPassword}}
	for _, login := range s.users.LDAP.List() {
		methods = append(methods, client.LoginMethod{ID: users.ByLDAP + ":" + login.Name})
	}
	for _, login := range s.users.OIDC.List() {
		methods = append(methods, client.LoginMethod{ID: users.ByOIDC + ":" + login.Name, URL: ssoPath(login.Name)})
	}
	settings, err := s.users.Settings(ctx)
	if err != nil {
		return nil, err
	}
	for backend := range settings.ExternalAuth.All() {
		methods = append(methods, client.LoginMethod{ID: users.BySalt + ":" + value.Str(backend)})
	}
	return methods, nil
}

// Check gives the session that some credentials are good for, and stores nothing.
// source is the [throttle.Source] that they came from.
func (s *Service) Check(ctx context.Context, source string, c client.LoginRequest) (tokens.Session, error) {
	if tokens.CheckName(c.User) != nil || c.User != strings.TrimSpace(c.User) {
		return tokens.Session{}, apierr.Unauthorized("%v", errWrong)
	}
	name := strings.ToLower(c.User)
	pair := source + " " + name
	// A source's attempts take turns, so that many at once cannot all pass before the first has failed.
	unlock, err := s.turns.Lock(ctx, source)
	if err != nil {
		return tokens.Session{}, err
	}
	defer unlock()
	if wait := max(s.byPair.Wait(pair), s.bySource.Wait(source), s.byName.Wait(name)); wait > 0 {
		return tokens.Session{}, apierr.Throttled(wait, "too many logins have failed")
	}
	session, err := s.verify(ctx, c)
	if err == nil {
		s.byPair.Forgive(pair)
		return session, nil
	}
	s.byPair.Take(pair)
	s.byName.Take(name)
	return tokens.Session{}, s.fail(ctx, source, session, err)
}

func (s *Service) verify(ctx context.Context, c client.LoginRequest) (session tokens.Session, err error) {
	session = tokens.Session{User: c.User, Method: cmp.Or(c.Method, users.ByPassword)}.Lasting(SessionLife)
	if err := s.checking.Acquire(ctx, 1); err != nil {
		return session, err
	}
	defer s.checking.Release(1)
	switch kind, name, _ := strings.Cut(session.Method, ":"); {
	case session.Method == users.ByPassword:
		var right bool
		if session.Makers, right = s.users.CheckPassword(ctx, c.User, c.Password); !right {
			err = errWrong
		}
		return session, err
	case kind == users.ByLDAP:
		return s.byLDAP(ctx, name, session, c.Password)
	case kind == users.BySalt:
		return s.bySalt(ctx, name, session, c.Password)
	}
	return session, noSuchMethod(session.Method)
}

func noSuchMethod(method string) error {
	return apierr.Unauthorized("%.80q is not one of this cluster's ways to log in", method)
}

func (s *Service) byLDAP(ctx context.Context, name string, session tokens.Session, password string) (tokens.Session, error) {
	login, ok := s.users.LDAP.Find(name)
	if !ok {
		return session, noSuchMethod(session.Method)
	}
	spec, unsealed := s.users.LDAP.Unsealed(login)
	directory, err := users.LDAPOf(spec)
	if err = cmp.Or(unsealed, err); err != nil {
		return session, err
	}
	user, groups, err := directory.Check(ctx, session.User, password)
	session.User, session.Groups = cmp.Or(user, session.User), groups
	return session, err
}

// fail counts and audits a failure, and gives what a stranger may be told of it.
func (s *Service) fail(ctx context.Context, source string, session tokens.Session, why error) error {
	s.bySource.Take(source)
	ctx = caller.With(ctx, caller.Caller{User: session.User, Origin: jobs.FromAPI})
	_ = s.users.Audit.Refuse(ctx, why, "session.login", session.User, "method", session.Method, "from", source)
	if refusal, ok := errors.AsType[*client.Error](why); ok {
		return refusal
	}
	if errors.Is(why, errWrong) {
		return apierr.Unauthorized("%v", errWrong)
	}
	s.log.Warn("a login could not be checked", "method", session.Method, "user", session.User, "error", why)
	return apierr.Unavailable("the login could not be checked: an admin finds the cause with `brine audit --refused`")
}

// Begin stores a session that was checked, and gives its secret.
func (s *Service) Begin(ctx context.Context, source string, session tokens.Session) (string, error) {
	return s.begin(ctx, source, session, "")
}

func (s *Service) begin(ctx context.Context, source string, session tokens.Session, link string) (string, error) {
	who, err := s.users.OfSession(ctx, session)
	if err == nil && len(who.Rights.Held) == 0 && !strings.HasPrefix(session.Method, users.BySalt) { // Salt lets such a user in
		err = apierr.Forbidden("%s has no role: ask an admin for one", session.User)
	}
	if err != nil {
		return "", s.fail(ctx, source, session, err)
	}
	by := audit.Actor{Time: session.Start, User: session.User, Origin: jobs.FromAPI}
	return s.users.Tokens.Begin(ctx, session, link, by.Did("session.login", session.User, "method", session.Method, "from", source))
}

// Redeem begins the session that a link's code is good for, once.
func (s *Service) Redeem(ctx context.Context, source, code string) (string, error) {
	session, err := s.users.Session(ctx, code, true)
	if err != nil {
		return "", apierr.Unauthorized("the link was used already, or has expired: make another with `brine user link`")
	}
	session.Link = false
	return s.begin(ctx, source, session.Lasting(SessionLife), code)
}

// End ends the caller's session.
func (s *Service) End(ctx context.Context, secret string) error {
	return s.users.Tokens.End(ctx, secret, audit.By(ctx).Did("session.logout", caller.Of(ctx).User))
}
