package gitrepo

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/testbed/gitserver"
)

// read fetches a branch, tag or id, and lists a folder's files as PATH=CONTENT.
func read(t *testing.T, remote Remote, ref, folder string) (string, error) {
	t.Helper()
	if remote.MaxBytes == 0 {
		remote.MaxBytes = 1 << 20
	}
	scratch := t.TempDir()
	defer func() {
		if left, _ := os.ReadDir(scratch); len(left) > 0 {
			t.Errorf("%s was left behind", left[0].Name())
		}
	}()
	repo, err := Open(t.Context(), remote, scratch)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	id := repo.Branches[ref] + repo.Tags[ref]
	if id == "" {
		id = ref
	}
	if err := repo.Fetch(t.Context(), id); err != nil {
		return "", err
	}
	blobs := map[string][]byte{}
	builder := tree.NewCache(func(_ context.Context, hash string) ([]byte, error) { return blobs[hash], nil }).
		NewBuilder(func(_ context.Context, blob []byte) error { blobs[tree.HashOf(blob)] = blob; return nil })
	found, err := repo.Files(t.Context(), id, folder, builder)
	if err != nil {
		return "", err
	}
	files, err := builder.Finish(t.Context(), []tree.Env{{Name: "base", Entries: found.Entries}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, path := range files.List("base", "").Files {
		text, _ := files.ReadFile(t.Context(), "base", path)
		listed = append(listed, path+"="+string(text))
	}
	return strings.Join(append(listed, found.Submodules...), " "), nil
}

func wantError(t *testing.T, remote Remote, folder, want string) {
	t.Helper()
	got, err := read(t, remote, "main", folder)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%s: got %q and the error %v, want one with %q and no password", remote.URL, got, err, want)
	}
}

// readsEveryKindOfName checks a branch, an annotated tag, and a commit that is no tip.
func readsEveryKindOfName(t *testing.T, repo gitserver.Repo, remote Remote) {
	t.Helper()
	old := repo.Commit("s/a", "old")
	repo.Commit("s/a", "tagged")
	repo.Git("tag", "-am", "release", "v1")
	repo.Commit("s/a", "new", "s/d/link", "-> ../a", "other", "x")
	for ref, want := range map[string]string{"main": "a=new d/link=new", "v1": "a=tagged", old: "a=old"} {
		if got, err := read(t, remote, ref, "s"); got != want || err != nil {
			t.Errorf("%s of %s has %q (%v), want %q", ref, remote.URL, got, err, want)
		}
	}
}

func TestOverHTTPS(t *testing.T) {
	repo := gitserver.NewRepo(t)
	server := httptest.NewUnstartedServer(repo.Handler("ops", "hunter2"))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	good := Remote{URL: server.URL + "/repo", Username: "ops", Password: "hunter2", CA: ca}
	wantError(t, good, "s", "no commit yet")
	readsEveryKindOfName(t, repo, good)
	wantError(t, Remote{URL: good.URL, Username: "ops", Password: "hunter2"}, "s", "set ca")
	wantError(t, Remote{URL: good.URL, CA: ca}, "s", "asks for credentials")
	wantError(t, Remote{URL: good.URL, CA: ca, Username: "other", Password: "hunter2"}, "s", "refused the credentials")
	wantError(t, Remote{URL: strings.Replace(server.URL, "//", "//ops:hunter2@", 1) + "/lost", SkipVerify: true}, "s", "no such repository")
}

func TestOverSSH(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts sshd eight times")
	}
	repo := gitserver.NewRepo(t)
	host, client := repo.NewKey(), repo.NewKey()
	url := repo.SSH(host, client)
	home := t.TempDir()
	t.Setenv("HOME", home)
	readsEveryKindOfName(t, repo, Remote{URL: url, SSHKey: client.Private, HostKeys: []string{"git.example.com " + host.Public}})
	pins, _ := parsePins([]string{host.Public})
	wantError(t, Remote{URL: url, SSHKey: client.Private}, "s", pins[0].fingerprint+" is not known")
	wantError(t, Remote{URL: url, SSHKey: client.Private, HostKeys: []string{client.Public}}, "s", "not the one on record")
	wantError(t, Remote{URL: url, SSHKey: host.Private, HostKeys: []string{pins[0].fingerprint}}, "s", "refused the key")
	wantError(t, Remote{URL: url}, "s", "set ssh_key")

	at, _ := Remote{URL: url}.endpoint()
	line := fmt.Sprintf("[%s]:%d %s", at.Host, at.Port, host.Public)
	if err := errors.Join(os.Mkdir(SSHDir(), 0o700), os.WriteFile(filepath.Join(SSHDir(), "known_hosts"), []byte(line), 0o600)); err != nil {
		t.Fatal(err)
	}
	wantError(t, Remote{URL: url + "'s", SSHKey: client.Private}, "s", "repo's' does not appear to be a git repository")
}

func TestOverGitsOwnProtocol(t *testing.T) {
	repo := gitserver.NewRepo(t)
	readsEveryKindOfName(t, repo, Remote{URL: repo.Daemon()})
}

func TestLocalRepositoriesNeedNoGit(t *testing.T) {
	repo := gitserver.NewRepo(t)
	readsEveryKindOfName(t, repo, Remote{URL: repo.Dir})
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+repo.Git("rev-parse", "HEAD")+",s/vendor")
	repo.Git("commit", "-qm", "submodule")
	repo.Git("gc", "-q")
	repo.Git("clone", "-q", "--bare", ".", "../bare.git")
	repo.Git("clone", "-q", "--shared", ".", "../shared")
	repo.Git("worktree", "add", "-q", "../linked")
	t.Setenv("PATH", "")
	for _, name := range []string{"repo", "repo/.git", "bare", "bare.git", "shared", "linked"} {
		url := "file://" + filepath.Join(repo.Dir, "..", name)
		if got, err := read(t, Remote{URL: url}, "main", "s"); got != "a=new d/link=new vendor" || err != nil {
			t.Errorf("%s has %q (%v)", name, got, err)
		}
	}
	wantError(t, Remote{URL: repo.Dir + "/s"}, "", "no such repository")
}

func TestBadContentIsRefusedByName(t *testing.T) {
	repo := gitserver.NewRepo(t)
	server := httptest.NewServer(repo.Handler("", ""))
	defer server.Close()
	repo.Commit("states/a", "a", "absolute/x", "-> /etc/hostname", "relative/x", "-> ../states/a", "zeros/big", strings.Repeat("0", 200_000))
	for _, url := range []string{repo.Dir, server.URL + "/repo"} {
		wantError(t, Remote{URL: url}, "stats", "has no folder 'stats'; did you mean 'states'?")
		wantError(t, Remote{URL: url}, "states/a", "has no folder 'states/a'")
		wantError(t, Remote{URL: url}, "absolute", `absolute/x is a link to "/etc/hostname", outside the folder`)
		wantError(t, Remote{URL: url}, "relative", `relative/x is a link to "../states/a", outside the folder`)
		wantError(t, Remote{URL: url, MaxBytes: 100_000}, "zeros", "too large")
	}
	noise := make([]byte, 200_000)
	_, _ = rand.Read(noise)
	repo.Commit("zeros", "", "noise", string(noise))
	wantError(t, Remote{URL: server.URL + "/repo", MaxBytes: 100_000}, "states", "too large")
}

func TestASilentServerDoesNotOutlastTheContext(t *testing.T) {
	for _, scheme := range []string{"ssh", "git", "http"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		go func() {
			defer listener.Close()
			conn, _ := listener.Accept()
			defer conn.Close()
			cancel(errors.New("enough"))
			<-t.Context().Done()
		}()
		_, err = Open(ctx, Remote{URL: scheme + "://" + listener.Addr().String() + "/repo", SSHKey: gitserver.NewRepo(t).NewKey().Private}, t.TempDir())
		if err == nil || !strings.HasSuffix(err.Error(), ": enough") {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}

func TestCheck(t *testing.T) {
	const url = "https://git.example.com/infra"
	for want, remotes := range map[string][]Remote{
		"":                    {{URL: url}, {URL: "git@git.example.com:ops/infra.git"}, {URL: "/srv/repo"}, {URL: "http://127.0.0.1/r", Password: "p"}},
		"names no repository": {{}, {URL: "repo"}, {URL: "ftp://example.com/r"}, {URL: "https://"}, {URL: "file://host/r"}, {URL: "/a\nb"}, {URL: "https://u:hunter2@[/r"}},
		"unencrypted":         {{URL: "http://git.example.com/r", Password: "p"}},
		"ca holds no":         {{URL: url, CA: "x"}},
		"ssh_key cannot":      {{URL: url, SSHKey: "x"}},
		"host_keys:":          {{URL: url, HostKeys: []string{"x"}}},
	} {
		for _, remote := range remotes {
			if err := remote.Check(); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("%+v: got %v, want %q", remote, err, want)
			}
		}
	}
}
