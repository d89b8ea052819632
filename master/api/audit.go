package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) auditRoutes() {
	s.route("GET /audit", leaderOrMe, access.Admin, "Stream the audit log, oldest first.", lines(s.readAudit).with(
		"user: A glob.", "action: A glob.", "object: A glob.", "refused: true gives only refusals.", "since: A time, as in RFC 3339.", "until: A time.",
		"limit: Only that many of the newest.", "before: Only those below this seq."))
}

func (s *Server) readAudit(r *http.Request, send func(...client.AuditEntry) error) error {
	limit, badLimit := number(r, "limit")
	before, badBefore := number(r, "before")
	since, badSince := moment(r, "since")
	until, badUntil := moment(r, "until")
	if err := cmp.Or(badLimit, badBefore, badSince, badUntil); err != nil {
		return err
	}
	query := r.URL.Query()
	return s.Audit.Read(r.Context(), client.AuditQuery{
		User: query.Get("user"), Action: query.Get("action"), Object: query.Get("object"), Refused: query.Get("refused") == "true",
		Since: since, Until: until, Limit: int(limit), Before: uint64(max(before, 0)),
	}, func(page []client.AuditEntry) error { return send(page...) })
}

// moment reads a time from the query, which is zero if it is absent.
func moment(r *http.Request, name string) (time.Time, error) {
	text := r.URL.Query().Get(name)
	at, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return at, apierr.Invalid("%s must be a time such as 2027-01-31T08:00:00Z, not %.40q", name, text)
	}
	return at, nil
}
