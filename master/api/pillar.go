package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) pillarRoutes() {
	s.route("POST /pillar/explain", leaderOrMe, access.Admin, "Say where a node's pillar comes from.", exchange(func(r *http.Request, query client.PillarQuery) (client.PillarExplanation, error) {
		return s.Pillars.ExplainPillar(r.Context(), query)
	}))
}
