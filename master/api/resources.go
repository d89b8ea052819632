package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// resourceRoutes need only Read, since each kind names the right that its changes need.
func (s *Server) resourceRoutes() {
	s.route("GET /kinds", onMe, access.Read, "Describe the kinds of resource.", answer(func(*http.Request) ([]client.Kind, error) {
		return s.Resources.Kinds(), nil
	}))
	s.route("GET /resources/{kind}", leaderOrMe, access.Read, "List the resources of a kind.", answer(func(r *http.Request) ([]client.Resource, error) {
		return s.Resources.List(r.Context(), r.PathValue("kind"))
	}))
	s.route("GET /resources/{kind}/{name}", leaderOrMe, access.Read, "Get a resource.", answer(func(r *http.Request) (client.Resource, error) {
		return s.Resources.Get(r.Context(), refOf(r))
	}))
	s.route("POST /resources", onLeader, access.Read, "Create or replace resources, with the right that their kinds need.",
		exchange(func(r *http.Request, request client.ApplyRequest) ([]client.ResourceChange, error) {
			return s.Resources.Apply(r.Context(), request)
		}))
	s.route("POST /resources/delete", onLeader, access.Read, "Delete resources, with the right that their kinds need.",
		exchange(func(r *http.Request, refs []client.Ref) ([]client.ResourceChange, error) {
			return s.Resources.Delete(r.Context(), refs...)
		}))
	s.route("POST /resources/{kind}/{name}/switch", onLeader, access.Read, "Turn a resource off, or as an admin on.",
		exchange(func(r *http.Request, request client.SwitchRequest) ([]client.ResourceChange, error) {
			return s.Resources.Switch(r.Context(), refOf(r), request)
		}))
}

func refOf(r *http.Request) client.Ref {
	return client.Ref{Kind: r.PathValue("kind"), Name: r.PathValue("name")}
}
