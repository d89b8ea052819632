package bridge_test

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/testbed/simminion"
)

func TestStoppedMinionIsAwayAtOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		_, stop := r.run(simminion.Config{ID: "web1"})
		node := r.site.Node("web1")
		stop()
		r.within(0, "it is detached", func() bool { return r.site.Attached() == 0 })
		if node.Deliver(newJob(1, "test.ping")) == nil {
			r.Error("a job was taken for it")
		}
	})
}

func TestSilentCut(t *testing.T) {
	for name, length := range map[string]time.Duration{"short": 10 * time.Second, "past the TTL": time.Hour} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				host := r.network.Host(natAddr)
				m, _ := r.run(simminion.Config{ID: "web1", Dial: host.Dial})
				node := r.site.Node("web1")
				host.Cut()
				r.within(21*time.Second, "it is detached", func() bool { return r.site.Attached() == 0 })
				if node.Deliver(newJob(99, "test.ping")) == nil {
					r.Error("a job was taken for it")
				}
				time.Sleep(length)
				host.Heal()
				r.within(6*time.Second, "it is back", func() bool { return r.site.Attached() == 1 })
				r.expectAnswers(m)
				expect(r, "sign-ins", m.SignIns(), "1")
			})
		})
	}
}

func TestMaxMinions(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.MaxMinions = 1
		r.restart()
		_, stop := r.run(simminion.Config{ID: "web1"})
		background(r, simminion.New(r.complete(simminion.Config{ID: "db1", Pause: 10 * time.Second})).Run)
		time.Sleep(5 * time.Minute)
		expect(r, "attached", r.site.Attached(), "1")
		r.expectLogged("max_minions")
		r.caller("web1") // a connected minion may sign in again
		stop()
		r.within(2*time.Minute, "the other takes its place", func() bool { return r.site.Node("db1") != nil })
	})
}

func TestDeletingAKeyTouchesOnlyItsMinion(t *testing.T) {
	simulate(t, func(r *rig) {
		fleet := simminion.NewFleet(10, r.complete(simminion.Config{ID: "web"}))
		background(r, fleet.Run)
		r.awaitAttached(10)
		gone, others := fleet[0], fleet[1:]
		before := others.SignIns()

		r.site.AutoAccept = false
		r.site.DeleteKey(gone.ID)
		r.within(0, "it is detached", func() bool { return r.site.Node(gone.ID) == nil })
		r.within(20*time.Second, "it is pending", func() bool { state, _ := r.site.KeyState(gone.ID); return state == endpoint.Pending })
		time.Sleep(10 * time.Minute)
		r.expectAnswers(others...)

		r.site.SetKey(gone.ID, gone.Identity.Public, endpoint.Accepted)
		r.within(time.Second, "it is back", func() bool { return r.site.Attached() == 10 })
		r.expectAnswers(fleet...)
		expect(r, "the others' sign-ins", others.SignIns()-before, "0")
	})
}
