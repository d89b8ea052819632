package drift_test

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

func TestScheduledPreviewsSaySinceWhenAcrossLeaders(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		web := w.AddNode("web1", w.AddRelay("lab"))
		web.Work = func(endpoint.Job) (time.Duration, endpoint.Result) {
			packed, _ := value.Pack(value.MapOf("file_|-motd_|-/etc/motd_|-managed", value.MapOf("result", nil, "comment", "It would change.")))
			return 0, endpoint.Result{Success: true, Return: packed}
		}
		w.Publish(map[string]string{"states/motd.sls": "motd: test.nop"})
		w.Save("schedule", "look", client.ScheduleSpec{Function: "state.apply", Args: []string{"motd", "test=True"}, Target: "*", Every: "10s"})
		_, err := w.Leader().Client.Switch(w.Context(), client.Ref{Kind: "schedule", Name: "look"}, client.SwitchRequest{Enabled: true})
		w.Must(err)
		after := func(runs int) client.Drift {
			w.Eventually("the previews run", func() bool { return len(web.Executions()) >= runs })
			time.Sleep(2 * time.Second)
			report, err := w.Leader().Client.Drift(w.Context())
			if err != nil || len(report.Nodes) != 1 || len(report.Nodes[0].Differences) != 1 {
				t.Fatalf("the report is %+v: %v", report, err)
			}
			return report.Nodes[0]
		}
		first := after(1)
		w.Must(w.Leader().Kill())
		later := after(3)
		if d := later.Differences[0]; !later.Since.Equal(first.Since) || !later.Checked.After(first.Checked) || d.State != "motd" || d.Preview != "state.apply motd" {
			t.Errorf("at first %+v, and later %+v", first, later)
		}
	})
}
