package bridge

import (
	"context"
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// maxEvents is how many events one request may hold.
const maxEvents = 10_000

// takeEvents fires what Salt's master would: for one event the whole load, and
// for a list of them each one's data.
func (s *server) takeEvents(ctx context.Context, q *request) (any, error) {
	if !q.load.Has("events") {
		return true, s.fire(ctx, q.minion, q.load.Text("tag"), q.load)
	}
	events, ok := value.Items(q.load.Get("events"))
	if !ok || len(events) > maxEvents {
		return nil, refuse("events must be a list of at most %d", maxEvents)
	}
	var refusal error
	for _, item := range events {
		event, _ := item.(*value.Map)
		data, ok := event.Lookup("data")
		if !ok {
			data = event
		}
		// Reactors take an id in the data for the sender's.
		if fields, ok := data.(*value.Map); ok && fields.Has("id") {
			fields.Set("id", q.minion.id)
		}
		tags := []string{event.Text("tag")}
		if pretag := q.load.Text("pretag"); pretag != "" {
			tags = []string{pretag + "/" + tags[0], tags[0]}
		}
		for _, tag := range tags {
			err := s.fire(ctx, q.minion, tag, data)
			if errors.Is(err, endpoint.ErrRefused) {
				refusal = err
			} else if err != nil {
				return nil, err
			}
		}
	}
	return true, refusal
}

func (s *server) fire(ctx context.Context, m *minion, tag string, data any) error {
	if !endpoint.MayFire(m.id, tag) {
		return refuse("a minion may not fire the event %.100q", tag)
	}
	if rest, ok := strings.CutPrefix(tag, "salt/job/"); ok {
		jid, kind, _ := strings.Cut(rest, "/")
		if isInternal(jid) {
			return nil
		}
		if kind == "start/"+m.id { // asked for by Deliver, not by the user
			s.site.Started(m.id, jid)
			return nil
		}
	}
	packed, err := value.Pack(data)
	if err != nil || len(packed) > endpoint.MaxEvent {
		return refuse("the event %.100q is larger than %d KiB", tag, endpoint.MaxEvent>>10)
	}
	return s.site.Event(ctx, m.id, tag, packed)
}
