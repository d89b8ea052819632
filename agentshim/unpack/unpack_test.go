package unpack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// tarOf packs files ("a"), folders ("a/"), symbolic links ("a>b"), hard links ("a=b") and pipes ("a|").
func tarOf(members ...string) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, m := range members {
		h := &tar.Header{Name: m, Mode: 0o755, Typeflag: tar.TypeReg, Size: 3}
		for mark, kind := range map[string]byte{">": tar.TypeSymlink, "=": tar.TypeLink, "|": tar.TypeFifo} {
			if name, target, ok := strings.Cut(m, mark); ok {
				h.Name, h.Linkname, h.Typeflag, h.Size = name, target, kind, 0
			}
		}
		if strings.HasSuffix(h.Name, "/") {
			h.Typeflag, h.Size = tar.TypeDir, 0
		}
		if w.WriteHeader(h) == nil {
			_, _ = w.Write([]byte("new")[:h.Size])
		}
	}
	w.Close()
	return data.Bytes()
}

// site is a folder "in" to extract into, beside a file "secret". in/planted leads out.
type site struct {
	Archive
	dir string
}

func newSite(t testing.TB, format string, data []byte) site {
	s := site{Archive{Path: filepath.Join(t.TempDir(), "archive"), Format: format}, t.TempDir()}
	for _, err := range []error{
		os.WriteFile(s.Path, data, 0o600), os.WriteFile(s.dir+"/secret", []byte("old"), 0o600),
		os.Mkdir(s.dir+"/in", 0o755), os.Symlink("..", s.dir+"/in/planted"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func (s site) escaped() bool {
	entries, _ := os.ReadDir(s.dir)
	text, _ := os.ReadFile(s.dir + "/secret")
	secret, _ := os.Lstat(s.dir + "/secret")
	return len(entries) != 2 || string(text) != "old" || secret.Mode() != 0o600
}

func TestHostileArchivesAreRefused(t *testing.T) {
	for _, members := range [][]string{{"../secret"}, {"a/../../secret"}, {"up>..", "up/secret"}, {"hard=../secret"}, {"pipe|"}} {
		s := newSite(t, "tar", tarOf(members...))
		if _, err := s.List(t.Context()); err == nil || !strings.Contains(err.Error(), "refused") {
			t.Errorf("listing %q gave %v", members, err)
		}
		if _, err := s.Extract(t.Context(), s.dir+"/in", Options{}); err == nil || s.escaped() {
			t.Errorf("extracting %q gave %v; escaped: %t", members, err, s.escaped())
		}
	}
}

func TestALinkInTheFolderLeadsNowhere(t *testing.T) {
	s := newSite(t, "tar", tarOf("planted/secret"))
	listing, err := s.List(t.Context())
	if err != nil || listing.Confine(s.dir+"/in") == nil {
		t.Errorf("the listing (%v) passed as confined", err)
	}
	if _, err := s.Extract(t.Context(), s.dir+"/in", Options{}); err == nil || s.escaped() {
		t.Errorf("got %v; escaped: %t", err, s.escaped())
	}
}

func TestNoArchiveEscapes(t *testing.T) {
	path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "..", ".", "", "secret", "planted"}), 1, 3), func(steps []string) string { return strings.Join(steps, "/") })
	member := rapid.Custom(func(t *rapid.T) string {
		return path.Draw(t, "name") + rapid.SampledFrom([]string{"", "/", ">" + path.Draw(t, "target"), "=" + path.Draw(t, "target")}).Draw(t, "kind")
	})
	rapid.Check(t, func(rt *rapid.T) {
		s := newSite(t, "tar", tarOf(rapid.SliceOfN(member, 1, 4).Draw(rt, "members")...))
		s.Strip = rapid.IntRange(0, 1).Draw(rt, "strip")
		if _, _ = s.Extract(t.Context(), s.dir+"/in", Options{}); s.escaped() {
			rt.Fatal("it escaped")
		}
	})
}

func TestStripAndHardLinks(t *testing.T) {
	s := newSite(t, "tar", tarOf("top/", "/top/bin/a", "top/b=top/bin/a"))
	s.Strip = 1
	names, err := s.Extract(t.Context(), s.dir+"/in", Options{})
	a, _ := os.Stat(s.dir + "/in/bin/a")
	b, _ := os.Stat(s.dir + "/in/b")
	if err != nil || !slices.Equal(names, []string{"/top/bin/a", "top/b"}) || !os.SameFile(a, b) {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestDamageLeavesNoHalfFile(t *testing.T) {
	s := newSite(t, "tar", tarOf("file")[:513])
	_, err := s.Extract(t.Context(), s.dir+"/in", Options{})
	if entries, _ := os.ReadDir(s.dir + "/in"); err == nil || len(entries) != 1 {
		t.Errorf("got %v, and left %v", err, entries)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(tarOf("file"))
	w.Close()
	packed.Bytes()[packed.Len()-8]++
	if _, err := newSite(t, "tar", packed.Bytes()).List(t.Context()); err == nil {
		t.Error("a wrong checksum passed")
	}
}

func FuzzList(f *testing.F) {
	f.Add(tarOf("a/", "a/b", "c>a"))
	f.Add([]byte("PK\x05\x06" + strings.Repeat("\x00", 18)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []string{"tar", "zip"} {
			listing, _ := newSite(t, format, data).List(t.Context())
			if i := slices.IndexFunc(listing.All(), func(name string) bool { return !filepath.IsLocal(name) }); i >= 0 {
				t.Errorf("%q was listed", listing.All()[i])
			}
		}
	})
}
