package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// pulse is how often a stream of events shows that it is alive, and checks that its caller still is one.
const pulse = 20 * time.Second

const eventStream = "text/event-stream"

// eventRoutes read this master's own copy of the log, so that a reader carries on through a change of leader.
func (s *Server) eventRoutes() {
	h := lines(s.streamEvents).with(
		"after: A cursor; 0 for the oldest event kept, or -1 for none so far. Last-Event-ID overrides it.",
		"follow: true waits for more. Server-sent events do unless it is false.")
	asLines := h.serve
	h.serve = func(w http.ResponseWriter, r *http.Request) error {
		if strings.Contains(r.Header.Get("Accept"), eventStream) {
			return s.sendEvents(w, r)
		}
		return asLines(w, r)
	}
	s.route("GET /events", onMe, access.Read, "Stream events from a cursor: a line each, or as server-sent events for Accept: text/event-stream.", h)
}

func (s *Server) streamEvents(r *http.Request, send func(...client.Event) error) error {
	after, err := s.cursor(r, "0")
	if err != nil {
		return err
	}
	return s.follow(r, after, r.URL.Query().Get("follow") == "true", send)
}

func (s *Server) sendEvents(w http.ResponseWriter, r *http.Request) error {
	after, err := s.cursor(r, strconv.Itoa(client.LatestCursor))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", eventStream)
	fmt.Fprintf(w, "retry: 1000\nid: %d\n\n", after) // so that a reader who has seen no event resumes from here
	// Whatever ends the stream, the reader learns of it by connecting again.
	_ = s.follow(r, after, r.URL.Query().Get("follow") != "false", func(page ...client.Event) error {
		if len(page) == 0 {
			fmt.Fprint(w, ":\n\n")
		}
		for _, e := range page {
			text, err := json.Marshal(e)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "id: %d\ndata: %s\n\n", e.Cursor, text)
		}
		return http.NewResponseController(w).Flush()
	})
	return nil
}

// cursor gives the one that a request starts after.
func (s *Server) cursor(r *http.Request, fallback string) (uint64, error) {
	text := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), fallback)
	from, err := strconv.ParseInt(text, 10, 64)
	if err != nil || from < client.LatestCursor {
		return 0, apierr.Invalid("after and Last-Event-ID must be a cursor, 0 for the oldest event, or -1 for none so far, not %.40q", text)
	}
	if group := s.Cluster.Group; !group.IsLeader() {
		if err := group.Sync(r.Context()); err != nil {
			return 0, err
		}
	}
	if from == client.LatestCursor {
		return s.Events.Last(), nil
	}
	return uint64(from), s.Events.Check(uint64(from))
}

// follow sends the events after a cursor, and none at the start of each pulse.
func (s *Server) follow(r *http.Request, after uint64, wait bool, send func(...client.Event) error) error {
	for {
		if err := send(); err != nil { // the caller may now cause the events that it waits for
			return err
		}
		ctx, cancel := context.WithTimeout(r.Context(), pulse)
		err := s.sendPages(r.WithContext(ctx), &after, wait, send)
		if cancel(); err == nil || ctx.Err() != context.DeadlineExceeded {
			return err
		}
		if r, err = s.authorise(r, access.Read, "GET /events"); err != nil {
			return err
		}
	}
}

func (s *Server) sendPages(r *http.Request, after *uint64, wait bool, send func(...client.Event) error) error {
	who := caller.Of(r.Context())
	for page, err := range s.Events.Pages(r.Context(), *after, wait) {
		if err != nil {
			return err
		}
		for i := range page {
			page[i].PackedData = who.Censor(page[i].Tag, page[i].PackedData)
			show(r, &page[i].PackedData, &page[i].Data)
		}
		if err := send(page...); err != nil {
			return err
		}
		*after = page[len(page)-1].Cursor
	}
	return r.Context().Err()
}
