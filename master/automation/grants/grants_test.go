package grants_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/automation/grants"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

func turn(w *sim.World, kind, name string, spec any, on bool) {
	w.Helper()
	text, err := json.Marshal(spec)
	w.Must(err)
	_, err = w.Leader().Client.Apply(w.Context(), client.ApplyRequest{Resources: []client.Resource{{Kind: kind, Name: name, Spec: text, Enabled: &on}}})
	w.Must(err)
	time.Sleep(2 * time.Second)
}

func everyTenSeconds() client.ScheduleSpec {
	return client.ScheduleSpec{Function: "cmd.run", Args: []string{"tidy"}, Target: "web*", Every: "10s", Site: "lab"}
}

// slots gives the numbers of the ten-second slots in which a node was handed a job.
func slots(n *sim.Node) (all []int64) {
	for _, run := range n.Executions() {
		all = append(all, run.Began.Unix()/10)
	}
	return all
}

func wantEachSlotOnce(w *sim.World, n *sim.Node, least int) {
	w.Helper()
	if got := slots(n); len(got) < least || len(slices.Compact(slices.Clone(got))) != len(got) || int(got[len(got)-1]-got[0])+1 != len(got) {
		w.Errorf("%s ran in the slots %v, want at least %d in a row", n.ID, got, least)
	}
}

func wantRecorded(w *sim.World, n *sim.Node, user string) {
	w.Helper()
	for _, run := range n.Executions() {
		w.Await(run.JID, n.ID, client.Succeeded)
		if job := w.Job(run.JID); job.User != user || job.Origin != "site" || job.Function != run.Fun {
			w.Errorf("the record is %+v", job)
		}
	}
}

func warnings(w *sim.World) string {
	status, err := w.Leader().Client.Status(w.Context())
	w.Must(err)
	return strings.Join(status.Warnings, "\n")
}

func TestAScheduleRunsThroughAnOutageAndItsResultsArriveAfterwards(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		lab := w.AddRelay("lab")
		web1, db1, web9 := w.AddNode("web1", lab), w.AddNode("db1", lab), w.AddNode("web9", w.AddRelay("far"))
		turn(w, client.KindSchedule, "tidy", everyTenSeconds(), true)
		time.Sleep(15 * time.Second)
		lab.CutFromMasters(true)
		time.Sleep(time.Minute)
		wantEachSlotOnce(w, web1, 7)

		w.Must(lab.Kill())
		w.Must(lab.Start())
		time.Sleep(time.Minute)
		turn(w, client.KindSchedule, "tidy", everyTenSeconds(), false)
		lab.CutFromMasters(false)
		wantRecorded(w, web1, "schedule/tidy")
		runs := web1.Executions()
		time.Sleep(time.Minute)

		history := w.Leader().Parts.Doer.History(deeds.Source{Kind: client.KindSchedule, Name: "tidy"})
		if len(runs) < 13 || len(history) != len(runs) || len(web1.Executions()) != len(runs) {
			w.Fatalf("web1 has run %d jobs and then %d, and the history has %d", len(runs), len(web1.Executions()), len(history))
		}
		for i, deed := range history[1:] {
			if history[i].Slot.Sub(deed.Slot) != 10*time.Second {
				w.Errorf("the slot %v is followed by %v", deed.Slot, history[i].Slot)
			}
		}
		if len(db1.Executions())+len(web9.Executions()) > 0 {
			w.Errorf("it ran on a node that it is not for")
		}
	})
}

func TestASiteHeedsWindowsAndNeverAppliesRed(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		web1 := w.AddNode("web1", w.AddRelay("lab"))
		w.Publish(map[string]string{"states/tidy.sls": "a: test.nop"})
		w.Save("group", "web", client.GroupSpec{Pattern: "web*"})
		w.Save("window", "half", client.WindowSpec{Group: "web", Cron: "* * * * *", Duration: "25s"})
		spec := everyTenSeconds()
		spec.Function = "state.apply"
		turn(w, client.KindSchedule, "tidy", spec, true)
		time.Sleep(2 * time.Minute)
		runs := web1.Executions()
		if len(runs) != 6 || slices.ContainsFunc(runs, func(run sim.Execution) bool { return run.Began.Second() >= 25 }) {
			w.Errorf("it ran in the slots %v", slots(web1))
		}

		w.Publish(map[string]string{"states/tidy.sls": "salt-minion: service.dead"})
		time.Sleep(2 * time.Minute)
		if len(web1.Executions()) != len(runs) || !strings.Contains(warnings(w), "never apply red") {
			w.Errorf("it ran in the slots %v, and the warnings are %q", slots(web1), warnings(w))
		}
	})
}

func TestAGrantExpires(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		lab := w.AddRelay("lab")
		web1 := w.AddNode("web1", lab)
		turn(w, client.KindSchedule, "tidy", everyTenSeconds(), true)
		lab.CutFromMasters(true)
		for _, c := range []struct {
			down time.Duration
			runs bool
		}{{grants.Life, true}, {2 * time.Hour, false}} {
			w.Must(lab.Kill())
			before := len(web1.Executions())
			lab.StepClock(c.down)
			w.Must(lab.Start())
			if time.Sleep(time.Minute); len(web1.Executions()) > before != c.runs {
				w.Errorf("after %v more, it ran in the slots %v", c.down, slots(web1))
			}
		}
	})
}

func TestEachNodeIsOneRelaysAtATime(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		first, second := w.AddRelay("lab"), w.AddRelay("lab")
		web1, web2 := w.AddNode("web1", first), w.AddNode("web2", second)
		turn(w, client.KindSchedule, "tidy", everyTenSeconds(), true)
		time.Sleep(time.Until(time.Now().Truncate(10 * time.Second).Add(21 * time.Second)))
		web1.Connect(second)
		time.Sleep(30 * time.Second)
		wantEachSlotOnce(w, web1, 5)
		wantEachSlotOnce(w, web2, 5)
		wantRecorded(w, web1, "schedule/tidy")

		// A relay that is away may be running still, so its seats stay its own.
		second.CutFromMasters(true)
		web1.Connect(first)
		before := len(web1.Executions())
		time.Sleep(time.Minute)
		if len(web1.Executions()) != before || !strings.Contains(warnings(w), "relay revoke "+second.Name) {
			w.Errorf("web1 ran in the slots %v, and the warnings are %q", slots(web1), warnings(w))
		}
		wantEachSlotOnce(w, web2, 11)
		w.Must(w.Leader().Client.RevokeRelay(w.Context(), second.Name))
		w.Eventually("the other relay takes over", func() bool { return len(web1.Executions()) > before })
		w.Must(second.Kill())
	})
}

func fire(w *sim.World, n *sim.Node, tag string, data *value.Map) {
	w.Helper()
	packed, err := value.Pack(data)
	w.Must(err)
	w.Eventually("the node is attached", func() bool { return n.Site() != nil })
	w.Must(n.Site().Event(w.Context(), n.ID, tag, packed))
}

func TestARuleGivesEachNewNodeItsBaselineOnce(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		lab := w.AddRelay("lab")
		turn(w, client.KindEventRule, "baseline", client.EventRuleSpec{Tag: "salt/minion/*/start", Function: "state.apply", Target: "web*", Once: true, Site: "lab"}, true)
		start := func(n *sim.Node) { fire(w, n, "salt/minion/"+n.ID+"/start", value.MapOf("id", n.ID)) }
		web1, web2, db1 := w.AddNode("web1", lab), w.AddNode("web2", lab), w.AddNode("db1", lab)
		start(web1) // before any grant names it
		time.Sleep(5 * time.Second)

		lab.CutFromMasters(true)
		for range 2 {
			for _, n := range []*sim.Node{web1, web2, db1} {
				start(n)
			}
			time.Sleep(20 * time.Second)
			w.Must(lab.Kill())
			w.Must(lab.Start())
		}
		lab.CutFromMasters(false)
		wantRecorded(w, web2, "event-rule/baseline")
		time.Sleep(5 * time.Second)
		start(web2)
		time.Sleep(5 * time.Second)
		for n, want := range map[*sim.Node]int{web1: 1, web2: 1, db1: 0} {
			if got := len(n.Executions()); got != want {
				w.Errorf("%s has had %d baselines, want %d", n.ID, got, want)
			}
		}
	})
}

func TestARuleHasItsConditionAndItsLimit(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		lab := w.AddRelay("lab")
		probe, web1 := w.AddNode("probe", lab), w.AddNode("web1", lab)
		spec := client.EventRuleSpec{Tag: "app/*", Where: map[string]string{"level": "high"}, Function: "cmd.run", Target: "web*", RunOn: "all", Limit: 3, Queue: "1h", Site: "lab"}
		turn(w, client.KindEventRule, "shed", spec, true)
		lab.CutFromMasters(true)
		fire(w, probe, "app/load", value.MapOf("level", "low"))
		if time.Sleep(time.Second); len(web1.Executions()) > 0 {
			w.Errorf("it reacted to an event that does not match")
		}
		for range 10 {
			fire(w, probe, "app/load", value.MapOf("level", "high"))
		}
		time.Sleep(time.Minute)

		// What waits under a grant goes with it.
		web1.Disconnect()
		fire(w, probe, "app/load", value.MapOf("level", "high"))
		turn(w, client.KindEventRule, "shed", spec, false)
		lab.CutFromMasters(false)
		w.Eventually("the job that waits is cancelled", func() bool {
			jobs, err := w.Leader().Client.Jobs(w.Context(), client.JobQuery{State: client.Cancelled})
			return err == nil && len(jobs) == 1
		})
		web1.Connect(lab)
		if time.Sleep(time.Minute); len(web1.Executions()) != 3 || len(probe.Executions()) > 0 {
			w.Errorf("web1 has run %d jobs, and the sender %d", len(web1.Executions()), len(probe.Executions()))
		}
	})
}

func TestASiteWithoutARelayIsWarnedOfUntilOneJoins(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		turn(w, client.KindSchedule, "tidy", everyTenSeconds(), true)
		const warning = "schedule 'tidy' does not run at site lab: no relay"
		if got := warnings(w); !strings.Contains(got, warning) {
			w.Errorf("the warnings are %q", got)
		}
		web1 := w.AddNode("web1", w.AddRelay("lab"))
		w.Eventually("it runs", func() bool { return len(web1.Executions()) > 0 && !strings.Contains(warnings(w), warning) })
	})
}
