package saltconf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

func withGit(t *testing.T, text string) (*Master, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "master"), []byte("fileserver_backend: [git, roots]\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadMaster(dir)
}

func TestARemoteInheritsWhatItDoesNotSay(t *testing.T) {
	m, err := withGit(t, `
gitfs_root: /salt/
gitfs_update_interval: 30
gitfs_saltenv: [{dev: [{ref: develop}, {root: next}]}]
gitfs_saltenv_whitelist: [base, 'v1.*', 'rc\d']
gitfs_remotes:
  - /srv/a
  - /srv/b: [{name: b}, {base: 1.5}, {mountpoint: 'salt://x/y/'}, {saltenv: [{dev: [{root: own}]}]}, {saltenv_whitelist: []}]
git_pillar_base: main
ext_pillar: [{git: ['main /srv/p', '/srv/p', {'v1 /srv/p': [{env: prod}]}]}]`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range m.GitRemotes() {
		got = append(got, fmt.Sprint(r.URL, " ", r.Base, " ", r.Env, " ", r.Interval, r.Place("base"), r.Place("dev"), r.Exposes("rc1"), r.Exposes("rc12")))
	}
	want(t, "remotes", strings.Join(got, "\n"), `/srv/a master  30s { salt } {develop next } true false
/srv/b 1.5  30s { salt x/y} {develop own x/y} true true
/srv/p main base 1m0s {  } {  } true true
/srv/p main master 1m0s {  } {  } true true
/srv/p main prod 1m0s {  } {  } true true`)
	want(t, "name", m.GitRemotes()[1].Name, "gitfs:b")
	want(t, "first", m.GitfsFirst(), true)
}

var badRemotes = map[string]string{
	"[/a, {/b: [{rot: x}]}]":                 "remote 2: gitfs has no parameter 'rot'; did you mean 'root'?",
	"[{/a: {root: x}}]":                      "must be a list",
	"[{/a: , root: x}]":                      "it must be a URL",
	"[{/a: [{ref_types: [twig]}]}]":          "'twig' is not branch",
	"[{/a: [{update_interval: soon}]}]":      "update_interval:",
	"[{/a: [{saltenv: [{dev: [{a: b}]}]}]}]": "saltenv must be",
	"[/a, /a]":                               "two remotes are alike",
}

func TestBadRemotesAreRefusedByName(t *testing.T) {
	for text, reason := range badRemotes {
		if _, err := withGit(t, "gitfs_remotes: "+text); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want %q", text, err, reason)
		}
	}
}

func FuzzGitRemotes(f *testing.F) {
	for text := range badRemotes {
		f.Add(text)
	}
	f.Add("[{'main /a': [{root: ../..}, {mountpoint: /../x}]}]")
	f.Fuzz(func(t *testing.T, text string) {
		data, _ := yaml.Load(text)
		entries, _ := value.Items(data)
		for _, role := range []string{GitFS, GitPillar} {
			remotes, _ := ReadGitRemotes(&value.Map{}, role, entries)
			for _, r := range remotes {
				if strings.Contains("/"+r.Root+"/"+r.Mountpoint+"/", "/../") || strings.Contains(r.Name, "/") {
					t.Errorf("%+v leads out of its folder", r)
				}
			}
		}
	})
}
