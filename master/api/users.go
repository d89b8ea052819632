package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// userRoutes that need only Read are for one's own account, and for admins.
func (s *Server) userRoutes() {
	s.route("POST /users/{name}/password", onMe, access.Read, "Set a password: one's own, or as an admin any.", exchange(s.setPassword))
	s.route("POST /users/{name}/vouch", onLeader, access.Admin, "Confirm that a user alone holds their password and keys.", answer(func(r *http.Request) (struct{}, error) {
		return struct{}{}, s.Users.Vouch(r.Context(), r.PathValue("name"))
	}))
	s.route("GET /apikeys", leaderOrMe, access.Read, "List API keys: one's own, or as an admin all.", answer(func(r *http.Request) ([]client.APIKey, error) {
		return s.Users.Keys(r.Context()), nil
	}))
	s.route("POST /apikeys", onLeader, access.Read, "Create an API key: for oneself, or as an admin for any user.", exchange(func(r *http.Request, request client.APIKeyRequest) (client.APIKey, error) {
		return s.Users.CreateKey(r.Context(), request)
	}))
	s.route("POST /apikeys/{id}/revoke", onLeader, access.Read, "Revoke an API key: one's own, or as an admin any.", answer(func(r *http.Request) (client.APIKey, error) {
		return s.Users.RevokeKey(r.Context(), r.PathValue("id"))
	}))
}

func (s *Server) setPassword(r *http.Request, change client.PasswordRequest) (none struct{}, _ error) {
	who, name := caller.Of(r.Context()), r.PathValue("name")
	if who.Account && who.User == name && !who.Rights.Has(access.Admin) {
		if _, err := s.Logins.Check(r.Context(), sourceOf(r), client.LoginRequest{User: name, Password: change.Current}); client.HasCode(err, client.CodeUnauthorized) {
			return none, apierr.Forbidden("current is not your password: give that, or ask an admin")
		} else if err != nil {
			return none, err
		}
	}
	if err := s.Cluster.Group.Sync(r.Context()); err != nil { // the user may be new
		return none, err
	}
	return none, s.Users.SetPassword(r.Context(), name, change.Password)
}
