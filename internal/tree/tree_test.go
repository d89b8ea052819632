package tree_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/treetest"
)

func noise(seed byte, size int) string {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func reopen(t *testing.T, blobs *treetest.Blobs, built *tree.Tree) *tree.Tree {
	t.Helper()
	opened, err := tree.NewCache(blobs.Fetch).Open(t.Context(), built.Hash())
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

func TestFilesOfEverySizeReadBack(t *testing.T) {
	files := map[string]string{"not utf-8 \xff": "name"}
	for i, size := range []int{0, 1, 700 << 10, 600 << 10, tree.PackSize - 1, tree.PackSize, tree.PackSize + 1, 2*tree.PackSize + 5} {
		files[fmt.Sprint(size)] = noise(byte(i), size)
	}
	var blobs treetest.Blobs
	opened := reopen(t, &blobs, blobs.Build(t, files))
	for name, want := range files {
		var got []byte
		for {
			chunk, err := opened.Read(t.Context(), "base", name, int64(len(got)), 300_001)
			if err != nil || len(chunk) > 300_001 {
				t.Fatalf("%s: %d bytes, %v", name, len(chunk), err)
			}
			if got = append(got, chunk...); len(chunk) == 0 {
				break
			}
		}
		info, _ := opened.Stat("base", name)
		if string(got) != want || info != (endpoint.FileInfo{Size: int64(len(want)), Mode: 0o100644, Hash: tree.HashOf([]byte(want))}) {
			t.Errorf("%s: read %d bytes, stat %+v", name, len(got), info)
		}
	}
	if _, err := opened.Read(t.Context(), "base", "1", -1, 1); err == nil {
		t.Error("read at a negative offset")
	}
}

func TestOnlyPathsInsideCanBeNamed(t *testing.T) {
	built := new(treetest.Blobs).Build(t, map[string]string{"web/init.sls": "x", "webmail.sls": "y", "db.sls": "z"})
	for name, want := range map[string]bool{
		"web/init.sls": true, "./web//init.sls": true, "web": false, "": false, "/web/init.sls": false, "../base/db.sls": false,
	} {
		if _, err := built.ReadFile(t.Context(), "base", name); want != (err == nil) || !want && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: %v", name, err)
		}
	}
	if got := built.List("base", "/web/").Files; !slices.Equal(got, []string{"web/init.sls", "webmail.sls"}) {
		t.Errorf("listed %q", got)
	}
	if got := built.List("other", ""); !reflect.DeepEqual(got, endpoint.Listing{}) {
		t.Errorf("an unknown environment lists %v", got)
	}
}

func TestAnEditStoresOnlyItself(t *testing.T) {
	var blobs treetest.Blobs
	files := map[string]string{"a": noise(1, 5000), "b": noise(2, 5000), "large": noise(3, 3*tree.PackSize)}
	first := blobs.Build(t, files)
	if again := blobs.Build(t, files, first); again != first {
		t.Error("the same files made another tree")
	}
	files["a"], files["moved"] = "edited", files["b"]
	before := blobs.Puts()
	second := blobs.Build(t, files, first)
	if stored := blobs.Puts() - before; stored != 2 {
		t.Errorf("stored %d blobs, want one pack and the manifest", stored)
	}
	if !maps.Equal(treetest.Contents(t, reopen(t, &blobs, second), "base"), files) {
		t.Error("the second tree reads back wrong")
	}
}

func TestManyEditsLeaveFewPacks(t *testing.T) {
	var blobs treetest.Blobs
	random := rand.New(rand.NewPCG(1, 2))
	files := map[string]string{"kept": "kept", "bulky": noise(0, 900<<10)}
	latest := blobs.Build(t, files)
	bulky := latest.Packs(tree.MaxFileSize)[0]
	delete(files, "bulky")
	for i := range 200 {
		files[fmt.Sprint(random.IntN(120))] = noise(byte(i), 1+random.IntN(2000))
		latest = blobs.Build(t, files, latest)
		if packs := latest.Packs(tree.MaxFileSize); len(packs) > 34 || slices.Contains(packs, bulky) {
			t.Fatalf("after %d edits: %d packs; the dead one is kept: %v", i+1, len(packs), slices.Contains(packs, bulky))
		}
	}
	if !maps.Equal(treetest.Contents(t, reopen(t, &blobs, latest), "base"), files) {
		t.Error("the last tree reads back wrong")
	}
}

func TestTheFirstTreeWinsAMerge(t *testing.T) {
	var blobs treetest.Blobs
	upper := blobs.Build(t, map[string]string{"both": "upper", "a": "a"})
	lower := blobs.Build(t, map[string]string{"both": "lower", "b": "b"})
	merged, err := tree.NewCache(blobs.Fetch).NewBuilder(blobs.Put, upper, lower).Finish(t.Context(), tree.MergeEnvs(upper, lower), nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := treetest.Contents(t, merged, "base"); !maps.Equal(got, map[string]string{"both": "upper", "a": "a", "b": "b"}) {
		t.Errorf("merged to %q", got)
	}
}

func TestBadManifestsAreRefused(t *testing.T) {
	type m = map[int]any
	sum, hash := make([]byte, 32), strings.Repeat("a", 64)
	file := func(path string) []m { return []m{{1: "base", 2: []m{{1: path, 2: tree.ModeFile}}}} }
	for want, manifest := range map[string]m{
		"upgrade Brine":     {1: 2},
		"not a path inside": {1: 1, 2: file("../a"), 5: []m{{1: sum}}},
		"has no content":    {1: 1, 2: file("a")},
		"outside its packs": {1: 1, 2: file("a"), 4: []m{{1: hash, 2: 10}}, 5: []m{{1: sum, 2: 8, 3: []int{0}, 4: 3}}},
		"":                  {1: 1, 2: file("a"), 5: []m{{1: sum}}, 99: "from a later release"},
	} {
		data, _ := cbor.Marshal(manifest)
		blob := squeeze.Compress(data)
		_, err := tree.NewCache(func(context.Context, string) ([]byte, error) { return blob, nil }).Open(t.Context(), tree.HashOf(blob))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := tree.NewCache(func(context.Context, string) ([]byte, error) { return []byte("other"), nil }).Open(t.Context(), hash)
	if !errors.Is(err, tree.ErrDamaged) {
		t.Errorf("a blob with the wrong hash gave %v", err)
	}
}

func FuzzManifest(f *testing.F) {
	var blobs treetest.Blobs
	stored, _ := blobs.Fetch(f.Context(), blobs.Build(f, map[string]string{"a": "one", "b/c": "two"}).Hash())
	seed, _ := squeeze.Expand(stored, 1<<20)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, manifest []byte) {
		blob := squeeze.Compress(manifest)
		opened, err := tree.NewCache(func(ctx context.Context, hash string) ([]byte, error) {
			if hash == tree.HashOf(blob) {
				return blob, nil
			}
			return blobs.Fetch(ctx, hash)
		}).Open(t.Context(), tree.HashOf(blob))
		if err != nil {
			return
		}
		for _, name := range opened.List("base", "").Files {
			info, _ := opened.Stat("base", name)
			if data, err := opened.ReadFile(t.Context(), "base", name); err == nil && int64(len(data)) != info.Size {
				t.Errorf("%s: read %d bytes of %d", name, len(data), info.Size)
			}
		}
	})
}
