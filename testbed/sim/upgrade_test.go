package sim_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

func awaitWarnings(w *sim.World, want ...string) {
	w.Helper()
	w.Eventually("the warnings are "+strings.Join(want, " and "), func() bool {
		r, err := w.Leader().Client.Releases(w.Context())
		for _, in := range append(r.Masters, r.Relays...) {
			if !in.Up {
				return false
			}
		}
		for i := range min(len(want), len(r.Warnings)) {
			if !strings.Contains(r.Warnings[i], want[i]) {
				return false
			}
		}
		return err == nil && len(r.Warnings) == len(want)
	})
}

func restartAs(w *sim.World, p *sim.Process, start func() error, release string) {
	w.Helper()
	synctest.Wait() // a crash within a hand-over leaves that job unknown, which package chaos tests
	w.Must(p.Kill())
	time.Sleep(2 * time.Second)
	p.Release = release
	w.Must(start())
}

// keepSubmitting starts a job twice a second, and gives those that were accepted.
func keepSubmitting(ctx context.Context, w *sim.World) (jids []string) {
	for i := 0; wake.Sleep(ctx, time.Second/2); i++ {
		if job, err := w.Masters[i%3].Client.SubmitJob(ctx, sim.Request(time.Hour, "web1", "test.sleep", i%2)); err == nil {
			jids = append(jids, job.JID)
		}
	}
	return jids
}

func TestARollingUpgradeLosesAndRepeatsNoJob(t *testing.T) {
	sim.Run(t, 0, func(w *sim.World) {
		for range 3 {
			w.AddMaster(func(m *sim.Master) { m.Release = "v1.9.0" })
		}
		relay := w.AddRelay("lab", func(r *sim.Relay) { r.Release = "v1.9.0" })
		web1 := w.AddNode("web1", relay)
		ctx, stop := context.WithCancel(w.Context())
		defer stop()
		accepted := make(chan []string, 1)
		go func() { accepted <- keepSubmitting(ctx, w) }()

		awaitWarnings(w)
		for i, m := range w.Masters {
			if restartAs(w, &m.Process, m.Start, "v1.10.0"); i < 2 {
				awaitWarnings(w, "upgrade the other masters")
			}
		}
		awaitWarnings(w)
		restartAs(w, &relay.Process, relay.Start, "v1.11.0")
		awaitWarnings(w, "masters go before relays")
		restartAs(w, &relay.Process, relay.Start, "v1.10.0")
		awaitWarnings(w)

		stop()
		jids, runs := <-accepted, map[string]int{}
		for _, jid := range jids {
			w.Await(jid, "web1", client.Succeeded)
		}
		for _, run := range web1.Executions() {
			if runs[run.JID]++; runs[run.JID] > 1 {
				w.Errorf("job %s ran twice", run.JID)
			}
		}
		if len(jids) < 10 {
			w.Errorf("only %d jobs were accepted meanwhile", len(jids))
		}
	})
}
