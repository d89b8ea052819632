package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// RefusalBurst is how many of a user's requests may be refused at once, and after that one a second.
// Each is audited, so more could push other entries out of the log.
const RefusalBurst = 1000

// strangerTime is how long a caller who has not been identified may take to send a body.
const strangerTime = 30 * time.Second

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
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(strangerTime)) // it fails only on a closed connection
		}
		return rt.serve(w, r)
	}
	r, err := s.authorise(r, rt.right, rt.method+" "+rt.path)
	if err != nil {
		return err
	}
	if err := rt.checkQuery(r.URL.Query()); err != nil {
		return err
	}
	if err = rt.serve(w, r); client.HasCode(err, client.CodeForbidden) {
		s.refusals.Take(user(r))
	}
	return err
}

// checkQuery refuses a parameter that the route does not document.
func (rt route) checkQuery(query url.Values) error {
	names := make([]string, len(rt.query))
	for i, about := range rt.query {
		names[i], _, _ = strings.Cut(about, ":")
	}
	for name := range query {
		if !slices.Contains(names, name) {
			hint := suggest.Or(name, names, "see "+prefix+"/openapi.json")
			return apierr.Invalid("%s %s has no parameter %.40q%s", rt.method, rt.path, name, hint)
		}
	}
	return nil
}

// authorise gives the request with its caller, if they have a right.
func (s *Server) authorise(r *http.Request, right access.Right, call string) (*http.Request, error) {
	who, err := s.identify(r)
	if err != nil {
		return nil, err
	}
	if wait := s.refusals.Wait(who.User); wait > 0 && !who.Rights.Has(access.Admin) {
		return nil, apierr.Throttled(wait, "too many of "+who.User+"'s requests have been refused")
	}
	ctx := caller.With(r.Context(), who)
	if err := who.Need(right, "call "+call); err != nil {
		s.refusals.Take(who.User)
		return nil, s.Audit.Refuse(ctx, err, "api.call", r.Method+" "+r.URL.Path)
	}
	return r.WithContext(ctx), nil
}

func user(r *http.Request) string { return caller.Of(r.Context()).User }
