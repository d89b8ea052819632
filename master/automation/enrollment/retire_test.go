package enrollment_test

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/firstboot"
	"github.com/brinemesh/brine/testbed/sim"
)

func TestAnEnrollmentRetiresOnlyWhatItLetIn(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		lab := w.AddNode("web0", w.AddRelay("lab")).Site()
		spec := client.EnrollmentSpec{Masters: []string{"relay"}}
		w.Save("enrollment", "web", spec)
		w.Save("enrollment", "db", client.EnrollmentSpec{Masters: spec.Masters, Retire: true})
		enable(w, true)
		secret := token(w)
		boot := func(machine string, want endpoint.KeyState) {
			t.Helper()
			ticket := firstboot.NewTicket("web", secret, "web1", machine).String()
			if got := lab.SignIn(w.Context(), "web1", sim.KeyOf(machine), endpoint.Shown{endpoint.TicketGrain: ticket}); got != want {
				t.Errorf("the %s machine is %s, want %s", machine, got, want)
			}
		}
		refused := func(why, name, id, code string) {
			t.Helper()
			if err := w.Leader().Client.RetireNode(w.Context(), name, id); !client.HasCode(err, code) {
				t.Errorf("%s: got %v, want %s", why, err, code)
			}
		}
		retire := func() {
			w.Must(w.Leader().Client.RetireNode(w.Context(), "web", "web1"))
			time.Sleep(time.Second)
		}
		keys := func() int {
			all, err := w.Leader().Client.Keys(w.Context())
			w.Must(err)
			return len(all.Nodes)
		}

		boot("first", endpoint.Accepted)
		refused("without the field", "web", "web1", client.CodeForbidden)
		spec.Retire = true
		w.Save("enrollment", "web", spec)
		enable(w, false)
		refused("switched off", "web", "web1", client.CodeForbidden)
		enable(w, true)
		refused("a key that a person accepted", "web", "web0", client.CodeNotFound)
		refused("another enrollment's", "db", "web1", client.CodeNotFound)
		refused("no enrollment", "none", "web1", client.CodeNotFound)

		retire()
		refused("twice", "web", "web1", client.CodeNotFound)
		boot("first", endpoint.Pending)
		boot("second", endpoint.Accepted)
		retire()
		boot("first", endpoint.Pending)
		boot("second", endpoint.Pending)
		if n := keys(); n != 1 {
			t.Errorf("there are %d keys after retired machines have signed in, want only web0's", n)
		}
		time.Sleep(2 * time.Hour)
		boot("second", endpoint.Pending)
		if n := keys(); n != 2 {
			t.Errorf("there are %d keys, but a machine that still runs hours later should show as pending", n)
		}
	})
}
