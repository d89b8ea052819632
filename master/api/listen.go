package api

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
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
)

type wayKey struct{}

func wayOf(r *http.Request) way {
	w, _ := r.Context().Value(wayKey{}).(way)
	return w
}

// cameBySocket reports whether a request came by the socket of this master, or
// of the one that passed it on.
func cameBySocket(r *http.Request) bool {
	return wayOf(r) == bySocket || wayOf(r) == byMaster && r.Header.Get(socketHeader) != ""
}

// ServeSocket serves a listener that only admins can reach, until ctx ends.
func (s *Server) ServeSocket(ctx context.Context, l net.Listener) error {
	return s.serve(ctx, l, bySocket)
}

// ServeNetwork serves a TLS listener, whose callers need a token, until ctx ends.
func (s *Server) ServeNetwork(ctx context.Context, l net.Listener) error {
	return s.serve(ctx, l, byNetwork)
}

// Run serves the requests that other masters pass on, until ctx ends.
func (s *Server) Run(ctx context.Context) error { return s.serve(ctx, s.passed, byMaster) }

func (s *Server) serve(ctx context.Context, l net.Listener, by way) error {
	server := &http.Server{
		Handler: s.mux, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
		BaseContext: func(net.Listener) context.Context { return context.WithValue(ctx, wayKey{}, by) },
		ErrorLog:    slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
