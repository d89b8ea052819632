package sim_test

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// lab runs a test with a site of one relay and the node web1.
func lab(t *testing.T, masters int, test func(w *sim.World, relay *sim.Relay, web1 *sim.Node)) {
	t.Helper()
	sim.Run(t, masters, func(w *sim.World) {
		relay := w.AddRelay("lab")
		test(w, relay, w.AddNode("web1", relay))
	})
}

// ran fails unless the node was handed exactly these jobs, in this order.
func ran(w *sim.World, n *sim.Node, jids ...string) {
	w.Helper()
	var got []string
	for _, e := range n.Executions() {
		got = append(got, e.JID)
	}
	if !slices.Equal(got, jids) {
		w.Fatalf("%s ran %v, want %v", n.ID, got, jids)
	}
}

func returned(w *sim.World, t client.Target, want any) {
	w.Helper()
	if got, err := value.Packed(t.PackedReturn).Unpack(); err != nil || !value.Equal(got, want) {
		w.Fatalf("%s returned %.80v (%v), want %.80v", t.ID, got, err, want)
	}
}

func pack(w *sim.World, v any) value.Packed {
	packed, err := value.Pack(v)
	w.Must(err)
	return packed
}

func TestAnyMasterRunsAndFollowsAJob(t *testing.T) {
	lab(t, 3, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		db1 := w.AddNode("db1", relay)
		for _, m := range w.Masters {
			job, err := m.Client.SubmitJob(w.Context(), sim.Request(0, "web*", "test.sleep", int64(30)))
			w.Must(err)
			var states []client.State
			for target, err := range m.Client.WatchJob(w.Context(), job.JID, time.Second) {
				w.Must(err)
				states = append(states, target.State)
			}
			if !slices.Contains(states, client.Running) || states[len(states)-1] != client.Succeeded {
				w.Fatalf("a job longer than the patience went through %v", states)
			}
		}
		ran(w, db1)
	})
}

func TestLargeArgumentsAndResultsSurviveTheLeader(t *testing.T) {
	lab(t, 3, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		noise := make([]byte, 1<<20)
		rand.Read(noise)
		jid := w.Submit("web1", "test.echo", hex.EncodeToString(noise))
		w.Await(jid, "web1", client.Succeeded)
		w.Must(w.Leader().Kill())
		returned(w, w.Await(jid, "web1", client.Succeeded), hex.EncodeToString(noise))
	})
}

func TestAWatchCarriesOnThroughAChangeOfLeader(t *testing.T) {
	lab(t, 3, func(w *sim.World, _ *sim.Relay, web1 *sim.Node) {
		jid, results := w.Submit("web1", "test.sleep", int64(40)), 0
		for target, err := range w.Follower().Client.WatchJob(w.Context(), jid, 5*time.Second) {
			w.Must(err)
			if target.State == client.Running && w.Masters[0].Running() && w.Masters[1].Running() && w.Masters[2].Running() {
				w.Must(w.Leader().Kill())
			} else if target.State == client.Succeeded {
				results++
			}
		}
		if results != 1 {
			w.Fatalf("the watch gave %d results", results)
		}
		ran(w, web1, jid)
	})
}

func TestANodeThatIsAwayIsNamedAtOnceAndNeverSentTheJob(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		web1.Disconnect()
		w.AwaitPresence("web1", false)
		left := time.Now()
		time.Sleep(time.Minute)
		asked := time.Now()
		target := w.Await(w.Submit("web1", "test.ping"), "web1", client.Unreachable)
		if time.Since(asked) > time.Second || !target.Away || target.LastSeen.Sub(left).Abs() > time.Second {
			w.Fatalf("after %v: %+v; it left at %v", time.Since(asked), target, left)
		}
		web1.Connect(relay)
		time.Sleep(10 * time.Second)
		ran(w, web1)
	})
}

func TestAJobStateSumsUpItsTargets(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		good, bad := w.Submit("web1", "test.ping"), w.Submit("web1", "test.fail")
		open := w.Submit("web1", "test.sleep", int64(100))
		w.Await(bad, "web1", client.Failed)
		for state, want := range map[client.State]string{client.Succeeded: good, client.Failed: bad, client.Running: open} {
			list, err := w.Leader().Client.Jobs(w.Context(), client.JobQuery{State: state})
			if err != nil || len(list) != 1 || list[0].JID != want || list[0].User != "root" {
				w.Errorf("%s jobs: %+v, %v; want %s", state, list, err, want)
			}
		}
		page, err := w.Leader().Client.Jobs(w.Context(), client.JobQuery{Before: open, Limit: 1})
		if err != nil || len(page) != 1 || page[0].JID != bad {
			w.Errorf("the page before the newest: %+v, %v", page, err)
		}
	})
}

func TestANodeSpeaksOnlyOfJobsThatItWasSent(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		db1, stranger := w.AddNode("db1", relay), w.AddNode("far1", w.AddRelay("far"))
		jid := w.Submit("web1", "test.sleep", int64(20))
		w.Await(jid, "web1", client.Running)
		forged := endpoint.Result{JID: jid, Return: pack(w, "forged"), Success: true}
		w.Must(db1.Site().Return(w.Context(), "db1", forged))
		w.Must(stranger.Site().Return(w.Context(), "web1", forged)) // as its relay could
		if _, err := stranger.Site().Pillar(w.Context(), "web1", endpoint.PillarRequest{}); err == nil || !strings.Contains(err.Error(), "site far") {
			w.Errorf("another site's pillar: %v", err)
		}
		returned(w, w.Await(jid, "web1", client.Succeeded), int64(20))
		if job := w.Job(jid); len(job.Targets) != 1 {
			w.Errorf("the job has the targets %v", job.Targets)
		}
		ran(w, web1, jid)
	})
}

func TestEventsAndOwnRunsOfACutOffSiteArriveInOrder(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		relay.Cut()
		want := []string{"app/first", "app/second", "salt/job/ret"}
		for _, tag := range []string{"app/first", "salt/key", "app/second"} {
			w.Must(web1.Site().Event(w.Context(), "web1", tag, pack(w, value.MapOf("n", 1))))
		}
		w.Must(web1.Site().Return(w.Context(), "web1", endpoint.Result{Fun: "state.apply", Return: pack(w, "done"), Success: true}))
		happened := time.Now()
		time.Sleep(time.Minute)
		relay.Heal()
		var list []client.Job
		w.Eventually("the run is recorded", func() bool {
			list, _ = w.Leader().Client.Jobs(w.Context(), client.JobQuery{})
			return len(list) > 0
		})
		if job := list[0]; job.Origin != "node" || job.Function != "state.apply" || job.Created.Sub(happened).Abs() > time.Second {
			w.Errorf("the run is recorded as %+v", job)
		}
		var got []string
		for e, err := range w.Leader().Client.Events(w.Context(), 0, false) {
			if w.Must(err); e.Node == "web1" {
				got = append(got, strings.NewReplacer("/"+list[0].JID, "", "/web1", "").Replace(e.Tag))
			}
		}
		if !slices.Equal(got, want) {
			w.Errorf("the events are %v, want %v", got, want)
		}
	})
}
