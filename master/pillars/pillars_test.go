package pillars_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/pillars/pillarstest"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

type files = pillarstest.Files

type master struct {
	*pillarstest.Master
	t testing.TB
}

// start gives every node the SLS app.
func start(t testing.TB, tree files, commands ...*funcs.Func) master {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	if tree["pillar/top.sls"] == "" {
		tree["pillar/top.sls"] = "base: {'*': [app]}"
	}
	return master{pillarstest.Start(t, tree, commands...), t}
}

func (m master) ask(id string, request endpoint.PillarRequest, revision string) sitewire.Answer {
	m.t.Helper()
	answer, err := m.Pillars.Answer(m.t.Context(), sitewire.PillarRequest{ID: id, Request: request, Revision: revision})
	if err != nil {
		m.t.Fatal(err)
	}
	return answer
}

func (m master) pillarIs(id, want string) {
	m.t.Helper()
	answer := m.ask(id, endpoint.PillarRequest{}, "")
	if m.Same(answer.Value, want); answer.Broken {
		m.t.Error("the answer is marked as broken")
	}
}

func (m master) pillarFails(id, want string) {
	m.t.Helper()
	answer := m.ask(id, endpoint.PillarRequest{}, "")
	data, _ := answer.Value.Map()
	if got := value.Repr(data.Get("_errors")); !answer.Broken || !strings.Contains(got, want) {
		m.t.Errorf("got %.500s (broken: %v), want an error with %q", value.Repr(data), answer.Broken, want)
	}
}

// picks wants the matched ids, a slash, and the undecided ones.
func (m master) picks(compound, want string) {
	m.t.Helper()
	view, err := m.Pillars.View(m.t.Context(), "")
	matcher, badTarget := target.Compile(compound, "compound", target.Options{})
	if err != nil || badTarget != nil {
		m.t.Fatal(err, badTarget)
	}
	matched, undecided, err := view.Select(m.t.Context(), matcher)
	if got := strings.Join(matched, ",") + "/" + strings.Join(undecided, ","); err != nil || got != want {
		m.t.Errorf("%s: got %s, %v; want %s", compound, got, err, want)
	}
}

func (m master) logIndex() (index uint64) {
	m.Group.View(func(tx *consensus.Tx) { index = tx.Index() })
	return index
}

func TestEachRequestIsRenderedWithItsOwnGrains(t *testing.T) {
	m := start(t, files{"pillar/app.sls": "role: {{ grains.role }}"})
	m.pillarIs("web1", "role: web")
	before := m.logIndex()
	m.Same(m.ask("web1", endpoint.PillarRequest{Grains: m.Pack("role: cache"), Override: m.Pack("x: 1")}, "").Value, "{role: cache, x: 1}")
	m.Same(m.ask("new1", endpoint.PillarRequest{Grains: m.Pack("role: mail"), Override: m.Pack("{}")}, "").Value, "role: mail")
	if m.logIndex() != before {
		t.Error("rendering wrote to raft")
	}
	m.picks("I@role:web", "web1,web2/new1")
}

func TestPinnedRevisionOutlivesAnEdit(t *testing.T) {
	m := start(t, files{"pillar/app.sls": "v: old"})
	m.pillarIs("web1", "v: old")
	pinned := m.Revisions.Current().ID
	m.Write(files{"pillar/app.sls": "v: newer"})
	m.pillarIs("web1", "v: newer")
	m.Same(m.ask("web1", endpoint.PillarRequest{}, pinned).Value, "v: old")
	m.picks("I@v:newer", "db1,web1,web2/new1")
}

func TestBadRequestsAreRefused(t *testing.T) {
	m := start(t, files{"pillar/app.sls": "a: 1"})
	for want, request := range map[string]endpoint.PillarRequest{
		"has not sent its grains": {},
		"grains: ":                {Grains: m.Pack("[1]")},
		"pillar_override: ":       {Grains: m.Pack("{}"), Override: value.Packed{0xc1}},
		"at most 255 bytes":       {Grains: m.Pack("{}"), PillarEnv: strings.Repeat("e", 256)},
	} {
		if got := m.ask("new1", request, ""); !strings.Contains(got.Refusal, want) {
			t.Errorf("got %+v, want a refusal with %q", got, want)
		}
	}
}

func TestFailureIsAnErrorAndIsNeverKept(t *testing.T) {
	m := start(t, files{
		"master.d/a.conf": "ext_pillar: [cmd_json: cat DIR/%s.json]", "pillar/app.sls": "a: 1",
		"db1.json": "{}", "web1.json": `{"b": 2}`, "web2.json": "{}",
	})
	m.picks("I@a:1", "db1,web1,web2/new1")
	m.Write(files{"web1.json": "half"})
	m.pillarFails("web1", "Failed to load ext_pillar cmd_json")
	m.picks("I@a:1", "db1,web2/new1,web1")
	m.picks("not I@b:2", "db1,web2/new1,web1")
	m.picks("web1 or I@b:2", "web1/new1")
	m.Write(files{"web1.json": `{"b": 3}`})
	m.picks("I@b:3", "web1/new1")
	m.pillarIs("web1", "{a: 1, b: 3}")
}

func TestTargetsRenderOnlyWhatHasChanged(t *testing.T) {
	m := start(t, files{
		"master.d/a.conf": "ext_pillar: [cmd_yaml: 'echo %s >>DIR/renders']",
		"pillar/app.sls":  "{role: {{ grains.role }}{% if opts.id == 'db1' %}, note: {{ salt['cp.get_file_str']('salt://note') }}{% endif %}}",
		"salt/note":       "first",
	})
	rendered := func(want int) {
		t.Helper()
		log, _ := os.ReadFile(filepath.Join(m.Dir, "renders"))
		if m.Write(files{"renders": ""}); len(strings.Fields(string(log))) != want {
			t.Errorf("rendered for %q, want %d nodes", log, want)
		}
	}
	m.picks("G@role:web or L@db1,gone", "db1,web1,web2/new1")
	rendered(0)
	m.pillarIs("web1", "role: web")
	m.picks("I@role:web and not I@role:database", "web1,web2/new1")
	rendered(3)
	m.Fleet.Set("web2", m.Pack("role: cache"))
	m.picks("I@role:web", "web1/new1")
	rendered(1)
	m.Write(files{"salt/note": "second"})
	m.picks("I@note:second", "db1/new1")
	rendered(1)
	m.Pillars.Drop("web1")
	m.picks("I@role:web", "web1/new1")
	rendered(1)
}

func TestTargetsUseThePillarenvOfTheNodesConfig(t *testing.T) {
	m := start(t, files{"pillar/app.sls": "in: base", "dev/top.sls": "dev: {'*': [app]}", "dev/app.sls": "in: dev"})
	from := func(pid int, pillarenv string) endpoint.PillarRequest {
		return endpoint.PillarRequest{Grains: m.Pack(fmt.Sprint("pid: ", pid)), PillarEnv: pillarenv, Override: m.Pack("{}")}
	}
	m.ask("web1", from(1, "base"), "")
	m.picks("I@in:base", "web1/new1")
	m.ask("web1", from(1, "dev"), "")                       // an argument of salt-call
	m.ask("web1", from(2, "dev"), m.Revisions.Current().ID) // an argument of a job
	m.picks("I@in:base", "web1/new1")
	m.ask("web1", from(3, ""), "")
	m.picks("I@in:base", "/new1")
}

func TestSandbox(t *testing.T) {
	command := funcs.Define("cmd.run", "Pretend to run a command.", func(*funcs.Call, funcs.None) (any, error) { return "ran", nil })
	m := start(t, files{
		"master.d/a.conf": "pillar_safe_render_error: false", "secret": "a: 1", "pillar/users/ann.sls": "ann", "pillar/users/old/bob.sls": "",
	}, command)
	for template, want := range map[string]string{
		"{{ salt['cmd.run']() }}":                                 "set brine_template_commands: true",
		"{{ salt['file.read']('DIR/secret') }}":                   "is outside the pillar sources",
		"{{ salt['file.read']('DIR/pillar/../secret') }}":         "is outside the pillar sources",
		"{{ salt['file.file_exists']('DIR/pillar2') }}":           "is outside the pillar sources",
		"{{ salt['cp.get_file_str']('DIR/secret') }}":             "is outside the pillar sources",
		"{{ salt['slsutil.renderer']('DIR/secret') }}":            "is outside the pillar sources",
		"{{ salt['pillar.file_exists']('../secret') }}":           "is outside the pillar sources",
		"{{ 'DIR/secret' | is_empty }}":                           "is outside the pillar sources",
		"{{ 'DIR/secret' | is_text_file }}":                       "is outside the pillar sources",
		"{{ 'DIR' | list_files }}":                                "is outside the pillar sources",
		"{% include '../secret' %}":                               "secret",
		"{% include 'DIR/secret' %}":                              "secret",
		"{{ salt['saltutil.runner']('salt.execute') }}":           "cannot call the runner",
		"{{ salt['file.find']('DIR/pillar', delete='f') }}":       "delete",
		"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}":         "app.sls:1",
		"{% do pillar.update({'self': pillar}) %}":                "cannot be sent",
		"{% do pillar.update({'big': 'x' * 17 * 1024 * 1024}) %}": "the limit is 16 MiB",
	} {
		m.Write(files{"pillar/app.sls": template})
		m.pillarFails("web1", want)
	}
	m.Write(files{"pillar/app.sls": `
exists: {{ [salt['file.file_exists']('DIR/pillar/users/ann.sls'), salt['file.file_exists']('DIR/pillar/users'),
            salt['file.directory_exists']('DIR/pillar/users/'), salt['file.file_exists']('DIR/dev/absent')] }}
read: {{ salt['file.read']('DIR/pillar/users/ann.sls') }}
text: {{ salt['cp.get_file_str']('DIR/pillar/users/ann.sls') }}
rooted: {{ [salt['pillar.file_exists']('users/ann.sls'), salt['pillar.file_exists']('users/ann.sls', 'dev')] }}
listed: {{ salt['file.readdir']('DIR/pillar/users') }}
found: {{ salt['file.find']('DIR/pillar/users', type='f', name='*.sls') }}
near: {{ salt['file.find']('DIR/pillar/users', mindepth=1, maxdepth=1, print='name') }}
none: {{ salt['file.find']('DIR/pillar/absent') }}`})
	m.pillarIs("web1", `{exists: [true, false, true, false], read: ann, text: ann, rooted: [true, false], listed: [., .., ann.sls, old],
  found: [DIR/pillar/users/ann.sls, DIR/pillar/users/old/bob.sls], near: [ann.sls, old], none: []}`)
}

// stall returns a function for templates that tells of each call and then waits for its context.
func stall() (f *funcs.Func, entered chan struct{}) {
	entered = make(chan struct{}, pillars.MaxRenders)
	return funcs.Define("test.stall", "Wait.", func(c *funcs.Call, _ funcs.None) (any, error) {
		entered <- struct{}{}
		<-c.Ctx.Done()
		return nil, c.Ctx.Err()
	}), entered
}

func TestSlowRenderHoldsUpNoOther(t *testing.T) {
	f, entered := stall()
	m := start(t, files{
		"master.d/a.conf": "{brine_template_commands: true, brine_pillar_timeout: 0}",
		"pillar/app.sls":  "a: {{ salt['test.stall']() if grains.role == 'database' else 1 }}",
	}, f)
	ctx, giveUp := context.WithCancel(t.Context())
	var slow sync.WaitGroup
	for range pillars.MaxRenders + 1 {
		slow.Go(func() {
			if _, err := m.Pillars.Answer(ctx, sitewire.PillarRequest{ID: "db1"}); !errors.Is(err, context.Canceled) {
				t.Errorf("a request that was given up ended with %v", err)
			}
		})
	}
	for range pillars.MaxRendersPerNode {
		<-entered
	}
	m.pillarIs("web1", "a: 1")
	m.picks("web* and I@a:1", "web1,web2/")
	if len(entered) > 0 {
		t.Error("one node got more than its share of renders")
	}
	giveUp()
	slow.Wait()
	m.Same(m.ask("db1", endpoint.PillarRequest{Grains: m.Pack("role: web")}, "").Value, "a: 1")
}

func TestTimeoutNamesTheSourceAndTheTime(t *testing.T) {
	m := start(t, files{"master.d/a.conf": "{brine_pillar_timeout: 0.2, ext_pillar_first: true, ext_pillar: [cmd_json: sleep 1000]}", "pillar/app.sls": ""})
	m.pillarFails("web1", "ext_pillar cmd_json: the pillar was still not ready after 200ms")
}

func TestTemplatesThatAskAboutEachOtherComeToAnEnd(t *testing.T) {
	m := start(t, files{"pillar/app.sls": `
role: {{ grains.role }}
peers: {{ salt.saltutil.runner('mine.get', tgt='role:web', fun='port', tgt_type='pillar') | json }}
roles: {{ salt.saltutil.runner('cache.pillar', arg=['db*']).values() | map(attribute='role') | list }}
direct: {{ salt['mine.get']('*', 'port') }}`})
	for id, port := range map[string]int{"web1": 81, "db1": 5432} {
		if err := m.Mine.Put(t.Context(), id, value.MapOf("port", port), false); err != nil {
			t.Fatal(err)
		}
	}
	m.pillarIs("db1", "{role: database, peers: {web1: 81}, roles: [database], direct: {}}")
	m.picks("I@peers:web1:81", "db1,web1,web2/new1")
}

func TestExplainPillar(t *testing.T) {
	m := start(t, files{
		"pillar/top.sls": "base: {'*': [app, web], db1: [broken]}", "pillar/app.sls": "app:\n  port: 80\n  odd: .nan",
		"pillar/web.sls": "\n\napp: {port: 8080}", "pillar/broken.sls": "{{ unset }}",
	})
	explain := func(node, key string) (client.PillarExplanation, error) {
		return m.Pillars.ExplainPillar(t.Context(), client.PillarQuery{Node: node, Key: key})
	}
	e, err := explain("web1", "app:port")
	got := string(e.Value)
	for _, step := range e.Steps {
		got += fmt.Sprintf(", %s:%d %s %s", strings.TrimPrefix(step.File, m.Dir), step.Line, step.Effect, step.Value)
	}
	if want := "8080, /pillar/app.sls:2 overridden 80, /pillar/web.sls:3 set 8080"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if e, _ := explain("db1", "app:odd"); string(e.Value) != `"nan"` || len(e.Errors) != 1 || !strings.Contains(e.Errors[0], "broken.sls:1") {
		t.Errorf("got %+v", e)
	}
	for node, want := range map[string]string{"wbe1": "'web1'", "new1": "has not sent its grains"} {
		if _, err := explain(node, "app"); !client.HasCode(err, client.CodeNotFound) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", node, err, want)
		}
	}
}
