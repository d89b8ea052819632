package mesh_test

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/relay/mesh"
	"github.com/brinemesh/brine/testbed/sim"
)

// behind sets up a relay that reaches no master itself.
func behind(other *sim.Relay) func(*sim.Relay) {
	return func(r *sim.Relay) {
		r.Via = []string{other.IP}
		r.CutFromMasters(true)
	}
}

// forwarders gives the relays that r's way leads through, and whether it has one.
func forwarders(w *sim.World, r *sim.Relay) ([]string, bool) {
	for _, state := range w.Leader().Parts.Fleet.Presence.Relays() {
		if state.Name == r.Name && state.Up {
			return state.Path[:len(state.Path)-1], true
		}
	}
	return nil, false
}

func awaitPath(w *sim.World, r *sim.Relay, want ...string) {
	w.Helper()
	w.Eventually(r.Name+" goes through "+strings.Join(want, " > "), func() bool {
		got, up := forwarders(w, r)
		return up && slices.Equal(got, want)
	})
}

func TestARelayJoinsAndWorksThroughSeveralOthers(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		first := w.AddRelay("one")
		second := w.AddRelay("two", behind(first))
		third := w.AddRelay("three", behind(second))
		w.AddNode("web1", third)
		awaitPath(w, third, second.Name, first.Name)

		jid := w.Submit("web1", "test.sleep", int64(5))
		w.Await(jid, "web1", client.Running)
		w.Must(errors.Join(w.Leader().Kill(), first.Kill()))
		time.Sleep(30 * time.Second)
		w.Must(first.Start())
		w.Await(jid, "web1", client.Succeeded)

		second.CutFromMasters(false)
		awaitPath(w, third, second.Name)
		third.CutFromMasters(false)
		awaitPath(w, third)
	})
}

func TestARevokedRelayGetsNoFurtherThroughAForwarder(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		first := w.AddRelay("one")
		second := w.AddRelay("two", behind(first))
		w.AddNode("web1", second)
		jid := w.Submit("web1", "test.sleep", int64(1000))
		w.Must(w.Leader().Parts.Cluster.Revoke(w.Context(), "root", second.Name))
		w.Await(jid, "web1", client.Unknown)
		time.Sleep(time.Minute)
		if _, up := forwarders(w, second); up {
			w.Error("it is linked")
		}
	})
}

func TestRelaysThatNameEachOtherFormNoLoop(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		first := w.AddRelay("one")
		second := w.AddRelay("two", behind(first))
		first.Via = []string{second.IP}
		w.Must(errors.Join(first.Kill(), first.Start()))
		awaitPath(w, second, first.Name)

		first.CutFromMasters(true)
		time.Sleep(time.Minute)
		if first.Parts.Linked() || second.Parts.Linked() {
			w.Fatal("one of them thinks that it has a way up")
		}
		second.CutFromMasters(false)
		awaitPath(w, first, second.Name)
	})
}

func TestABandwidthCapHoldsBothWaysAndLetsSmallJobsPass(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		relay := w.AddRelay("lab", func(r *sim.Relay) { r.Bandwidth = 25 << 10 })
		web1 := w.AddNode("web1", relay)
		noise := make([]byte, 256<<10)
		rand.Read(noise)
		began := time.Now()
		w.Await(w.Submit("web1", "test.echo", noise), "web1", client.Succeeded)
		down, up := web1.Executions()[0].Began.Sub(began), time.Since(web1.Executions()[0].Ended)
		if min(down, up) < 10*time.Second || max(down, up) > 11*time.Second {
			w.Errorf("256 KiB at 25 KiB/s took %v down and %v up", down, up)
		}

		relay.Cut()
		var runs errgroup.Group
		for piece := range slices.Chunk(noise, 512) {
			data, _ := value.Pack(piece)
			runs.Go(func() error {
				return web1.Site().Return(w.Context(), "web1", endpoint.Result{Fun: "test.echo", Return: data})
			})
		}
		w.Must(runs.Wait())
		w.AwaitPresence("web1", false)
		relay.Heal()
		w.AwaitPresence("web1", true)
		began = time.Now()
		w.Await(w.Submit("web1", "test.ping"), "web1", client.Succeeded)
		if backlog := relay.Parts.Health().Backlog; time.Since(began) > time.Second || backlog < 200 {
			w.Errorf("a new job took %v, with a backlog of %d", time.Since(began), backlog)
		}
		w.Eventually("the backlog has drained", func() bool { return relay.Parts.Health().Backlog == 0 })
	})
}

func TestANewJobPassesABacklogOfAFewLargeResults(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		relay := w.AddRelay("lab", func(r *sim.Relay) { r.Bandwidth = 25 << 10 })
		web1 := w.AddNode("web1", relay)
		relay.Cut()
		noise := make([]byte, 256<<10)
		for range 4 {
			rand.Read(noise)
			data, _ := value.Pack(noise)
			w.Must(web1.Site().Return(w.Context(), "web1", endpoint.Result{Fun: "test.echo", Return: data}))
		}
		w.AwaitPresence("web1", false)
		relay.Heal()
		w.AwaitPresence("web1", true)
		began := time.Now()
		w.Await(w.Submit("web1", "test.ping"), "web1", client.Succeeded)
		if backlog := relay.Parts.Health().Backlog; time.Since(began) > 2*time.Second || backlog < 4 {
			w.Errorf("a new job took %v, with a backlog of %d", time.Since(began), backlog)
		}
		w.Eventually("the backlog has drained", func() bool { return relay.Parts.Health().Backlog == 0 })
	})
}

func TestABadAddressIsRefusedByName(t *testing.T) {
	for want, config := range map[string]mesh.Config{
		`listen on "lab"`:           {Listen: "lab"},
		`advertise "0.0.0.0"`:       {Listen: "127.0.0.1", Advertise: "0.0.0.0"},
		`go through "http://relay"`: {Listen: "127.0.0.1", Via: []string{"http://relay"}},
		"the limit is 8":            {Listen: "127.0.0.1", Via: make([]string, 9)},
		"start it with --join":      {Listen: "127.0.0.1"},
	} {
		config.Dir, config.Log = t.TempDir(), slog.New(slog.DiscardHandler)
		if _, err := mesh.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
