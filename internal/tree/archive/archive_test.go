package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/treetest"
)

func readStates(t *testing.T, stream []byte) (*tree.Tree, error) {
	var blobs treetest.Blobs
	builder := tree.NewCache(blobs.Fetch).NewBuilder(blobs.Put)
	parts, err := Read(t.Context(), bytes.NewReader(stream), map[string]*tree.Builder{States: builder})
	if err != nil {
		return nil, err
	}
	return builder.Finish(t.Context(), []tree.Env{{Name: "base", Entries: parts[States]}}, nil)
}

func TestAFolderArrivesAsItIs(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	var stream bytes.Buffer
	err := errors.Join(
		os.Mkdir(at("web"), 0o755), os.Mkdir(at("empty"), 0o755), os.Mkdir(at(".git"), 0o755),
		os.WriteFile(at("web/run.sh"), []byte("echo"), 0o700), os.WriteFile(at(".git/config"), []byte("token"), 0o600),
		os.Symlink("web", at("alias")), os.Symlink("..", at("web/up")), os.Symlink("alias/run.sh", at("run")), os.Symlink("nowhere", at("dangling")),
		Write(&stream, map[string]Folder{States: {Dir: dir}}))
	if err != nil {
		t.Fatal(err)
	}
	got, err := readStates(t, stream.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	want := endpoint.Listing{
		Files:     []string{"alias/run.sh", "dangling", "run", "web/run.sh"},
		Dirs:      []string{"alias", "alias/up", "empty", "web", "web/up"},
		EmptyDirs: []string{"empty"},
		Links:     map[string]string{"alias": "web", "alias/up": "..", "web/up": "..", "run": "alias/run.sh", "dangling": "nowhere"},
	}
	if listing := got.List("base", ""); !reflect.DeepEqual(listing, want) {
		t.Errorf("listed %+v", listing)
	}
	if files := treetest.Contents(t, got, "base"); !maps.Equal(files, map[string]string{"alias/run.sh": "echo", "run": "echo", "web/run.sh": "echo"}) {
		t.Errorf("holds %q", files)
	}
	if info, _ := got.Stat("base", "run"); info.Mode != 0o100700 {
		t.Errorf("mode %o", info.Mode)
	}
}

func tarOf(headers ...tar.Header) []byte {
	var stream bytes.Buffer
	w := tar.NewWriter(&stream)
	for _, h := range headers {
		if err := w.WriteHeader(&h); err != nil {
			panic(err)
		}
	}
	w.Close()
	return stream.Bytes()
}

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: "states/" + name, Linkname: target}
}

func TestBadArchivesAreRefusedByName(t *testing.T) {
	file := tar.Header{Name: "states/a"}
	var doubling []tar.Header
	for i := range 30 {
		next := fmt.Sprintf("../%0200d", i+1)
		doubling = append(doubling, link(fmt.Sprintf("%0200d/%0100d", i, 1), next), link(fmt.Sprintf("%0200d/%0100d", i, 2), next))
	}
	for want, stream := range map[string][]byte{
		"not a whole tar stream":         []byte("plain text"),
		"unexpected EOF":                 tarOf(file)[:512],
		`"/etc/passwd" is not a rel`:     tarOf(tar.Header{Name: "/etc/passwd"}),
		`"states/../../x" is not a rel`:  tarOf(tar.Header{Name: "states/../../x"}),
		`"top.sls" is not in one of`:     tarOf(tar.Header{Name: "top.sls"}),
		"states/a occurs twice":          tarOf(file, file),
		"states/a/b lies under":          tarOf(link("a", "c"), tar.Header{Name: "states/a/b"}),
		`states/abs is a link to "/etc"`: tarOf(link("abs", "/etc")),
		`states/up is a link to`:         tarOf(link("up", "../pillar/secret.sls")),
		`states/sly is a link to`:        tarOf(link("here", "."), link("sly", "here/../x")),
		"never ends":                     tarOf(link("a", "b"), link("b", "a")),
		"hard link":                      tarOf(tar.Header{Typeflag: tar.TypeLink, Name: "states/h", Linkname: "/etc/passwd"}),
		"not a file, folder or link":     tarOf(tar.Header{Typeflag: tar.TypeFifo, Name: "states/p"}),
		`"states/big" takes it over`:     tarOf(tar.Header{Name: "states/big", Size: MaxBytes + 1}),
		`cannot read "states/cut"`:       tarOf(tar.Header{Name: "states/cut", Size: 10}),
		"holds more than":                tarOf(doubling...),
	} {
		if _, err := readStates(t, stream); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(tarOf(tar.Header{Name: "states/d/a"}, link("b", "d"), tar.Header{Typeflag: tar.TypeLink, Name: "states/h", Linkname: "states/d/a"}))
	f.Fuzz(func(t *testing.T, stream []byte) {
		// Finish checks the entries, so whatever Read lets through must be sound.
		if _, err := readStates(t, stream); err != nil && !errors.Is(err, ErrInvalid) {
			t.Error(err)
		}
	})
}
