package tree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/internal/value"
)

// A shared pack is loose when less than an eighth of PackSize is still in use.
// Each edit leaves one, so beyond maxLoose they are gathered into full ones.
const (
	looseBytes = PackSize / 8
	maxLoose   = 32
)

// Builder makes one tree: add the contents, then call [Builder.Finish]. It
// serves one goroutine, and is of no use after an error from its [Put].
type Builder struct {
	cache   *Cache
	put     Put
	earlier []*Tree
	added   map[Sum]content
	stored  map[string]bool // the blobs that need no putting; filled on first use

	open   []byte // the shared pack that is being filled
	inOpen []Sum
	chunk  bytes.Buffer
}

// NewBuilder starts a tree that takes what contents it can from earlier ones,
// whose blobs must stay stored.
func (c *Cache) NewBuilder(put Put, earlier ...*Tree) *Builder {
	return &Builder{cache: c, put: put, earlier: earlier, added: map[Sum]content{}}
}

func (b *Builder) find(sum Sum) (content, bool) {
	if c, ok := b.added[sum]; ok {
		return c, true
	}
	for _, t := range b.earlier {
		if c, ok := t.contents[sum]; ok {
			return c, true
		}
	}
	return content{}, false
}

// Has reports whether a content needs no adding.
func (b *Builder) Has(sum Sum) bool {
	_, ok := b.find(sum)
	return ok
}

// Add stores all that r holds, and returns the sum for its [Entry].
func (b *Builder) Add(ctx context.Context, r io.Reader) (Sum, error) {
	if err := b.next(r); err != nil {
		return Sum{}, err
	}
	if b.chunk.Len() == PackSize {
		return b.addLarge(ctx, r)
	}
	sum := Sum(sha256.Sum256(b.chunk.Bytes()))
	if b.Has(sum) {
		return sum, nil
	}
	return sum, b.addSmall(ctx, sum, b.chunk.Bytes())
}

func (b *Builder) next(r io.Reader) error {
	b.chunk.Reset()
	_, err := b.chunk.ReadFrom(io.LimitReader(r, PackSize))
	return err
}

func (b *Builder) addSmall(ctx context.Context, sum Sum, data []byte) error {
	if len(data) == 0 {
		b.added[sum] = content{}
		return nil
	}
	if len(b.open)+len(data) > PackSize {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.added[sum] = content{size: int64(len(data)), offset: len(b.open)}
	b.open, b.inOpen = append(b.open, data...), append(b.inOpen, sum)
	return nil
}

// addLarge cuts a file at fixed offsets, so one that grows or is changed in
// place keeps its other packs.
func (b *Builder) addLarge(ctx context.Context, r io.Reader) (Sum, error) {
	var c content
	hash := sha256.New()
	for b.chunk.Len() > 0 {
		if c.size += int64(b.chunk.Len()); c.size > MaxFileSize {
			return Sum{}, fmt.Errorf("it is larger than %d GiB, the limit for one file", MaxFileSize>>30)
		}
		hash.Write(b.chunk.Bytes())
		p, err := b.store(ctx, b.chunk.Bytes())
		if err != nil {
			return Sum{}, err
		}
		c.packs = append(c.packs, p)
		if err := b.next(r); err != nil {
			return Sum{}, err
		}
	}
	sum := Sum(hash.Sum(nil))
	if !b.Has(sum) {
		b.added[sum] = c
	}
	return sum, nil
}

func (b *Builder) flush(ctx context.Context) error {
	if len(b.open) == 0 {
		return nil
	}
	p, err := b.store(ctx, b.open)
	if err != nil {
		return err
	}
	packs := []pack{p}
	for _, sum := range b.inOpen {
		c := b.added[sum]
		c.packs = packs
		b.added[sum] = c
	}
	b.open, b.inOpen = b.open[:0], b.inOpen[:0]
	return nil
}

// StoreError is a failure of a builder's [Put], as opposed to one of its input.
type StoreError struct{ Err error }

func (e *StoreError) Error() string { return "store a pack: " + e.Err.Error() }

func (e *StoreError) Unwrap() error { return e.Err }

func (b *Builder) store(ctx context.Context, data []byte) (pack, error) {
	blob := squeeze.Compress(data)
	p := pack{Hash: HashOf(blob), Size: len(data)}
	if b.stored == nil {
		b.stored = map[string]bool{}
		for _, t := range b.earlier {
			for _, hash := range t.Blobs() {
				b.stored[hash] = true
			}
		}
	}
	if !b.stored[p.Hash] {
		if err := b.put(ctx, blob); err != nil {
			return pack{}, &StoreError{err}
		}
		b.stored[p.Hash] = true
	}
	return p, nil
}

// Finish stores the manifest, and returns the tree, which owns envs. If an
// earlier tree has the same environments and options, that is the result.
func (b *Builder) Finish(ctx context.Context, envs []Env, options value.Packed) (*Tree, error) {
	for _, t := range b.earlier {
		if bytes.Equal(t.options, options) && slices.EqualFunc(t.envs, envs, Env.equal) {
			return t, nil
		}
	}
	if err := b.repack(ctx, envs); err != nil {
		return nil, err
	}
	if err := b.flush(ctx); err != nil {
		return nil, err
	}
	t := &Tree{cache: b.cache, envs: envs, options: options, contents: maps.Collect(b.contents(envs))}
	if err := t.check(); err != nil {
		return nil, err
	}
	data, err := encode(t)
	if err != nil {
		return nil, err
	}
	stored, err := b.store(ctx, data)
	if err != nil {
		return nil, err
	}
	t.hash = stored.Hash
	b.cache.trees.Put(t.hash, t, 1)
	return t, nil
}

// repack moves small files out of packs that are mostly dead, and out of loose
// ones once those are many. It runs only for a builder that added something:
// merging trees must not copy their contents.
func (b *Builder) repack(ctx context.Context, envs []Env) error {
	if len(b.added) == 0 {
		return nil
	}
	live := map[pack]int64{}
	for _, c := range b.contents(envs) {
		if len(c.packs) == 1 {
			live[c.packs[0]] += c.size
		}
	}
	loose := 0
	for _, used := range live {
		if used < looseBytes {
			loose++
		}
	}
	for sum, c := range b.contents(envs) {
		if len(c.packs) != 1 {
			continue
		}
		used := live[c.packs[0]]
		if mostlyDead := int64(c.packs[0].Size)-used > max(used, looseBytes); !mostlyDead && (used >= looseBytes || loose <= maxLoose) {
			continue
		}
		data, err := b.cache.read(ctx, c, 0)
		if err != nil {
			continue // it can stay where it is
		}
		if err := b.addSmall(ctx, sum, data); err != nil {
			return err
		}
	}
	return nil
}

// contents yields the known contents of envs.
func (b *Builder) contents(envs []Env) iter.Seq2[Sum, content] {
	return func(yield func(Sum, content) bool) {
		for sum := range sums(envs) {
			if c, ok := b.find(sum); ok && !yield(sum, c) {
				return
			}
		}
	}
}

// sums yields the sum of each file in envs once, in order of first use.
func sums(envs []Env) iter.Seq[Sum] {
	return func(yield func(Sum) bool) {
		seen := map[Sum]bool{}
		for _, env := range envs {
			for _, e := range env.Entries {
				if !e.IsFile() || seen[e.Sum] {
					continue
				}
				if seen[e.Sum] = true; !yield(e.Sum) {
					return
				}
			}
		}
	}
}
