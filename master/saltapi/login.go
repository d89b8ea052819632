package saltapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/login/throttle"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/master/users"
	"github.com/brinemesh/brine/policy/access"
)

const (
	tokenHeader = "X-Auth-Token"
	tokenCookie = "session_id"
	byEauth     = users.BySalt + ":"

	maxTokenLife = 10 * 365 * 24 * time.Hour
)

func tokenOf(r *http.Request) string {
	if cookie, err := r.Cookie(tokenCookie); err == nil {
		return cmp.Or(r.Header.Get(tokenHeader), cookie.Value)
	}
	return r.Header.Get(tokenHeader)
}

// sessionOf gives the caller whose token is in a request's header or cookie.
func (s *Server) sessionOf(r *http.Request) (caller.Caller, error) {
	// Even a GET starts jobs here, so another site's page gets nothing by the cookie.
	site := r.Header.Get("Sec-Fetch-Site")
	foreign := site == "cross-site" || site == "same-site" || new(http.CrossOriginProtection).Check(r) != nil
	if foreign && r.Header.Get(tokenHeader) == "" {
		return caller.Caller{}, refusal(http.StatusUnauthorized, "another site's page must send the token in %s", tokenHeader)
	}
	return s.holderOf(r.Context(), tokenOf(r))
}

func (s *Server) holderOf(ctx context.Context, token string) (caller.Caller, error) {
	session, err := s.Users.Session(ctx, token, false)
	if err != nil || !strings.HasPrefix(session.Method, byEauth) {
		return caller.Caller{}, refusal(http.StatusUnauthorized, "the token is missing, wrong or expired: POST /login, and send its token in %s", tokenHeader)
	}
	return s.callerOf(ctx, session)
}

func (s *Server) callerOf(ctx context.Context, session tokens.Session) (caller.Caller, error) {
	who, err := s.Users.OfSession(ctx, session)
	who.Origin = jobs.FromAPI
	return who, err
}

// authorOf gives the caller that a command is to run as.
func (s *Server) authorOf(r *request, command *value.Map) (caller.Caller, error) {
	switch {
	case r.who != nil:
		return *r.who, nil
	case command.Has("token"):
		return s.holderOf(r.Context(), value.Text(command.Get("token")))
	case !command.Has("eauth"):
		return caller.Caller{}, refusal(http.StatusUnauthorized, "No authentication credentials given")
	}
	session, err := s.check(r, command)
	if err != nil {
		return caller.Caller{}, err
	}
	return s.callerOf(r.Context(), session)
}

func (s *Server) check(r *request, fields *value.Map) (tokens.Session, error) {
	c := client.LoginRequest{User: value.Text(fields.Get("username")), Password: value.Text(fields.Get("password")), Method: byEauth + value.Text(fields.Get("eauth"))}
	if allowed := s.rest.APIACL.Map("users"); s.rest.APIACL.Len() > 0 {
		addresses, named := allowed.Lookup(c.User)
		if !named {
			addresses = allowed.Get("*")
		}
		if !slices.ContainsFunc(value.Listed(addresses), func(a any) bool { return a == "*" || a == addressOf(r.Request) }) {
			return tokens.Session{}, refusal(http.StatusUnauthorized, "api_acl does not let this user in from %s", addressOf(r.Request))
		}
	}
	return s.Logins.Check(r.Context(), throttle.Source(r.RemoteAddr), c)
}

// begin logs a user in, and describes the session with the user's name under a key.
func (s *Server) begin(r *request, fields *value.Map, nameKey string) (tokens.Session, *value.Map, error) {
	session, err := s.check(r, fields)
	if err != nil {
		return session, nil, err
	}
	backend := value.Text(fields.Get("eauth"))
	chosen, _ := s.Salt.TokenExpireOverride.(*value.Map)
	if life := seconds(fields.Get("token_expire")); life > 0 && (s.Salt.TokenExpireOverride == true || slices.Contains(value.Strings(chosen.Get(backend)), session.User)) {
		session = session.Lasting(min(life, maxTokenLife))
	}
	token, err := s.Logins.Begin(r.Context(), throttle.Source(r.RemoteAddr), session)
	stamp := func(at sitewire.Time) float64 { return float64(at.Std().UnixMicro()) / 1e6 }
	return session, value.MapOf("token", token, "expire", stamp(session.Expires), "start", stamp(session.Start), nameKey, session.User, "eauth", backend), err
}

func (s *Server) logIn(r *request) (any, error) {
	fields, err := r.first()
	if err != nil {
		return nil, err
	}
	session, shown, err := s.begin(r, fields, "user")
	if err != nil {
		return nil, err
	}
	shown.Set("perms", perms(s.Salt.ExternalAuth.Map(shown.Text("eauth")), session))
	r.w.Header().Set(tokenHeader, shown.Text("token"))
	setCookie(r, shown.Text("token"), session.Expires.Std())
	return value.MapOf("return", value.NewList(shown)), nil
}

func setCookie(r *request, token string, expires time.Time) {
	http.SetCookie(r.w, &http.Cookie{Name: tokenCookie, Value: token, Path: "/", Expires: expires, HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode})
}

// perms lists a user's entries as Salt does: with those for "*", texts first, and each once.
func perms(backend *value.Map, session tokens.Session) any {
	entries := access.ExternalEntries(backend, session.User, session.Groups, true)
	if len(entries) == 0 {
		return &value.Map{}
	}
	order := func(entry any) string {
		if text, ok := entry.(string); ok {
			return "0" + text
		}
		return "1" + value.Repr(entry)
	}
	slices.SortFunc(entries, func(a, b any) int { return strings.Compare(order(a), order(b)) })
	return value.NewList(slices.CompactFunc(entries, value.Equal)...)
}

func (s *Server) token(r *request) (any, error) {
	commands, err := r.commands()
	list := value.NewList()
	for _, fields := range commands {
		if !fields.Has("username") || !fields.Has("password") || !fields.Has("eauth") {
			return nil, refusal(http.StatusBadRequest, `Require "username", "password", and "eauth" params`)
		}
		_, shown, err := s.begin(r, fields, "name")
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, shown)
	}
	return list, err
}

func (s *Server) logOut(r *request) (any, error) {
	setCookie(r, "", time.Unix(1, 0))
	return value.MapOf("return", "Your token has been cleared"), s.Logins.End(caller.With(r.Context(), *r.who), tokenOf(r.Request))
}
