package users_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// as gives a client that calls the leader's socket with a token.
func as(w *sim.World, token string) *client.Client {
	ip := w.Leader().IP
	c, err := client.New(client.Config{URL: "unix:api.sock", Token: token, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return w.Net.Host(ip).Dial(ctx, ip+":1")
	}})
	w.Must(err)
	return c
}

func save(w *sim.World, by *client.Client, kind, name string, spec any) {
	w.Helper()
	_, err := by.Save(w.Context(), client.Ref{Kind: kind, Name: name}, spec)
	w.Must(err)
}

// add has somebody add a user and make their key.
func add(w *sim.World, by *client.Client, name string, roles ...string) *client.Client {
	w.Helper()
	save(w, by, "user", name, client.UserSpec{Roles: roles})
	key, err := by.CreateAPIKey(w.Context(), client.APIKeyRequest{User: name})
	w.Must(err)
	return as(w, key.Token)
}

func errOf[T any](_ T, err error) error { return err }

func refused(w *sim.World, err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("got %v, want %q", err, want)
	}
}

func TestARoleIsCheckedOnTheResolvedTargets(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		ctx, root, relay := w.Context(), w.Leader().Client, w.AddRelay("lab")
		w.AddNode("web1", relay)
		db := w.AddNode("db1", relay)
		save(w, root, "group", "web", client.GroupSpec{Pattern: "web*"})
		save(w, root, "role", "deployer", client.RoleSpec{Functions: []string{"pkg.*"}, Groups: []string{"web"}, Runners: []string{"manage.*"}})
		deploy := add(w, root, "deploy", "deployer")

		job, err := deploy.SubmitJob(ctx, sim.Request(0, "w*", "pkg.install", "vim"))
		w.Must(err)
		w.Await(job.JID, "web1", client.Succeeded)
		if own, _ := deploy.Job(ctx, job.JID); own.Withheld {
			w.Error("one's own job is withheld")
		}
		refused(w, errOf(deploy.SubmitJob(ctx, sim.Request(0, "*", "pkg.install", "vim"))), "deploy may not run pkg.install on db1")
		refused(w, errOf(deploy.SubmitJob(ctx, sim.Request(0, "web1", "cmd.run", "id"))), "may not run the function cmd.run")
		refused(w, errOf(deploy.CallRunner(ctx, client.RunnerRequest{Call: client.Call{Function: "jobs.list_jobs"}})), "may not run the runner jobs.list_jobs")
		refused(w, errOf(deploy.CallRunner(ctx, client.RunnerRequest{Call: client.Call{Function: "key.list_all"}, Client: "wheel"})), "may not run the wheel")
		if len(db.Executions()) > 0 {
			w.Error("db1 ran a job")
		}
		w.Must(errOf(deploy.CallRunner(ctx, client.RunnerRequest{Call: client.Call{Function: "manage.up"}})))
		db.Disconnect()
		w.AwaitPresence("db1", false)
		refused(w, errOf(deploy.CallRunner(ctx, client.RunnerRequest{Call: client.Call{Function: "manage.down", Args: []byte(`[true]`)}})), "needs the admin right")

		refused(w, errOf(root.Delete(ctx, client.Ref{Kind: "role", Name: "deployer"})), "user deploy uses it")
		refused(w, errOf(root.Save(ctx, client.Ref{Kind: "role", Name: "admin"}, client.RoleSpec{})), "belongs to Brine")
		refused(w, errOf(root.Save(ctx, client.Ref{Kind: "user", Name: "a"}, client.UserSpec{Roles: []string{"deployr"}})), "no role 'deployr'")
		refused(w, errOf(root.Save(ctx, client.Ref{Kind: "user", Name: "Root"}, client.UserSpec{Roles: []string{"viewer"}})), "choose another")
	})
}

func TestAKeyEndsWithItsTimeItsUserOrItsRevocation(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		ctx, root := w.Context(), w.Leader().Client
		ops := add(w, root, "ops", "operator")
		refused(w, errOf(root.CreateAPIKey(ctx, client.APIKeyRequest{User: "ops", Scope: "configure"})), "never has more than its user")
		refused(w, errOf(root.CreateAPIKey(ctx, client.APIKeyRequest{User: "absent"})), "no user 'absent'")
		refused(w, errOf(root.CreateAPIKey(ctx, client.APIKeyRequest{Scope: "write"})), "scope must be")
		refused(w, errOf(ops.CreateAPIKey(ctx, client.APIKeyRequest{})), "without a key")

		scoped, err := root.CreateAPIKey(ctx, client.APIKeyRequest{Scope: "configure", TTLSeconds: 60})
		w.Must(err)
		refused(w, errOf(as(w, scoped.Token).CreateAPIKey(ctx, client.APIKeyRequest{})), "it takes an admin")
		refused(w, errOf(as(w, scoped.Token).CreateLink(ctx, client.LinkRequest{})), "")
		refused(w, errOf(ops.RevokeAPIKey(ctx, scoped.ID)), "no key with the id")
		time.Sleep(2 * time.Minute)
		refused(w, errOf(as(w, scoped.Token).Session(ctx)), "expired")

		save(w, root, "user", "ops", client.UserSpec{Roles: []string{"operator"}, Disabled: true})
		refused(w, errOf(ops.Session(ctx)), "disabled")
		save(w, root, "user", "ops", client.UserSpec{Roles: []string{"operator"}})
		w.Must(errOf(ops.Session(ctx)))
		w.Must(errOf(root.Delete(ctx, client.Ref{Kind: "user", Name: "ops"})))
		second := add(w, root, "ops", "operator")
		refused(w, errOf(ops.Session(ctx)), "revoked")
		keys, err := second.APIKeys(ctx)
		if w.Must(err); len(keys) != 1 || keys[0].Token != "" {
			w.Fatalf("the keys are %+v", keys)
		}
		w.Must(errOf(second.RevokeAPIKey(ctx, keys[0].ID)))
		refused(w, errOf(second.Session(ctx)), "revoked")

		var actions []string
		for entry, err := range root.Audit(ctx, client.AuditQuery{Action: "apikey.*"}) {
			if w.Must(err); strings.Contains(fmt.Sprint(entry), scoped.Token) {
				w.Error("the audit log holds a token")
			}
			if entry.Refusal == "" {
				actions = append(actions, entry.Action)
			}
		}
		if got := strings.Join(actions, " "); got != "apikey.create apikey.create apikey.create apikey.revoke" {
			w.Errorf("the audit log has %s", got)
		}
	})
}

func TestNobodyMakesTheirOwnSecondPerson(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		ctx, root := w.Context(), w.Leader().Client
		w.AddNode("web1", w.AddRelay("lab"))
		save(w, root, "settings", client.SettingsName, client.SettingsSpec{SecondPerson: new(true)})
		one, two := add(w, root, "one", "admin"), add(w, root, "two", "admin")
		job, err := one.SubmitJob(ctx, sim.Request(0, "web1", "service.stop", "salt-minion"))
		if w.Must(err); job.State != client.AwaitingApproval {
			w.Fatalf("the job is %s", job.State)
		}
		puppet := add(w, one, "puppet", "admin")
		borrowed, err := one.CreateAPIKey(ctx, client.APIKeyRequest{User: "two"})
		w.Must(err)
		token, err := one.CreateToken(ctx, client.TokenRequest{Role: "admin", Name: "somebody"})
		w.Must(err)
		w.Must(one.SetPassword(ctx, "puppet", client.PasswordRequest{Password: "first word"}))
		first, err := root.Login(ctx, client.LoginRequest{User: "puppet", Password: "first word"})
		w.Must(err)
		w.Must(as(w, first.Token).SetPassword(ctx, "puppet", client.PasswordRequest{Password: "second word"}))
		changed, err := root.Login(ctx, client.LoginRequest{User: "puppet", Password: "second word"})
		w.Must(err)
		for _, approver := range []*client.Client{one, puppet, add(w, puppet, "another", "admin"), as(w, borrowed.Token), as(w, token.Token), as(w, changed.Token)} {
			if _, err := approver.Approve(ctx, job.JID, ""); !client.HasCode(err, client.CodeForbidden) {
				w.Errorf("an approval gave %v", err)
			}
			refused(w, approver.Vouch(ctx, "puppet"), "ask another admin")
		}
		w.Must(two.Vouch(ctx, "puppet"))
		w.Must(errOf(puppet.Approve(ctx, job.JID, "")))
	})
}
