package cluster

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/master/cluster/archive"
)

// Backup writes an [archive] of all that the masters share, the cluster's keys included,
// while they go on working. Without a quorum it holds what this master has, and says so.
func (c *Cluster) Backup(ctx context.Context, to io.Writer) error {
	stale := c.Group.Sync(ctx) != nil
	w, hashes, err := c.backUpState(to, stale)
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		data, err := c.Blobs.Get(ctx, hash)
		if errors.Is(err, blobs.ErrNotFound) {
			err = w.Missing(hash)
		} else if err == nil {
			err = w.Blob(hash, data)
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

// backUpState begins the archive, and gives the blobs that the state needed just before or just after it was copied.
func (c *Cluster) backUpState(to io.Writer, stale bool) (*archive.Writer, []string, error) {
	before := c.Blobs.Kept()
	state, size, err := c.Group.Export()
	if err != nil {
		return nil, nil, err
	}
	defer state.Close()
	hashes := append(before, c.Blobs.Kept()...)
	slices.Sort(hashes)
	w, err := archive.NewWriter(to, archive.Manifest{
		Made: time.Now(), Master: c.id.Name, Stale: stale, Generation: c.id.Generation, CA: c.id.CA.Raw, Secrets: c.keys.encoded,
	}, state, size)
	return w, slices.Compact(hashes), err
}
