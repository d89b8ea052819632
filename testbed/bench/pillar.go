//go:build linux

package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simminion"
)

//go:embed testdata/pillar
var testdata embed.FS

// comparePillar has each minion ask for its pillar once. No two have the same
// grains, so no cache of results can help.
func comparePillar(ctx context.Context, s *settings) ([]row, error) {
	type figures struct {
		perRequest time.Duration
		sample     *value.Map
	}
	salt, brine, err := withMaster(ctx, s, s.requests, func(ctx context.Context, m *master) (f figures, err error) {
		tree, _ := fs.Sub(testdata, "testdata/pillar")
		if err := os.CopyFS(m.Join("pillar"), tree); err != nil {
			return f, err
		}
		if err := m.each(func(minion *simminion.Minion) error { return minion.SignIn(ctx) }); err != nil {
			return f, err
		}
		for range 2 * atOnce { // reaches each of Salt's workers
			if f.sample, err = m.fleet[0].Pillar(ctx, simminion.HostGrains("sample", 0)); err != nil {
				return f, err
			}
		}
		total, err := m.Cost(ctx, func() error { return m.each(func(minion *simminion.Minion) error { return askPillar(ctx, minion) }) })
		f.perRequest = total / time.Duration(s.requests)
		return f, err
	})
	if err == nil && !s.alone && !value.Equal(salt.sample, brine.sample) {
		err = fmt.Errorf("the pillars differ:\nSalt:  %s\nBrine: %s", value.Repr(salt.sample), value.Repr(brine.sample))
	}
	return []row{compared("Server CPU per pillar request", milliseconds(salt.perRequest), milliseconds(brine.perRequest), 30)}, err
}

func askPillar(ctx context.Context, minion *simminion.Minion) error {
	pillar, err := minion.Pillar(ctx, minion.Grains)
	if err == nil && (pillar.Has("_errors") || pillar.Map("host").Get("memory") != minion.Grains.Get("mem_total")) {
		return fmt.Errorf("%s got the pillar %.500s", minion.ID, value.Repr(pillar))
	}
	return err
}
