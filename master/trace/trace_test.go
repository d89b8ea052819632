package trace_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// follow traces web1, and checks each hop's role and state.
func follow(w *sim.World, from *sim.Master, want string) (broken client.Hop) {
	w.Helper()
	trace, err := from.Client.Trace(w.Context(), client.TraceRequest{Node: "web1"})
	w.Must(err)
	var hops []string
	for _, hop := range trace.Hops {
		if hops = append(hops, hop.Role+":"+hop.State); hop.State == client.HopBroken {
			broken = hop
		} else if hop.State == client.HopOK && hop.Transport == "" {
			w.Errorf("%+v has no transport", hop)
		}
	}
	if got := strings.Join(hops, " "); !strings.HasSuffix(got, want) || trace.Reached != (broken.State == "") {
		w.Fatalf("got %s, want %s, in %+v", got, want, trace)
	}
	return broken
}

func TestTraceNamesTheBrokenHop(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		hub := w.AddRelay("hub")
		far := w.AddRelay("far", func(r *sim.Relay) { r.Via = []string{hub.IP}; r.CutFromMasters(true) })
		web1, m := w.AddNode("web1", far), w.Leader()
		follow(w, m, "leader:ok forwarder:ok relay:ok node:ok")
		if runs := web1.Executions(); len(runs) != 1 {
			w.Errorf("the node was handed %v", runs)
		}

		web1.Disconnect()
		w.AwaitPresence("web1", false)
		if hop := follow(w, m, "leader:ok forwarder:ok relay:ok node:broken"); hop.LastHeard.IsZero() {
			w.Errorf("%+v was never heard from", hop)
		}
		web1.Connect(far)
		w.AwaitPresence("web1", true)

		// No link has timed out when the first of these begins.
		cut := time.Now()
		hub.Cut()
		for range 2 {
			hop := follow(w, m, "leader:ok forwarder:broken relay:unknown node:unknown")
			if hop.Name != hub.Name || cut.Sub(hop.LastHeard).Abs() > 3*time.Second {
				w.Errorf("got %+v, after a cut at %v", hop, cut)
			}
			time.Sleep(time.Minute)
		}
		hub.Heal()
		w.AwaitPresence("web1", true)
		w.Must(far.Kill())
		follow(w, m, "leader:ok forwarder:ok relay:broken node:unknown")

		for request, want := range map[client.TraceRequest]string{{Node: "wbe1"}: "did you mean 'web1'", {Node: "web1", TimeoutSeconds: 61}: "up to 60 seconds"} {
			if _, err := m.Client.Trace(w.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
				w.Errorf("%+v: got %v, want %q", request, err, want)
			}
		}
	})
}

func TestTraceThroughFollowers(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		relay := w.AddRelay("lab")
		w.AddNode("web1", relay)
		asked := w.Follower()
		trace, err := asked.Client.Trace(w.Context(), client.TraceRequest{Node: "web1"})
		w.Must(err)
		if name := asked.Parts.Cluster.Name(); !trace.Reached || trace.Hops[0].Name != name || trace.Hops[1].Role != "leader" || trace.Hops[1].From != name {
			w.Errorf("got %+v from %s", trace, name)
		}
		for _, m := range w.Masters {
			if m != asked {
				w.Must(m.Kill())
			}
		}
		time.Sleep(time.Minute)
		if hop := follow(w, asked, "master:ok leader:broken node:unknown"); !strings.Contains(hop.Problem, "quorum is lost") {
			w.Errorf("got %+v", hop)
		}
	})
}
