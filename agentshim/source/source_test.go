package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

func newCall(t *testing.T, files funcs.Files) *funcs.Call {
	return (&funcs.Node{Opts: value.MapOf("cachedir", t.TempDir()), Files: files}).NewCall(t.Context())
}

func read(c *funcs.Call, r Ref) (string, error) {
	content, err := r.Verified(c, "")
	if err != nil {
		return "", err
	}
	return content.Read()
}

// served is a tree in which every name has one text.
type served struct {
	funcs.Files
	text    string
	streams int
}

func (s *served) Stat(context.Context, string, string) (endpoint.FileInfo, error) {
	return endpoint.FileInfo{Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(s.text)))}, nil
}

func (s *served) Stream(_ context.Context, _, _ string, take func(int64, io.Reader) error) error {
	s.streams++
	return take(int64(len(s.text)), strings.NewReader(s.text))
}

func TestAServedFileIsFetchedOnlyWhenItChanges(t *testing.T) {
	tree := &served{}
	c := newCall(t, tree)
	for _, step := range []struct {
		name, text string
		streams    int
	}{{"a", "one", 1}, {"a", "one", 1}, {"a", "two", 2}, {"a/b", "a folder now", 3}, {"a", "a file again", 4}} {
		tree.text = step.text
		if got, err := read(c, Ref{URL: "salt://" + step.name, Env: "base"}); got != step.text || tree.streams != step.streams {
			t.Errorf("%v: got %q after %d transfers (%v)", step, got, tree.streams, err)
		}
	}
}

func TestDownloads(t *testing.T) {
	var bodies atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch w.Header().Set("ETag", `"1"`); {
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "99")
		case r.Header.Get("If-None-Match") == `"1"`:
			w.WriteHeader(http.StatusNotModified)
			return
		}
		bodies.Add(1)
		fmt.Fprint(w, "text")
	}))
	defer server.Close()
	c := newCall(t, nil)
	for range 2 {
		if got, err := read(c, Ref{URL: server.URL + "/tagged", Env: "base", Trust: Trust{UseETag: true}}); got != "text" || bodies.Load() != 1 {
			t.Errorf("got %q after %d transfers (%v)", got, bodies.Load(), err)
		}
	}
	cut := Ref{URL: strings.Replace(server.URL, "//", "//me:secret@", 1) + "/cut", Env: "base", Trust: Trust{SkipVerify: true}}
	if _, err := cut.Fetch(c); err == nil || strings.Contains(err.Error(), "secret") || cut.Cached(c) != "" {
		t.Errorf("a download that was cut short gave %v, and left %q", err, cut.Cached(c))
	}
}

func TestNoAddressLeadsOutOfTheCache(t *testing.T) {
	c := newCall(t, nil)
	for _, address := range []string{"salt://../../x", "salt://x?saltenv=../..", "http://h/../../../../x", "http://../x", "http://h/a?/../../../../../x"} {
		if path, err := (Ref{URL: address, Env: "base"}).CachePath(c); err == nil && !strings.Contains(path, "files/base/") {
			t.Errorf("%s is kept at %s", address, path)
		}
	}
}

func TestAListOfHashesIsSearchedByName(t *testing.T) {
	a, b, c := strings.Repeat("a", 32), strings.Repeat("B", 40), strings.Repeat("c", 64)
	list := a + "  not-tool.tgz\n" + b + " *dist/tool.tgz\nother\t" + c + "\n"
	for given, want := range map[string]Sum{"": {"sha1", strings.ToLower(b)}, "other": {"sha256", c}} {
		if got := findSum(list, given, "/opt/x", "https://h/tool.tgz?v=1"); got != want {
			t.Errorf("%q gave %v", given, got)
		}
	}
	if got := findSum(list, "", "", "none"); got.Hex != a {
		t.Errorf("no match gave %v", got)
	}
}

func TestALargeTextIsNotDiffed(t *testing.T) {
	if diff, err := (Content{Text: strings.Repeat("line\n", MaxDiff/4)}).Diff(Content{Text: "x"}); diff != "Replace text file of more than 8 MiB" {
		t.Errorf("got %.50q, %v", diff, err)
	}
}

func FuzzFindSum(f *testing.F) {
	f.Add(strings.Repeat("a", 32)+"  name\n", "name")
	f.Fuzz(func(t *testing.T, list, name string) {
		if sum := findSum(list, name, name, name); sum.Kind != "" {
			if again, err := parseSum(sum.Hex); again != sum {
				t.Errorf("%v reads as %v (%v)", sum, again, err)
			}
		}
	})
}

func TestADownloadNeedsATrustedCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "text") }))
	defer server.Close()
	ref := Ref{URL: server.URL + "/file", Env: "base", Trust: Trust{SkipVerify: true}} // of its hash
	if _, err := read(newCall(t, nil), ref); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
}
