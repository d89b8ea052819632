package sim_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/testbed/sim"
)

func TestQueuedJobsRunInOrderOneAtATime(t *testing.T) {
	lab(t, 3, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		web1.Disconnect()
		first := w.Queue(time.Hour, "web1", "test.sleep", int64(5))
		time.Sleep(time.Second)
		relay.Cut()
		time.Sleep(20 * time.Second)
		second, third := w.Queue(time.Hour, "web1", "test.sleep", int64(5)), w.Queue(time.Hour, "web1", "test.ping")
		w.Must(w.Leader().Kill())
		relay.Heal()
		web1.Connect(relay)
		w.Await(third, "web1", client.Succeeded)
		ran(w, web1, first, second, third)
		for i, runs := 1, web1.Executions(); i < len(runs); i++ {
			if runs[i].Began.Before(runs[i-1].Ended) {
				w.Errorf("job %d began before the one before it had ended", i)
			}
		}
	})
}

func TestACutOffSiteDeliversWhatItHolds(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		web1.Disconnect()
		jid := w.Queue(time.Hour, "web1", "test.ping")
		time.Sleep(time.Second)
		relay.Cut()
		w.Must(relay.Kill())
		w.Must(relay.Start())
		web1.Connect(relay)
		w.Eventually("it has run", func() bool { return len(web1.Executions()) == 1 })
		relay.Heal()
		w.Await(jid, "web1", client.Succeeded)
	})
}

func TestNoClockRevivesAnExpiredJob(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		web1.Disconnect()
		jid := w.Queue(30*time.Second, "web1", "test.ping")
		time.Sleep(10 * time.Second)
		relay.Cut()
		w.Must(relay.Kill())
		time.Sleep(time.Minute)
		relay.StepClock(-time.Hour)
		w.Must(relay.Start())
		web1.Connect(relay)
		time.Sleep(time.Minute)
		w.Await(jid, "web1", client.Unknown) // only its owner can say
		relay.Heal()
		w.Await(jid, "web1", client.Expired)
		ran(w, web1)
	})
}

func TestAJobRunsRightAfterTheLeadersClockIsSetBack(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		for range 5 {
			time.Sleep(sitewire.Heartbeat * 6 / 5)
			w.Leader().StepClock(-time.Hour)
			w.Await(w.Queue(time.Minute, "web1", "test.ping"), "web1", client.Succeeded)
		}
	})
}

func TestACancellationIsPendingUntilTheSiteConfirmsIt(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		web1.Disconnect()
		jid := w.Queue(time.Hour, "web1", "test.ping")
		time.Sleep(time.Second)
		w.Must(relay.Kill())
		job, err := w.Leader().Client.CancelJob(w.Context(), jid)
		if err != nil || !job.Cancelling || job.Targets["web1"].State != client.Queued {
			w.Fatalf("while the site is away: %+v, %v", job, err)
		}
		web1.Connect(relay)
		w.Must(relay.Start())
		w.Await(jid, "web1", client.Cancelled)
		if job := w.Job(jid); job.Cancelling || job.State != client.Cancelled {
			w.Errorf("afterwards: %+v", job)
		}
		ran(w, web1)
	})
}

func TestAResultThatEndedWhileTheRelayWasDownIsFetched(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		jid := w.Submit("web1", "test.sleep", int64(10))
		w.Await(jid, "web1", client.Running)
		w.Must(relay.Kill())
		time.Sleep(time.Minute)
		w.Must(relay.Start())
		returned(w, w.Await(jid, "web1", client.Succeeded), int64(10))
		ran(w, web1, jid)
	})
}

func TestAJobThatANodeHasLostBecomesUnknownWithin45Seconds(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		jid := w.Submit("web1", "test.sleep", int64(1000))
		w.Await(jid, "web1", client.Running)
		web1.Disconnect()
		web1.Reboot()
		time.Sleep(time.Minute)
		web1.Connect(relay)
		back := time.Now()
		if w.Await(jid, "web1", client.Unknown); time.Since(back) > 45*time.Second {
			w.Errorf("it took %v", time.Since(back))
		}
		ran(w, web1, jid)
	})
}

func TestALostSpoolMakesItsTargetsUnknownAndALateResultCorrectsThat(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		jid := w.Submit("web1", "test.sleep", int64(1000))
		w.Await(jid, "web1", client.Running)
		w.Must(relay.Kill())
		w.Must(os.Remove(filepath.Join(relay.Dir, "spool.db")))
		w.Must(relay.Start())
		if target := w.Await(jid, "web1", client.Unknown); !strings.Contains(target.Reason, "lost its spool") {
			w.Errorf("the reason is %q", target.Reason)
		}
		w.AwaitPresence("web1", true)
		w.Must(web1.Site().Return(w.Context(), "web1", endpoint.Result{JID: jid, Return: pack(w, "late"), Success: true}))
		returned(w, w.Await(jid, "web1", client.Succeeded), "late")
		ran(w, web1, jid)
	})
}

func TestASpoolFromABackupHandsNothingOverAgain(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		path := filepath.Join(relay.Dir, "spool.db")
		web1.Disconnect()
		jid := w.Queue(time.Hour, "web1", "test.ping")
		time.Sleep(time.Second)
		w.Must(relay.Kill())
		backup, err := os.ReadFile(path)
		w.Must(errors.Join(err, relay.Start()))
		web1.Connect(relay)
		w.Await(jid, "web1", client.Succeeded)
		w.Must(errors.Join(relay.Kill(), os.WriteFile(path, backup, 0o600), relay.Start()))
		time.Sleep(20 * time.Second)
		next := w.Submit("web1", "test.ping")
		w.Await(next, "web1", client.Succeeded)
		ran(w, web1, jid, next)
	})
}

func TestADamagedSpoolIsRefusedAndLeftAlone(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		path := filepath.Join(relay.Dir, "spool.db")
		w.Must(relay.Kill())
		data, err := os.ReadFile(path)
		w.Must(err)
		damaged := strings.ReplaceAll(string(data), web1.Key[30:40], "0123456789")
		w.Must(os.WriteFile(path, []byte(damaged), 0o600))
		if err := relay.Start(); !errors.Is(err, spool.ErrDamaged) || !strings.Contains(err.Error(), path) {
			w.Errorf("the start gave %v", err)
		}
		if after, _ := os.ReadFile(path); string(after) != damaged {
			w.Error("the file was changed")
		}
	})
}

func TestJobsFollowANodeToASibling(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		sibling := w.AddRelay("lab")
		first, second := w.Queue(time.Hour, "web1", "test.sleep", int64(30)), w.Queue(time.Hour, "web1", "test.ping")
		w.Await(first, "web1", client.Running)
		web1.Connect(sibling)
		w.Await(second, "web1", client.Succeeded)
		w.Await(first, "web1", client.Succeeded)
		ran(w, web1, first, second)
		if runs := web1.Executions(); runs[1].Began.Before(runs[0].Ended) || runs[0].Ended.IsZero() {
			w.Errorf("the jobs overlapped: %+v", runs)
		}

		third := w.Submit("web1", "test.sleep", int64(30))
		w.Await(third, "web1", client.Running)
		w.Must(sibling.Kill())
		web1.Connect(relay)
		returned(w, w.Await(third, "web1", client.Succeeded), int64(30))
	})
}

func TestAQueueOutlivesTheRelayThatBeganIt(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		sibling := w.AddRelay("lab")
		// The leader has yet to hear from the sibling when the jobs are queued.
		w.Must(errors.Join(sibling.Kill(), w.Masters[0].Kill(), w.Masters[0].Start()))
		jids := []string{w.Queue(time.Hour, "web1", "test.sleep", int64(30))}
		for range 5 {
			jids = append(jids, w.Queue(time.Hour, "web1", "test.ping"))
		}
		w.Await(jids[0], "web1", client.Running)
		w.Must(errors.Join(sibling.Start(), relay.Kill()))
		web1.Connect(sibling)
		w.Await(jids[5], "web1", client.Succeeded)
		ran(w, web1, jids...)
		if runs := web1.Executions(); runs[5].Began.Sub(runs[1].Began) > 2*time.Second {
			w.Errorf("the queue idled between its jobs: %+v", runs)
		}
	})
}

func TestAFillingSpoolShedsBeaconsThenRefusesJobsAndKeepsResults(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		relay.SpoolBytes = 1 << 20
		w.Must(errors.Join(relay.Kill(), relay.Start()))
		jid := w.Submit("web1", "test.sleep", int64(30))
		w.Await(jid, "web1", client.Running)
		relay.Cut()
		data := pack(w, strings.Repeat("x", 32<<10))
		fill := func(tag string) int64 {
			for range 40 {
				w.Must(web1.Site().Event(w.Context(), "web1", tag, data))
			}
			return relay.Parts.Health().SpoolBytes * 100 / relay.SpoolBytes
		}
		if full, health := fill("salt/beacon/web1/load/"), relay.Parts.Health(); full > 55 || health.Shed == 0 || health.Trouble != "" {
			w.Fatalf("with beacons it is %d%% full: %+v", full, health)
		}
		if full, health := fill("app/event"), relay.Parts.Health(); full > 80 || !strings.Contains(health.Trouble, "full") {
			w.Fatalf("with events it is %d%% full: %+v", full, health)
		}
		w.Eventually("the result is taken", func() bool { return web1.Executions()[0].Acknowledged })
		relay.Heal()
		w.Await(jid, "web1", client.Succeeded)
		w.Eventually("the spool has drained", func() bool { return relay.Parts.Health().Backlog == 0 })
	})
}

func TestWithoutAQuorumJobsAreRefusedAndNothingIsLost(t *testing.T) {
	lab(t, 3, func(w *sim.World, _ *sim.Relay, web1 *sim.Node) {
		jid := w.Submit("web1", "test.sleep", int64(10))
		w.Await(jid, "web1", client.Running)
		w.Must(errors.Join(w.Masters[0].Kill(), w.Masters[1].Kill()))
		time.Sleep(20 * time.Second)
		asked := time.Now()
		_, err := w.Masters[2].Client.SubmitJob(w.Context(), sim.Request(0, "web1", "test.ping"))
		if !client.HasCode(err, client.CodeUnavailable) || !strings.Contains(err.Error(), "quorum is lost") || time.Since(asked) > 5*time.Second {
			w.Errorf("after %v: %v", time.Since(asked), err)
		}
		if status, err := w.Masters[2].Client.Status(w.Context()); err != nil || len(status.Masters) != 3 {
			w.Errorf("the status is %+v, %v", status, err)
		}
		w.Must(w.Masters[0].Start())
		w.Await(jid, "web1", client.Succeeded)
		ran(w, web1, jid)
	})
}

func TestARelayMovesToAnotherMasterWithin5Seconds(t *testing.T) {
	lab(t, 3, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		for range w.Masters {
			status, err := w.Leader().Client.Status(w.Context())
			w.Must(err)
			var lost *sim.Master
			for _, m := range w.Masters {
				if m.Parts.Cluster.Name() == status.Sites[0].Relays[0].Path[0] {
					lost = m
				}
			}
			lost.Cut()
			cut := time.Now()
			w.Eventually("another master has the relay", func() bool {
				leader := w.Leader()
				relays := leader.Parts.Fleet.Presence.Relays()
				return leader != lost && len(relays) > 0 && relays[0].Up && relays[0].Path[0] != lost.Parts.Cluster.Name()
			})
			if time.Since(cut) > 5*time.Second {
				w.Errorf("it took %v", time.Since(cut))
			}
			lost.Heal()
			time.Sleep(10 * time.Second)
		}
	})
}
