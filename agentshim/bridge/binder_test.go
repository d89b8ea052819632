package bridge_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/simminion"
)

func (r *rig) awaitAttached(count int) {
	r.Helper()
	r.within(time.Minute, fmt.Sprint(count, " minions are attached"), func() bool { return r.site.Attached() == count })
}

func TestLoneMinionsSurviveARestartWithoutSigningIn(t *testing.T) {
	simulate(t, func(r *rig) {
		var fleet simminion.Fleet
		for i, config := range []simminion.Config{{ID: "web1"}, {ID: "web2", Filtering: true}, {ID: "web3", DemandSigned: true}} {
			config.Dial = r.network.Host(fmt.Sprint("10.0.1.", i)).Dial
			m, _ := r.run(config)
			fleet = append(fleet, m)
		}
		r.expectAnswers(fleet...)
		r.outage(time.Second)
		r.awaitAttached(len(fleet))
		r.expectAnswers(fleet...)
		expect(r, "sign-ins", fleet.SignIns(), "3")
	})
}

// Simulated time stands still across this restart, so the new bridge's serials
// begin below those that the minion has seen.
func TestClockThatStepsBackCostsOnlySignIns(t *testing.T) {
	simulate(t, func(r *rig) {
		m, _ := r.run(simminion.Config{ID: "web1"})
		for range 20 {
			r.expectAnswers(m)
		}
		r.restart()
		r.awaitAttached(1)
		r.expectAnswers(m)
	})
}

func TestDamagedHintsCostOnlySignIns(t *testing.T) {
	simulate(t, func(r *rig) {
		m, _ := r.run(simminion.Config{ID: "web1"})
		r.stop()
		if err := os.WriteFile(filepath.Join(r.config.Dir, "minions.cbor"), []byte("\xff"), 0o600); err != nil {
			r.Fatal(err)
		}
		r.restart()
		r.awaitAttached(1)
		r.expectAnswers(m)
		r.expectLogged("minions.cbor")
	})
}

// Time is simulated here, so this bounds the protocol's waits and sign-ins.
// testbed/e2e holds the same crowd to the wall clock.
func TestCrowdBehindOneAddress(t *testing.T) {
	count := 500
	if testing.Short() {
		count = 50
	}
	simulate(t, func(r *rig) {
		fleet := simminion.NewFleet(count, r.complete(simminion.Config{ID: "web"}))
		for i, m := range fleet {
			m.SignInOnReconnect, m.DemandSigned, m.Filtering = i%2 == 0, i%3 == 0, i%5 == 0
		}
		background(r, fleet.Run)
		r.awaitAttached(count)
		before := fleet.SignIns()
		r.outage(time.Second)
		r.awaitAttached(count)
		r.expectAnswers(fleet...)
		if signIns := fleet.SignIns() - before; signIns > 3*count {
			r.Errorf("the restart cost %d sign-ins for %d minions", signIns, count)
		}
	})
}

func TestLoadBalancerThatVariesTheAddress(t *testing.T) {
	simulate(t, func(r *rig) {
		fleet := simminion.NewFleet(20, r.complete(simminion.Config{ID: "web", Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			return r.network.Host(map[string]string{publishAddr: "10.0.2.1", returnAddr: "10.0.2.2"}[addr]).Dial(ctx, addr)
		}}))
		background(r, fleet.Run)
		r.awaitAttached(len(fleet))
		r.outage(time.Second)
		r.awaitAttached(len(fleet))
		r.expectAnswers(fleet...)
	})
}

// Minions of one address and id length restart, reboot and run salt-call in a
// seeded order. No job for a minion that stays up may be lost meanwhile.
func TestChurnLosesNoJobs(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, func(r *rig) { churn(r, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func churn(r *rig, random *rand.Rand) {
	steady, _ := r.run(simminion.Config{ID: "web9"})
	fleet, stops, cuts := make(simminion.Fleet, 5), make([]func(), 5), make([]func(), 5)
	start := func(i int) {
		host := r.network.Host(natAddr)
		fleet[i] = simminion.New(r.complete(simminion.Config{ID: fmt.Sprint("web", i), Dial: host.Dial, SignInOnReconnect: i%2 == 0}))
		stops[i], cuts[i] = background(r, fleet[i].Run), host.Cut
	}
	for i := range fleet {
		start(i)
	}
	for range 15 {
		switch i := random.IntN(len(fleet)); random.IntN(3) {
		case 0:
			cuts[i]()
			fallthrough
		case 1:
			stops[i]()
			start(i)
		default:
			subscription := must.Get(r.caller(fmt.Sprint("web", i*2+1)).Subscribe(r.Context()))
			time.AfterFunc(time.Duration(random.IntN(20))*time.Second, subscription.Close)
		}
		r.expectAnswers(steady)
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(15))) * time.Millisecond)
	}
	time.Sleep(time.Minute)
	r.expectAnswers(fleet...)
}

func TestRebootedMinionIsBoundDespiteItsHalfOpenConnection(t *testing.T) {
	simulate(t, func(r *rig) {
		host := r.network.Host(natAddr)
		_, stop := r.run(simminion.Config{ID: "web1", Dial: host.Dial})
		host.Cut()
		stop()
		begun := time.Now()
		m, _ := r.run(simminion.Config{ID: "web1"})
		r.expectAnswers(m)
		expect(r, "the wait, in seconds", int(time.Since(begun).Seconds()), "0")
	})
}

func TestOnlyOneOfTwoClonesRunsAJob(t *testing.T) {
	simulate(t, func(r *rig) {
		r.run(simminion.Config{ID: "web1"})
		clone, _ := r.run(simminion.Config{ID: "web1", Dial: r.network.Host("10.0.0.3").Dial})
		for range 5 {
			r.expectAnswers(clone)
			time.Sleep(time.Minute)
		}
		expect(r, "results", len(r.site.Results("web1")), "5")
	})
}

// An accepted minion listens with every key that it can get, while showing the
// address and id length of its victim.
func TestEavesdropperSeesOnlyProbes(t *testing.T) {
	simulate(t, func(r *rig) {
		spy := r.caller("web2")
		subscription := must.Get(spy.Subscribe(r.Context()))
		heard := make(chan simminion.Publish, 100)
		go func() {
			defer close(heard)
			for p, err := subscription.Next(); err == nil; p, err = subscription.Next() {
				heard <- p
			}
		}()
		victim, _ := r.run(simminion.Config{ID: "web1"})
		for range 3 {
			r.expectAnswers(victim)
			time.Sleep(time.Minute)
		}
		subscription.Close()
		synctest.Wait()
		expect(r, "the spy's key is the victim's", *spy.Keys().Publish == *victim.Keys().Publish, "False")
		expect(r, "the spy heard nothing", len(heard) == 0, "False")
		for p := range heard {
			if job, err := p.Open(victim.Keys().Publish); err == nil && job.Text("user") != "brine" {
				r.Errorf("the spy was sent %s", value.Repr(job))
			}
		}
	})
}

func TestProbeAnsweredByAnotherMinionBindsNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		thief, owner := r.caller("thief"), r.caller("web1")
		probe := must.Get(must.Get(must.Get(owner.Subscribe(r.Context())).Next()).Open(owner.Keys().Publish))
		r.ask(thief, "_return", "jid", probe.Text("jid"), "return", false)
		synctest.Wait()
		expect(r, "attached after the thief's answer", r.site.Attached(), "0")
		r.ask(owner, "_return", "jid", probe.Text("jid"), "return", false)
		r.awaitAttached(1)
		expect(r, "results recorded", len(r.site.Results("web1")), "0")
	})
}
