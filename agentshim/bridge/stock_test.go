//go:build unix

package bridge_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

// yard is a bridge on Salt's ports, with a real minion of each release.
type yard struct {
	site    *fakesite.Site
	secrets endpoint.Secrets
	minions []*stock.Minion
	mine    sync.Map // by id
	jobs    atomic.Int64
}

// TestRealMinions takes real minions through their whole life. They share an
// address and an id length, so they are bound the hard way.
func TestRealMinions(t *testing.T) {
	if testing.Short() {
		t.Skip("starts real Salt")
	}
	if !need.OwnNetwork(t) {
		return
	}
	y := newYard(t)
	dir := t.TempDir()
	stop := y.serve(t, dir)
	for release, options := range map[string][]any{
		"3006": {"zmq_filtering", true},
		"3007": {"encryption_algorithm", "OAEP-SHA224", "signing_algorithm", "PKCS1v15-SHA224"},
		"3008": {"sign_pub_messages", true},
	} {
		impatient := []any{"return_retry_tries", 1, "return_retry_timer", 3, "return_retry_timer_max", 4}
		y.minions = append(y.minions, stock.RunMinion(t, release, "m"+release, append(options, impatient...)...))
	}
	y.each(t, "signs in", y.signsIn)
	y.each(t, "runs jobs", y.runsJobs)
	y.each(t, "applies states", y.appliesStates)
	y.each(t, "uses events, the mine and salt-call", y.usesServices)

	jids := map[string]string{}
	for _, m := range y.minions {
		jids[m.ID] = y.deliver(t, m, "cmd.run", fmt.Sprintf("cd %s; touch begun; until test -e end; do sleep .1; done; echo late; exit 3", m.Root))
	}
	y.each(t, "says what it runs", func(t *testing.T, m *stock.Minion) {
		awaitFile(t, m.Join("begun"))
		if running := must.Get(y.site.Node(m.ID).Running(t.Context())); !slices.Contains(running, jids[m.ID]) {
			t.Errorf("it runs %v", running)
		}
	})
	stop()
	y.each(t, "ends a job in an outage", func(t *testing.T, m *stock.Minion) {
		if err := m.Write("end", ""); err != nil {
			t.Fatal(err)
		}
		awaitFile(t, filepath.Join(m.Copy(jids[m.ID]), m.ID, "return.p"))
	})
	y.serve(t, dir)
	y.each(t, "gives the result afterwards", func(t *testing.T, m *stock.Minion) { y.recovers(t, m, jids[m.ID]) })
	y.each(t, "is away once killed", func(t *testing.T, m *stock.Minion) {
		m.Kill()
		stock.Await(t, "it is detached", func() bool { return y.site.Node(m.ID) == nil })
	})
}

func newYard(t *testing.T) *yard {
	private, public, err := saltcrypt.Generate(saltcrypt.DefaultBits)
	y := &yard{site: fakesite.New(), secrets: must.Get(endpoint.Secrets{PrivateKey: private, PublicKey: public, Seed: secrets().Seed}, err)}
	y.site.Tree = newTree(t, t.TempDir(), map[string]string{
		"base/top.sls": "base: {'*': [site]}",
		"base/site.sls": `
{{ opts.root_dir }}/motd: {file.managed: [source: salt://motd, template: jinja]}
{{ opts.root_dir }}/tree: {file.recurse: [source: 'salt://tree?saltenv=dev']}`,
		"base/motd":           "for {{ pillar.owner }}",
		"dev/tree/deep/large": strings.Repeat("0123456789", 250_000),
	})
	y.site.OnCall = func(id, command string, load *value.Map) (any, error) {
		switch command {
		case "_mine":
			y.mine.Store(id, load.Map("data"))
			return true, nil
		case "_mine_get":
			data, _ := y.mine.Load(load.Text("tgt"))
			return value.MapOf(load.Text("tgt"), data.(*value.Map).Get(load.Text("fun"))), nil
		}
		return &value.Map{}, nil
	}
	return y
}

func (y *yard) serve(t *testing.T, dir string) (stop func()) {
	b := must.Get(bridge.Listen(bridge.Config{
		Interface: "127.0.0.1", PublishPort: 4505, ReturnPort: 4506, Dir: dir, SignPublishes: true,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}))
	return background(t, func(ctx context.Context) error { return b.Run(ctx, y.site, y.secrets) })
}

// each runs one step on all the minions at once, and ends the test if it fails.
func (y *yard) each(t *testing.T, name string, step func(*testing.T, *stock.Minion)) {
	var steps sync.WaitGroup
	for _, m := range y.minions {
		steps.Go(func() { t.Run(m.ID+" "+name, func(t *testing.T) { step(t, m) }) })
	}
	if steps.Wait(); t.Failed() {
		t.FailNow()
	}
}

func (y *yard) deliver(t *testing.T, m *stock.Minion, function string, args ...any) (jid string) {
	t.Helper()
	job := newJob(int(y.jobs.Add(1)), function, args...)
	if err := y.attached(t, m).Deliver(job); err != nil {
		t.Fatal(err)
	}
	return job.JID
}

func (y *yard) attached(t *testing.T, m *stock.Minion) (node endpoint.Node) {
	t.Helper()
	stock.Await(t, "it is attached", func() bool { node = y.site.Node(m.ID); return node != nil })
	return node
}

func (y *yard) call(t *testing.T, m *stock.Minion, function string, args ...any) *endpoint.Result {
	t.Helper()
	jid := y.deliver(t, m, function, args...)
	stock.Await(t, function+" returns", func() bool { return resultOf(y.site, m.ID, jid) != nil })
	return resultOf(y.site, m.ID, jid)
}

func (y *yard) awaitEvent(t *testing.T, m *stock.Minion, tag string) {
	t.Helper()
	stock.Await(t, "it fires "+tag, func() bool {
		return slices.ContainsFunc(y.site.Events(), func(e fakesite.Event) bool { return e.Node == m.ID && e.Tag == tag })
	})
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	stock.Await(t, path+" exists", func() bool { _, err := os.Stat(path); return err == nil })
}

func (y *yard) signsIn(t *testing.T, m *stock.Minion) {
	stock.Await(t, "it has been left pending, and asks again", func() bool { return y.site.SignIns(m.ID) >= 2 })
	_, key := y.site.KeyState(m.ID)
	y.site.SetKey(m.ID, key, endpoint.Accepted)
	y.awaitEvent(t, m, "salt/minion/"+m.ID+"/start")
	expect(t, "key.finger", y.call(t, m, "key.finger").Return, value.Repr(must.Get(saltcrypt.Fingerprint(key, ""))))
}

func (y *yard) runsJobs(t *testing.T, m *stock.Minion) {
	result := y.call(t, m, "test.echo,test.retcode", []any{value.MapOf("__kwarg__", true, "text", "é")}, []any{4})
	expect(t, "two functions", []any{result.Retcode, must.Get(result.Return.Unpack())}, "[4, {'test.echo': 'é', 'test.retcode': True}]")
	expect(t, "start reported", slices.Contains(y.site.Starts(m.ID), result.JID), value.Repr(m.ID == "m3008"))
	expect(t, "the id grain", must.Get(must.Get(y.attached(t, m).Grains(t.Context())).Map()).Get("id"), value.Repr(m.ID))
	for _, result := range y.site.Results(m.ID) {
		expect(t, "the century of a recorded job", result.JID[:2], "'20'")
	}
}

func (y *yard) appliesStates(t *testing.T, m *stock.Minion) {
	if result := y.call(t, m, "state.apply"); result.Retcode != 0 || result.Out != "highstate" {
		t.Fatalf("state.apply: code %d, out %q, %s", result.Retcode, result.Out, value.Repr(must.Get(result.Return.Unpack())))
	}
	expect(t, "a template", strings.TrimSpace(string(must.Get(os.ReadFile(m.Join("motd"))))), "'for "+m.ID+"'")
	expect(t, "a file of three chunks is whole", string(must.Get(os.ReadFile(m.Join("tree/deep/large")))) == strings.Repeat("0123456789", 250_000), "True")
	y.call(t, m, "cp.get_file", "salt://tree/deep/large", m.Join("zipped"), "saltenv=dev", "gzip=1")
	expect(t, "a gzipped file's size", must.Get(os.Stat(m.Join("zipped"))).Size(), "2500000")
}

func (y *yard) usesServices(t *testing.T, m *stock.Minion) {
	y.call(t, m, "event.send", "myco/deployed")
	y.awaitEvent(t, m, "myco/deployed")
	y.call(t, m, "mine.send", "test.echo", "ore")
	stock.Await(t, "the mine has data", func() bool { data, _ := y.mine.Load(m.ID); m, _ := data.(*value.Map); return m.Has("test.echo") })
	node := y.attached(t, m)
	printed, _, err := m.JSON(t.Context(), stock.Salt(m.Env, "salt-call"), "mine.get", m.ID, "test.echo")
	expect(t, "salt-call", must.Get(printed, err), "{'local': {'"+m.ID+"': 'ore'}}")
	stock.Await(t, "salt-call's run is recorded", func() bool { return resultOf(y.site, m.ID, "") != nil })
	expect(t, "the daemon is still attached", y.site.Node(m.ID) == node, "True")
	expect(t, "and takes jobs", y.call(t, m, "test.ping").Return, "True")
}

func (y *yard) recovers(t *testing.T, m *stock.Minion, jid string) {
	// A minion that has just reconnected may drop a return, and is then asked again.
	var result *endpoint.Result
	stock.Await(t, "the result is fetched", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		result, _ = y.attached(t, m).Recover(ctx, jid)
		return result != nil
	})
	expect(t, "the result", []any{must.Get(result.Return.Unpack()), result.Retcode != 0}, "['late', True]")
	expect(t, "a job that it never had", must.Get(y.attached(t, m).Recover(t.Context(), "20290101000000000000")) == nil, "True")

	old, folder := time.Now().Add(-25*time.Hour), m.Copy(jid)
	if err := os.Chtimes(folder, old, old); err != nil {
		t.Fatal(err)
	}
	copies := func() []string { return must.Get(filepath.Glob(m.Join("cache/jobs/*/*"))) }
	young := slices.DeleteFunc(copies(), func(path string) bool { return path == folder })
	bridge.Sweep(y.attached(t, m))
	stock.Await(t, "the old copy is swept", func() bool { return !slices.Contains(copies(), folder) })
	for _, path := range young {
		expect(t, "a young copy is kept", slices.Contains(copies(), path), "True")
	}
}
