// Package saltapi serves the interface of salt-api's rest_cherrypy. It logs users
// in by external_auth, and makes their requests of Brine's own API in their name,
// so that they meet the same gate as any other. Start at [Listen].
package saltapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/login"
	"github.com/brinemesh/brine/master/login/throttle"
	"github.com/brinemesh/brine/master/owncert"
	"github.com/brinemesh/brine/master/users"
)

// Limits on callers.
const (
	MaxConnections = 4096
	MaxCommands    = 1000 // in one request
	RequestRate    = 1000 // a second, from one address
	RequestBurst   = 5000

	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute
	maxHeader     = 64 << 10
)

// Config holds a server's collaborators.
type Config struct {
	Salt   *saltconf.Master
	Users  *users.Directory
	Logins *login.Service
	Events *events.Log
	// ClientFor gives a client of the API that calls as somebody, with values packed.
	ClientFor func(caller.Caller) (*client.Client, error)
	Log       *slog.Logger
}

// Server is safe for concurrent use.
type Server struct {
	Config
	rest saltconf.REST
	mux  *http.ServeMux
	rate *throttle.Limiter
}

// Listen binds the port that rest_cherrypy names.
func Listen(rest saltconf.REST, log *slog.Logger) (net.Listener, error) {
	var secure *tls.Config
	if !rest.DisableSSL {
		var err error
		if secure, err = (owncert.Files{Cert: rest.Cert, Key: rest.Key, Chain: rest.Chain}).TLS(log); err != nil {
			return nil, fmt.Errorf("rest_cherrypy: %w", err)
		}
	}
	l, err := net.Listen("tcp", net.JoinHostPort(rest.Host, strconv.Itoa(rest.Port)))
	if err != nil {
		return nil, fmt.Errorf("rest_cherrypy: %w; stop Salt's own salt-api, since the master serves that port itself", err)
	}
	if l = netutil.LimitListener(l, MaxConnections); secure != nil {
		l = tls.NewListener(l, secure)
	}
	return l, nil
}

// New returns a server with all its routes.
func New(config Config, rest saltconf.REST) *Server {
	s := &Server{Config: config, rest: rest, mux: http.NewServeMux(), rate: throttle.New(RequestBurst, time.Second/RequestRate)}
	s.addRoutes()
	return s
}

// Serve serves until ctx ends.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Access-Control-Expose-Headers", "GET, POST")
	// Any page may call with a token that it has. Unlike in Salt, none may use the browser's cookie.
	if h.Set("Access-Control-Allow-Origin", "*"); r.Header.Get("Origin") != "" {
		h.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		h.Set("Vary", "Origin")
	}
	path, inside := strings.CutPrefix(r.URL.Path, strings.TrimRight(s.rest.RootPrefix, "/"))
	switch wait := s.rate.Take(throttle.Source(r.RemoteAddr)); {
	case wait > 0:
		s.fail(w, r, apierr.Throttled(wait, fmt.Sprintf("one address may make %d requests a second", RequestRate)))
	case len(s.rest.AuthorizedIPs) > 0 && !slices.Contains(s.rest.AuthorizedIPs, addressOf(r)):
		s.fail(w, r, refusal(http.StatusForbidden, "Bad IP: authorized_ips does not list %s", addressOf(r)))
	case !inside:
		s.fail(w, r, refusal(http.StatusNotFound, "all routes are under %s", s.rest.RootPrefix))
	case r.Method == http.MethodOptions:
		h.Set("Access-Control-Allow-Methods", "GET, POST")
		h.Set("Access-Control-Allow-Headers", "Content-Type, X-Auth-Token, X-Requested-With")
		h.Set("Access-Control-Max-Age", "1400")
	default:
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+strings.Trim(path, "/"), ""
		if !s.serveFile(w, r) {
			s.mux.ServeHTTP(w, r)
		}
	}
}

func addressOf(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // a connection's address has both
	return host
}

// serveFile serves the files of a web application, if the request is for one.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) bool {
	under := func(prefix string) bool { return strings.HasPrefix(r.URL.Path+"/", "/"+strings.Trim(prefix, "/")+"/") }
	switch {
	case r.Method != http.MethodGet:
		return false
	case s.rest.Static != "" && under(s.rest.StaticPath):
		http.StripPrefix("/"+strings.Trim(s.rest.StaticPath, "/"), http.FileServer(http.Dir(s.rest.Static))).ServeHTTP(w, r)
	case s.rest.Favicon != "" && r.URL.Path == "/favicon.ico":
		http.ServeFile(w, r, s.rest.Favicon)
	case s.rest.App != "" && (under(s.rest.AppPath) || strings.Contains(r.Header.Get("Accept"), "text/html")):
		http.ServeFile(w, r, s.rest.App)
	default:
		return false
	}
	return true
}
