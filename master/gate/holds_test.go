package gate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/sim"
)

func change(queue time.Duration, glob string) client.JobRequest {
	return sim.Request(queue, glob, "cmd.run", "true")
}

// Simulated time begins at midnight in UTC, so this opens after two minutes and after four, for one.
func (r rig) addWindow() (opens time.Time) {
	r.Save("window", "early", client.WindowSpec{Group: "web", Zone: "Europe/Berlin", Cron: "2,4 1 * * *", Duration: "1m"})
	return time.Now().Truncate(time.Hour).Add(2 * time.Minute)
}

func TestAClosedWindowStopsChangesAlone(t *testing.T) {
	run(t, 1, func(r rig) {
		opens := r.addWindow()
		r.refuses(r.one, change(0, "*"), client.CodeHeld, "web1 is outside the change windows of group 'web' ('early' opens Sat 2000-01-01 01:02 CET)")
		r.wantRuns("db1", 0)
		r.Await(r.Submit("db1", "cmd.run", "true"), "db1", client.Succeeded)
		r.Await(r.Submit("web1", "test.ping"), "web1", client.Succeeded)
		r.Await(r.Submit("web1", "state.apply", preview()), "web1", client.Succeeded)

		r.Await(r.Submit("web1", "saltutil.kill_job", "20000101000000000000"), "web1", client.Succeeded)

		urgent := change(0, "web1")
		urgent.Override = "the site is down"
		r.refuses(r.as("ops", access.All().Within(access.Operate)), urgent, client.CodeForbidden, "may not override")
		r.Await(r.submit(r.one, urgent).JID, "web1", client.Succeeded)
		urgent.Override = " "
		r.refuses(r.one, urgent, client.CodeInvalid, "a reason must say something")

		waits, lapses := r.submit(r.one, change(time.Hour, "*")), r.submit(r.one, change(10*time.Second, "web1"))
		r.Await(waits.JID, "db1", client.Succeeded)
		if got := r.Await(lapses.JID, "web1", client.Expired); got.Reason == "" {
			r.Errorf("it has expired for no reason")
		}
		time.Sleep(time.Until(opens))
		r.Await(waits.JID, "web1", client.Succeeded)
		if runs := r.Nodes["web1"].Executions(); len(runs) != 5 || runs[4].Began.Before(opens) {
			r.Errorf("web1 has run %+v", runs)
		}
		r.wantAudit("one submit!, root submit, root submit, root submit, root submit, ops submit!, one submit, one submit, one submit")
	})
}

func TestADelayedJobMeetsItsWindowAgainAtARelayThatIsCutOff(t *testing.T) {
	run(t, 1, func(r rig) {
		opens, web1 := r.addWindow(), r.Nodes["web1"]
		web1.Disconnect()
		time.Sleep(time.Until(opens))
		job := r.submit(r.one, change(time.Hour, "web1"))
		time.Sleep(time.Second)
		r.relay.CutFromMasters(true)
		time.Sleep(time.Minute)
		r.Must(r.relay.Kill())
		r.Must(r.relay.Start())
		web1.Connect(r.relay)
		time.Sleep(time.Until(opens.Add(2*time.Minute - time.Second)))
		r.wantRuns("web1", 0)
		time.Sleep(2 * time.Second)
		r.wantRuns("web1", 1)
		r.relay.CutFromMasters(false)
		r.Await(job.JID, "web1", client.Succeeded)
	})
}

func TestAnApprovalMeetsTheWindowToo(t *testing.T) {
	run(t, 1, func(r rig) {
		job := r.submit(r.one, red(0, "web1"))
		opens := r.addWindow()
		_, err := r.gate().Approve(r.two, job.JID, "")
		r.wantError(err, client.CodeHeld, "goes on waiting")
		time.Sleep(time.Until(opens))
		r.approve(job.JID)
		r.Await(job.JID, "web1", client.Succeeded)
	})
}

func TestALockIsPendingUntilItsSiteHasIt(t *testing.T) {
	run(t, 1, func(r rig) {
		state := func() string {
			locks, err := r.Leader().Client.Locks(r.Context())
			r.Must(err)
			return fmt.Sprint(locks[0].State, locks[0].Pending)
		}
		r.AddNode("far1", r.AddRelay("far"))
		r.Nodes["web1"].Disconnect()
		queued := r.submit(r.one, change(time.Hour, "web1"))
		time.Sleep(time.Second)
		r.relay.CutFromMasters(true)
		r.Save("lock", "sale", client.LockSpec{Target: "* and not db1", TargetType: "compound", Reason: "a sale", Expires: time.Now().Add(2 * time.Minute).Format(time.RFC3339)})
		r.refuses(r.one, change(0, "*"), client.CodeHeld, "far1 and 1 more are locked by root until")
		if time.Sleep(20 * time.Second); state() != "pending[lab]" {
			r.Errorf("the lock is %s", state())
		}
		r.relay.CutFromMasters(false)
		r.Eventually("the lock is confirmed", func() bool { return state() == "held[]" })
		r.Nodes["web1"].Connect(r.relay)
		time.Sleep(10 * time.Second)
		r.wantRuns("web1", 0)

		ops, lock := r.as("ops", access.All().Within(access.Operate)), client.Ref{Kind: "lock", Name: "sale"}
		_, err := r.Leader().Parts.Resources.Delete(ops, lock)
		r.wantError(err, client.CodeForbidden, "a lock that root holds")
		if r.Await(queued.JID, "web1", client.Succeeded); state() != "expired[]" {
			r.Errorf("the lock is %s", state())
		}
		_, err = r.Leader().Parts.Resources.Delete(ops, lock)
		r.Must(err)
	})
}

func TestALockEndsAPromptJobThatIsOnItsWay(t *testing.T) {
	run(t, 1, func(r rig) {
		r.relay.CutFromMasters(true)
		job := r.submit(r.one, change(0, "web1"))
		r.Save("lock", "web", client.LockSpec{Group: "web", Reason: "a sale"})
		r.Must(r.relay.Kill())
		r.relay.CutFromMasters(false)
		r.Must(r.relay.Start())
		if got := r.Await(job.JID, "web1", client.Cancelled); got.Reason != "locked by root (lock 'web': a sale)" {
			r.Errorf("the reason is %q", got.Reason)
		}
		r.wantRuns("web1", 0)
	})
}

func TestGroupsAsTargetsAndAsRights(t *testing.T) {
	run(t, 1, func(r rig) {
		r.AddNode("web2", r.AddRelay("far"))
		time.Sleep(5 * time.Second)
		grains, err := value.Pack(value.MapOf("os", "Amazon Linux", "os_family", "RedHat"))
		r.Must(err)
		r.Must(r.Leader().Parts.Fleet.SetGrains(r.Context(), "db1", grains))
		for _, c := range []struct {
			spec client.GroupSpec
			want string
		}{
			{client.GroupSpec{Nodes: []string{"web2", "db1", "db9"}}, "[db1 web2]"},
			{client.GroupSpec{OS: "amazon linux"}, "[db1]"},
			{client.GroupSpec{OS: "RedHat"}, "[db1]"},
			{client.GroupSpec{Pattern: "web*", Site: "lab"}, "[web1]"},
			{client.GroupSpec{Site: "lab", Compound: "web2 or db1"}, "[db1]"},
		} {
			r.Save("group", "some", c.spec)
			for kind, target := range map[string]string{"group": "some", "nodegroup": "some", "compound": "* and N@some"} {
				picked, err := r.Leader().Client.Preview(r.Context(), client.Selector{Target: target, TargetType: kind})
				if err != nil || fmt.Sprint(picked.Matched) != c.want {
					r.Errorf("%+v as a %s is %v, %v; want %s", c.spec, kind, picked.Matched, err, c.want)
				}
			}
		}
		r.refuses(r.one, ping("wbe", "group"), client.CodeInvalid, "did you mean 'web'")
		limited := r.as("web", access.Limited(access.ACL{{Kind: access.Function, Name: "test.*", Nodes: access.Nodes{Target: "web", Type: "group"}}}))
		r.submit(limited, ping("site@far or web1", "compound"))
		r.refuses(limited, ping("*1", ""), client.CodeForbidden, "may not run test.ping on db1")
		r.refuses(r.as("viewer", access.All().Within(access.Read)), ping("web1", ""), client.CodeForbidden, "may not run jobs")
	})
}

func TestABadRuleIsRefusedByName(t *testing.T) {
	run(t, 1, func(r rig) {
		for want, c := range map[string]struct {
			kind string
			spec any
		}{
			"no condition":            {"group", client.GroupSpec{}},
			"not one node's id":       {"group", client.GroupSpec{Nodes: []string{"a,b"}}},
			"under compound":          {"group", client.GroupSpec{Pattern: "G@os:Debian"}},
			"closes nothing":          {"group", client.GroupSpec{Site: "lab", Compound: "a ) or ( *"}},
			`zone "Berlin"`:           {"window", client.WindowSpec{Group: "web", Zone: "Berlin", Cron: "@daily", Duration: "1h"}},
			"cron 'nightly'":          {"window", client.WindowSpec{Group: "web", Cron: "nightly", Duration: "1h"}},
			"no group 'db'":           {"window", client.WindowSpec{Group: "db", Cron: "@daily", Duration: "1h"}},
			"either a group or":       {"lock", client.LockSpec{Reason: "a"}},
			`"tomorrow" is not a`:     {"lock", client.LockSpec{Target: "*", Reason: "a", Expires: "tomorrow"}},
			"it ends in 'and'":        {"lock", client.LockSpec{Target: "a and", TargetType: "compound", Reason: "a"}},
			"must be named 'cluster'": {"settings", client.SettingsSpec{}},
		} {
			_, err := r.Leader().Client.Save(r.Context(), client.Ref{Kind: c.kind, Name: "bad"}, c.spec)
			r.wantError(err, client.CodeInvalid, want)
		}
	})
}
