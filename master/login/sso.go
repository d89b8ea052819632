package login

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/login/sso"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/master/users"
)

func ssoPath(name string) string { return "/api/v1/session/oidc/" + url.PathEscape(name) }

// Visit is a browser's request in a login through an oidc-login.
type Visit struct {
	Login  string // the resource's name
	Host   string // as the browser addressed this master
	Source string
}

func (s *Service) provider(v Visit) (sso.Provider, error) {
	if wait := max(s.bySource.Wait(v.Source), s.visits.Take(v.Source)); wait > 0 {
		return sso.Provider{}, apierr.Throttled(wait, "there have been too many logins from this address")
	}
	login, ok := s.users.OIDC.Find(v.Login)
	if !ok {
		return sso.Provider{}, noSuchMethod(users.ByOIDC + ":" + v.Login)
	}
	spec, unsealed := s.users.OIDC.Unsealed(login)
	provider, err := users.OIDCOf(spec)
	provider.Redirect = strings.TrimRight(cmp.Or(spec.ConsoleURL, "https://"+v.Host), "/") + ssoPath(v.Login) + "/callback"
	return provider, cmp.Or(unsealed, err)
}

// BeginSSO is [sso.Provider.Begin].
func (s *Service) BeginSSO(ctx context.Context, v Visit) (page, secret string, err error) {
	provider, err := s.provider(v)
	if err != nil {
		return "", "", err
	}
	if page, secret, err = provider.Begin(ctx); err != nil {
		err = s.fail(ctx, v.Source, tokens.Session{Method: users.ByOIDC + ":" + v.Login}, err)
	}
	return page, secret, err
}

// FinishSSO begins the session of a browser that has come back from the provider, and gives its secret.
func (s *Service) FinishSSO(ctx context.Context, v Visit, secret string, query url.Values) (string, error) {
	provider, err := s.provider(v)
	if err != nil {
		return "", err
	}
	session := tokens.Session{Method: users.ByOIDC + ":" + v.Login}.Lasting(SessionLife)
	if session.User, session.Groups, err = provider.Finish(ctx, secret, query); err == nil {
		err = tokens.CheckName(session.User)
	}
	if err != nil {
		return "", s.fail(ctx, v.Source, session, apierr.Unauthorized("the login through %s failed: %.300s", v.Login, err.Error()))
	}
	return s.Begin(ctx, v.Source, session)
}
