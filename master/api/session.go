package api

import (
	"cmp"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/login"
	"github.com/brinemesh/brine/master/login/throttle"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
)

// ssoCookie binds a login at a provider to the browser that began it, for ssoTime.
const (
	ssoCookie = "__Host-brine-sso"
	ssoTime   = 10 * time.Minute
)

// sessionRoutes are served by the master that was asked, which knows where the caller is.
func (s *Server) sessionRoutes() {
	s.route("GET /session/methods", onMe, access.Anyone, "List the ways to log in.", answer(s.loginMethods))
	s.route("POST /session", onMe, access.Anyone, "Log in.",
		handler{serve: s.logIn, in: reflect.TypeFor[client.LoginRequest](), out: reflect.TypeFor[client.Session]()})
	s.route("GET /session", onMe, access.Read, "Say who the caller is.", answer(func(r *http.Request) (client.Session, error) {
		return s.describe(caller.Of(r.Context()), secretOf(r), bearer(r) == ""), nil
	}))
	s.route("DELETE /session", onMe, access.Read, "Log out.", handler{serve: s.logOut, out: reflect.TypeFor[struct{}]()})
	s.route("POST /session/link", onMe, access.Read, "Make a link that logs a browser in, once: for oneself, or as an admin for any user.", exchange(s.link))
	s.route("GET /session/oidc/{name}", onMe, access.Anyone, "Send a browser to an OpenID Connect provider.", redirect(s.beginSSO))
	s.route("GET /session/oidc/{name}/callback", onMe, access.Anyone, "Take a browser back from that provider.", redirect(s.finishSSO))
}

func secretOf(r *http.Request) string { return cmp.Or(bearer(r), cookieOf(r, sessionCookie)) }

// sourceOf gives what failed logins are counted by.
func sourceOf(r *http.Request) string {
	if wayOf(r) == bySocket {
		name, _ := peerOf(r)
		return "local user " + cmp.Or(name, caller.Root)
	}
	return throttle.Source(r.RemoteAddr)
}

func setCookie(w http.ResponseWriter, name, secret string, life time.Duration, site http.SameSite) {
	http.SetCookie(w, &http.Cookie{Name: name, Value: secret, Path: "/", MaxAge: cmp.Or(int(life.Seconds()), -1), Secure: true, HttpOnly: true, SameSite: site})
}

func (s *Server) loginMethods(r *http.Request) ([]client.LoginMethod, error) {
	return s.Logins.Methods(r.Context())
}

func (s *Server) describe(who caller.Caller, secret string, byCookie bool) client.Session {
	shown := client.Session{User: who.User, Key: who.Key, Rights: []string{}}
	shown.Makers = slices.DeleteFunc(slices.Clone(who.Makers), func(name string) bool { return strings.EqualFold(name, who.User) })
	for _, right := range who.Rights.Effective() {
		shown.Rights = append(shown.Rights, string(right))
	}
	if session, err := s.Tokens.Session(secret, false); err == nil {
		if shown.Expires = session.Expires.Std(); byCookie {
			shown.CSRF = csrfOf(secret)
		}
	}
	return shown
}

func (s *Server) logIn(w http.ResponseWriter, r *http.Request) error {
	var credentials client.LoginRequest
	if err := decode(r, &credentials); err != nil {
		return err
	}
	secret, err := s.begin(r, credentials)
	if err != nil {
		return err
	}
	who, err := s.Users.Identify(r.Context(), secret)
	if err != nil {
		return err
	}
	shown := s.describe(who, secret, !credentials.Bearer)
	if credentials.Bearer {
		shown.Token = secret
	} else {
		setCookie(w, sessionCookie, secret, time.Until(shown.Expires), http.SameSiteStrictMode)
	}
	reply(w, http.StatusOK, shown)
	return nil
}

func (s *Server) begin(r *http.Request, credentials client.LoginRequest) (secret string, err error) {
	if credentials.Ticket != "" {
		return s.Logins.Redeem(r.Context(), sourceOf(r), credentials.Ticket)
	}
	session, err := s.Logins.Check(r.Context(), sourceOf(r), credentials)
	if err != nil {
		return "", err
	}
	return s.Logins.Begin(r.Context(), sourceOf(r), session)
}

func (s *Server) logOut(w http.ResponseWriter, r *http.Request) error {
	secret := secretOf(r)
	if secret == "" || tokens.IsKey(secret) {
		return apierr.Invalid("only a login can be ended here: revoke a key with `brine apikey revoke`")
	}
	if err := s.Logins.End(r.Context(), secret); err != nil {
		return err
	}
	setCookie(w, sessionCookie, "", 0, http.SameSiteStrictMode)
	reply(w, http.StatusOK, struct{}{})
	return nil
}

func (s *Server) link(r *http.Request, request client.LinkRequest) (client.Link, error) {
	host := s.Address
	if wayOf(r) == byNetwork {
		host = r.Host
	}
	if host == "" {
		return client.Link{}, apierr.Invalid("this master does not serve HTTPS: ask another")
	}
	ticket, expires, err := s.Users.CreateLink(r.Context(), request.User)
	return client.Link{URL: "https://" + host + "/#/login?ticket=" + ticket, Expires: expires}, err
}

// redirect makes a handler that sends a browser on, or to the console's login page with the error.
func redirect(next func(w http.ResponseWriter, r *http.Request, v login.Visit) (string, error)) handler {
	return handler{serve: func(w http.ResponseWriter, r *http.Request) error {
		page, err := next(w, r, login.Visit{Login: r.PathValue("name"), Host: r.Host, Source: sourceOf(r)})
		if err != nil {
			page = "/#/login?" + url.Values{"error": {err.Error()}}.Encode()
		}
		w.Header().Set("Location", page)
		w.WriteHeader(http.StatusSeeOther)
		return nil
	}}
}

func (s *Server) beginSSO(w http.ResponseWriter, r *http.Request, v login.Visit) (string, error) {
	page, secret, err := s.Logins.BeginSSO(r.Context(), v)
	if err == nil {
		setCookie(w, ssoCookie, secret, ssoTime, http.SameSiteLaxMode)
	}
	return page, err
}

func (s *Server) finishSSO(w http.ResponseWriter, r *http.Request, v login.Visit) (string, error) {
	setCookie(w, ssoCookie, "", 0, http.SameSiteLaxMode)
	secret, err := s.Logins.FinishSSO(r.Context(), v, cookieOf(r, ssoCookie), r.URL.Query())
	if err == nil {
		setCookie(w, sessionCookie, secret, login.SessionLife, http.SameSiteStrictMode)
	}
	return "/", err
}
