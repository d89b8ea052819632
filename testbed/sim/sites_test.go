package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

func TestJobsCompleteThroughARekeying(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, web1 *sim.Node) {
		m := w.Leader()
		before, _, err := m.Parts.Fleet.StoredSecrets("lab")
		w.Must(err)
		jids := []string{w.Submit("web1", "test.sleep", int64(2))}
		w.Eventually("it runs", func() bool { return len(web1.Executions()) == 1 })
		done, err := m.Client.RekeySite(w.Context(), client.RekeyRequest{Site: "lab"})
		w.Must(err)
		for range 8 {
			jids = append(jids, w.Submit("web1", "test.ping"))
			time.Sleep(200 * time.Millisecond)
		}
		for _, jid := range jids {
			w.Await(jid, "web1", client.Succeeded)
		}
		after, _, err := m.Parts.Fleet.StoredSecrets("lab")
		w.Must(err)
		if done.PairChanged || done.Warnings != nil || after.Equal(before) || after.PrivateKey != before.PrivateKey || len(web1.Executions()) != len(jids) {
			w.Errorf("got %+v, and the node ran %v", done, web1.Executions())
		}
	})
}

func TestImportingAKeyPair(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		w.AddRelay("oslo")
		c := w.Leader().Client
		private, public, err := saltcrypt.Generate(saltcrypt.MinBits)
		w.Must(err)
		for request, want := range map[client.RekeyRequest]string{
			{Site: "lba"}:                     "did you mean 'lab'",
			{Site: "lab", PrivateKey: public}: "master.pem",
			{Site: "lab", PrivateKey: private, PublicKey: sim.KeyOf("other")}: "not that of the private key",
			{Site: "lab", PrivateKey: private, NewPair: true}:                 "one key pair",
			{Site: "lab", PrivateKey: private, Signature: "?"}:                "--gen-signature",
			{Site: "lab", PublicKey: public}:                                  "needs its private key",
			{Site: "lab", PrivateKey: strings.Repeat("x", 1<<15)}:             "may have 16384 bytes",
		} {
			if _, err := c.RekeySite(w.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
				w.Errorf("got %v, want %q", err, want)
			}
		}
		cached := strings.TrimSpace(public) // minions compare the text
		for i, site := range []string{"lab", "oslo"} {
			done, err := c.RekeySite(w.Context(), client.RekeyRequest{Site: site, PrivateKey: private, PublicKey: cached})
			w.Must(err)
			spans := strings.Contains(strings.Join(done.Warnings, "\n"), "shares its key pair with lab")
			if !done.PairChanged || spans != (i == 1) || w.Leader().Parts.Fleet.Sites()[site] != cached {
				w.Errorf("got %+v", done)
			}
		}
	})
}

func TestMovingANode(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, web1 *sim.Node) {
		oslo, c := w.AddRelay("oslo"), w.Leader().Client
		for _, request := range []client.MoveRequest{{Node: "web1", Site: "olso"}, {Node: "web9", Site: "oslo"}} {
			if _, err := c.MoveNode(w.Context(), request); !client.HasCode(err, client.CodeNotFound) {
				w.Errorf("%+v: got %v", request, err)
			}
		}
		web1.Disconnect()
		held := w.Queue(time.Hour, "web1", "test.ping")
		time.Sleep(time.Second)
		for _, from := range []string{"lab", "oslo"} {
			moved, err := c.MoveNode(w.Context(), client.MoveRequest{Node: "web1", Site: "oslo"})
			if err != nil || moved.From != from || moved.Warnings != nil {
				w.Errorf("got %+v, %v", moved, err)
			}
		}
		w.Await(held, "web1", client.Cancelled)
		later := w.Queue(time.Hour, "web1", "test.ping")
		web1.Connect(oslo)
		if target := w.Await(later, "web1", client.Succeeded); target.Site != "oslo" {
			w.Errorf("it ran in %s", target.Site)
		}
		ran(w, web1, later)
	})
}

func TestMetricsCountJobsAndNodes(t *testing.T) {
	lab(t, 3, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		w.Await(w.Submit("web1", "test.ping"), "web1", client.Succeeded)
		w.Await(w.Submit("web1", "test.fail"), "web1", client.Failed)
		w.Await(w.Submit("web1", "test.sleep", int64(60)), "web1", client.Sent)
		var leader, follower monitor.Page
		w.Leader().Parts.Status.Collect(w.Context(), &leader)
		w.Follower().Parts.Status.Collect(w.Context(), &follower)
		for _, want := range []string{
			"brine_raft_leader 1", "brine_jobs_total 3", "brine_jobs_open 1", "brine_returns_total 2", `brine_targets_open{state="sent"} 1`,
			`brine_targets_ended_total{state="failed"} 1`, `brine_site_nodes_up{site="lab"} 1`, `brine_site_relay_up{site="lab",relay="` + relay.Name + `"} 1`,
		} {
			if !strings.Contains(leader.String(), "\n"+want+"\n") {
				w.Errorf("the leader lacks %s in\n%s", want, &leader)
			}
		}
		if text := follower.String(); strings.Contains(text, "brine_site_") || !strings.Contains(text, "\nbrine_raft_has_leader 1\n") {
			w.Errorf("a follower has\n%s", text)
		}
	})
}

func TestAFollowerThatLagsDoesNotDisownANewNode(t *testing.T) {
	lab(t, 3, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		leader, follower := w.Leader(), w.Follower()
		w.Net.Block(leader.IP, follower.IP, true)
		_, err := leader.Parts.Fleet.Import(w.Context(), []client.Key{{ID: "web2", State: client.KeyAccepted, Site: "lab", PEM: sim.KeyOf("web2")}})
		w.Must(err)
		if follower.Parts.Fleet.SiteOf("web2") != "" {
			w.Fatal("the follower does not lag")
		}
		time.AfterFunc(50*time.Millisecond, func() { w.Net.Block(leader.IP, follower.IP, false) })
		if fleet := follower.Parts.Fleet; !fleet.Belongs(w.Context(), "web2", "lab") || fleet.Belongs(w.Context(), "web2", "far") {
			w.Error("the follower does not place web2 in its site, and there alone")
		}
	})
}
