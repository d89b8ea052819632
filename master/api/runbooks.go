package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) runbookRoutes() {
	s.route("POST /runbooks/{name}/run", onLeader, access.Run, "Run a runbook with the values of its form.", exchange(s.runRunbook))
	s.route("GET /enrollments/{name}/script", onLeader, access.Configure, "Get an enrollment's first-boot script, which holds its token.",
		answer(func(r *http.Request) (client.EnrollmentScript, error) {
			return s.Enrollments.Script(r.Context(), r.PathValue("name"), r.URL.Query().Get("format"))
		}).with("format: shell, powershell or cloud-init."))
	s.route("POST /enrollments/{name}/rotate", onLeader, access.Configure, "Revoke an enrollment's token.", answer(func(r *http.Request) (struct{}, error) {
		return struct{}{}, s.Enrollments.Rotate(r.Context(), r.PathValue("name"))
	}))
	s.route("DELETE /enrollments/{name}/nodes/{id}", onLeader, access.Configure, "Retire the key of a node that the enrollment let in.",
		answer(func(r *http.Request) (struct{}, error) {
			return struct{}{}, s.Enrollments.Retire(r.Context(), r.PathValue("name"), r.PathValue("id"))
		}))
}

func (s *Server) runRunbook(r *http.Request, request client.RunbookRequest) (client.RunbookRun, error) {
	run, err := s.Runbooks.Run(r.Context(), r.PathValue("name"), request)
	if err == nil && run.Rollout != nil {
		*run.Rollout = showRollout(r, *run.Rollout)
	}
	return run, err
}
