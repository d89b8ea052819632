package master

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/saltcache"
)

// importsAtOnce lets raft batch the entries of an import.
const importsAtOnce = 64

// ImportCache takes over the grains and the mine that a salt-master has cached, for
// the accepted nodes whose grains are not known. Targets, pillar and mine.get then
// work before a minion has reported, and for one that is away.
func (m *Master) ImportCache(ctx context.Context, cachedir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(importsAtOnce)
	for _, id := range m.Fleet.IDs() {
		if !m.Fleet.HasGrains(id) {
			group.Go(func() error { return m.importNode(ctx, cachedir, id) })
		}
	}
	return group.Wait()
}

func (m *Master) importNode(ctx context.Context, cachedir, id string) error {
	grains, shared := saltcache.Read(cachedir, id)
	if load, err := value.Pack(value.MapOf("data", shared.Clone())); err == nil && shared.Len() > 0 {
		if _, err := m.mine.Answer(ctx, sitewire.NodeRequest{ID: id, Command: "_mine", Load: load}); err != nil {
			return err
		}
	}
	if packed, err := value.Pack(grains.Clone()); err == nil && grains.Len() > 0 && len(packed) <= fleet.MaxGrains {
		return m.Fleet.SetGrains(ctx, id, packed)
	}
	return nil
}
