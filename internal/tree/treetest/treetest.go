// Package treetest makes trees in memory, for tests.
package treetest

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/tree"
)

// Blobs is a blob store in memory that counts its use. The zero value is ready.
type Blobs struct {
	mu    sync.Mutex
	blobs map[string][]byte
	puts  int
	down  bool
}

// ErrDown is the error of a store that is down.
var ErrDown = errors.New("the blob store is down")

// Put is a [tree.Put].
func (b *Blobs) Put(_ context.Context, blob []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down {
		return ErrDown
	}
	if b.blobs == nil {
		b.blobs = map[string][]byte{}
	}
	b.blobs[tree.HashOf(blob)] = blob
	b.puts++
	return nil
}

// Fetch is a [tree.Fetch].
func (b *Blobs) Fetch(_ context.Context, hash string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	blob, ok := b.blobs[hash]
	switch {
	case b.down:
		return nil, ErrDown
	case !ok:
		return nil, fs.ErrNotExist
	}
	return blob, nil
}

// SetDown makes every call fail, or work again.
func (b *Blobs) SetDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = down
}

// Puts counts the blobs stored, repeats included.
func (b *Blobs) Puts() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.puts
}

// Build stores a tree whose base environment holds files, by path.
func (b *Blobs) Build(t testing.TB, files map[string]string, earlier ...*tree.Tree) *tree.Tree {
	t.Helper()
	var entries []tree.Entry
	for path := range files {
		entries = append(entries, tree.Entry{Path: path, Mode: tree.ModeFile | 0o644})
	}
	entries = tree.Overlay(entries)
	builder := tree.NewCache(b.Fetch).NewBuilder(b.Put, earlier...)
	for i, e := range entries {
		var err error
		if entries[i].Sum, err = builder.Add(t.Context(), strings.NewReader(files[e.Path])); err != nil {
			t.Fatal(err)
		}
	}
	built, err := builder.Finish(t.Context(), []tree.Env{{Name: "base", Entries: entries}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return built
}

// Contents reads every listed file of an environment that has content.
func Contents(t testing.TB, from *tree.Tree, env string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, path := range from.List(env, "").Files {
		data, err := from.ReadFile(t.Context(), env, path)
		if _, served := from.Stat(env, path); !served {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		files[path] = string(data)
	}
	return files
}
