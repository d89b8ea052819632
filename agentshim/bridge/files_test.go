package bridge_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/scan"
	"github.com/brinemesh/brine/internal/tree/treetest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/must"
)

// newTree writes files into dir, and serves its folders base and dev as environments.
func newTree(t testing.TB, dir string, files map[string]string) *tree.Tree {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var blobs treetest.Blobs
	config := scan.Config{Envs: []scan.Env{{Name: "base", Roots: []string{dir + "/base"}}, {Name: "dev", Roots: []string{dir + "/dev"}}}}
	cache := tree.NewCache(blobs.Fetch)
	scanner := scan.New(config, cache, blobs.Put)
	defer scanner.Close()
	built, _, err := scanner.Scan(t.Context(), must.Get(cache.Open(t.Context(), "")))
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func TestFileServer(t *testing.T) {
	files := newTree(t, t.TempDir(), map[string]string{"base/web/motd": "hello", "base/why?": "so", "dev/web/motd": "howdy"})
	const hash = "{'hsum': '2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824', 'hash_type': 'sha256'}"
	r := newRig(t)
	r.site.Tree, r.config.FileChunk = files, 3
	r.restart()
	m := r.caller("web1")
	for _, c := range []struct {
		command, env, path string
		offset             any
		want               string
	}{
		{"_file_envs", "", "", nil, "['base', 'dev']"},
		{"_file_list", "base", "/web/", nil, "['web/motd']"},
		{"_file_list", "none", "", nil, "[]"},
		{"_dir_list", "dev", "web", nil, "['web']"},
		{"_file_list_emptydirs", "base", "", nil, "[]"},
		{"_symlink_list", "base", "", nil, "{}"},
		{"_file_hash", "base", "web/motd", nil, hash},
		{"_file_hash", "base", "web", nil, "''"},
		{"_file_hash_and_stat", "base", "web/motd", nil, "[" + hash + ", [33152, 0, 0, 1, 0, 0, 5, 0, 0, 0]]"},
		{"_file_find", "base", "none", nil, "{'path': '', 'rel': ''}"},
		{"_serve_file", "base", "web/motd", 0, "{'data': 'hel', 'dest': 'web/motd'}"},
		{"_serve_file", "dev", "web//motd", 3, "{'data': 'dy', 'dest': 'web/motd'}"},
		{"_serve_file", "base", "web/motd?saltenv=dev", 0, "{'data': 'how', 'dest': 'web/motd'}"},
		{"_serve_file", "base", "|why?", 0, "{'data': 'so', 'dest': 'why?'}"},
		{"_serve_file", "base", "web/motd", 1 << 62, "{'data': '', 'dest': 'web/motd'}"},
		{"_serve_file", "base", "web/motd", -1, "{'data': '', 'dest': ''}"},
		{"_serve_file", "base", "web/motd", "0", "{'data': '', 'dest': ''}"},
	} {
		expect(r, c.command+" "+c.path, r.ask(m, c.command, "saltenv", c.env, "path", c.path, "prefix", c.path, "loc", c.offset), c.want)
	}
	zipped := r.ask(m, "_serve_file", "saltenv", "base", "path", "web/motd", "loc", 0, "gzip", 9).(*value.Map)
	expect(r, "a gzipped chunk", must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(zipped.Get("data").([]byte)))))), "b'hel'")
}

func TestNoNameLeadsOutOfTheFileRoots(t *testing.T) {
	dir := t.TempDir()
	files := newTree(t, dir, map[string]string{"base/web/motd": "hello", "dev/motd": "howdy", "secret": "key"})
	r := newRig(t)
	r.site.Tree = files
	m := r.caller("web1")
	expect(r, "a name inside", r.ask(m, "_serve_file", "saltenv", "base", "path", "web/../web/motd", "loc", 0), "{'data': 'hello', 'dest': 'web/motd'}")
	for _, name := range [][2]string{
		{"base", "../secret"}, {"base", "web/../../secret"}, {"base", dir + "/secret"}, {"base", "|../secret"}, {"base", `..\secret`},
		{"base", "../dev/motd"}, {"base", "secret?saltenv=.."}, {"..", "secret"}, {"base/..", "secret"}, {dir, "secret"}, {"base", "web/motd\x00"},
	} {
		env, path := name[0], name[1]
		expect(r, "reading "+path, r.ask(m, "_serve_file", "saltenv", env, "path", path, "loc", 0), "{'data': '', 'dest': ''}")
		expect(r, "hashing "+path, r.ask(m, "_file_hash", "saltenv", env, "path", path), "''")
		expect(r, "listing "+path, r.ask(m, "_file_list", "saltenv", env, "prefix", path), "[]")
	}
}
