// Package tree is an immutable, content-addressed set of Salt environments.
//
// A tree is named by the hash of its manifest, a blob that lists every path and
// says where each file's content lies. Contents are in packs: zstd blobs of
// about [PackSize], which small files share and large files span. A tree that
// is built after another keeps its packs, so only changes are stored and sent.
//
// Read a tree with [Cache.Open]. Make one with a [Builder], or with the
// packages scan (from folders) and archive (from a tar stream).
package tree

import (
	"context"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// AnyEnv is the environment that stands in for those that a tree lacks.
const AnyEnv = "__env__"

// MaxReadFile is the size of the largest file that [Tree.ReadFile] returns.
const MaxReadFile = 64 << 20

// Tree is one opened tree. It is safe for concurrent use.
type Tree struct {
	hash     string
	cache    *Cache
	envs     []Env
	options  value.Packed
	contents map[Sum]content
}

var _ endpoint.Files = (*Tree)(nil)

// Hash names the tree. That of the empty tree is "".
func (t *Tree) Hash() string { return t.hash }

// Options returns Salt's reply to _master_opts.
func (t *Tree) Options() value.Packed { return t.options }

// Envs lists the environments, in the order that they were given.
func (t *Tree) Envs() []string {
	names := make([]string, 0, len(t.envs))
	for _, env := range t.envs {
		if !env.Unlisted {
			names = append(names, env.Name)
		}
	}
	return names
}

// All returns every environment, listed or not. The caller must not change them.
func (t *Tree) All() []Env { return t.envs }

// Env finds the environment that serves a name: its own, or else [AnyEnv].
// The caller must not change it.
func (t *Tree) Env(name string) (env Env, found bool) {
	for _, candidate := range t.envs {
		switch candidate.Name {
		case name:
			return candidate, true
		case AnyEnv:
			env, found = candidate, true
		}
	}
	return env, found
}

// List returns the paths that begin with prefix. As in Salt, the prefix is
// plain text, less any slashes at its ends: "web" also matches "webmail/a".
func (t *Tree) List(env, prefix string) endpoint.Listing {
	var listing endpoint.Listing
	found, _ := t.Env(env)
	for _, e := range found.Under(strings.Trim(prefix, "/")) {
		switch {
		case e.Unlisted:
			continue
		case !e.IsDir():
			listing.Files = append(listing.Files, e.Path)
		case e.Empty:
			listing.EmptyDirs = append(listing.EmptyDirs, e.Path)
			fallthrough
		default:
			listing.Dirs = append(listing.Dirs, e.Path)
		}
		if e.Link != "" {
			if listing.Links == nil {
				listing.Links = map[string]string{}
			}
			listing.Links[e.Path] = e.Link
		}
	}
	return listing
}

func (t *Tree) file(env, name string) (Entry, bool) {
	found, _ := t.Env(env)
	// Manifests hold only clean, relative paths, so no other kind can match.
	return found.File(path.Clean(name))
}

// Stat describes a file, and reports whether there is one.
func (t *Tree) Stat(env, name string) (endpoint.FileInfo, bool) {
	e, ok := t.file(env, name)
	if !ok {
		return endpoint.FileInfo{}, false
	}
	return endpoint.FileInfo{Size: t.contents[e.Sum].size, Mode: e.Mode, Hash: hex.EncodeToString(e.Sum[:])}, true
}

func (t *Tree) content(env, name string) (content, error) {
	e, ok := t.file(env, name)
	if !ok {
		return content{}, fmt.Errorf("%.200q in environment %.80q: %w", name, env, fs.ErrNotExist)
	}
	return t.contents[e.Sum], nil
}

// Read returns up to limit bytes from offset, and never more than one pack
// holds. The caller must not change them.
func (t *Tree) Read(ctx context.Context, env, name string, offset int64, limit int) ([]byte, error) {
	c, err := t.content(env, name)
	if err != nil {
		return nil, err
	}
	if offset < 0 || limit <= 0 {
		return nil, fmt.Errorf("cannot read %d bytes at offset %d of %s", limit, offset, name)
	}
	data, err := t.cache.read(ctx, c, offset)
	n := min(len(data), limit)
	return data[:n:n], err
}

// ReadFile returns a copy of a whole file. If there is none, the error wraps
// [fs.ErrNotExist].
func (t *Tree) ReadFile(ctx context.Context, env, name string) ([]byte, error) {
	c, err := t.content(env, name)
	if err != nil {
		return nil, err
	}
	if c.size > MaxReadFile {
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit for a file that is read whole", name, MaxReadFile>>20)
	}
	whole := make([]byte, 0, c.size)
	for int64(len(whole)) < c.size {
		data, err := t.cache.read(ctx, c, int64(len(whole)))
		if err != nil {
			return nil, err
		}
		whole = append(whole, data...)
	}
	return whole, nil
}

// Sums lists the contents that the tree holds, in no order.
func (t *Tree) Sums() []Sum { return slices.Collect(maps.Keys(t.contents)) }

// Packs lists, in order, the packs that hold files of up to maxFileSize bytes.
func (t *Tree) Packs(maxFileSize int64) []string {
	var hashes []string
	for _, c := range t.contents {
		if c.size <= maxFileSize {
			for _, p := range c.packs {
				hashes = append(hashes, p.Hash)
			}
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// Blobs lists all that the tree is made of: its packs and its manifest.
func (t *Tree) Blobs() []string {
	if t.hash == "" {
		return nil
	}
	return append(t.Packs(MaxFileSize), t.hash)
}

// Ahead lists up to n of the packs that a reader of a file needs after the one
// that holds offset.
func (t *Tree) Ahead(env, name string, offset int64, n int) []string {
	c, _ := t.content(env, name)
	var hashes []string
	for i := offset/PackSize + 1; i > 0 && i < int64(len(c.packs)) && len(hashes) < n; i++ {
		hashes = append(hashes, c.packs[i].Hash)
	}
	return hashes
}
