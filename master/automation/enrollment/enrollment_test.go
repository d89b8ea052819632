package enrollment_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/firstboot"
	"github.com/brinemesh/brine/testbed/sim"
)

func enable(w *sim.World, on bool) {
	_, err := w.Leader().Client.Switch(w.Context(), client.Ref{Kind: "enrollment", Name: "web"}, client.SwitchRequest{Enabled: on})
	w.Must(err)
}

func token(w *sim.World) string {
	script, err := w.Leader().Client.EnrollmentScript(w.Context(), "web", client.FormatShell)
	w.Must(err)
	return regexp.MustCompile(`token='(\w+)'`).FindStringSubmatch(script.Script)[1]
}

func TestATicketLetsInOnlyWhatItsEnrollmentSays(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		lab, ship := w.AddNode("web0", w.AddRelay("lab")).Site(), w.AddNode("db0", w.AddRelay("ship")).Site()
		w.Save("enrollment", "web", client.EnrollmentSpec{Site: "lab", Masters: []string{"relay"}, IDs: "web*", MaxNodes: 2, TTL: "1m"})
		enable(w, true)
		secret := token(w)
		ticket := func(id string) string { return firstboot.NewTicket("web", secret, id, "nonce-"+id).String() }
		try := func(why string, site endpoint.Site, id, ticket string, want endpoint.KeyState) {
			t.Helper()
			if got := site.SignIn(w.Context(), id, sim.KeyOf("new "+id), endpoint.Shown{endpoint.TicketGrain: ticket}); got != want {
				t.Errorf("%s: %s is %s, want %s", why, id, got, want)
			}
		}
		try("nonsense", lab, "web1", "web:x", endpoint.Pending)
		try("another's ticket", lab, "web1", ticket("web2"), endpoint.Pending)
		try("another kind of id", lab, "db1", ticket("db1"), endpoint.Pending)
		try("another site", ship, "web9", ticket("web9"), endpoint.Pending)
		try("an id that is taken", lab, "web0", ticket("web0"), endpoint.Denied)
		enable(w, false)
		try("switched off", lab, "web1", ticket("web1"), endpoint.Pending)
		enable(w, true)
		try("in order", lab, "web1", ticket("web1"), endpoint.Accepted)
		_, err := w.Leader().Client.ChangeKeys(w.Context(), client.KeysRequest{Action: "delete", Keys: []client.Key{
			{ID: "web1", State: client.KeyAccepted, Site: "lab", PEM: sim.KeyOf("new web1")},
		}})
		w.Must(err)
		time.Sleep(time.Second)
		try("after its deletion", lab, "web1", ticket("web1"), endpoint.Pending)
		try("the second", lab, "web2", ticket("web2"), endpoint.Accepted)
		try("one too many", lab, "web3", ticket("web3"), endpoint.Pending)
		if token(w) != secret {
			t.Error("the script has changed")
		}
		w.Must(w.Leader().Client.RotateEnrollment(w.Context(), "web"))
		fresh := token(w)
		try("after a rotation", lab, "web3", ticket("web3"), endpoint.Pending)
		secret = fresh
		try("with the new token", lab, "web3", ticket("web3"), endpoint.Accepted)
		time.Sleep(time.Minute)
		try("too late", lab, "web4", ticket("web4"), endpoint.Pending)
	})
}

func TestEachOfManyGetsOneBaselineAsTheLeaderDies(t *testing.T) {
	machines := 500
	if testing.Short() {
		machines = 20
	}
	sim.Run(t, 3, func(w *sim.World) {
		relay := w.AddRelay("lab")
		w.Publish(map[string]string{"states/base.sls": "ok: test.nop"})
		w.Save("enrollment", "web", client.EnrollmentSpec{Masters: []string{"relay"}, MaxNodes: machines, Baseline: []string{"base"}})
		enable(w, true)
		secret := token(w)
		for i := range machines {
			n := w.NewNode(fmt.Sprint("web", i))
			n.Ticket = firstboot.NewTicket("web", secret, n.ID, n.ID).String()
			if n.Connect(relay); i == machines/2 {
				time.Sleep(100 * time.Millisecond)
				w.Must(w.Leader().Kill())
			}
		}
		for id, n := range w.Nodes {
			w.Eventually(id+" gets its baseline", func() bool { return len(n.Executions()) > 0 })
		}
		time.Sleep(10 * time.Second)
		for id, n := range w.Nodes {
			if runs := n.Executions(); len(runs) != 1 || runs[0].Fun != "state.apply" {
				t.Errorf("%s ran %d jobs", id, len(runs))
			}
		}
	})
}
