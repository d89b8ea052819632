package users_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

const twoSteps = `
one: {salt.function: [name: test.sleep, tgt: a, arg: [2]]}
two: {salt.function: [name: test.sleep, tgt: b, arg: [2]]}
`

// longWork is each way to run a job on the node a, and some seconds later on b.
var longWork = map[string]func(*sim.World, *client.Client) error{
	"rollout": func(w *sim.World, by *client.Client) error {
		return errOf(by.StartRollout(w.Context(), client.RolloutRequest{JobRequest: sim.Request(0, "*", "test.sleep", 2), Plan: client.RolloutPlan{Size: "1"}}))
	},
	"runbook": func(w *sim.World, by *client.Client) error {
		return errOf(by.RunRunbook(w.Context(), "nap", client.RunbookRequest{}))
	},
	"orchestration": func(w *sim.World, by *client.Client) error {
		return errOf(by.CallRunner(w.Context(), client.RunnerRequest{Call: sim.Request(0, "", "state.orchestrate", "steps").Call, Async: true}))
	},
}

func TestLongWorkEndsWithItsStartersRights(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	role := client.RoleSpec{Functions: []string{"test.sleep"}, Runners: []string{"state.orchestrate"}, Runbooks: []string{"nap"}}
	sim.Run(t, 1, func(w *sim.World) {
		ctx, root, relay := w.Context(), w.Leader().Client, w.AddRelay("lab")
		w.AddNode("a", relay)
		b := w.AddNode("b", relay)
		w.Publish(map[string]string{"states/steps.sls": twoSteps})
		w.Save("runbook", "nap", client.RunbookSpec{Function: "test.sleep", Args: []string{"2"}, Target: "*", Batch: "1"})
		for _, c := range []struct {
			login   bool
			change  func()
			refusal string
		}{
			{false, func() {}, ""},
			{true, func() { w.Must(root.SetPassword(ctx, "ops", client.PasswordRequest{Password: "ends sessions"})) }, ""},
			{false, func() { w.Save("role", "own", client.RoleSpec{Functions: []string{"test.ping"}}) }, "ops may not run"},
			{true, func() { w.Save("user", "ops", client.UserSpec{Roles: []string{"own"}, Disabled: true}) }, "is disabled"},
			{false, func() { w.Delete("user", "ops") }, "was revoked"},
		} {
			for name, start := range longWork {
				w.Save("role", "own", role)
				ops := add(w, root, "ops", "own")
				if c.login {
					ops = logIn(w, "ops")
				}
				began, before := time.Now(), len(b.Executions())
				w.Must(start(w, ops))
				time.Sleep(time.Second)
				c.change()
				time.Sleep(4 * time.Second)
				ran, refusal := len(b.Executions()) > before, refusalSince(w, began)
				if ran != (c.refusal == "") || ran != (refusal == "") || !strings.Contains(refusal, c.refusal) {
					t.Errorf("%s: ran on b is %v, and the audit log has %q; want %q", name, ran, refusal, c.refusal)
				}
			}
		}
	})
}

func logIn(w *sim.World, user string) *client.Client {
	w.Must(w.Leader().Client.SetPassword(w.Context(), user, client.PasswordRequest{Password: "a password"}))
	session, err := w.Leader().Client.Login(w.Context(), client.LoginRequest{User: user, Password: "a password"})
	w.Must(err)
	return as(w, session.Token)
}

func refusalSince(w *sim.World, since time.Time) (refusal string) {
	for entry, err := range w.Leader().Client.Audit(w.Context(), client.AuditQuery{}) {
		if w.Must(err); entry.Refusal != "" && !entry.Time.Before(since) {
			refusal = entry.Refusal
		}
	}
	return refusal
}

func TestALogoutEndsThatSessionAlone(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		w.Save("user", "ops", client.UserSpec{Roles: []string{"operator"}})
		ended := logIn(w, "ops")
		other, err := w.Leader().Client.Login(w.Context(), client.LoginRequest{User: "ops", Password: "a password"})
		w.Must(err)
		w.Must(ended.Logout(w.Context()))
		if session, err := ended.Session(w.Context()); err == nil {
			t.Errorf("the session goes on as %s", session.User)
		}
		w.Must(errOf(as(w, other.Token).Session(w.Context())))
	})
}
