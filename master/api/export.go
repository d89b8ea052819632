package api

import (
	"net/http"
	"strconv"

	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/export"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) exportRoutes() {
	s.route("GET /export", onLeader, access.Configure, "Download the resources as HCL, with blocks that import them.", handler{serve: s.export})
}

func (s *Server) export(w http.ResponseWriter, r *http.Request) error {
	text, count, err := export.HCL(func(kind string) ([]client.Resource, error) { return s.Resources.List(r.Context(), kind) })
	if err != nil {
		return err
	}
	if err := s.Audit.Record(r.Context(), audit.By(r.Context()).Did("export.take", "", "resources", strconv.Itoa(count))); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="brine.tf"`)
	_, _ = w.Write(text) // it fails only if the caller has left
	return nil
}
