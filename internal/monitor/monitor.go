// Package monitor serves what monitoring systems ask of a daemon: /healthz,
// /readyz and /metrics. Metrics are read afresh for each scrape, so there is no
// registry. The text format is written here, since Prometheus's client and its
// protobuf would be initialised at every start of salt. Start at [Handler].
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Limits on callers that are silent or slow.
const (
	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeader      = 16 << 10
)

// Subject is a daemon that can be monitored.
type Subject interface {
	// Ready says why the daemon should be sent no work, or gives nil.
	Ready() error
	// Collect adds the daemon's metrics to a page.
	Collect(context.Context, *Page)
}

// AddProbes adds /healthz and /readyz. Anyone may ask, so they give no detail.
func AddProbes(mux *http.ServeMux, subject Subject) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if subject.Ready() != nil {
			http.Error(w, "not ready: `brine doctor` says why", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// Metrics answers a scrape.
func Metrics(subject Subject) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var page Page
		page.Gauge("brine_ready", "Whether /readyz succeeds.").AddBool(subject.Ready() == nil)
		subject.Collect(r.Context(), &page)
		page.addRuntime()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		fmt.Fprint(w, page.String())
	}
}

// Handler serves the probes and /metrics.
func Handler(subject Subject) *http.ServeMux {
	mux := http.NewServeMux()
	AddProbes(mux, subject)
	mux.Handle("GET /metrics", Metrics(subject))
	return mux
}

// Listen binds the address that a daemon was given for monitoring.
func Listen(address string) (net.Listener, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w; give a free address, such as 127.0.0.1:4511", err)
	}
	return l, nil
}

// Serve serves a listener until ctx ends, and closes it.
func Serve(ctx context.Context, l net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
