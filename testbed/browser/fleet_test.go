//go:build linux

package browser_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/browser"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

const password = "correct horse battery"

// fleet is `brine dev`, with the agents web1 and web2 beside its own, and a user for each role.
type fleet struct {
	stock.Root
	bin  string
	api  *client.Client
	link string // as brine dev printed it
	url  string
}

// visit is one subtest's use of the fleet and the browser.
type visit struct {
	*testing.T
	*fleet
	browser.Browser
}

func TestConsole(t *testing.T) {
	if testing.Short() {
		t.Skip("starts daemons and a browser")
	}
	need.Program(t, "chromium")
	need.Program(t, "git")
	bin := need.Binaries(t)
	if !need.OwnNetwork(t) {
		return
	}
	f, tab := startFleet(t, bin), browser.Start(t)
	for _, c := range []struct {
		name string
		test func(visit)
	}{
		{"the link of brine dev", testLink},
		{"login", testLogin},
		{"accepting a key", testAcceptingAKey},
		{"running a job", testRunningAJob},
		{"a dry run", testDryRun},
		{"review and publish", testReviewAndPublish},
		{"a second person's approval", testApproval},
		{"a runbook", testRunbook},
		{"a rollout", testRollout},
		{"a simulated switch", testDevice},
		{"editors", testEditors},
		{"each kind", testEachKind},
		{"a viewer", testViewer},
		{"the keyboard", testKeyboard},
		{"a phone", testPhone},
		{"markup stays text", testMarkupStaysText},
		{"words and cells", testWordsAndCells},
		{"every page", testEveryPage},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(visit{t, f, tab.For(t)}) })
	}
}

func startFleet(t *testing.T, bin string) *fleet {
	v := visit{T: t, fleet: &fleet{Root: stock.NewRoot(t), bin: bin}}
	output, err := os.Create(v.Join("dev.out"))
	v.must(err)
	dev := exec.CommandContext(t.Context(), bin+"/brine", "dev", "--data", v.Join("dev"))
	dev.Stdout, dev.Stderr = output, output
	v.must(dev.Start())
	t.Cleanup(func() { _ = dev.Wait(); output.Close() }) // it reports being killed
	stock.Await(t, "brine dev prints its link", func() bool {
		printed, _ := os.ReadFile(output.Name())
		v.link = regexp.MustCompile(`https://\S+ticket=\S+`).FindString(string(printed))
		return v.link != ""
	})
	v.url, _, _ = strings.Cut(v.link, "#")
	v.api, err = client.New(client.Config{URL: "unix:" + v.Join("dev", "run", "api.sock")})
	v.must(err)
	for name, role := range map[string]string{"one": "admin", "two": "operator", "guest": "viewer"} {
		v.addUser(name, role)
	}
	for _, id := range []string{"web1", "web2"} {
		_, err := v.api.ChangeKeys(t.Context(), client.KeysRequest{Action: "accept", Keys: []client.Key{v.startAgent(id)}})
		v.must(err)
	}
	stock.Await(t, "the agents are up", func() bool {
		page, _ := v.api.SearchNodes(t.Context(), client.NodeQuery{Presence: "up", Selector: client.Selector{Target: "kernel:Linux", TargetType: "grain"}})
		return len(page.Nodes) == 3
	})
	return v.fleet
}

// startAgent gives the agent's key once that is pending.
func (v visit) startAgent(id string) (key client.Key) {
	dev, err := saltconf.ReadMinion(v.Join("dev"))
	v.must(err)
	root := stock.NewRoot(v.T)
	v.must(root.ConfigureMinion(id, "master_port", dev.MasterPort))
	root.Run(v.T, stock.Tool{v.bin + "/brine-agent"})
	stock.Await(v.T, "the key of "+id+" is pending", func() bool {
		keys, _ := v.api.Keys(v.Context())
		at := slices.IndexFunc(keys.Nodes, func(k client.Key) bool { return k.ID == id })
		if at >= 0 {
			key = keys.Nodes[at]
		}
		return at >= 0
	})
	return key
}

// forget deletes a key that the test has accepted.
func (v visit) forget(key client.Key) {
	key.State = client.KeyAccepted
	_, err := v.api.ChangeKeys(v.Context(), client.KeysRequest{Action: "delete", Keys: []client.Key{key}})
	v.must(err)
}

func (v visit) addUser(name, role string) {
	v.save("user", name, client.UserSpec{Roles: []string{role}})
	v.must(v.api.SetPassword(v.Context(), name, client.PasswordRequest{Password: password}))
}

func (v visit) save(kind, name string, spec any) {
	v.Helper()
	_, err := v.api.Save(context.WithoutCancel(v.Context()), client.Ref{Kind: kind, Name: name}, spec)
	v.must(err)
}

// logIn takes the short way, by a link.
func (v visit) logIn(user string) {
	v.Helper()
	link, err := v.api.CreateLink(v.Context(), client.LinkRequest{User: user})
	v.must(err)
	v.Open("about:blank")
	v.Open(v.url + link.URL[strings.Index(link.URL, "#"):])
	v.See(user, "Overview")
}

// run fills in the form for a job.
func (v visit) run(target, fun, args string) {
	v.Helper()
	v.Go("/run")
	v.Fill("Target", target)
	v.Fill("Function", fun)
	v.Fill("Arguments", args)
}

func (v visit) must(err error) {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
}

func (v visit) want(what, got, want string) {
	v.Helper()
	if got != want {
		v.Errorf("%s: got %s, want %s", what, got, want)
	}
}
