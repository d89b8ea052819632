package sim_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

func TestEveryAcceptedNodeIsListedWithItsSiteAndLastContact(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		addAbsent(w, 1)
		w.AddNode("far1", w.AddRelay("far")).Disconnect()
		left := time.Now()
		time.Sleep(10 * time.Second)
		nodes, err := w.Leader().Client.Nodes(w.Context())
		w.Must(err)
		var got []string
		for _, n := range nodes {
			got = append(got, fmt.Sprint(n.ID, " ", n.Site, " ", n.Up))
		}
		if !slices.Equal(got, []string{"far1 far false", "web1 lab true", "x0000 lab false"}) || nodes[0].LastSeen.Sub(left).Abs() > time.Second {
			w.Errorf("the nodes are %+v, and far1 left at %v", nodes, left)
		}
	})
}

func TestDeletingAThousandKeysCostsNoSignInAndEveryMasterAgrees(t *testing.T) {
	lab(t, 3, func(w *sim.World, _ *sim.Relay, web1 *sim.Node) {
		change := client.KeysRequest{Action: "delete"}
		for _, id := range addAbsent(w, 1000) {
			change.Keys = append(change.Keys, client.Key{ID: id, State: client.KeyAccepted, Site: "lab", PEM: sim.KeyOf(id)})
		}
		time.Sleep(time.Second)
		late := w.Follower()
		w.Must(late.Kill())
		deleted, err := w.Leader().Client.ChangeKeys(w.Context(), change)
		w.Must(errors.Join(err, late.Start()))
		for _, m := range w.Masters {
			w.Eventually(m.IP+" has only web1", func() bool { return slices.Equal(m.Parts.Fleet.IDs(), []string{"web1"}) })
		}
		w.Await(w.Submit("web1", "test.ping"), "web1", client.Succeeded)
		if len(deleted) != 1000 || len(web1.SignIns()) != 1 {
			w.Errorf("%d keys went, and web1 signed in at %v", len(deleted), web1.SignIns())
		}
	})
}

func TestAMastersRestartCostsNoSignInAndNoEvent(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, web1 *sim.Node) {
		m := w.Masters[0]
		fire := func(tag string) { w.Must(web1.Site().Event(w.Context(), "web1", tag, pack(w, value.MapOf()))) }
		cursor := m.Parts.Events.Last()
		fire("before")
		w.Eventually("the event is stored", func() bool { return m.Parts.Events.Last() > cursor })
		w.Must(m.Kill())
		fire("meanwhile")
		w.Must(m.Start())
		w.AwaitPresence("web1", true)
		fire("after")
		w.Await(w.Submit("web1", "test.ping"), "web1", client.Succeeded)
		var tags []string
		for e, err := range m.Client.Events(w.Context(), int64(cursor), false) {
			if w.Must(err); e.Node == "web1" {
				tags = append(tags, e.Tag)
			}
		}
		if len(tags) < 3 || !slices.Equal(tags[:3], []string{"before", "meanwhile", "after"}) || len(web1.SignIns()) != 1 {
			w.Errorf("the events are %q, and web1 signed in at %v", tags, web1.SignIns())
		}
	})
}

func TestThePreviewedNodesAreThoseThatRunAndAreReported(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		web2 := w.AddNode("web2", relay)
		addAbsent(w, 1)
		w.Eventually("the grains are known", func() bool { f := w.Leader().Parts.Fleet; return f.HasGrains("web1") && f.HasGrains("web2") })
		for _, target := range []string{"G@simulated:true and not web2", "not G@id:web2"} {
			request := sim.Request(0, target, "test.ping")
			request.TargetType = "compound"
			preview, err := w.Leader().Client.Preview(w.Context(), request.Selector)
			if w.Must(err); fmt.Sprint(preview.Matched, preview.Undecided) != "[web1] [x0000]" {
				w.Errorf("%s: the preview is %+v", target, preview)
			}
			job, err := w.Leader().Client.SubmitJob(w.Context(), request)
			w.Must(err)
			w.Await(job.JID, "web1", client.Succeeded)
			if reported := slices.Sorted(maps.Keys(w.Job(job.JID).Targets)); !slices.Equal(reported, preview.Matched) {
				w.Errorf("%s: the job reports %v", target, reported)
			}
		}
		if ran(w, web2); len(web1.Executions()) != 2 {
			w.Errorf("web1 ran %v", web1.Executions())
		}
	})
}

func TestANodeThatIsAttachedToTwoRelaysRunsAJobOnce(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, first *sim.Node) {
		second := w.NewNode("web1")
		second.Connect(w.AddRelay("lab"))
		w.Eventually("both relays have it", func() bool { return len(w.Leader().Parts.Fleet.Presence.Find("web1").Relays) == 2 })
		for _, queue := range []time.Duration{0, time.Hour} {
			jid := w.Queue(queue, "web1", "test.ping")
			w.Await(jid, "web1", client.Succeeded)
			again := endpoint.Result{JID: jid, Return: pack(w, "again"), Success: true}
			w.Must(errors.Join(first.Site().Return(w.Context(), "web1", again), second.Site().Return(w.Context(), "web1", again)))
			time.Sleep(5 * time.Second)
			returned(w, w.Await(jid, "web1", client.Succeeded), true)
		}
		if runs := len(first.Executions()) + len(second.Executions()); runs != 2 {
			w.Errorf("two jobs ran %d times", runs)
		}
	})
}

func TestOneSubmissionReachesLateNodesAndEndsByItsDeadline(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		late := w.AddNode("web2", relay)
		late.Disconnect()
		addAbsent(w, 1)
		jid := w.Queue(20*time.Second, "*", "test.ping")
		time.Sleep(10 * time.Second)
		late.Connect(relay)
		time.Sleep(12 * time.Second)
		job := w.Job(jid)
		if got := fmt.Sprint(job.State, " ", job.Counts); got != "failed map[expired:1 succeeded:2]" {
			w.Errorf("2 s after its deadline the job is %s", got)
		}
		ran(w, web1, jid)
		ran(w, late, jid)
	})
}

func TestWhicheverProcessDiesEveryMasterHasEachAcknowledgedResult(t *testing.T) {
	lab(t, 3, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		type process interface {
			Kill() error
			Start() error
		}
		for i, victim := range []process{w.Follower(), w.Leader(), relay} {
			w.AwaitPresence("web1", true)
			w.Await(w.Submit("web1", "test.ping"), "web1", client.Succeeded)
			jid := w.Submit("web1", "test.sleep", int64(20))
			w.Await(jid, "web1", client.Running)
			relay.CutFromMasters(true)
			w.Eventually("the result is acknowledged", func() bool { return web1.Executions()[2*i+1].Acknowledged })
			w.Must(victim.Kill())
			relay.CutFromMasters(false)
			w.Must(victim.Start())
			for _, m := range w.Masters {
				w.Eventually(m.IP+" has the result itself", func() bool {
					job, _ := m.Parts.Jobs.Job(w.Context(), jid) // it may be starting
					return job.Targets["web1"].State == client.Succeeded
				})
			}
		}
	})
}
