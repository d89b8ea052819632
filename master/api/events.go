package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) eventRoutes() {
	s.route("GET /events", onMe, access.Read, "Stream events from a cursor.", lines(s.streamEvents))
}

// streamEvents reads this master's own copy of the log, so that a reader
// carries on through a change of leader.
func (s *Server) streamEvents(r *http.Request, send func(...client.Event) error) error {
	from, err := number(r, "after")
	if err != nil {
		return err
	}
	if from < client.Latest {
		return client.Errorf(client.CodeInvalid, "after must be a cursor, 0 for the oldest event, or -1 for none so far")
	}
	if group := s.Cluster.Group; !group.IsLeader() {
		if err := group.Sync(r.Context()); err != nil {
			return err
		}
	}
	after := s.Events.Last()
	if from >= 0 {
		after = uint64(from)
	}
	if err := s.Events.Check(after); err != nil {
		return err
	}
	if err := send(); err != nil { // the caller may now cause the events that it waits for
		return err
	}
	for page, err := range s.Events.Pages(r.Context(), after, r.URL.Query().Get("follow") == "true") {
		if err != nil {
			return err
		}
		for i := range page {
			show(r, &page[i].PackedData, &page[i].Data)
		}
		if err := send(page...); err != nil {
			return err
		}
	}
	return r.Context().Err()
}
