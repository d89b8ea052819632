package pillars

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/pillar"
)

// Bounds on the pillar that is kept for targets.
const (
	CacheBytes = 128 << 20
	// WorldLife is how long a pillar is kept if a command or a runner had a part
	// in it, since nothing tells when their answers change.
	WorldLife = 5 * time.Minute

	entryOverhead = 256
)

// cache holds each node's last good pillar.
type cache struct{ entries *lru.Cache[slot, entry] }

func newCache() cache { return cache{lru.New[slot, entry](CacheBytes)} }

// slot keeps a pillar that was rendered inside another apart, since it saw less.
type slot struct {
	id    string
	inner bool
}

// inputs is what must be the same for an entry to serve.
type inputs struct {
	revision, site string
	envs           envs
	grains         [sha256.Size]byte
}

type cacheKey struct {
	slot
	inputs
	states string // matters only if the render read them
}

type entry struct {
	key cacheKey
	rendered
	made time.Time
}

func (v *View) keyOf(ctx context.Context, request pillar.Request, grains value.Packed) cacheKey {
	return cacheKey{
		slot{request.ID, depthOf(ctx) > 0},
		inputs{v.revision.Digest, request.Site, envsOf(request), sha256.Sum256(grains)},
		v.revision.States.Hash(),
	}
}

func (c cache) get(key cacheKey) (rendered, bool) {
	e, ok := c.entries.Get(key.slot)
	stale := e.states && e.key.states != key.states || e.world && time.Since(e.made) > WorldLife
	return e.rendered, ok && e.key.inputs == key.inputs && !stale
}

// put keeps a good pillar. A failed one ends what was kept before it.
func (c cache) put(key cacheKey, got rendered) {
	if got.err != nil {
		c.drop(key.id)
		return
	}
	c.entries.Put(key.slot, entry{key, got, time.Now()}, len(got.packed)+entryOverhead)
}

func (c cache) drop(id string) {
	c.entries.Delete(slot{id, false})
	c.entries.Delete(slot{id, true})
}

// Drop makes this master render a node's pillar anew for the next target.
func (s *Service) Drop(id string) { s.cache.drop(id) }
