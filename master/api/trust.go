package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
)

const roleAdmin = "admin"

func (s *Server) trustRoutes() {
	s.route("GET /ca", onMe, access.Read, "Get the cluster's certificate.", answer(func(*http.Request) (string, error) { return string(s.Cluster.CAPEM()), nil }))
	s.route("POST /tokens", onLeader, access.Admin, "Create a token.", exchange(s.createToken))
	s.route("POST /tokens/revoke", onLeader, access.Admin, "Revoke an admin's tokens.", exchange(func(r *http.Request, request client.TokenRequest) (int, error) {
		if request.Role != roleAdmin {
			return 0, apierr.Invalid("only admin tokens can be revoked: a join token works once, and expires")
		}
		return s.Tokens.RevokeAdmin(r.Context(), request.Name)
	}))
}

func (s *Server) createToken(r *http.Request, request client.TokenRequest) (token client.Token, err error) {
	switch {
	case request.TTLSeconds < 0:
		return token, apierr.Invalid("a token cannot last %g seconds", request.TTLSeconds)
	case request.Role == roleAdmin && request.Site != "", request.Role != roleAdmin && request.Name != "":
		return token, apierr.Invalid("only a relay's token has a site, and only an admin's a name")
	case request.Role == roleAdmin:
		key, err := s.Tokens.Create(r.Context(), tokens.Key{User: cmp.Or(request.Name, roleAdmin), Admin: true}, seconds(request.TTLSeconds))
		return client.Token{Token: key.Token, Expires: key.Expires}, err
	}
	token.Token, token.Expires, err = s.Cluster.CreateToken(r.Context(), request.Role, request.Site, seconds(request.TTLSeconds))
	if err == nil {
		err = s.Audit.Record(r.Context(), audit.By(r.Context()).Did("token.create", request.Role, "site", request.Site, "expires", token.Expires.Format(time.RFC3339)))
	}
	return token, err
}
