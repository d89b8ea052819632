package sim_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/testbed/sim"
)

// backUp saves the only master, and gives a function that puts it back.
func backUp(w *sim.World) (restore func()) {
	m, backup := w.Masters[0], new(bytes.Buffer)
	w.Must(m.Parts.Cluster.Backup(w.Context(), backup))
	return func() {
		w.Must(m.Kill())
		m.Dir = w.TempDir()
		_, err := cluster.Restore(m.Dir, backup)
		w.Must(errors.Join(err, m.Start()))
	}
}

func TestARestoreRepeatsNoJobThatWasQueuedAtTheBackup(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		relay.Cut()
		w.AwaitPresence("web1", false)
		delivered, cancelled := w.Queue(time.Hour, "web1", "test.ping"), w.Queue(time.Hour, "web1", "test.ping")
		restore := backUp(w)
		_, err := w.Leader().Client.CancelJob(w.Context(), cancelled)
		w.Must(err)
		relay.Heal()
		w.Await(delivered, "web1", client.Succeeded)

		relay.Cut()
		restore()
		fresh := w.Queue(time.Hour, "web1", "test.ping")
		relay.Heal()
		w.Await(fresh, "web1", client.Succeeded)
		ran(w, web1, delivered, fresh)
		if target := w.Await(delivered, "web1", client.Unknown); !strings.Contains(target.Reason, "restored") {
			w.Errorf("the reason is %q", target.Reason)
		}
	})
}

func TestARestoreKeepsTheQueueOfASiteThatWasIdle(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		relay.Cut()
		w.AwaitPresence("web1", false)
		jid := w.Queue(time.Hour, "web1", "test.ping")
		backUp(w)()
		relay.Heal()
		w.Await(jid, "web1", client.Succeeded)
		ran(w, web1, jid)
	})
}

func TestARestoredQueueWaitsForEveryRelayOfItsSite(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		sibling := w.AddRelay("lab")
		web1.Disconnect()
		w.AwaitPresence("web1", false)
		jid, brief := w.Queue(time.Hour, "web1", "test.ping"), w.Queue(time.Minute, "web1", "test.ping")
		time.Sleep(time.Second)
		restore := backUp(w)
		web1.Connect(sibling)
		w.Await(brief, "web1", client.Succeeded)

		w.Must(sibling.Kill())
		restore()
		web1.Connect(relay)
		w.Await(brief, "web1", client.Unknown) // and not expired
		w.Await(jid, "web1", client.Queued)
		w.Must(sibling.Start())
		w.Await(jid, "web1", client.Unknown)
		ran(w, web1, jid, brief)
	})
}
