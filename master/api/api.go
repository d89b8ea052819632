// Package api serves a master's HTTP API, which package client describes, on
// Unix sockets and over HTTPS. A master that does not lead passes each request
// on to the one that does.
//
// Each feature adds its routes in a file of its own, through [Server.route].
package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/automation/calls"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/automation/reactor"
	"github.com/brinemesh/brine/master/automation/returners"
	"github.com/brinemesh/brine/master/automation/scheduler"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/control"
	"github.com/brinemesh/brine/master/devices"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/leader"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/master/status"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/funcs"
)

// MaxRequest is the size of the largest JSON request, in bytes.
const MaxRequest = 32 << 20

const prefix = "/api/v1"

// Config holds a server's collaborators.
type Config struct {
	Cluster   *cluster.Cluster
	Office    *leader.Office
	Groups    *groups.Store
	Control   *control.Store
	Gate      *gate.Gate
	Jobs      *jobs.Store
	Fleet     *fleet.Fleet
	Devices   *devices.Store
	Events    *events.Log
	Revisions *revision.Store
	Pillars   *pillars.Service
	Calls     *calls.Service
	Doer      *deeds.Doer
	Reactor   *reactor.Reactor
	Scheduler *scheduler.Scheduler
	Returners *returners.Service
	Tokens    *tokens.Store
	Status    *status.Reporter
	Audit     *audit.Log
	Resources *resource.Store
	// Runners are offered beside the built-in ones.
	Runners []*funcs.Func
	Log     *slog.Logger
}

// Server is safe for concurrent use.
type Server struct {
	Config
	mux    *http.ServeMux
	routes []route
	passed *streamListener
}

// New returns a server with all its routes.
func New(config Config) *Server {
	s := &Server{Config: config, mux: http.NewServeMux(), passed: newStreamListener()}
	s.jobRoutes()
	s.controlRoutes()
	s.fleetRoutes()
	s.deviceRoutes()
	s.eventRoutes()
	s.runnerRoutes()
	s.automationRoutes()
	s.publishRoutes()
	s.pillarRoutes()
	s.trustRoutes()
	s.memberRoutes()
	s.monitorRoutes()
	s.resourceRoutes()
	s.auditRoutes()
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, client.Errorf(client.CodeNotFound, "there is no route %s %.200s: if a newer brine asked, upgrade the masters", r.Method, r.URL.Path))
	})
	return s
}

// handler serves a caller who has been identified. If it fails before it has
// written anything, the caller gets the error.
type handler struct {
	serve   func(w http.ResponseWriter, r *http.Request) error
	in, out reflect.Type // of the JSON bodies, or nil
	streams bool         // the reply is many values, one a line
}

// route is one row of the API's table.
type route struct {
	method, path, about string
	right               access.Right
	handler
}

// place says which master serves a route.
type place int

const (
	onLeader   place = iota
	leaderOrMe       // this master, if no leader can be reached
	onMe
)

// route adds a route such as "GET /jobs", for callers who have a right.
func (s *Server) route(pattern string, where place, right access.Right, about string, h handler) {
	method, path, _ := strings.Cut(pattern, " ")
	rt := route{method: method, path: path, about: about, right: right, handler: h}
	s.routes = append(s.routes, rt)
	s.mux.HandleFunc(method+" "+prefix+path, func(w http.ResponseWriter, r *http.Request) {
		if leading, release := s.Office.Hold(r.Context()); leading != nil && where != onMe {
			defer release()
			r = r.WithContext(leading)
		} else if leading != nil {
			release()
		} else if where != onMe {
			if err := s.pass(w, r); err == nil {
				return
			} else if where == onLeader {
				s.fail(w, r, err)
				return
			}
		}
		if err := s.admit(w, r, rt); err != nil {
			s.fail(w, r, err)
		}
	})
}

// admit serves a route if the caller has its right.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, rt route) error {
	if rt.right == access.Anyone {
		return rt.serve(w, r)
	}
	who, err := s.identify(r)
	if err != nil {
		return err
	}
	ctx := caller.With(r.Context(), who)
	if err := who.Need(rt.right, "call "+rt.method+" "+rt.path); err != nil {
		return s.Audit.Refuse(ctx, err, "api.call", r.Method+" "+r.URL.Path)
	}
	return rt.serve(w, r.WithContext(ctx))
}

// identify finds the caller. Whoever can open a socket is an admin, and may say
// what name to record; a token, if there is one, overrides that.
func (s *Server) identify(r *http.Request) (who caller.Caller, err error) {
	who.Origin, who.Rights = jobs.FromAPI, access.All()
	token := strings.TrimSpace(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer"))
	if token != "" || !cameBySocket(r) {
		who.User, err = s.Tokens.User(token)
		return who, err
	}
	who.Local = true
	if who.User = r.Header.Get("Brine-User"); who.User == "" {
		who.User = "root"
	}
	return who, tokens.CheckName(who.User)
}

func user(r *http.Request) string { return caller.Of(r.Context()).User }

// answer makes a handler that replies with one JSON value.
func answer[Out any](fn func(r *http.Request) (Out, error)) handler {
	return handler{out: reflect.TypeFor[Out](), serve: func(w http.ResponseWriter, r *http.Request) error {
		out, err := fn(r)
		if err == nil {
			reply(w, http.StatusOK, out)
		}
		return err
	}}
}

// exchange is [answer] for a request with a JSON body.
func exchange[In, Out any](fn func(r *http.Request, in In) (Out, error)) handler {
	h := answer(func(r *http.Request) (out Out, err error) {
		var in In
		decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, MaxRequest))
		decoder.DisallowUnknownFields()
		switch err := decoder.Decode(&in); {
		case errors.As(err, new(*http.MaxBytesError)):
			return out, client.Errorf(client.CodeInvalid, "the request is larger than %d MiB", MaxRequest>>20)
		case errors.Is(err, io.EOF):
			return out, client.Errorf(client.CodeInvalid, "the request has no body: send a JSON object")
		case err != nil:
			return out, client.Errorf(client.CodeInvalid, "the request cannot be read: %v", err)
		}
		_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, MaxRequest)) // only then is a caller's leaving noticed
		return fn(r, in)
	})
	h.in = reflect.TypeFor[In]()
	return h
}

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // it fails only if the caller has left
}

// lines makes a handler that replies with a JSON value a line, each sent at once.
func lines[Out any](fn func(r *http.Request, send func(...Out) error) error) handler {
	return handler{out: reflect.TypeFor[Out](), streams: true, serve: func(w http.ResponseWriter, r *http.Request) error {
		begun, encoder := false, json.NewEncoder(w)
		err := fn(r, func(values ...Out) error {
			if !begun {
				w.Header().Set("Content-Type", "application/x-ndjson")
				begun = true
			}
			for _, v := range values {
				if err := encoder.Encode(v); err != nil {
					return err
				}
			}
			return http.NewResponseController(w).Flush()
		})
		if err != nil && begun {
			panic(http.ErrAbortHandler) // so that the caller sees it break off
		}
		return err
	}}
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	var refusal *client.Error
	switch {
	case errors.As(err, &refusal):
	case errors.Is(err, cluster.ErrInvalid), errors.Is(err, consensus.ErrRefused):
		refusal = client.Errorf(client.CodeInvalid, "%v", err)
	case errors.Is(err, cluster.ErrUnknown):
		refusal = client.Errorf(client.CodeNotFound, "%v", err)
	case errors.Is(err, consensus.ErrUncertain):
		refusal = client.Errorf(client.CodeUncertain, "%v; look before you try again", err)
	case errors.Is(err, consensus.ErrNoLeader), errors.Is(err, consensus.ErrNoSpace):
		refusal = client.Errorf(client.CodeUnavailable, "%v", err)
	case errors.Is(err, context.Canceled):
		refusal = client.Errorf(client.CodeUnavailable, "the master has stopped leading: try again")
	default:
		s.Log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		refusal = client.Errorf(client.CodeInternal, "%v", err)
	}
	reply(w, refusal.Status, refusal)
}
