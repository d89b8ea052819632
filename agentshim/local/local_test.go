//go:build unix

package local_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/agentshim/local"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/testbed/must"
)

func TestRoots(t *testing.T) {
	t.Chdir(t.TempDir())
	must.Do(t, os.CopyFS(".", funcstest.Folder(map[string]string{"one/a": "first", "one/a.swp": "", "one/d/b": "", "two/a": "second", "two/c": "", "secret": "out"})),
		os.Symlink("..", "one/d/loop"), os.Symlink("../secret", "one/out"), os.Symlink("a", "one/in"), os.Symlink("lost", "one/dead"), syscall.Mkfifo("one/pipe", 0o600))
	conf := saltconf.Files{FileRoots: saltconf.Roots{{Env: "base", Dirs: []string{"one", "absent", "two"}}}, FileIgnoreGlob: []string{"*.swp"}}
	for follow, want := range map[bool]string{true: "[a c d/b in out] first out", false: "[a c d/b in] first "} {
		conf.FileserverFollowSymlinks = follow
		roots, err := local.NewRoots(conf)
		must.Do(t, err)
		listed, err := roots.List(t.Context(), "base")
		must.Do(t, err)
		a, _ := roots.Read(t.Context(), "base", "a")
		out, _ := roots.Read(t.Context(), "base", "out")
		if got := fmt.Sprintf("%v %s %s", listed, a, out); got != want {
			t.Errorf("following links %v: got %q, want %q", follow, got, want)
		}
		for _, name := range []string{"a.swp", "../secret", "/a", "pipe", "d", "dead", "a/b"} {
			if _, err := roots.Read(t.Context(), "base", name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("reading %s gave %v", name, err)
			}
		}
	}
}

func TestMasterless(t *testing.T) {
	dir := t.TempDir()
	store, err := value.Pack(value.MapOf("mine_cache", value.MapOf("ip", "192.0.2.1", "os", value.MapOf("__saltmine_acl__", 1, "__data__", "Debian"))))
	must.Do(t, err, os.CopyFS(dir, funcstest.Folder(map[string]string{
		"minion":         fmt.Sprintf("{id: web1, grains_blacklist: [fqdn], cachedir: %[1]s, file_roots: {base: [%[1]s/salt]}, pillar_roots: {base: [%[1]s/pillar]}}", dir),
		"datastore":      string(store),
		"salt/data.sls":  "from: {{ grains.id }}",
		"pillar/top.sls": "base: {'*': [p]}",
		"pillar/p.sls":   "p: {{ salt['slsutil.renderer']('salt://data.sls') | json }}",
	})))
	conf, err := saltconf.ReadMinion(dir)
	must.Do(t, err)
	node, err := local.Host(t.Context(), conf, local.Table(), nil)
	must.Do(t, err)
	must.Do(t, local.Masterless(t.Context(), node, conf), os.WriteFile(filepath.Join(dir, "salt", "data.sls"), []byte("from: later"), 0o600))
	for line, want := range map[string]string{
		"pillar.raw":               "{'p': {'from': 'web1'}}",
		"pillar.items unmask=True": "{'p': {'from': 'later'}}",
		"mine.get web* ip":         "{'web1': '192.0.2.1'}",
		"mine.get web* os,none":    "{'os': {'web1': 'Debian'}}",
		"mine.get db* ip":          "{}",
	} {
		if result, err := funcstest.Run(t, node, line); err != nil || value.Repr(result.Value) != want {
			t.Errorf("%s: got %s, %v; want %s", line, value.Repr(result.Value), err, want)
		}
	}
}
