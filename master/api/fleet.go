package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) fleetRoutes() {
	s.route("GET /keys", onLeader, access.Read, "List the keys of nodes.", answer(func(r *http.Request) (client.Keys, error) { return s.Fleet.Keys(r.Context()) }))
	s.route("POST /keys", onLeader, access.Admin, "Accept, reject or delete keys.", exchange(func(r *http.Request, change client.KeysRequest) ([]client.Key, error) {
		return s.Fleet.ChangeKeys(r.Context(), user(r), change)
	}))
	s.route("GET /nodes", onLeader, access.Read, "List nodes.", answer(func(r *http.Request) ([]client.Node, error) { return s.Fleet.Nodes(r.Context()) }))
	s.route("POST /nodes/move", onLeader, access.Admin, "Move a node to another site.", exchange(func(r *http.Request, request client.MoveRequest) (client.MoveResult, error) {
		return s.Fleet.MoveNode(r.Context(), user(r), request)
	}))
	s.route("POST /sites/rekey", onLeader, access.Admin, "Replace a site's key pair.", exchange(func(r *http.Request, request client.RekeyRequest) (client.RekeyResult, error) {
		return s.Fleet.Rekey(r.Context(), user(r), request)
	}))
	s.route("GET /releases", onLeader, access.Read, "List the versions of masters, relays and agents.", answer(func(r *http.Request) (client.Releases, error) {
		return s.Releases.Take(r.Context()), nil
	}))
	s.route("GET /status", leaderOrMe, access.Read, "Describe the masters, sites and relays.", answer(func(r *http.Request) (client.Status, error) { return s.Status.Status(r.Context()) }))
}
