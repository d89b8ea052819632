package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// addAbsent accepts the keys of nodes that never connect.
func addAbsent(w *sim.World, count int) (ids []string) {
	var keys []client.Key
	for i := range count {
		ids = append(ids, fmt.Sprintf("x%04d", i))
		keys = append(keys, client.Key{ID: ids[i], State: client.KeyAccepted, Site: "lab", PEM: sim.KeyOf(ids[i])})
	}
	_, err := w.Leader().Parts.Fleet.Import(w.Context(), keys)
	w.Must(err)
	return ids
}

func TestNodesAreSearchedInPages(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		absent, api := addAbsent(w, 7), w.Leader().Client
		w.AddNode("Web2", relay)
		for _, c := range []struct {
			query client.NodeQuery
			want  []string
		}{
			{client.NodeQuery{}, append([]string{"Web2", "web1"}, absent...)},
			{client.NodeQuery{Text: "WEB"}, []string{"Web2", "web1"}},
			{client.NodeQuery{Presence: "away"}, absent},
			{client.NodeQuery{Site: "elsewhere"}, nil},
			{client.NodeQuery{Selector: client.Selector{Target: "*1"}, Presence: "up"}, []string{"web1"}},
		} {
			var got []string
			for c.query.Limit = 3; ; {
				page, err := api.SearchNodes(w.Context(), c.query)
				w.Must(err)
				for _, n := range page.Nodes {
					got = append(got, n.ID)
				}
				if c.query.After = page.Next; page.Next == "" {
					break
				}
			}
			if !slices.Equal(got, c.want) {
				w.Errorf("%+v: got %v, want %v", c.query, got, c.want)
			}
		}
		for field, query := range map[string]client.NodeQuery{"limit": {Limit: 1001}, "presence": {Presence: "down"}} {
			if _, err := api.SearchNodes(w.Context(), query); !client.HasCode(err, client.CodeInvalid) || !strings.HasPrefix(err.Error(), field) {
				w.Errorf("a bad %s: got %v", field, err)
			}
		}
		if _, err := api.NodeFacts(w.Context(), "nobody"); !client.HasCode(err, client.CodeNotFound) {
			w.Errorf("an unknown node: got %v", err)
		}
	})
}

func TestResultsComeWorstFirstAndOnceEach(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		absent := addAbsent(w, 1200)
		// Two state runs that differ in their times alone, and one with another outcome.
		for i, n := range []*sim.Node{web1, w.AddNode("web2", relay), w.AddNode("web3", relay)} {
			state := value.MapOf("__run_num__", 0, "result", true, "comment", fmt.Sprint(i == 2), "duration", i, "start_time", fmt.Sprint(i))
			n.Work = func(endpoint.Job) (time.Duration, endpoint.Result) {
				return 0, endpoint.Result{Success: true, Return: pack(w, value.MapOf("test_|-a_|-a_|-nop", state))}
			}
		}
		jid := w.Submit("*", "test.ping")
		w.Eventually("the job ends", func() bool { return w.Job(jid).State == client.Failed })

		var groups [][]string
		for after := ""; ; {
			page, err := w.Leader().Client.JobResults(w.Context(), jid, after)
			w.Must(err)
			for _, group := range page.Groups {
				groups = append(groups, group.Nodes)
			}
			if after = page.Next; after == "" {
				break
			}
		}
		if want := [][]string{absent[:1000], absent[1000:], {"web1", "web2"}, {"web3"}}; !slices.EqualFunc(groups, want, slices.Equal) {
			w.Errorf("got the groups %.200s", fmt.Sprint(groups))
		}
		if _, err := w.Leader().Client.JobResults(w.Context(), jid, "web1"); !client.HasCode(err, client.CodeInvalid) {
			w.Errorf("a bad cursor: got %v", err)
		}
	})
}

func TestANodesHistoryHoldsItsJobsAlone(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		w.AddNode("web10", relay)
		var want, got []string
		for range 52 {
			want = append(want, w.Submit("web1", "test.ping"))
			w.Submit("web10", "test.ping")
		}
		for after := ""; ; {
			page, err := w.Leader().Client.NodeHistory(w.Context(), "web1", after)
			w.Must(err)
			for _, job := range page.Jobs {
				got = append(got, job.JID)
			}
			if after = page.Next; after == "" {
				break
			}
		}
		if slices.Reverse(got); !slices.Equal(got, want) {
			w.Errorf("got %v, want %v", got, want)
		}
	})
}
