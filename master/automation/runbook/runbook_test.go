package runbook_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/sim"
)

func TestARoleRunsItsRunbookAndNothingElse(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		relay, master := w.AddRelay("lab"), w.Leader()
		web, db := w.AddNode("web1", relay), w.AddNode("db1", relay)
		for _, name := range []string{"restart", "other"} {
			w.Save("runbook", name, client.RunbookSpec{
				Target: "web*", Function: "service.restart", Args: []string{"name=$(unit)"}, Batch: "1",
				Fields: []client.RunbookField{{Name: "unit", Default: "nginx", Choices: []string{"nginx"}}},
			})
		}
		ctx := caller.With(w.Context(), caller.Caller{User: "desk", Rights: access.Limited(access.ACL{{Kind: access.Runbook, Name: "restart"}})})
		refused := func(name string, request client.RunbookRequest, want string) {
			t.Helper()
			if _, err := master.Parts.Runbooks.Run(ctx, name, request); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s with %v gave %v, want %s", name, request, err, want)
			}
		}
		turn := func(on bool) {
			_, err := master.Client.Switch(w.Context(), client.Ref{Kind: "runbook", Name: "restart"}, client.SwitchRequest{Enabled: on})
			w.Must(err)
		}
		turn(false)
		refused("restart", client.RunbookRequest{}, "is off")
		turn(true)
		refused("other", client.RunbookRequest{}, "desk may not")
		refused("restart", client.RunbookRequest{Nodes: []string{"db1"}}, "not one of the runbook's nodes")
		refused("restart", client.RunbookRequest{Values: map[string]any{"unit": "sshd"}}, "must be one of nginx")
		refused("restart", client.RunbookRequest{Values: map[string]any{"unit": []any{"nginx"}}}, "must be a string")
		if _, err := master.Parts.Gate.Submit(ctx, sim.Request(0, "web1", "service.restart", "nginx")); !client.HasCode(err, client.CodeForbidden) {
			t.Errorf("the function itself gave %v", err)
		}
		_, err := master.Parts.Runbooks.Run(ctx, "restart", client.RunbookRequest{})
		w.Must(err)
		w.Eventually("web1 runs it", func() bool { return len(web.Executions()) == 1 })
		if job := w.Job(web.Executions()[0].JID); job.User != "desk" || job.Origin != "runbook" || len(db.Executions()) > 0 {
			t.Errorf("the job is %+v", job)
		}
	})
}
