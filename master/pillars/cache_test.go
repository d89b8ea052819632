package pillars

import (
	"testing"
	"testing/synctest"
	"time"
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
