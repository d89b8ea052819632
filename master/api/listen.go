package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/login/throttle"
)

// Limits on one address on the network: requests in a second, and at once.
const (
	RequestRate  = 1000
	RequestBurst = 5000
)

// Limits on callers that are silent or slow.
const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	maxHeader     = 64 << 10
)

// way is how a request came.
type way int

const (
	byNetwork way = iota
	bySocket
	byMaster
	byOwnProcess
)

type wayKey struct{}

func wayOf(r *http.Request) way {
	w, _ := r.Context().Value(wayKey{}).(way)
	return w
}

// ServeSocket serves a local listener until ctx ends. Whoever reaches it is an
// admin, but for those whom a Unix socket shows to be other users.
func (s *Server) ServeSocket(ctx context.Context, l net.Listener) error {
	return s.serve(ctx, l, bySocket)
}

// ServeNetwork serves a TLS listener, whose callers need a token, until ctx ends.
func (s *Server) ServeNetwork(ctx context.Context, l net.Listener) error {
	return s.serve(ctx, l, byNetwork)
}

// Run serves the requests that other masters pass on, and those of [Server.ClientFor], until ctx ends.
func (s *Server) Run(ctx context.Context) error { return s.serve(ctx, s.passed, byMaster) }

func (s *Server) serve(ctx context.Context, l net.Listener, by way) error {
	server := &http.Server{
		Handler: http.HandlerFunc(s.guard), ConnContext: withPeer,
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
		BaseContext: func(net.Listener) context.Context { return context.WithValue(ctx, wayKey{}, by) },
		ErrorLog:    slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard is what every request meets first, on the master that it came to.
func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	if wayOf(r) == byMaster {
		s.mux.ServeHTTP(w, r)
		return
	}
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	if wayOf(r) == byNetwork {
		if wait := s.rate.Take(throttle.Source(r.RemoteAddr)); wait > 0 {
			s.fail(w, r, apierr.Throttled(wait, fmt.Sprintf("one address may make %d requests a second", RequestRate)))
			return
		}
	}
	if err := new(http.CrossOriginProtection).Check(r); err != nil {
		s.fail(w, r, apierr.Forbidden("another site's page may not call Brine: %v", err))
		return
	}
	s.mux.ServeHTTP(w, r)
}
