package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// browseRoutes serve people who look around: each answer is bounded, whatever the size of the fleet.
func (s *Server) browseRoutes() {
	const id, after = "id: The node's.", "after: The next of the page before."
	s.route("GET /nodes/search", onLeader, access.Read, "Give a page of the nodes that meet a query.", answer(s.searchNodes).with(
		"text: A part of the id.", "target: A target, as in a job.", "target_type: How it is read.", "delimiter: Between the keys of a grain or pillar target.",
		"site: A site's name.", "presence: up or away.", "limit: 50 unless set, and at most 1,000.", after))
	s.route("GET /nodes/facts", onLeader, access.Read, "Describe a node, with its grains.", answer(func(r *http.Request) (client.NodeFacts, error) {
		return s.Fleet.Facts(r.URL.Query().Get("id"))
	}).with(id))
	s.route("GET /nodes/history", onLeader, access.Read, "Give a page of a node's jobs.", answer(func(r *http.Request) (client.NodeHistory, error) {
		return s.Jobs.History(r.URL.Query().Get("id"), r.URL.Query().Get("after"))
	}).with(id, after))
	s.route("GET /jobs/{jid}/results", onLeader, access.Read, "Give a page of a job's results: failures first, equal ones together.", answer(s.results).with(after))
	s.route("POST /arguments", onMe, access.Read, "Read arguments as salt's command line does, and send nothing.", exchange(readWords))
}

func (s *Server) searchNodes(r *http.Request) (page client.NodePage, err error) {
	limit, err := number(r, "limit")
	if err != nil {
		return page, err
	}
	query, ids := r.URL.Query(), s.Fleet.IDs()
	if target := query.Get("target"); target != "" {
		preview, err := s.Gate.Preview(r.Context(), client.Selector{Target: target, TargetType: query.Get("target_type"), Delimiter: query.Get("delimiter")})
		if err != nil {
			return page, err
		}
		ids = slices.Sorted(slices.Values(preview.Matched))
	}
	return s.Fleet.Search(ids, client.NodeQuery{
		Text: query.Get("text"), Site: query.Get("site"), Presence: query.Get("presence"), After: query.Get("after"), Limit: int(limit),
	})
}

func (s *Server) results(r *http.Request) (client.ResultPage, error) {
	page, err := s.Jobs.Results(r.Context(), r.PathValue("jid"), r.URL.Query().Get("after"), caller.Of(r.Context()).MaySee)
	page.Job = showJob(r, page.Job)
	for i := range page.Groups {
		show(r, &page.Groups[i].Sample.PackedReturn, &page.Groups[i].Sample.Return)
	}
	return page, err
}

func readWords(_ *http.Request, command client.WordsRequest) (call client.Call, err error) {
	if strings.Contains(command.Function, ",") {
		return call, apierr.Invalid("function names several functions: give one")
	}
	call.Function = command.Function
	if call.PackedArgs, err = value.Pack(value.NewList(saltargs.Join(saltargs.Parse(command.Words))...)); err != nil {
		return call, apierr.Invalid("words: %v", err)
	}
	return call, nil
}
