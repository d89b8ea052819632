//go:build unix

package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/cmd/internal/preflight"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/gitserver"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

var keyPair = sync.OnceValue(func() [2]string {
	private, public, _ := saltcrypt.Generate(saltcrypt.MinBits)
	return [2]string{private, public}
})

// saltRoot is what a salt-master has left: "old" is cached as up to 3007, "new" as by 3008, and "mute" not at all.
type saltRoot struct {
	*testing.T
	stock.Root
}

func newSaltRoot(t *testing.T, options ...any) saltRoot {
	r := saltRoot{t, stock.NewRoot(t)}
	free := []any{"publish_port", 0, "ret_port", 0, "brine_api_port", 0, "brine_mesh_port", 0}
	r.must(r.ConfigureMaster(append(free, options...)...))
	r.must(r.Write("pki/master.pem", keyPair()[0]))
	for _, name := range []string{"master.pub", "minions/old", "minions/new", "minions/mute"} {
		r.must(r.Write("pki/"+name, keyPair()[1]))
	}
	for name, data := range map[string]*value.Map{
		"minions/old/data.p":  value.MapOf("grains", value.MapOf("id", "old", "role", "db")),
		"minions/old/mine.p":  value.MapOf("address", "192.0.2.1"),
		"grains/new.p":        value.MapOf("id", "new", "role", "web"),
		"mine/new.p":          value.MapOf("address", "192.0.2.2"),
		"minions/gone/mine.p": value.MapOf("address", "192.0.2.3"),
	} {
		packed, err := value.Pack(data)
		r.must(err)
		r.must(r.Write("cache/"+name, string(packed)))
	}
	r.must(r.Write("cache/minions/mute/data.p", "\x85damaged"))
	r.must(r.Write("pillar/top.sls", "base: {'*': [role]}"))
	r.must(r.Write("pillar/role.sls", "role: {{ grains.role }}"))
	return r
}

func (r saltRoot) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// snapshot lists every file and folder of Salt's, with the mode, time and content of each.
func (r saltRoot) snapshot(folders ...string) string {
	var list strings.Builder
	for _, folder := range folders {
		r.must(filepath.Walk(r.Join(folder), func(path string, info fs.FileInfo, err error) error {
			r.must(err)
			content, _ := os.ReadFile(path) // a folder has none
			fmt.Fprintf(&list, "%s %v %v %q\n", path, info.Mode(), info.ModTime(), content)
			return nil
		}))
	}
	return list.String()
}

// untouched runs salt-master, and fails if it changes the folders.
func (r saltRoot) untouched(folders []string, args ...string) (code int, stdout, stderr string) {
	r.Helper()
	var out, complaints strings.Builder
	before := r.snapshot(folders...)
	code = SaltMaster(append(args, "-c", r.Join("etc")), nil, &out, &complaints)
	if after := r.snapshot(folders...); after != before {
		r.Errorf("Salt's files were:\n%s\nand are:\n%s", before, after)
	}
	return code, out.String(), complaints.String()
}

func (r saltRoot) expectCheck(wantCode int, wantNodes string) (report preflight.Report) {
	r.Helper()
	code, stdout, stderr := r.untouched([]string{"."}, "--check", "--json")
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || code != wantCode || fmt.Sprint(report.Nodes) != wantNodes {
		r.Errorf("want status %d and %s, got %d and %v\n%s%s", wantCode, wantNodes, code, report.Nodes, stdout, stderr)
	}
	return report
}

func TestCheckComparesPillarWithSaltsAndChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("runs real Salt")
	}
	repo := gitserver.NewRepo(t)
	repo.Commit("top.sls", "base: {'*': [shop]}", "shop.sls", "shop: {port: 80}")
	r := newSaltRoot(t, "brine_python", filepath.Join(need.Salt(t, "3006"), "bin", "python"),
		"ext_pillar", []any{value.MapOf("git", []string{"main file://" + repo.Dir})}, "git_pillar_base", "main")
	// Salt's own copy of the remote is not there, as after a cleared cache.
	r.expectCheck(0, "[{mute no-grains []} {new same []} {old same []}]")

	r.must(r.Write("pillar/role.sls", "app: {secret: {{ 'a' if grains.role == 'db' else [range(99999) | random, range(99999) | random] }}}"))
	r.expectCheck(1, "[{mute no-grains []} {new different [app:secret has another value]} {old same []}]")
}

func TestCheckNamesAllThatIsInTheWay(t *testing.T) {
	t.Setenv("PATH", "")
	r := newSaltRoot(t, "open_mode", true, "worker_threads", 9, "fileserver_backend", []string{"gitfs"}, "gitfs_remotes", []string{"file:///no/such/repo"})
	r.must(r.Write("pillar/role.sls", "role: {{ grains.lacking }}"))
	code, stdout, _ := r.untouched([]string{"."}, "--check")
	for _, want := range []string{"BLOCKING  open_mode", "harmless  worker_threads", "/no/such/repo", "lacking"} {
		if code != 1 || !strings.Contains(stdout, want) {
			t.Errorf("status %d, and no %q in:\n%s", code, want, stdout)
		}
	}
	r.must(os.Remove(r.Join("pki/master.pem")))
	if report := r.expectCheck(1, "[]"); !strings.Contains(fmt.Sprint(report.Problems), "no master.pem") {
		t.Errorf("problems: %q", report.Problems)
	}
}

func TestCheckNamesAutomationThatWouldStop(t *testing.T) {
	t.Setenv("PATH", "")
	folder := t.TempDir()
	r := newSaltRoot(t, "sharedsecret", "sdb://vault/secret",
		"reactor", []any{value.MapOf("app/*", []string{folder + "/good.sls", folder + "/python.sls"})},
		"schedule", value.MapOf("prune", value.MapOf("function", "cloud.destroy", "seconds", 1)),
		"rest_cherrypy", value.MapOf("port", 0, "ssl_crt", folder+"/gone.crt", "ssl_key", folder+"/gone.key"))
	r.must(os.WriteFile(folder+"/good.sls", []byte("ping: {local.test.ping: [tgt: {{ data.id }}]}"), 0o600))
	r.must(os.WriteFile(folder+"/python.sls", []byte("#!py\ndef run():\n    return {'a': {'local.test.ping': [{'tgt': 'b'}]}}\n"), 0o600))
	r.must(r.Write("cache/extmods/runners/shop.py", ""))
	code, stdout, _ := r.untouched([]string{"."}, "--check")
	for _, want := range []string{"BLOCKING  sharedsecret", "python.sls", "cloud.destroy", "read the certificate", "shop.py"} {
		if code != 1 || !strings.Contains(stdout, want) || strings.Contains(stdout, "good.sls") {
			t.Errorf("status %d; want %q and no good.sls in:\n%s", code, want, stdout)
		}
	}
}

func TestPluginsGiveThePillarThatSaltGives(t *testing.T) {
	if testing.Short() {
		t.Skip("runs real Salt")
	}
	plugins := stock.NewRoot(t)
	r := newSaltRoot(t, "brine_python", filepath.Join(need.Salt(t, "3008"), "bin", "python"), "brine_plugins", "salt",
		"module_dirs", []string{plugins.Join(".")}, "ext_pillar", []any{value.MapOf("shelf", nil)}, "event_return", "gone")
	r.must(r.Write("pillar/role.sls", "{word: salty, ports: {80: http}}"))
	r.must(plugins.Write("pillar/shelf.py", `def ext_pillar(minion_id, pillar, *_):
    return {"ports": {443: pillar["ports"][80]}, "blob": b"\xff", "big": 2**70, "seen": __salt__["pillar.get"]("lacking", "none")}`))
	report := r.expectCheck(1, "[{mute no-grains []} {new same []} {old same []}]")
	if len(report.Problems) != 1 || !strings.Contains(report.Problems[0], "gone.event_return") {
		t.Errorf("problems: %q", report.Problems)
	}
}

func TestAFailedFirstStartLeavesSaltsFiles(t *testing.T) {
	held, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	port := held.Addr().(*net.TCPAddr).Port
	for cause, options := range map[string][]any{
		"stop the salt-master":        {"ret_port", port},
		"open_mode":                   {"open_mode", true},
		"master_use_pubkey_signature": {"master_sign_pubkey", true, "master_use_pubkey_signature", true},
	} {
		r := newSaltRoot(t, options...)
		r.must(r.Write("pid", "4711"))
		r.must(r.Write("s/master_event_pub.ipc", ""))
		if code, _, stderr := r.untouched([]string{"etc", "pki", "cache", "pid", "s/master_event_pub.ipc"}); code == 0 || !strings.Contains(stderr, cause) {
			t.Errorf("want a failure with %q, got status %d and %s", cause, code, stderr)
		}
	}
}

func TestTheFirstStartImportsKeysGrainsAndMine(t *testing.T) {
	r := newSaltRoot(t)
	before := r.snapshot("cache")
	conf, err := saltconf.ReadMaster(r.Join("etc"))
	r.must(err)
	ctx, stop := context.WithCancel(t.Context())
	d, err := openDropIn(ctx, conf, slog.New(slog.DiscardHandler))
	r.must(err)
	var running sync.WaitGroup
	running.Go(func() { _ = d.run(ctx) })
	defer running.Wait()
	defer stop()
	stock.Await(t, "the import is done", func() bool { _, err := os.Stat(d.master.Cluster.Dir.Join("cachedir.imported")); return err == nil })

	view, err := d.master.Pillars.View(ctx, "")
	r.must(err)
	for id, want := range map[string]string{"old": "db", "new": "web", "mute": ""} {
		if grains, _ := view.Grains(id); grains.Text("role") != want {
			t.Errorf("%s has the grains %s", id, value.Repr(grains))
		}
	}
	mine, err := d.master.API.CallRunner(ctx, "mine.get", []any{"*", "address"}, nil)
	r.must(err)
	packed, err := value.Pack(mine)
	if got := string(pyjson.Strict(packed)); err != nil || got != `{"new":"192.0.2.2","old":"192.0.2.1"}` {
		t.Errorf("the mine has %s: %v", got, err)
	}
	if r.snapshot("cache") != before {
		t.Error("Salt's cache was changed")
	}
}
