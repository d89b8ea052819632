package pillars

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
)

func TestOnlyPillarFromCommandsGrowsOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, fromFiles, fromCommand := newCache(), cacheKey{slot: slot{id: "a"}}, cacheKey{slot: slot{id: "b"}}
		c.put(fromFiles, rendered{})
		c.put(fromCommand, rendered{uses: uses{world: true}})
		for _, want := range []bool{true, false} {
			time.Sleep(WorldLife * 2 / 3)
			_, hasFiles := c.get(fromFiles)
			if _, hasCommand := c.get(fromCommand); !hasFiles || hasCommand != want {
				t.Errorf("kept: %v and %v, want true and %v", hasFiles, hasCommand, want)
			}
		}
	})
}

func TestThePillarOfANodeGoesWithItsKey(t *testing.T) {
	s, key := &Service{cache: newCache()}, cacheKey{slot: slot{id: "a"}}
	var remove consensus.Command[string, struct{}]
	clustertest.One(t, func(c *cluster.Cluster) {
		remove = consensus.Define(c.Group, "remove", func(tx *consensus.Tx, id string) (struct{}, error) {
			s.Forget(tx, id)
			return struct{}{}, nil
		})
	})
	s.cache.put(key, rendered{})
	_, err := remove.Submit(t.Context(), "a")
	if _, kept := s.cache.get(key); kept || err != nil {
		t.Errorf("kept: %v, %v", kept, err)
	}
}
