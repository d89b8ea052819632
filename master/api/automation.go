package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) automationRoutes() {
	rules := func(ctx context.Context) ([]client.Automation, error) {
		list, err := s.Reactor.List(ctx)
		return list.Rules, err
	}
	schedules := func(ctx context.Context) ([]client.Automation, error) { return s.Scheduler.List(ctx) }
	s.route("GET /rules", onLeader, access.Read, "List what reacts to events.", answer(func(r *http.Request) (client.Rules, error) {
		return s.Reactor.List(r.Context())
	}))
	s.route("GET /rules/history", onLeader, access.Read, "Read what a rule has lately done.", answer(s.history(client.KindEventRule, rules)).with("name: The rule's."))
	s.route("POST /rules/try", onLeader, access.Operate, "Say what an event would lead to.", exchange(func(r *http.Request, event client.SampleEvent) ([]client.Trial, error) {
		return s.Reactor.Try(r.Context(), event)
	}))
	s.route("GET /schedules", onLeader, access.Read, "List what runs by the clock.", answer(func(r *http.Request) ([]client.Automation, error) {
		return schedules(r.Context())
	}))
	s.route("GET /schedules/history", onLeader, access.Read, "Read what a schedule has lately done.", answer(s.history(client.KindSchedule, schedules)).with("name: The schedule's."))
	s.route("GET /returners", onLeader, access.Read, "List the returners, and how far each has come.", answer(func(r *http.Request) ([]client.Returner, error) {
		return s.Returners.List(r.Context())
	}))
}

// history serves that of the rule or schedule which the query names. Reasons can
// quote an event's data, so they are only for those who may read all events.
func (s *Server) history(kind string, list func(context.Context) ([]client.Automation, error)) func(*http.Request) ([]client.Deed, error) {
	return func(r *http.Request) ([]client.Deed, error) {
		all, err := list(r.Context())
		name, names := r.URL.Query().Get("name"), make([]string, len(all))
		for i, a := range all {
			names[i] = a.Name
		}
		if err == nil && !slices.Contains(names, name) {
			err = apierr.NotFound("there is no %s '%.200s'%s", kind, name, suggest.Or(name, names, "`brine "+strings.TrimPrefix(kind, "event-")+" list` shows them"))
		}
		history := s.Doer.History(deeds.Source{Kind: kind, Name: name})
		for i, d := range history {
			if d.Outcome == client.OutcomeRefused && d.Tag != "" && !access.PlainEvent(d.Tag) && !caller.Of(r.Context()).Rights.Has(access.Operate) {
				history[i].Reason = client.HiddenSecret
			}
		}
		return history, err
	}
}
