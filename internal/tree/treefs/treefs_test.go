package treefs_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/treefs"
	"github.com/brinemesh/brine/internal/tree/treetest"
)

// mount builds a tree whose files hold their own paths. A name that ends in a slash is a folder.
func mount(t *testing.T, blobs *treetest.Blobs, dir string, names ...string) treefs.Mount {
	builder := tree.NewCache(blobs.Fetch).NewBuilder(blobs.Put)
	var entries []tree.Entry
	for _, name := range names {
		if name, isDir := strings.CutSuffix(name, "/"); isDir {
			entries = append(entries, tree.Entry{Path: name, Mode: tree.ModeDir | 0o755})
			continue
		}
		sum, err := builder.Add(t.Context(), strings.NewReader(dir+" "+name))
		if err != nil {
			t.Fatal(err)
		}
		entries = append(entries, tree.Entry{Path: name, Mode: tree.ModeFile | 0o644, Sum: sum})
	}
	built, err := builder.Finish(t.Context(), []tree.Env{{Name: "e", Entries: tree.Overlay(entries)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return treefs.Mount{Dir: dir, Tree: built, Env: "e"}
}

func TestMountsMakeOneDisk(t *testing.T) {
	var blobs treetest.Blobs
	disk := treefs.New(t.Context(), []treefs.Mount{
		mount(t, &blobs, "/srv/pillar", "top.sls", "web/", "web/init.sls", "web.sls", "stack/", "stack/hidden"),
		mount(t, &blobs, "/srv/pillar/stack", "a.cfg"),
		mount(t, &blobs, "opt/hosts", "db1"),
	})
	if err := fstest.TestFS(disk, "srv/pillar/top.sls", "srv/pillar/web/init.sls", "srv/pillar/stack/a.cfg", "opt/hosts/db1"); err != nil {
		t.Error(err)
	}
	if data, err := disk.ReadFile("srv/pillar/stack/a.cfg"); string(data) != "/srv/pillar/stack a.cfg" {
		t.Errorf("read %q, %v", data, err)
	}
	for _, name := range []string{"etc/passwd", "srv/pillar/we", "srv/pillarx/top.sls", "srv/pillar/stack/hidden"} {
		if _, err := disk.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFileThatCannotBeFetchedIsNotTakenForMissing(t *testing.T) {
	var blobs treetest.Blobs
	disk := treefs.New(t.Context(), []treefs.Mount{mount(t, &blobs, "/", "top.sls")})
	blobs.SetDown(true)
	if _, err := disk.ReadFile("top.sls"); !errors.Is(err, treetest.ErrDown) || errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}
