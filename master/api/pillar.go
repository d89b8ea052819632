package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/client"
)

func (s *Server) pillarRoutes() {
	s.route("POST /pillar/explain", leaderOrMe, exchange(func(r *http.Request, query client.PillarQuery) (client.PillarExplanation, error) {
		return s.Pillars.ExplainPillar(r.Context(), query)
	}))
}
