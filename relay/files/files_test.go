package files

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/treetest"
)

const roomy = 1 << 30

func noise(seed byte, size int) string {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func start(t *testing.T, dir string, maxBytes int64, fetch tree.Fetch) *Store {
	t.Helper()
	s, err := New(dir, maxBytes, fetch)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// download reads a file as a node does.
func download(t *testing.T, s *Store, from *tree.Tree, path string) (string, error) {
	files, err := s.Open(t.Context(), from.Hash())
	var whole []byte
	for err == nil {
		var chunk []byte
		if chunk, err = files.Read(t.Context(), "base", path, int64(len(whole)), 256<<10); len(chunk) == 0 {
			break
		}
		whole = append(whole, chunk...)
	}
	return string(whole), err
}

func expect(t *testing.T, s *Store, from *tree.Tree, path, want string) {
	t.Helper()
	if got, err := download(t, s, from, path); err != nil || got != want {
		t.Errorf("%s: %d bytes of %d, %v", path, len(got), len(want), err)
	}
}

func TestEachBlobCrossesTheLinkOnceAndLargeFilesReadAhead(t *testing.T) {
	var masters treetest.Blobs
	large := noise(1, 5*tree.PackSize)
	states := masters.Build(t, map[string]string{"large": large})
	// This also makes the process's zstd coders, which must not belong to the bubble.
	if treetest.Contents(t, states, "base")["large"] != large {
		t.Fatal("the tree reads back wrong")
	}
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		crossings := map[string]int{}
		s := start(t, t.TempDir(), roomy, func(ctx context.Context, hash string) ([]byte, error) {
			time.Sleep(time.Second) // one round trip, in simulated time
			mu.Lock()
			defer mu.Unlock()
			crossings[hash]++
			return masters.Fetch(ctx, hash)
		})
		began := time.Now()
		var nodes sync.WaitGroup
		for range 10 {
			nodes.Go(func() { expect(t, s, states, "large", large) })
		}
		nodes.Wait()
		if trips := time.Since(began) / time.Second; trips != 2 {
			t.Errorf("%d round trips, want one for the manifest and one for the packs", trips)
		}
		for _, hash := range states.Blobs() {
			if n := crossings[hash]; n != 1 {
				t.Errorf("%.12s was fetched %d times", hash, n)
			}
		}
	})
}

func TestABrokenTransferResumesAfterARestart(t *testing.T) {
	var masters treetest.Blobs
	large := noise(1, 5*tree.PackSize)
	states := masters.Build(t, map[string]string{"large": large})
	var mu sync.Mutex
	crossings, left := map[string]int{}, 3 // the manifest and two packs
	fetch := func(ctx context.Context, hash string) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		if left == 0 {
			return nil, treetest.ErrDown
		}
		left--
		crossings[hash]++
		return masters.Fetch(ctx, hash)
	}
	if treetest.Contents(t, states, "base")["large"] != large { // makes the zstd coders outside the bubble
		t.Fatal("the tree reads back wrong")
	}
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		if _, err := download(t, start(t, dir, roomy, fetch), states, "large"); !errors.Is(err, treetest.ErrDown) {
			t.Fatalf("over a link that broke: %v", err)
		}
		synctest.Wait()
		left = len(states.Blobs())
		expect(t, start(t, dir, roomy, fetch), states, "large", large)
		synctest.Wait()
		for _, hash := range states.Blobs() {
			if n := crossings[hash]; n != 1 {
				t.Errorf("%.12s crossed the link %d times", hash, n)
			}
		}
	})
}

func TestAHeldTreeIsServedAfterARestartWithNoLink(t *testing.T) {
	var masters treetest.Blobs
	states := masters.Build(t, map[string]string{"top.sls": "base: {}", "large": noise(1, MaxHeldFile+1)})
	dir := t.TempDir()
	if err := start(t, dir, roomy, masters.Fetch).Hold(t.Context(), states.Hash()); err != nil {
		t.Fatal(err)
	}
	masters.SetDown(true)
	s := start(t, dir, roomy, masters.Fetch)
	if err := s.Hold(t.Context(), states.Hash()); err != nil {
		t.Error(err)
	}
	expect(t, s, states, "top.sls", "base: {}")
	if _, err := download(t, s, states, "large"); !errors.Is(err, treetest.ErrDown) {
		t.Errorf("a large file that nobody asked for gave %v", err)
	}
}

func TestDamageIsNeverServed(t *testing.T) {
	var masters treetest.Blobs
	states := masters.Build(t, map[string]string{"a": "text"})
	dir := t.TempDir()
	for _, hash := range states.Blobs() {
		if err := os.WriteFile(filepath.Join(dir, hash), []byte("rot"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	garbled := start(t, dir, roomy, func(context.Context, string) ([]byte, error) { return []byte("noise"), nil })
	if _, err := download(t, garbled, states, "a"); !errors.Is(err, tree.ErrDamaged) {
		t.Errorf("a garbled link gave %v", err)
	}
	if err := start(t, dir, roomy, masters.Fetch).Hold(t.Context(), states.Hash()); err != nil {
		t.Fatal(err)
	}
	masters.SetDown(true)
	expect(t, start(t, dir, roomy, masters.Fetch), states, "a", "text")
}

func TestTheFolderIsBoundedAndSparesWhatIsHeld(t *testing.T) {
	const limit = 3 << 20
	var masters treetest.Blobs
	large := noise(1, 6*tree.PackSize)
	states := masters.Build(t, map[string]string{"a": "text", "large": large})
	dir := t.TempDir()
	if err := start(t, dir, limit, masters.Fetch).Hold(t.Context(), states.Hash()); err != nil {
		t.Fatal(err)
	}
	s := start(t, dir, limit, masters.Fetch)
	expect(t, s, states, "large", large)
	bloated := masters.Build(t, map[string]string{"1": noise(2, 1e6), "2": noise(3, 1e6), "3": noise(4, 1e6), "4": noise(5, 1e6)})
	if err := s.Hold(t.Context(), bloated.Hash()); err == nil || !strings.Contains(err.Error(), "more than the 3 MiB") {
		t.Errorf("holding too much gave %v", err)
	}
	expect(t, s, bloated, "4", noise(5, 1e6))
	s.Close()

	entries, _ := os.ReadDir(dir)
	var used int64
	for _, entry := range entries {
		info, _ := entry.Info()
		used += info.Size()
	}
	if used > limit {
		t.Errorf("the folder holds %d bytes", used)
	}
	masters.SetDown(true)
	expect(t, start(t, dir, limit, masters.Fetch), states, "a", "text")
}

func TestWithoutAFolder(t *testing.T) {
	var masters treetest.Blobs
	states := masters.Build(t, map[string]string{"a": "text"})
	s := start(t, "", 0, masters.Fetch)
	if err := s.Hold(t.Context(), states.Hash()); err != nil {
		t.Fatal(err)
	}
	expect(t, s, states, "a", "text")
	if empty, err := s.Open(t.Context(), ""); err != nil || empty.Envs()[0] != "base" {
		t.Errorf("the empty tree: %v", err)
	}
}

func TestOnlyAHashNamesABlob(t *testing.T) {
	dir := t.TempDir()
	outside := filepath.Join(dir, "identity")
	store, err := New(filepath.Join(dir, "files"), 1<<20, nil)
	if err := errors.Join(err, os.WriteFile(outside, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if _, err := store.Blob(t.Context(), "../identity"); err == nil {
		t.Error("a path was taken for a hash")
	}
	if _, err := os.Stat(outside); err != nil {
		t.Error(err)
	}
}
