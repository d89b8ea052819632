package tree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/internal/value"
)

// PackSize is the most that one pack holds, unpacked.
const PackSize = 1 << 20

// What a [Cache] keeps in memory.
const (
	cachedPackBytes = 12 * PackSize
	cachedTrees     = 8
)

// Fetch returns the blob that has a hash.
type Fetch func(ctx context.Context, hash string) ([]byte, error)

// Put stores a blob under its [HashOf].
type Put func(ctx context.Context, blob []byte) error

// ErrDamaged marks a blob that does not match its hash.
var ErrDamaged = errors.New("damaged: its content does not match its hash")

// HashOf names a blob: its SHA-256, in hex.
func HashOf(blob []byte) string {
	sum := sha256.Sum256(blob)
	return hex.EncodeToString(sum[:])
}

// ValidHash reports whether hash has the form that [HashOf] gives.
func ValidHash(hash string) bool {
	return len(hash) == 2*sha256.Size && strings.Trim(hash, "0123456789abcdef") == ""
}

// Cache opens trees, and keeps the latest few along with 12 MiB of their
// unpacked packs. It is safe for concurrent use, and fetches a blob once
// however many callers wait for it.
type Cache struct {
	fetch   Fetch
	loading keylock.Set
	trees   *lru.Cache[string, *Tree]
	packs   *lru.Cache[pack, []byte]
}

// NewCache returns a cache over a source of blobs.
func NewCache(fetch Fetch) *Cache {
	return &Cache{fetch: fetch, trees: lru.New[string, *Tree](cachedTrees), packs: lru.New[pack, []byte](cachedPackBytes)}
}

// Open returns the tree whose manifest has that hash. The hash "" gives the
// empty tree: a base environment with no files, and Salt's default options.
func (c *Cache) Open(ctx context.Context, hash string) (*Tree, error) {
	if t, ok := c.trees.Get(hash); ok {
		return t, nil
	}
	unlock, err := c.loading.Lock(ctx, hash)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if t, ok := c.trees.Get(hash); ok {
		return t, nil
	}
	t, err := c.loadTree(ctx, hash)
	if err != nil {
		return nil, fmt.Errorf("open tree %.12s: %w", hash, err)
	}
	t.hash, t.cache = hash, c
	c.trees.Put(hash, t, 1)
	return t, nil
}

func (c *Cache) loadTree(ctx context.Context, hash string) (*Tree, error) {
	if hash == "" {
		options, err := value.Pack(value.MapOf("file_roots", value.MapOf("base", value.NewList()), "renderer", "jinja|yaml", "state_top", "top.sls"))
		return &Tree{envs: []Env{{Name: "base"}}, options: options}, err
	}
	data, err := c.load(ctx, hash, maxManifest)
	if err != nil {
		return nil, err
	}
	return decode(data)
}

// read returns a content's bytes from offset to the end of the pack that holds them.
func (c *Cache) read(ctx context.Context, file content, offset int64) ([]byte, error) {
	if offset >= file.size {
		return nil, nil
	}
	i := int(offset / PackSize)
	data, err := c.unpacked(ctx, file.packs[i])
	if err != nil {
		return nil, fmt.Errorf("read pack %.12s: %w", file.packs[i].Hash, err)
	}
	start, end := file.span(i)
	return data[start+int(offset%PackSize) : end], nil
}

func (c *Cache) unpacked(ctx context.Context, p pack) ([]byte, error) {
	if data, ok := c.packs.Get(p); ok {
		return data, nil
	}
	unlock, err := c.loading.Lock(ctx, p.Hash)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if data, ok := c.packs.Get(p); ok {
		return data, nil
	}
	data, err := c.load(ctx, p.Hash, p.Size)
	if err != nil {
		return nil, err
	}
	if len(data) != p.Size {
		return nil, fmt.Errorf("it holds %d bytes, and its manifest says %d", len(data), p.Size)
	}
	const overhead = 256
	c.packs.Put(p, data, cap(data)+overhead)
	return data, nil
}

// load fetches, verifies and unpacks a blob.
func (c *Cache) load(ctx context.Context, hash string, limit int) ([]byte, error) {
	if !ValidHash(hash) {
		return nil, errors.New("that is not a SHA-256 hash")
	}
	blob, err := c.fetch(ctx, hash)
	if err != nil {
		return nil, err
	}
	if HashOf(blob) != hash {
		return nil, ErrDamaged
	}
	return squeeze.Expand(blob, limit)
}
