//go:build linux

package scan

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/treetest"
)

type files = map[string]string

// site is a scanner over folders in the working directory.
type site struct {
	*testing.T
	blobs    treetest.Blobs
	scanner  *Scanner
	tree     *tree.Tree
	warnings []string
}

func base(roots ...string) []Env { return []Env{{Name: "base", Roots: roots}} }

func newSite(t *testing.T, config Config, initial files) *site {
	t.Chdir(t.TempDir())
	s := &site{T: t}
	s.write(initial)
	s.restart(config)
	return s
}

func (s *site) restart(config Config) {
	cache, hash := tree.NewCache(s.blobs.Fetch), ""
	if s.tree != nil {
		hash = s.tree.Hash()
	}
	var err error
	s.tree, err = cache.Open(s.Context(), hash)
	s.must(err)
	s.scanner = New(config, cache, s.blobs.Put)
	s.Cleanup(s.scanner.Close)
}

func (s *site) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(all files) {
	s.Helper()
	for name, text := range all {
		s.must(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644))
	}
}

func (s *site) scan() {
	s.Helper()
	var err error
	s.tree, s.warnings, err = s.scanner.Scan(s.Context(), s.tree)
	s.must(err)
}

func (s *site) expect(env string, want files) {
	s.Helper()
	s.scan()
	if got := treetest.Contents(s, s.tree, env); !maps.Equal(got, want) {
		s.Fatalf("%s holds %q, want %q", env, got, want)
	}
}

func TestRootsMergeInOrder(t *testing.T) {
	s := newSite(t, Config{Envs: base("first", "never-made", "formulas/*")}, files{
		"first/both": "1", "formulas/b/both": "2", "formulas/b/x": "b", "formulas/a/x": "a", "formulas/.hidden/y": "", "formulas/README": "",
	})
	s.must(syscall.Mkfifo("first/pipe", 0o644))
	s.expect("base", files{"both": "1", "x": "a"})
	s.write(files{"formulas/c/new": "c"})
	s.must(os.RemoveAll("formulas/a"), os.Remove("first/both"))
	s.expect("base", files{"both": "2", "x": "b", "new": "c"})
	if s.warnings != nil {
		t.Errorf("warned %q", s.warnings)
	}
}

func TestAnyEnv(t *testing.T) {
	envs := append(base("base"), Env{Name: tree.AnyEnv, Roots: []string{"envs/x-__env__/salt", "common"}})
	s := newSite(t, Config{Envs: envs}, files{"base/a": "base", "envs/x-qa/salt/a": "qa", "envs/x-base/salt/a": "no", "common/c": "c", "secret/salt/a": "no"})
	s.expect("base", files{"a": "base"})
	s.expect("qa", files{"a": "qa", "c": "c"})
	s.expect("qa/../../secret", files{"c": "c"})
	s.write(files{"envs/x-new/salt/a": "new"})
	s.expect("new", files{"a": "new", "c": "c"})
	if got := s.tree.Envs(); !slices.Equal(got, []string{"base", tree.AnyEnv}) {
		t.Errorf("environments %q", got)
	}
}

func TestIgnoredFilesAreNeitherListedNorServed(t *testing.T) {
	ignore := func(path string) bool { return strings.Contains(path, "/.git") || path == "notes" }
	s := newSite(t, Config{Envs: base("r"), Ignore: ignore}, files{"r/.git/config": "", "r/notes/kept": "k", "r/a": "a"})
	s.expect("base", files{"a": "a", "notes/kept": "k"})
	if _, served := s.tree.Stat("base", ".git/config"); served || s.tree.List("base", "").Dirs != nil {
		t.Errorf("served %v, listed %q", served, s.tree.List("base", "").Dirs)
	}
}

func TestLinks(t *testing.T) {
	s := newSite(t, Config{Envs: base("r")}, files{"r/d/f": "in", "out/f": "out"})
	out, _ := filepath.Abs("out")
	s.must(os.Symlink("d/f", "r/in"), os.Symlink(out+"/f", "r/outfile"), os.Symlink(out, "r/outdir"),
		os.Symlink("..", "r/d/loop"), os.Symlink("gone", "r/dangling"), os.Mkdir("r/empty", 0o755))
	s.expect("base", files{"d/f": "in", "in": "in", "outfile": "out", "outdir/f": "out"})
	want := endpoint.Listing{
		Files: []string{"d/f", "dangling", "in", "outdir/f", "outfile"}, Dirs: []string{"d", "d/loop", "empty", "outdir"},
		EmptyDirs: []string{"empty"}, Links: files{"in": "d/f", "d/loop": "..", "dangling": "gone"},
	}
	if got := s.tree.List("base", ""); !reflect.DeepEqual(got, want) {
		t.Errorf("listed %+v", got)
	}

	s.restart(Config{Envs: base("r"), NoFollow: true})
	s.expect("base", files{"d/f": "in", "in": "in"})
	if got := s.tree.List("base", "out").Links; !maps.Equal(got, files{"outfile": out + "/f", "outdir": out}) {
		t.Errorf("unfollowed links %q", got)
	}

	s.restart(Config{Envs: base("r"), UnlistLinks: true})
	s.expect("base", files{"d/f": "in", "outdir/f": "out"})
	if _, served := s.tree.Stat("base", "in"); !served {
		t.Error("an unlisted link is not served")
	}
}

// Each edit keeps the size, and follows the scan before it at once.
func TestNoEditIsMissed(t *testing.T) {
	s := newSite(t, Config{Envs: base("current")}, files{"v0/a": "000", "v0/d/e/b": "000", "far/hard": "000", "far/soft": "000", "far/dir/c": "000"})
	s.must(os.Symlink("v0", "current"), os.Link("far/hard", "v0/hard"), os.Symlink("../far/soft", "v0/soft"), os.Symlink("../far/dir", "v0/dir"))
	want := files{"a": "000", "d/e/b": "000", "hard": "000", "soft": "000", "dir/c": "000"}
	onDisk := files{"a": "v0/a", "d/e/b": "v0/d/e/b", "hard": "far/hard", "soft": "far/soft", "dir/c": "far/dir/c"}
	names, random := slices.Sorted(maps.Keys(want)), rand.New(rand.NewPCG(3, 4))
	for i := range 200 {
		s.expect("base", want)
		name := names[random.IntN(len(names))]
		info, err := os.Stat(onDisk[name])
		want[name] = fmt.Sprintf("%03d", i)
		s.write(files{onDisk[name]: want[name]})
		s.must(err, os.Chtimes(onDisk[name], info.ModTime(), info.ModTime()))
	}
	s.write(files{"v1/a": "new"})
	s.must(os.Symlink("v1", "next"), os.Rename("next", "current"))
	s.expect("base", files{"a": "new"})
	s.must(os.Chmod("v1/a", 0o700))
	s.scan()
	if info, _ := s.tree.Stat("base", "a"); info.Mode != 0o100700 {
		t.Errorf("mode %o after chmod", info.Mode)
	}
}

func TestAnUnchangedScanStoresNothing(t *testing.T) {
	config := Config{Envs: base("r")}
	s := newSite(t, config, files{"r/a": "a", "r/large": strings.Repeat("x", 2*tree.PackSize)})
	s.scan()
	hash, puts, walked := s.tree.Hash(), s.blobs.Puts(), s.scanner.last
	if walked.began = walked.began.AddDate(1, 0, 0); isLocal(".") && !walked.unsure {
		if s.scan(); s.scanner.last != walked {
			t.Error("walked although the kernel reported nothing")
		}
	}
	s.restart(config)
	if s.scan(); s.tree.Hash() != hash || s.blobs.Puts() != puts {
		t.Errorf("stored %d blobs after a restart", s.blobs.Puts()-puts)
	}
}

func TestAMissingRootKeepsItsContent(t *testing.T) {
	config := Config{Envs: base("one", "two")}
	s := newSite(t, config, files{"one/a": "a", "two/d/b": "b"})
	s.scan()
	s.must(os.RemoveAll("two"))
	s.write(files{"one/a": "edited"})
	for range 2 {
		s.expect("base", files{"a": "edited", "d/b": "b"})
		if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "cannot read two (no such file or directory)") {
			t.Errorf("warned %q", s.warnings)
		}
		s.restart(config)
	}
	s.scan()
	s.write(files{"two/c": "c"})
	if s.expect("base", files{"a": "edited", "c": "c"}); s.warnings != nil {
		t.Errorf("still warns %q", s.warnings)
	}
}

func TestAnOversizedFileKeepsItsContent(t *testing.T) {
	s := newSite(t, Config{Envs: base("r")}, files{"r/image": "small"})
	s.scan()
	s.must(os.Truncate("r/image", tree.MaxFileSize+1))
	if s.expect("base", files{"image": "small"}); len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "r/image (it is larger than") {
		t.Errorf("warned %q", s.warnings)
	}
}

func TestAnEditOutlivesAFailedScan(t *testing.T) {
	s := newSite(t, Config{Envs: base("r")}, files{"r/a": "old"})
	s.scan()
	s.write(files{"r/a": "new"})
	s.blobs.SetDown(true)
	if _, _, err := s.scanner.Scan(t.Context(), s.tree); !errors.Is(err, treetest.ErrDown) {
		t.Fatalf("got %v", err)
	}
	s.blobs.SetDown(false)
	s.expect("base", files{"a": "new"})
}

func TestAFileThatChangesWhileReadStaysTrueToItsHash(t *testing.T) {
	s := newSite(t, Config{Envs: base("r")}, files{"r/a": "first"})
	s.scan()
	stop := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			default:
				if err := os.WriteFile("r/a", []byte(strings.Repeat(fmt.Sprint(i%10), tree.PackSize+i%2)), 0o644); err != nil {
					t.Error(err)
					return
				}
			}
		}
	})
	for range 10 {
		s.scan()
		info, _ := s.tree.Stat("base", "a")
		if data, err := s.tree.ReadFile(t.Context(), "base", "a"); err != nil || tree.HashOf(data) != info.Hash {
			t.Errorf("read %d bytes of %d: %v", len(data), info.Size, err)
		}
	}
	close(stop)
	writer.Wait()
	s.write(files{"r/a": "last"})
	s.expect("base", files{"a": "last"})
}
