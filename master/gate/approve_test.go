package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/sim"
)

func red(queue time.Duration, glob string) client.JobRequest {
	return sim.Request(queue, glob, "state.apply", "retire")
}

func slowly(node *sim.Node) {
	quick := node.Work
	node.Work = func(job endpoint.Job) (time.Duration, endpoint.Result) {
		_, result := quick(job)
		return 10 * time.Second, result
	}
}

func TestARedJobWaitsForASecondPersonThroughAFailover(t *testing.T) {
	run(t, 3, func(r rig) {
		slowly(r.Nodes["db1"])
		job := r.submit(r.one, red(0, "db*"))
		if job.State != client.AwaitingApproval || job.Risk != "red" || job.Findings[0].File != "retire.sls" {
			r.Fatalf("the job is %+v", job)
		}
		r.AddNode("db2", r.relay)
		r.publish("harmless: test.nop\n")
		r.Must(r.Leader().Kill())
		time.Sleep(70 * time.Second) // longer than a job may take to leave
		r.wantRuns("db1", 0)

		for want, who := range map[string]caller.Caller{
			"takes a second person":      {User: "one", Key: "another", Rights: access.All()},
			"that the first did not":     {User: "two", Makers: []string{"one"}, Rights: access.All()},
			"only a person":              caller.Automation("schedule", "nightly"),
			"may not run state.apply on": {User: "web", Rights: access.Limited(access.ACL{{Kind: access.Function, Name: "*", Nodes: access.Nodes{Target: "web", Type: "group"}}})},
		} {
			_, err := r.gate().Approve(caller.With(r.Context(), who), job.JID, "")
			r.wantError(err, client.CodeForbidden, want)
		}
		if waiting, err := r.Leader().Client.Approvals(r.Context()); err != nil || len(waiting) != 1 || waiting[0].ID != job.JID {
			r.Errorf("what waits is %+v, %v", waiting, err)
		}
		r.approve(job.JID)
		r.Await(job.JID, "db1", client.Sent)
		if got := r.fetch("db1"); got != retire {
			r.Errorf("the approved job reads %q", got)
		}
		r.Await(job.JID, "db1", client.Succeeded)
		r.wantRuns("db2", 0)
		_, err := r.gate().Approve(r.two, job.JID, "")
		r.wantError(err, client.CodeConflict, "it is approved")
	})
}

func TestTheOtherEndsOfAWait(t *testing.T) {
	run(t, 1, func(r rig) {
		r.Save("settings", "cluster", client.SettingsSpec{ApprovalExpiry: "1m"})
		rejected, cancelled, expired := r.submit(r.one, red(0, "db1")), r.submit(r.one, red(0, "db1")), r.submit(r.one, red(time.Hour, "db1"))
		r.Await(r.Queue(time.Hour, "db1", "test.ping"), "db1", client.Succeeded) // it has no place in the queue yet
		_, err := r.gate().Approve(r.one, rejected.JID, "")
		r.wantError(err, client.CodeForbidden, "second person")
		_, err = r.gate().Reject(r.two, rejected.JID, "not today")
		r.Must(err)
		_, err = r.Leader().Client.CancelJob(r.Context(), cancelled.JID)
		r.Must(err)
		r.Await(expired.JID, "db1", client.Expired)
		for jid, want := range map[string][2]client.State{
			rejected.JID: {client.Rejected, client.Rejected}, cancelled.JID: {client.Cancelled, client.Cancelled}, expired.JID: {client.Failed, client.Expired},
		} {
			if got := r.Job(jid).State; got != want[0] {
				r.Errorf("the job is %s, want %s", got, want[0])
			}
			_, err := r.gate().Approve(r.two, jid, "")
			r.wantError(err, client.CodeConflict, "it is "+string(want[1]))
		}
		r.wantRuns("db1", 1)
		r.wantAudit("one submit, one submit, one submit, root submit, one approve!, two reject, root cancel")
	})
}

func TestAWaitThatBeganUnderAFastClockEndsInTime(t *testing.T) {
	run(t, 1, func(r rig) {
		r.Save("settings", "cluster", client.SettingsSpec{ApprovalExpiry: "1m"})
		r.Leader().StepClock(2 * time.Hour)
		ignored, approved := r.submit(r.one, red(0, "db1")), r.submit(r.one, red(0, "db1"))
		permit, err := r.gate().Permit(r.one, "rollout", red(0, "db1"))
		r.Must(err)
		r.Leader().StepClock(-2 * time.Hour)
		time.Sleep(50 * time.Second)
		r.approve(approved.JID)
		r.Await(approved.JID, "db1", client.Succeeded)
		r.Await(ignored.JID, "db1", client.Expired)
		_, err = r.gate().Approve(r.two, permit.ID, "")
		r.wantError(err, client.CodeConflict, "it is expired")
	})
}

func TestARunnerSaysThatItsJobAwaitsApproval(t *testing.T) {
	run(t, 1, func(r rig) {
		call := sim.Request(0, "", "salt.execute", "db1", "state.apply", value.NewList("retire")).Call
		_, err := r.Leader().Client.CallRunner(r.Context(), client.RunnerRequest{Call: call})
		if err == nil || !strings.Contains(err.Error(), "brine job approve") {
			r.Errorf("salt.execute gave %v", err)
		}
		r.wantRuns("db1", 0)
	})
}

func TestWhatIsRed(t *testing.T) {
	run(t, 1, func(r rig) {
		for name, c := range map[string]struct {
			request client.JobRequest
			want    string
		}{
			"a highstate that has the state": {sim.Request(0, "*", "state.highstate"), client.WouldAsk},
			"a highstate that lacks it":      {sim.Request(0, "web1", "state.apply"), client.WouldRun},
			"a preview":                      {sim.Request(0, "*", "state.apply", "retire", preview()), client.WouldRun},
			"a command":                      {sim.Request(0, "web1", "cmd.run", "mkfs.ext4 /dev/sdb"), client.WouldAsk},
			"no node":                        {red(0, "mail*"), client.WouldRefuse},
		} {
			if verdict, err := r.Leader().Client.JudgeJob(r.Context(), c.request); err != nil || verdict.Decision != c.want {
				r.Errorf("%s: got %+v, %v; want %s", name, verdict, err, c.want)
			}
		}
		r.wantAudit("")

		r.Save("settings", "cluster", client.SettingsSpec{SecondPerson: new(false)})
		r.refuses(caller.With(r.Context(), caller.Automation("schedule", "nightly")), red(0, "db1"), client.CodeForbidden, "never apply red")
		job := r.submit(r.one, red(0, "db1"))
		if len(job.Notices) != 1 || !strings.Contains(job.Notices[0], "no second person is required") {
			r.Errorf("the notices are %q", job.Notices)
		}
		r.Await(job.JID, "db1", client.Succeeded)
		r.wantAudit("schedule/nightly submit!, one submit")
	})
}

func TestARelayServesRedOnlyToAnApprovedJobOrAPreview(t *testing.T) {
	run(t, 1, func(r rig) {
		slowly(r.Nodes["db1"])
		served := func(when, id string, want bool) {
			r.Helper()
			if got := r.fetch(id); got == retire != want || !want && !strings.Contains(got, "needs a second person") {
				r.Errorf("%s, %s is served %q", when, id, got)
			}
		}
		r.submit(r.one, red(0, "db1"))
		other := r.Submit("db1", "state.apply", "motd")
		r.Await(other, "db1", client.Sent)
		served("during another job", "db1", false)
		r.Await(other, "db1", client.Succeeded)

		look := r.Submit("db1", "state.apply", "retire", preview())
		r.Await(look, "db1", client.Sent)
		served("during a preview", "db1", true)
		served("during another's preview", "web1", false)
		r.Await(look, "db1", client.Succeeded)

		r.relay.CutFromMasters(true)
		r.Must(r.relay.Kill())
		r.Must(r.relay.Start())
		r.Eventually("the node is back", func() bool { return r.Nodes["db1"].Site() != nil })
		served("after a restart while cut off", "db1", false)

		r.relay.CutFromMasters(false)
		r.Save("settings", "cluster", client.SettingsSpec{SecondPerson: new(false)})
		r.Eventually("it is served without the rule", func() bool { return r.fetch("db1") == retire })
	})
}

func TestARedJobLeavesOnlyOverALiveLink(t *testing.T) {
	run(t, 1, func(r rig) {
		r.Nodes["db1"].Disconnect()
		job := r.submit(r.one, red(time.Hour, "db1"))
		r.approve(job.JID)
		time.Sleep(time.Second)
		r.relay.CutFromMasters(true)
		time.Sleep(6 * time.Second)
		r.Nodes["db1"].Connect(r.relay)
		time.Sleep(time.Minute)
		r.wantRuns("db1", 0)
		r.relay.CutFromMasters(false)
		r.Await(job.JID, "db1", client.Succeeded)
	})
}

func TestOneApprovalCoversAPermitsJobsAndNoOthers(t *testing.T) {
	run(t, 1, func(r rig) {
		permit, err := r.gate().Permit(r.one, "rollout tidy", sim.Request(0, "db*", "test.ping"), red(0, ""))
		r.Must(err)
		wave := gate.Permitted(r.one, permit.ID)
		r.refuses(wave, red(0, "db1"), client.CodeForbidden, "is awaiting-approval")
		r.approve(permit.ID)
		r.publish(retire + "more: test.nop\n")
		if !testing.Short() {
			r.Must(r.relay.Kill())
			time.Sleep(62 * time.Minute) // a revision that nothing keeps is gone by now
			r.Must(r.relay.Start())
			r.AwaitPresence("db1", true)
		}

		r.refuses(wave, red(0, "*"), client.CodeForbidden, "does not cover web1")
		r.refuses(wave, sim.Request(0, "db1", "state.apply", "retire,motd"), client.CodeForbidden, "with these arguments")
		r.refuses(gate.Permitted(r.two, permit.ID), red(0, "db1"), client.CodeForbidden, "no permit of two")
		job := r.submit(wave, red(0, "db1"))
		if r.Await(job.JID, "db1", client.Succeeded); job.Revision != permit.Revision || job.Approval != permit.ID {
			r.Errorf("under %+v the job is %+v", permit, job)
		}
		r.Save("lock", "db", client.LockSpec{Target: "db1", Reason: "a dump"})
		r.refuses(wave, red(0, "db1"), client.CodeHeld, "a dump")
		r.Must(r.Leader().Parts.Jobs.Release(r.Context(), permit.ID))
		r.refuses(wave, red(0, "db1"), client.CodeNotFound, permit.ID)
	})
}
