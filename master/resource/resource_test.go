package resource_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/access"
)

type place struct {
	URL      string `json:"url" required:"true" help:"Where it is."`
	Password string `json:"password,omitempty" secret:"url"`
}

type task struct {
	Place string          `json:"place,omitempty" ref:"place"`
	Also  string          `json:"also,omitempty"`
	Every client.Duration `json:"every,omitempty"`
	Mode  string          `json:"mode,omitempty" choices:"fast,slow"`
	Args  []string        `json:"args,omitempty"`
	Steps []struct {
		Tries int `json:"tries"`
	} `json:"steps,omitempty"`
}

type fixture struct {
	*testing.T
	*resource.Store
	audit              *audit.Log
	places             resource.Kind[place]
	admin, key, viewer context.Context
}

func open(t *testing.T) *fixture {
	as := func(user string, rights ...access.Right) context.Context {
		return caller.With(t.Context(), caller.Caller{User: user, Rights: access.Rights{Held: rights}})
	}
	f := &fixture{T: t, admin: as("ops", access.Admin), key: as("ci", access.Read, access.Configure), viewer: as("guest", access.Read)}
	clustertest.One(t, func(c *cluster.Cluster) {
		f.audit = audit.Open(c.Group, slog.Default())
		f.Store = resource.Open(resource.Config{Group: c.Group, Sealer: c, Audit: f.audit, Events: events.Open(c.Group)})
		f.places = resource.Define(f.Store, resource.Def[place]{
			Name: "place",
			Check: func(_ context.Context, _ string, p place) error {
				if p.Password == "short" {
					return errors.New("the password is short")
				}
				return nil
			},
			Foreign: func(context.Context) ([]client.Resource, error) {
				return []client.Resource{{Kind: "place", Name: "theirs", ManagedBy: "git-project infra"}}, nil
			},
		})
		resource.Define(f.Store, resource.Def[task]{Name: "task", Switch: true, Uses: func(_ context.Context, spec task) ([]client.Ref, error) {
			return []client.Ref{{Kind: "place", Name: spec.Also}}, nil
		}})
	})
	return f
}

// request reads resources written as "kind name spec".
func request(lines ...string) (r client.ApplyRequest) {
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		r.Resources = append(r.Resources, client.Resource{Kind: parts[0], Name: parts[1], Spec: json.RawMessage(parts[2])})
	}
	return r
}

// want checks what a call did, or a part of its error.
func (f *fixture) want(text string) func([]client.ResourceChange, error) {
	return func(changes []client.ResourceChange, err error) {
		f.Helper()
		var did []string
		for _, c := range changes {
			did = append(did, strings.TrimSpace(fmt.Sprint(c.Name, " ", c.Action, " ", map[bool]string{true: "off"}[c.Off != ""])))
		}
		if got := strings.Join(did, ", "); err == nil && got != text || err != nil && !strings.Contains(err.Error(), text) {
			f.Errorf("got %q, %v; want %q", got, err, text)
		}
	}
}

func (f *fixture) audited() (text string) {
	_ = f.audit.Read(f.admin, client.AuditQuery{}, func(page []client.AuditEntry) error {
		for _, e := range page {
			text += fmt.Sprintln(e.User, e.Action, e.Object, e.Refusal != "", e.Detail["spec"])
		}
		return nil
	})
	return text
}

func TestABadResourceIsNamedAndNothingIsSaved(t *testing.T) {
	f := open(t)
	for line, want := range map[string]string{
		`plaec a {}`:             `"plaec" is not a kind of resource; did you mean 'place'?`,
		`place a/b {}`:           "place 'a/b': a name has",
		`place a null`:           "spec.url is required. Where it is.",
		`place a {"URL": "x"}`:   `spec has no field "URL"`,
		`place a {"url": ["x"]}`: "spec.url must be text",
		`place a {"url": "x", "password": "short"}`:   "place 'a': the password is short",
		`place a {"url": "x", "password":"(hidden)"}`: "there is none to keep",
		`place theirs {"url": "x"}`:                   "it belongs to git-project infra",
		`place good {"url": "x"}`:                     "place good is given twice",
		`task a {"every": "often"}`:                   "spec.every: 'often' is not a duration",
		`task a {"mode": "odd"}`:                      "spec.mode must be one of fast, slow",
		`task a {"args": "x"}`:                        "spec.args must be a list",
		`task a {"steps": [{}, {"tries": 1.5}]}`:      "spec.steps[1].tries must be a whole number",
		`task a {"place": "nowhere"}`:                 "there is no place 'nowhere'",
	} {
		f.want(want)(f.Apply(f.admin, request(`place good {"url": "x"}`, line)))
	}
	dry := request(`place good {"url": "x"}`)
	dry.DryRun = true
	f.want("good created")(f.Apply(f.admin, dry))
	if len(f.places.List()) > 0 || f.audited() != "" {
		t.Errorf("saved %v, audited %q", f.places.List(), f.audited())
	}
}

func TestReferencesStayWhole(t *testing.T) {
	f := open(t)
	home, job := client.Ref{Kind: "place", Name: "home"}, client.Ref{Kind: "task", Name: "t"}
	f.want("t created, home created")(f.Apply(f.admin, request(`task t {"place": "home", "args": [1.10, true]}`, `place home {"url": "x"}`)))
	if got, err := f.Get(f.viewer, job); err != nil || string(got.Spec) != `{"place":"home","args":["1.10","true"]}` {
		t.Errorf("%s, %v", got.Spec, err)
	}
	f.want("task t uses it")(f.Delete(f.admin, home))
	f.want("home deleted, t deleted")(f.Delete(f.admin, home, job))
	f.want("there is none of that name: list them with `brine get place`")(f.Delete(f.admin, home))
}

func TestSecretsAreKeptAndNeverShown(t *testing.T) {
	f := open(t)
	f.want("a created")(f.Apply(f.admin, request(`place a {"url": "x", "password": "sesame"}`)))
	f.want("a unchanged")(f.Apply(f.admin, request(`place a {"url": "x", "password": "sesame"}`)))
	f.want("a unchanged")(f.Apply(f.key, request(`place a {"url": "x", "password": "(hidden)"}`)))
	f.want("spec.password must be given again")(f.Apply(f.key, request(`place a {"url": "elsewhere", "password": "(hidden)"}`)))
	list, _ := f.List(f.admin, "place")
	if shown := fmt.Sprintf("%s %s", list[0].Spec, f.audited()); strings.Contains(shown, "sesame") || !strings.Contains(shown, client.HiddenSecret) {
		t.Error(shown)
	}
	if spec, err := f.places.Unsealed(f.places.List()[0]); spec.Password != "sesame" {
		t.Error(spec, err)
	}
	stale := request(`place a {"url": "x", "password": "other"}`)
	stale.Resources[0].Hash = list[0].Hash
	f.want("a changed")(f.Apply(f.admin, stale))
	f.want("it has changed since it was read")(f.Apply(f.admin, stale))
}

func TestOnlyAnAdminLeavesASwitchOn(t *testing.T) {
	f := open(t)
	job, on := client.Ref{Kind: "task", Name: "t"}, client.SwitchRequest{Enabled: true}
	const first = `task t {"place": "a", "also": "b"}`
	f.want("a created, t created off")(f.Apply(f.key, request(`place a {"url": "x"}`, first)))
	f.want("ci may not turn it on")(f.Switch(f.key, job, on))
	f.want("guest may not change it")(f.Delete(f.viewer, job))
	if log := f.audited(); !strings.Contains(log, "ci task.switch t true") || !strings.Contains(log, "guest task.delete t true") {
		t.Error(log)
	}
	for _, c := range []struct{ line, want string }{
		{`place a {"url": "y"}`, "a changed, t disabled off"},
		{`place b {"url": "y"}`, "b created, t disabled off"},
		{`task t {"place": "a"}`, "t changed off"},
	} {
		f.want("t enabled")(f.Switch(f.admin, job, on))
		f.want("ci may not turn it on")(f.Switch(f.key, job, on))
		f.want("t unchanged")(f.Apply(f.key, request(first)))
		f.want(c.want)(f.Apply(f.key, request(c.line)))
	}
	f.want("t changed off")(f.Apply(f.admin, request(first)))
	f.want("t enabled")(f.Switch(f.admin, job, on))
	f.want("a changed, u created")(f.Apply(f.admin, request(`place a {"url": "z"}`, `task u {}`)))
	f.want("c created")(f.Apply(f.key, request(`place c {"url": "z"}`)))
	f.want("a changed, t disabled off")(f.Apply(f.key, request(`place a {"url": "x"}`, first)))
	f.want("cannot be turned on or off")(f.Switch(f.admin, client.Ref{Kind: "place", Name: "a"}, on))
}
