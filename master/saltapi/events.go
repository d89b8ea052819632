package saltapi

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/policy/access"
)

// recheck is how long a stream may outlive its token.
const recheck = 20 * time.Second

// hook fires an event that holds a request, but for the headers that could hold a token of Salt's.
func (s *Server) hook(r *request) (any, error) {
	headers := value.MapOf("Remote-Addr", addressOf(r.Request), "Host", r.Host)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if !headers.Has(name) && name != "Cookie" && (name != tokenHeader || r.who == nil) {
			headers.Set(name, strings.Join(r.Header[name], ", "))
		}
	}
	if !value.Truthy(r.body) {
		r.body = &value.Map{}
	}
	tag := strings.TrimSuffix("salt/netapi/hook/"+r.PathValue("tag"), "/")
	data, err := value.Pack(value.MapOf("body", r.text, "post", r.body, "headers", headers))
	if err != nil || len(tag) > endpoint.MaxTag || len(data) > endpoint.MaxEvent {
		return nil, refusal(http.StatusRequestEntityTooLarge, "an event's tag may have %d bytes, and its data, which holds the body twice, %d", endpoint.MaxTag, endpoint.MaxEvent)
	}
	return value.MapOf("success", true), s.Events.Fire(r.Context(), events.Event{Tag: tag, Time: sitewire.At(time.Now()), Data: data})
}

// stream sends the events from now on. It gives an error only if it has sent nothing.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) error {
	if r.URL.RawQuery != "" {
		return refusal(http.StatusBadRequest, "/events takes no parameters, since addresses end up in logs: send the token in %s, or the cookie", tokenHeader)
	}
	who, err := s.sessionOf(r)
	if err != nil {
		return err
	}
	after := s.Events.Last()
	w.Header().Set("Content-Type", "text/event-stream;charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	fmt.Fprint(w, "retry: 400\n")
	for err = http.NewResponseController(w).Flush(); err == nil && r.Context().Err() == nil; {
		ctx, cancel := context.WithTimeout(r.Context(), recheck)
		if after, err = s.sendEvents(ctx, w, who, after); err == nil || ctx.Err() != nil {
			who, err = s.sessionOf(r)
		}
		cancel()
	}
	return nil
}

func (s *Server) sendEvents(ctx context.Context, w http.ResponseWriter, who caller.Caller, after uint64) (last uint64, _ error) {
	for page, err := range s.Events.Pages(ctx, after, true) {
		if err != nil {
			return after, err
		}
		for _, e := range page {
			text, err := asJSON(value.MapOf("tag", e.Tag, "data", unpack(visible(who, e))))
			if after = e.Cursor; err == nil {
				fmt.Fprintf(w, "tag: %s\ndata: %s\n\n", strings.NewReplacer("\n", " ", "\r", " ").Replace(e.Tag), text)
			}
		}
		if err := http.NewResponseController(w).Flush(); err != nil {
			return after, err
		}
	}
	return after, nil
}

// visible keeps the values of others' jobs from a user who could neither look them up nor run the like everywhere.
func visible(who caller.Caller, e client.Event) value.Packed {
	ofJob := slices.ContainsFunc([]string{"salt/job/", "salt/run/", "salt/wheel/"}, func(prefix string) bool { return strings.HasPrefix(e.Tag, prefix) })
	anything := func(r access.Rule) bool {
		return r.Name == ".*" && r.Module == "" && r.Nodes == access.Nodes{} && len(r.Args)+len(r.Kwargs) == 0
	}
	if !ofJob || slices.ContainsFunc(who.Rights.ACL, anything) || who.Rights.ACL.Allows(access.Runner, "jobs.lookup_jid", nil) == nil {
		return e.PackedData
	}
	return who.Censor(e.Tag, e.PackedData)
}
