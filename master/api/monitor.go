package api

import (
	"net/http"

	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/doctor"
	"github.com/brinemesh/brine/master/trace"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) monitorRoutes() {
	s.route("GET /doctor", leaderOrMe, access.Read, "Look for faults.", answer(func(r *http.Request) ([]client.Finding, error) {
		return doctor.Doctor{Reporter: s.Status}.Examine(r.Context())
	}))
	s.route("POST /trace", leaderOrMe, access.Operate, "Trace the way to a node.", exchange(func(r *http.Request, request client.TraceRequest) (client.Trace, error) {
		return trace.Tracer{Reporter: s.Status, Gate: s.Gate}.Trace(r.Context(), s.asked(r), request)
	}))
	// These three are where monitoring systems look for them, outside the API's prefix.
	monitor.AddProbes(s.mux, s.Status)
	s.mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.authorise(r, access.Read, "GET /metrics"); err != nil {
			s.fail(w, r, err)
			return
		}
		monitor.Metrics(s.Status)(w, r)
	})
}
