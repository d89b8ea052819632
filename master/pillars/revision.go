package pillars

import (
	"context"
	"io/fs"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/master/revision"
)

// Revision is all that pillar is rendered from.
type Revision struct {
	// Digest changes whenever Settings or Disk do.
	Digest   string
	Settings *saltconf.Master
	// Disk holds the folders that Settings names for pillar, and nothing else.
	Disk fs.FS
	// States is what salt:// means to a template's functions.
	States *tree.Tree
}

// From returns the [Config.Open] for a store. It rescans live folders for the
// newest revision, and serves the last good one if that fails.
func From(store *revision.Store) func(context.Context, string) (Revision, error) {
	return func(ctx context.Context, id string) (opened Revision, err error) {
		var r revision.Revision
		if id == "" {
			r, _ = store.Refresh(ctx) // the store reports failed scans itself
		} else if r, err = store.Get(ctx, id); err != nil {
			return Revision{}, err
		}
		opened.Digest = r.ForRelay().Pillar
		if opened.Settings, err = store.Settings(ctx, r); err != nil {
			return Revision{}, err
		}
		if opened.Disk, err = store.PillarSources(ctx, r); err != nil {
			return Revision{}, err
		}
		opened.States, err = store.States(ctx, r)
		return opened, err
	}
}
