package gate_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

func ping(target, kind string) client.JobRequest {
	return client.JobRequest{Selector: client.Selector{Target: target, TargetType: kind}, Call: client.Call{Function: "test.ping"}}
}

func with(change func(*client.JobRequest)) client.JobRequest {
	r := ping("*", "")
	change(&r)
	return r
}

func TestARefusalNamesItsCauseAndSendsNothing(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		relay := w.AddRelay("lab")
		web1 := w.AddNode("web1", relay)
		w.AddNode("database", relay)
		if state := web1.Site().SignIn(w.Context(), "new1", sim.KeyOf("new1"), nil); state != endpoint.Pending {
			w.Fatalf("a new key is %s", state)
		}
		for want, request := range map[string]client.JobRequest{
			"no node 'wbe1'; did you mean 'web1'?":         ping("wbe1", ""),
			"no node 'databse'; did you mean 'database'?":  ping("web1,databse", "list"),
			"no node 'wbe1'; did you mean 'web1'":          ping("* and not wbe1", "compound"),
			"no node 'dtabase'":                            ping("web1 or L@dtabase", "compound"),
			"then run `salt-key -a new1`":                  ping("new1", ""),
			"no accepted node matches 'mail*'":             ping("mail*", ""),
			"the grains or pillar of":                      ping("role:web", "grain"),
			"nodegroup":                                    ping("front", "nodegroup"),
			`"" is not a function`:                         with(func(r *client.JobRequest) { r.Function = "" }),
			"must be a list, not dict":                     with(func(r *client.JobRequest) { r.Args = json.RawMessage(`{}`) }),
			"2 functions need a list of 2 lists":           with(func(r *client.JobRequest) { r.Function, r.Args = "a.b,c.d", json.RawMessage(`[[]]`) }),
			`"jid" is not an option`:                       with(func(r *client.JobRequest) { r.Options = json.RawMessage(`{"jid": "1"}`) }),
			"queued for up to 90 days":                     with(func(r *client.JobRequest) { r.QueueSeconds = 1e9 }),
			"the limit is 16777216: put large data in a f": with(func(r *client.JobRequest) { r.PackedArgs = make([]byte, 17<<20) }),
		} {
			if _, err := w.Leader().Client.SubmitJob(w.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
				w.Errorf("got %v, want %q", err, want)
			}
		}
		if list, err := w.Leader().Client.Jobs(w.Context(), client.JobQuery{}); len(list) > 0 || err != nil {
			w.Errorf("jobs were made: %+v, %v", list, err)
		}
	})
}

func TestWhoAJobIsFor(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		lab, far := w.AddRelay("lab"), w.AddRelay("far")
		w.AddNode("web1", lab)
		w.AddNode("web2", far)
		w.AddNode("web3", far).Disconnect()
		w.AwaitPresence("web3", false)
		for want, request := range map[string]client.JobRequest{
			"[web2 web3]":    ping("site@far and web*", "compound"),
			"[web1 web3]":    ping("* and not L@web2,web9,retired", "compound"),
			"[retired web1]": ping("web1,retired", "list"),
			"[web1 web2]":    with(func(r *client.JobRequest) { r.Subset = 2 }),
		} {
			job, err := w.Leader().Client.SubmitJob(w.Context(), request)
			w.Must(err)
			if got := slices.Sorted(maps.Keys(w.Job(job.JID).Targets)); fmt.Sprint(got) != want {
				w.Errorf("%+v went to %v, want %s", request, got, want)
			}
		}
	})
}
