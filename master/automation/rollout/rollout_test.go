package rollout_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/sim"
)

type rig struct{ *sim.World }

func run(t *testing.T, masters int, ids string, test func(rig)) {
	sim.Run(t, masters, func(w *sim.World) {
		relay := w.AddRelay("lab")
		for id := range strings.FieldsSeq(ids) {
			w.AddNode(id, relay)
		}
		test(rig{w})
	})
}

func (r rig) start(plan client.RolloutPlan, fun string, args ...any) string {
	r.Helper()
	started, err := r.Leader().Client.StartRollout(r.Context(), client.RolloutRequest{JobRequest: sim.Request(0, "*", fun, args...), Plan: plan})
	r.Must(err)
	return started.ID
}

func (r rig) get(id string) client.Rollout {
	r.Helper()
	found, err := r.Leader().Client.Rollout(r.Context(), id)
	r.Must(err)
	return found
}

func (r rig) steer(id, action string) {
	r.Helper()
	_, err := r.Leader().Client.SteerRollout(r.Context(), id, action)
	r.Must(err)
}

// want waits for the end, and compares each node's state and how many jobs it was handed.
func (r rig) want(id, want string) {
	r.Helper()
	r.Eventually("the rollout ends", func() bool { return !r.get(id).Ended.IsZero() })
	ended := r.get(id)
	got := string(ended.State)
	for _, n := range ended.Nodes {
		got += fmt.Sprintf(" %s:%s:%d", n.ID, n.State, len(r.Nodes[n.ID].Executions()))
	}
	if got != want {
		r.Errorf("got  %s\nwant %s\n%+v", got, want, ended)
	}
}

func TestABatchAndItsWatcherOutliveTheLeader(t *testing.T) {
	run(t, 3, "a b c", func(r rig) {
		id := r.start(client.RolloutPlan{Size: "1", Sliding: true, TimeoutSeconds: 5}, "test.sleep", 2)
		var story []string
		for line, err := range r.Follower().Client.WatchRollout(r.Context(), id) {
			r.Must(err)
			for _, n := range line.Nodes {
				if story = append(story, n.ID+":"+string(n.State)); len(story) == 3 {
					r.Must(r.Leader().Kill())
				}
			}
		}
		if got := strings.Join(story, " "); got != "a:running a:succeeded b:running b:succeeded c:running c:succeeded" {
			t.Errorf("the watcher saw %s", got)
		}
		r.want(id, "succeeded a:succeeded:1 b:succeeded:1 c:succeeded:1")
	})
}

func TestABatchWaitsForNodesAfterEverythingRestarts(t *testing.T) {
	run(t, 1, "a b", func(r rig) {
		id := r.start(client.RolloutPlan{Size: "1", Sliding: true, TimeoutSeconds: 5}, "test.sleep", 2)
		time.Sleep(time.Second)
		r.Must(errors.Join(r.Masters[0].Kill(), r.Relays[0].Kill()))
		r.Nodes["a"].Disconnect()
		r.Nodes["b"].Disconnect()
		r.Must(errors.Join(r.Masters[0].Start(), r.Relays[0].Start()))
		for _, id := range []string{"a", "b"} {
			time.Sleep(20 * time.Second)
			r.Nodes[id].Connect(r.Relays[0])
		}
		r.want(id, "succeeded a:succeeded:1 b:succeeded:1")
	})
}

func TestPauseResumeAndAbort(t *testing.T) {
	run(t, 1, "a b c", func(r rig) {
		id := r.start(client.RolloutPlan{Size: "1"}, "test.sleep", 5)
		time.Sleep(time.Second)
		r.steer(id, "pause")
		time.Sleep(20 * time.Second)
		if paused := r.get(id); paused.Counts[client.Waiting] != 2 || paused.Counts[client.Succeeded] != 1 {
			t.Errorf("while paused: %v", paused.Counts)
		}
		r.steer(id, "resume")
		time.Sleep(time.Second)
		r.steer(id, "abort")
		r.want(id, "aborted a:succeeded:1 b:succeeded:1 c:skipped:0")
		if _, err := r.Leader().Client.SteerRollout(r.Context(), id, "resume"); !client.HasCode(err, client.CodeConflict) {
			t.Errorf("resuming after the end gave %v", err)
		}
	})
}

func TestADeadNodeGoesLastAndSpendsTheBudget(t *testing.T) {
	run(t, 1, "a b c", func(r rig) {
		for _, id := range []string{"a", "b"} {
			r.Nodes[id].Disconnect()
			r.AwaitPresence(id, false)
		}
		time.Sleep(20 * time.Second) // a new leader gives its relays time
		r.want(r.start(client.RolloutPlan{Size: "1", MaxFailures: "0"}, "test.ping"), "failed a:unreachable:0 b:skipped:0 c:succeeded:1")
	})
}

func (r rig) approve(id string) {
	r.Helper()
	time.Sleep(10 * time.Second)
	if held := r.get(id); held.State != client.AwaitingApproval || held.Waves != 0 {
		r.Fatalf("before its approval: %+v", held)
	}
	_, err := r.Leader().Parts.Gate.Approve(caller.With(r.Context(), caller.Caller{User: "second", Rights: access.All()}), id, "")
	r.Must(err)
}

func TestOneApprovalCoversEveryWaveAtOneRevision(t *testing.T) {
	run(t, 1, "a b", func(r rig) {
		r.Publish(map[string]string{"states/a.sls": "# one"})
		id := r.start(client.RolloutPlan{Size: "1"}, "disk.wipe", "/dev/sdb")
		r.Publish(map[string]string{"states/a.sls": "# two"})
		r.approve(id)
		r.want(id, "succeeded a:succeeded:1 b:succeeded:1")
		if ended := r.get(id); r.Job(ended.Nodes[1].JID).Revision != ended.Revision || ended.Revision == r.Leader().Parts.Revisions.Current().ID {
			t.Errorf("the last wave left revision %s", ended.Revision)
		}
	})
}

func TestALockHoldsTheNextWave(t *testing.T) {
	run(t, 1, "a b", func(r rig) {
		id := r.start(client.RolloutPlan{Size: "1", WaitSeconds: 5}, "cmd.run", "true")
		time.Sleep(time.Second)
		r.Save("lock", "freeze", client.LockSpec{Target: "*", Reason: "stocktaking"})
		time.Sleep(20 * time.Second)
		if held := r.get(id); held.Waves != 1 || !strings.Contains(held.Reason, "stocktaking") {
			t.Errorf("under the lock: %+v", held)
		}
		r.Delete("lock", "freeze")
		var refusals []string
		for entry, err := range r.Leader().Client.Audit(r.Context(), client.AuditQuery{Action: "rollout.wave"}) {
			r.Must(err)
			refusals = append(refusals, entry.User+": "+entry.Refusal)
		}
		if len(refusals) != 1 || !strings.HasPrefix(refusals[0], "root: ") || !strings.Contains(refusals[0], "stocktaking") {
			t.Errorf("the audit log has %q", refusals)
		}
		r.want(id, "succeeded a:succeeded:1 b:succeeded:1")
	})
}

// patchable makes a node that reboots, and is then away for a while.
func (r rig) patchable(id string, away time.Duration) {
	n, relay, booted := r.Nodes[id], r.Relays[0], make(chan time.Time, 1)
	booted <- time.Now().Add(-time.Hour)
	n.Work = func(job endpoint.Job) (time.Duration, endpoint.Result) {
		since := <-booted
		if job.Fun == "system.reboot" {
			since = time.Now().Add(time.Second)
			time.AfterFunc(time.Second, func() { n.Disconnect(); n.Reboot() })
			if away > 0 {
				time.AfterFunc(away, func() { n.Connect(relay) })
			}
		}
		booted <- since
		answer := &value.Map{}
		if job.Fun == "status.uptime" {
			answer.Set("seconds", int64(time.Since(since).Seconds()))
		}
		packed, _ := value.Pack(answer)
		return 2 * time.Second, endpoint.Result{Success: true, Return: packed}
	}
}

func TestAPatchWaitsForEachNodeToComeBack(t *testing.T) {
	run(t, 1, "a b c", func(r rig) {
		r.patchable("a", 10*time.Second)
		r.patchable("b", 0)
		started, err := r.Leader().Client.StartRollout(r.Context(), client.RolloutRequest{
			JobRequest: client.JobRequest{Selector: client.Selector{Target: "*"}},
			Plan:       client.RolloutPlan{Size: "1", MaxFailures: "0", TimeoutSeconds: 5}, Patch: &client.PatchPlan{Reboot: "always", RebootSeconds: 20},
		})
		r.Must(err)
		if started.State == client.AwaitingApproval {
			r.approve(started.ID)
		}
		r.want(started.ID, "failed a:succeeded:4 b:failed:2 c:skipped:0")
		if b := r.get(started.ID).Nodes[1]; !strings.Contains(b.Reason, "did not come back") {
			t.Errorf("b: %+v", b)
		}
	})
}
