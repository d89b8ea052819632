package saltcall_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/brinemesh/brine/cmd/internal/saltcall"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

// host makes a folder with a config and two trees the working and config folder.
func host(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("SALT_CONFIG_DIR", dir)
	t.Setenv("HOME", dir)
	err := os.CopyFS(dir, funcstest.Folder(map[string]string{
		"minion":         "id: web1\ngrains_blacklist: [fqdn]\npillar_roots: {}",
		"grains":         "rack: r1",
		"salt/a.sls":     "{{ pillar.user }}: user.present",
		"pillar/top.sls": "base: {'*': [p]}",
		"pillar/p.sls":   "user: {{ grains.id }}",
		"mine.yaml":      "salt-call: {local: true, id: other, out: txt, retcode_passthrough: false, file_root: [salt]}",
		"wrong.yaml":     "salt-call: {roster: x}",
	}))
	if err != nil {
		t.Fatal(err)
	}
}

func TestMasterless(t *testing.T) {
	host(t)
	fakemaster.Tool(saltcall.Tool{}.Main).Check(t,
		step{Args: "--local grains.get rack", Out: "local:\n    r1\n"},
		step{Args: "-g --out=yaml", Out: "local:\n...  rack: r1\n..."},
		step{Args: "--local --skip-grains --out=txt grains.items", Out: "local: {}\n"},
		step{Args: "--local --file-root salt --pillar-root pillar --id db1 --out=txt state.show_low_sls a", Out: "local: [{...'name': 'db1'..."},
		step{Args: "--local --file-root salt state.show_sls a", Code: 1, Out: "local:\n    - Rendering SLS 'base:a' failed: a.sls:1:11: ..."},
		step{Args: "--local --out=txt --no-parse n --args-stdin", Stdin: "test.arg_clean\n1 2\nn=3\n", Out: "local: {'args': ('1 2',), 'kwargs': {'n': '3'}}\n"},
		step{Args: "--local --metadata --set-metadata {a:_1} --out=yaml test.echo x", Out: "local:...fun: test.echo...return: x\n..."},
		step{Args: "--local --out=txt test.retcode 7", Code: 1, Out: "local: True\n"},
		step{Args: "--local --out=txt test.retcode 7 --retcode-passthrough", Code: 7, Out: "local: True\n"},
		step{Args: "--local --out=quiet log.warning careful", Err: "[WARNING ] careful\n"},
		step{Args: "--local --out=quiet -l error log.warning careful"},
		step{Args: "-d test.ec", Out: "test.echo:\n...Usage: test.echo(text)..."},
		step{Args: "--saltfile mine.yaml --id mine grains.get id", Out: "local: mine\n"},
	)
}

func TestRefusals(t *testing.T) {
	host(t)
	fakemaster.Tool(saltcall.Tool{}.Main).Check(t,
		step{Args: "--local", Code: 64, Err: "Requires function"},
		step{Args: "-g os", Code: 64, Err: "does not accept any arguments"},
		step{Args: "--local --return redis test.ping", Code: 64, Err: "the returner 'redis' is not available"},
		step{Args: "--local -l loud test.ping", Code: 64, Err: "invalid choice"},
		step{Args: "--saltfile wrong.yaml test.ping", Code: 1, Err: "wrong.yaml: no such option: --roster"},
		step{Args: "--local -c nowhere test.ping", Code: 1, Err: "read the config folder"},
		step{Args: "--local test.pnig", Code: 255, Err: "'test.pnig' is not available. Did you mean 'test.ping'?"},
		step{Args: "--local test.echo", Code: 1, Err: "Usage: test.echo(text)"},
		step{Args: "--local test.exception broke", Code: 1, Err: "Error running 'test.exception': broke"},
		step{Args: "test.ping", Code: 1, Err: "add --local"},
	)
}

type master struct {
	reported []string
	closed   int
}

func (m *master) Report(_ context.Context, call *value.Map) error {
	m.reported = append(m.reported, call.Text("fun")+" "+call.Text("return"))
	return nil
}

func (m *master) Close() error {
	m.closed++
	return nil
}

func TestThroughAMaster(t *testing.T) {
	host(t)
	m := &master{}
	tool := saltcall.Tool{Connect: func(_ context.Context, node *funcs.Node, conf *saltconf.Minion, patience time.Duration) (saltcall.Master, error) {
		node.Pillar = value.MapOf("from", conf.Master[0]+" "+patience.String())
		return m, nil
	}}
	fakemaster.Tool(tool.Main).Check(t,
		step{Args: "--master m1 -t 5 --out=txt pillar.raw from", Out: "local: m1 5s\n"},
		step{Args: "--no-return-event --file-root salt --out=quiet test.ping", Err: "only with --local"},
	)
	if len(m.reported) != 1 || m.reported[0] != "pillar.raw m1 5s" || m.closed != 2 {
		t.Errorf("the master saw %+v", m)
	}
}
