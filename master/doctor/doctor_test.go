package doctor_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/doctor"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/testbed/sim"
)

func codes(findings []client.Finding) string {
	var list []string
	for _, f := range findings {
		list = append(list, f.Code)
	}
	return strings.Join(list, " ")
}

// finds waits until a master finds exactly these codes, beside those that come
// of the simulation: its sites share a key pair, on TCP and on the test's disk.
func finds(w *sim.World, m *sim.Master, want string) (findings []client.Finding) {
	w.Helper()
	defer func() {
		if codes(findings) != want {
			w.Logf("it finds %+v", findings)
		}
	}()
	w.Eventually("the doctor finds: "+want, func() bool {
		all, err := m.Client.Doctor(w.Context())
		findings = slices.DeleteFunc(all, func(f client.Finding) bool {
			return slices.Contains([]string{"key_pair_shared", "relay_on_tcp", "disk_low"}, f.Code)
		})
		if codes(findings) != want {
			time.Sleep(time.Second)
		}
		return err == nil && codes(findings) == want
	})
	return findings
}

func TestLostQuorumHidesTheRest(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		w.AddNode("web1", w.AddRelay("lab")).Disconnect()
		finds(w, w.Follower(), "nodes_away")
		w.Must(w.Follower().Kill())
		last := w.Follower()
		finds(w, last, "master_down nodes_away")
		w.Must(w.Leader().Kill())
		finds(w, last, "no_quorum")
	})
}

func TestSitesAndNodes(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		m, hub := w.Leader(), w.AddRelay("hub")
		web1 := w.AddNode("web1", hub)
		finds(w, m, "")
		time.Sleep(2 * time.Minute)
		finds(w, m, "")
		hub.StepClock(-time.Hour)
		if f := finds(w, m, "clock_skew")[0]; !strings.Contains(f.Cause, "1h0m0s behind") {
			w.Errorf("got %+v", f)
		}
		hub.StepClock(time.Hour)

		far := w.AddRelay("far", func(r *sim.Relay) { r.Via = []string{hub.IP}; r.CutFromMasters(true) })
		web1.Connect(far)
		if f := finds(w, m, "node_wrong_site relay_forwarded")[0]; !strings.Contains(f.Cure, "brine node move web1 far") {
			w.Errorf("got %+v", f)
		}
		_, err := m.Client.MoveNode(w.Context(), client.MoveRequest{Node: "web1", Site: "far"})
		w.Must(err)
		finds(w, m, "relay_forwarded")
		hub.Cut()
		time.Sleep(time.Minute)
		if f := finds(w, m, "site_down")[0]; f.Subject != "hub" || !strings.HasSuffix(f.Cause, ": far") {
			w.Errorf("got %+v", f)
		}
	})
}

func TestASpoolThatFillsWhileCutOff(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		relay := w.AddRelay("lab", func(r *sim.Relay) { r.SpoolBytes = 256 << 10 })
		site := w.AddNode("web1", relay).Site()
		relay.Cut()
		time.Sleep(time.Minute)
		data, err := value.Pack(value.MapOf("text", strings.Repeat("x", 8<<10)))
		w.Must(err)
		for relay.Parts.Health().Shed == 0 {
			w.Must(site.Event(w.Context(), "web1", "salt/beacon/web1/load", data))
		}
		up := relay.Parts.Vitals().Uplink
		own := doctor.DiagnoseRelay(fleet.RelayState{Up: up.Linked, Health: up.Health, LastContact: up.Since}, up.Failure, time.Now())
		if codes(own) != "no_way_up spool_filling events_shed" || !strings.Contains(own[0].Cause, w.Masters[0].IP) {
			w.Errorf("the relay finds %+v", own)
		}
		finds(w, w.Leader(), "site_down")
		relay.Heal()
		finds(w, w.Leader(), "events_shed")
	})
}

func TestARevokedRelayIsNotSentToCheckItsLink(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		relay := w.AddRelay("lab")
		w.Must(w.Leader().Client.RevokeRelay(w.Context(), relay.Name))
		w.Eventually("the cure is to join anew", func() bool {
			found := doctor.DiagnoseRelay(fleet.RelayState{}, relay.Parts.Vitals().Uplink.Failure, time.Now())
			return strings.Contains(found[0].Cause, "was revoked") && strings.Contains(found[0].Cure, "a new token")
		})
	})
}

func TestDiagnose(t *testing.T) {
	now, little := time.Now(), uint64(1<<20)
	relay := func(change func(*fleet.RelayState)) func(*doctor.Facts) {
		return func(f *doctor.Facts) {
			state := f.Relays["r1"]
			change(&state)
			f.Relays["r1"] = state
		}
	}
	key := func(state client.KeyState, site, seed string) func(*doctor.Facts) {
		return func(f *doctor.Facts) {
			f.Keys.Nodes = append(f.Keys.Nodes, client.Key{ID: "web1", State: state, Site: site, PEM: sim.KeyOf(seed)})
		}
	}
	for _, c := range []struct {
		want   string
		change func(*doctor.Facts)
	}{
		{"", func(*doctor.Facts) {}},
		{"no_quorum", func(f *doctor.Facts) { f.Leads, f.Nodes[0].Up = false, false }},
		{"disk_low", func(f *doctor.Facts) { f.Vitals = map[string]doctor.Vitals{"m2": {FreeBytes: &little}} }},
		{"disk_full", func(f *doctor.Facts) {
			f.Vitals = map[string]doctor.Vitals{"m2": {FreeBytes: &little}}
			f.Masters = []client.Finding{{Code: "disk_full", Subject: "m2", Cause: "full", Cure: "free it"}}
		}},
		{"source_failing", func(f *doctor.Facts) {
			f.Vitals = map[string]doctor.Vitals{"m1": {Sources: []string{"gone"}}, "m2": {Sources: []string{"gone"}}}
		}},
		{"history_full", func(f *doctor.Facts) { f.Status.JobBytes, f.Status.MaxJobBytes = 950, 1000 }},
		{"site_without_relay", func(f *doctor.Facts) { f.Status.Sites[0].Relays = nil }},
		{"relay_down", func(f *doctor.Facts) {
			f.Status.Sites[0].Relays = append(f.Status.Sites[0].Relays, client.Relay{Name: "r2"})
		}},
		{"site_down site_down", func(f *doctor.Facts) { // each last went through the other
			f.Relays = map[string]fleet.RelayState{"r1": {Site: "a"}, "r2": {Site: "b"}}
			f.Status.Sites = []client.Site{
				{Name: "a", Relays: []client.Relay{{Name: "r1", Path: []string{"r2", "m1"}}}},
				{Name: "b", Relays: []client.Relay{{Name: "r2", Path: []string{"r1", "m1"}}}},
			}
		}},
		{"key_pair_shared", func(f *doctor.Facts) {
			f.Keys.Sites = map[string]string{"a": sim.KeyOf("1"), "b": sim.KeyOf("2"), "c": sim.KeyOf("1")}
		}},
		{"keys_pending", key(client.KeyPending, "lab", "other")},
		{"keys_denied", key(client.KeyDenied, "oslo", "other")},
		{"", key(client.KeyDenied, "oslo", "web1")}, // it has gone back to its own site
		{"relay_on_tcp", relay(func(r *fleet.RelayState) { r.Transport = "tcp" })},
		{"", relay(func(r *fleet.RelayState) {
			r.Trend = fleet.Trend{Behind: now.Add(-time.Second), Rising: now.Add(-time.Second)}
		})},
		{"relay_behind", relay(func(r *fleet.RelayState) { r.Trend.Behind = now.Add(-time.Hour) })},
		{"backlog_growing", relay(func(r *fleet.RelayState) { r.Trend.Rising = now.Add(-time.Hour) })},
		{"spool_full", relay(func(r *fleet.RelayState) { r.Trend.Rising, r.Health.Trouble = now.Add(-time.Hour), "full" })},
		{"", relay(func(r *fleet.RelayState) { r.Health.Shed, r.Health.SinceShed = 9, 2*time.Hour })},
	} {
		facts := doctor.Facts{
			Now: now, Leads: true, Nodes: []client.Node{{ID: "web1", Site: "lab", Up: true}},
			Relays: map[string]fleet.RelayState{"r1": {Name: "r1", Site: "lab", Up: true, Transport: "quic", Path: []string{"m1"}}},
			Status: client.Status{Sites: []client.Site{{Name: "lab", Up: true, Relays: []client.Relay{{Name: "r1", Up: true}}}}},
		}
		key(client.KeyAccepted, "lab", "web1")(&facts)
		c.change(&facts)
		got := doctor.Diagnose(facts)
		if codes(got) != c.want || slices.ContainsFunc(got, func(f client.Finding) bool { return f.Cause == "" || f.Cure == "" }) {
			t.Errorf("got %+v, want %q", got, c.want)
		}
	}
}
