package saltconf

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// folder writes a config folder from names and texts in turn. DIR in a text
// stands for the folder.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755),
			os.WriteFile(path, []byte(strings.ReplaceAll(pair[1], "DIR", dir)), 0o644))
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func master(t *testing.T, files ...string) *Master {
	t.Helper()
	m, err := ReadMaster(folder(t, files...))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestMasterDefaults(t *testing.T) {
	m := master(t)
	want(t, "ret_port", m.RetPort, 4506)
	want(t, "pki_dir", m.PKIDir, "/etc/salt/pki/master")
	want(t, "timeout", m.Timeout, 5*time.Second)
	want(t, "keep_jobs_seconds", m.KeepJobs, 24*time.Hour)
	want(t, "brine_job_bytes", m.BrineJobBytes, 2<<30)
	want(t, "gpg_keydir", m.GPGKeydir, filepath.Join(m.Dir, "gpgkeys"))
	want(t, "opts.file_roots", value.Repr(m.Opts.Get("file_roots")), "{'base': ['/srv/salt', '/srv/spm/salt']}")
	want(t, "opts.transport", m.Opts.Text("transport"), "zeromq")
	want(t, "id ends in _master", strings.HasSuffix(m.ID, "_master"), true)
	want(t, "warnings", len(m.Warnings), 0)
	want(t, "renderer for minions", m.MinionOpts().Text("renderer"), "jinja|yaml")
}

func TestTypedOptions(t *testing.T) {
	m := master(t, "master", `
root_dir: /opt/salt
pki_dir: /opt/salt/keys
cachedir: cache
id: 42
ipv6: yes
ret_port: '14506'
timeout: 0.5
keep_jobs: 48
hash_type: SHA512
file_ignore_glob: '*.swp'
brine_spool_bytes: 1.5 GB
nodegroups: [{web: 'web*'}, {db: [db1]}]
file_roots:
worker_threads: 40
reactor: []
transport: zeromq
company: {name: Corner Shop}
`)
	want(t, "pki_dir", m.PKIDir, "/opt/salt/keys")
	want(t, "cachedir", m.CacheDir, "/opt/salt/cache")
	want(t, "opts.sock_dir", m.Opts.Text("sock_dir"), "/opt/salt/var/run/salt/master")
	want(t, "id", m.Opts.Get("id"), any("42"))
	want(t, "interface", m.Interface, "::")
	want(t, "ret_port", m.RetPort, 14506)
	want(t, "timeout", m.Timeout, 500*time.Millisecond)
	want(t, "keep_jobs", m.KeepJobs, 48*time.Hour)
	want(t, "hash_type", m.HashType, "sha512")
	want(t, "file_ignore_glob", strings.Join(m.FileIgnoreGlob, " "), "*.swp")
	want(t, "brine_spool_bytes", m.BrineSpoolBytes, 1_500_000_000)
	want(t, "nodegroups", value.Repr(m.Nodegroups), "{'web': 'web*', 'db': ['db1']}")
	want(t, "file_roots", m.FileRoots.Dirs("base")[0], "/srv/salt")
	want(t, "user data", m.Opts.Map("company").Text("name"), "Corner Shop")
	want(t, "warnings", len(m.Warnings), 0)
}

func TestIncludesMergeWithEachOtherAndReplaceTheMainFile(t *testing.T) {
	m := master(t,
		"master", "file_roots: {main: [/main]}\ntimeout: 1\nmax_minions: 1\ninclude: [late.conf, missing.conf]",
		"master.d/a.conf", "file_roots: {base: [/a, /both]}\ntimeout: 2",
		"master.d/b.conf", "file_roots: {base: [/both, /b], dev: [/dev]}\ninclude: ../nested/*",
		"master.d/.#b.conf", "{ an editor's lock",
		"master.d/c.conf.bak", "timeout: 9",
		"master.d/folder.conf/x", "",
		"nested/n", "ret_port: 7",
		"late.conf", "\n\ntimeout: 3")
	want(t, "file_roots", value.Repr(m.Opts.Get("file_roots")), "{'base': ['/a', '/both', '/b'], 'dev': ['/dev']}")
	want(t, "timeout", m.Timeout, 3*time.Second)
	want(t, "max_minions", m.MaxMinions, 1)
	want(t, "ret_port", m.RetPort, 7)
	want(t, "origin", m.Errorf("timeout", "x").Error(), m.Dir+"/late.conf:3: timeout: x")
	want(t, "warning", errors.Join(m.Warnings...).Error(), m.Dir+"/master:4: include: missing.conf matches no files")
}

func TestRoots(t *testing.T) {
	m := master(t, "f/b/x", "", "f/a/x", "", "f/.git/x", "",
		"master", "file_roots: {base: [DIR/f/*, /last], 2024: [], __env__: [/envs/__env__/salt]}")
	for env, dirs := range map[string]string{
		"base": m.Dir + "/f/a " + m.Dir + "/f/b /last",
		"2024": "", "dev": "/envs/dev/salt", "..": "", "a/../..": "", "": "",
	} {
		want(t, "folders of "+env, strings.Join(m.FileRoots.Dirs(env), " "), dirs)
	}
}

func TestBadConfigNamesFileLineAndKey(t *testing.T) {
	for text, message := range map[string]string{
		"ret_port: many":                     "ret_port: expected a whole number",
		"ret_port: 70000":                    "ret_port: 70000 is not between 0 and 65535",
		"ret_port: 4510":                     "ret_port: port 4510 is also brine_api_port",
		"interface: 10.0.0.1:4505":           "interface: expected one address",
		"auto_accept: 'True'":                "auto_accept: expected True or False",
		"timeout: -1":                        "timeout: expected a number of seconds",
		"keep_jobs: day":                     "keep_jobs: expected a number of hours",
		"log_level: eror":                    "did you mean 'error'?",
		"log_file: udp://loghost:514":        "log_file: Brine does not write to syslog",
		"file_roots: /srv/salt":              "file_roots: expected environments",
		"file_roots: {base: /srv/salt}":      "file_roots: base: expected a list of folders",
		"file_ignore_regex: ['(']":           "file_ignore_regex: ",
		"fileserver_backend: [roots, svnfs]": "lacks the backend 'svnfs'",
		"ext_pillar: [{vault: x}]":           "lacks the source 'vault'",
		"mine_get: {'*': [a]}":               "mine_get: it takes regular expressions",
		"mine_get: {web: a}":                 "mine_get: expected a list of functions for 'web'",
		"ext_pillar: [cmd_json]":             "ext_pillar: expected items",
		"brine_job_bytes: lots":              "brine_job_bytes: expected a size",
		"brine_api_prot: 1":                  "did you mean 'brine_api_port'?",
		"reactor: [{a: [b]}]":                "expected an absolute path",
		"transport: ws":                      "transport: not supported",
		"file_recv: True":                    "file_recv: not supported",
		"job_cache: False":                   "job_cache: not supported",
		"include: x.conf":                    "includes itself",
		"id: again":                          "found conflicting ID 'id'",
		"a: b: c":                            "mapping values are not allowed",
	} {
		dir := folder(t, "master.d/x.conf", "id: m\n"+text+"\n")
		_, err := ReadMaster(dir)
		bad, ok := errors.AsType[*Error](err)
		if !ok || bad.File != dir+"/master.d/x.conf" || bad.Line != 2 || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v, want %q at x.conf:2", text, err, message)
		}
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	_, err := ReadMaster(folder(t, "master", "engines: [a]\nret_port: x\nopen_mode: true"))
	want(t, "lines", strings.Count(err.Error(), "/master:"), 3)
}

func TestUnreadableConfig(t *testing.T) {
	for dir, message := range map[string]string{
		filepath.Join(t.TempDir(), "typo"):   "no such config folder",
		folder(t, "master/x", ""):            "not a regular file",
		folder(t, "master", "timeout = 5\n"): "expected lines of the form 'option: value'",
	} {
		if _, err := ReadMaster(dir); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestNearMissIsKeptWithAWarning(t *testing.T) {
	m := master(t, "master", "auto_acept: True")
	want(t, "auto_accept", m.AutoAccept, false)
	want(t, "opts", m.Opts.Get("auto_acept"), any(true))
	want(t, "hint", strings.Contains(errors.Join(m.Warnings...).Error(), "did you mean 'auto_accept'?"), true)
}

func TestPastedIndentationIsWarnedOf(t *testing.T) {
	m := master(t, "master", "file_roots:\n\u00a0\u00a0base: [/srv/states]")
	want(t, "warning", strings.Contains(errors.Join(m.Warnings...).Error(), `/master:2: "\u00a0\u00a0base" has a no-break space`), true)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for _, text := range []string{
		"\ufeffid: Zoë\r\ntimeout: 7",
		"\xff\xfei\x00d\x00:\x00 \x00Z\x00o\x00\xeb\x00\r\x00\n\x00",
	} {
		want(t, "id", master(t, "master", text).ID, "Zoë")
	}
}

func TestSettingsOverrideFiles(t *testing.T) {
	m, err := ReadMaster(folder(t, "master", "ret_port: 1"), Setting{"ret_port", 2}, Setting{"root_dir", "/r"})
	if err != nil {
		t.Fatal(err)
	}
	want(t, "ret_port", m.RetPort, 2)
	want(t, "pidfile", m.PIDFile, "/r/var/run/salt-master.pid")
}

func TestClientReadsWhatAMasterWouldRefuse(t *testing.T) {
	c, err := ReadClient(folder(t, "master", "root_dir: /r\ntransport: tcp\nret_port: x\ntimeout: 9\nstate_output: mixed"))
	if err != nil {
		t.Fatal(err)
	}
	want(t, "sock_dir", c.SockDir, "/r/var/run/salt/master")
	want(t, "timeout", c.Timeout, 9*time.Second)
	want(t, "state_output", c.StateOutput, "mixed")
	if _, err := ReadClient(filepath.Join(t.TempDir(), "absent")); err != nil {
		t.Errorf("a client needs no config: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("file_roots: {base: [/a]}\nnodegroups: [{a: b}]\next_pillar: [{stack: x}]\ntimeout: .nan\n1: 2")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `*?\`) || strings.Contains(text, "include") {
			t.Skip("would read outside the folder")
		}
		dir := folder(t, "master", text, "minion", text)
		_, masterErr := ReadMaster(dir)
		_, minionErr := ReadMinion(dir)
		for _, err := range []error{masterErr, minionErr} {
			if _, ok := errors.AsType[*Error](err); err != nil && !ok {
				t.Errorf("error names no place: %v", err)
			}
		}
	})
}

func TestACommandKnowsTheDefaultPKIDir(t *testing.T) {
	if c, err := ReadClient(t.TempDir()); err != nil || c.PKIDir != "/etc/salt/pki/master" {
		t.Errorf("got %+v, %v", c, err)
	}
}
