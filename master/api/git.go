package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// accepted is the answer to a webhook, whose sync has yet to happen.
type accepted struct {
	Accepted bool `json:"accepted"`
}

func (s *Server) gitRoutes() {
	s.route("GET /git/projects", onLeader, access.Read, "List the Git projects, with their synced and published commits.",
		answer(func(r *http.Request) ([]client.GitProject, error) { return s.Projects.List(r.Context()) }))
	s.route("GET /git/projects/{name}", onLeader, access.Read, "Describe a Git project, with its publications.",
		answer(func(r *http.Request) (client.GitProject, error) {
			return s.Projects.Get(r.Context(), r.PathValue("name"))
		}))
	s.route("POST /git/projects/{name}/sync", onLeader, access.Operate, "Fetch a project's branch now.",
		answer(func(r *http.Request) (client.GitProject, error) {
			return s.Projects.Sync(r.Context(), r.PathValue("name"))
		}))
	s.route("GET /git/projects/{name}/review", onLeader, access.Read, "Tell what publishing the synced commit would do.",
		answer(func(r *http.Request) (client.Review, error) {
			return s.Projects.Review(r.Context(), r.PathValue("name"))
		}))
	s.route("POST /git/projects/{name}/publish", onLeader, access.Admin, "Serve a reviewed or synced commit.",
		exchange(func(r *http.Request, choice client.CommitRequest) (client.GitProject, error) {
			return s.Projects.Publish(r.Context(), r.PathValue("name"), choice)
		}))
	s.route("POST /git/projects/{name}/rollback", onLeader, access.Admin, "Serve an earlier publication again.",
		exchange(func(r *http.Request, choice client.CommitRequest) (client.GitProject, error) {
			return s.Projects.Rollback(r.Context(), r.PathValue("name"), choice)
		}))
	s.route("POST /git/projects/{name}/webhook", onLeader, access.Anyone, "Start a sync, for a signed webhook of GitHub, GitLab or Gitea.",
		answer(func(r *http.Request) (accepted, error) {
			return accepted{true}, s.Projects.Webhook(r.Context(), r.PathValue("name"), r.Header, r.Body)
		}))
}
