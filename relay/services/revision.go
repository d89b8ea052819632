package services

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/relay/uplink"
)

const holdRetry = 5 * time.Second

const revisionTable = spool.Table[revisions]("revisions")

type revisions struct {
	Newest sitewire.Revision `cbor:"1,keyasint"`
	Held   sitewire.Revision `cbor:"2,keyasint"` // its files and each node's pillar are on disk
	// Dropped counts the pillars that the spool had no room for, and Mended those that were fetched again.
	Dropped uint64 `cbor:"3,keyasint,omitempty"`
	Mended  uint64 `cbor:"4,keyasint,omitempty"`
	// Bad tells of the pillars of Held that did not render.
	Bad sitewire.BadPillars `cbor:"5,keyasint,omitzero"`
}

func (r revisions) lacksPillar() bool {
	return r.Newest.Pillar != r.Held.Pillar || r.Dropped != r.Mended
}

func (s *Services) knownRevisions() revisions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revisions
}

func (s *Services) updateRevisions(update func(*revisions)) spool.Receipt {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.revisions)
	s.changed.Fire()
	var change spool.Change
	revisionTable.Put(&change, "site", s.revisions)
	return s.Spool.Commit(&change)
}

// SetRevision takes the newest revision from a master.
func (s *Services) SetRevision(newest sitewire.Revision) {
	s.updateRevisions(func(r *revisions) { r.Newest = newest })
}

// Holding is the revision that the site could serve if it were cut off, and the pillars that it lacks of it.
func (s *Services) Holding() (string, sitewire.BadPillars) {
	known := s.knownRevisions()
	return known.Held.ID, known.Bad
}

// Files implements [endpoint.Site].
func (s *Services) Files(ctx context.Context, id string) (endpoint.Files, error) {
	revision, pinned := s.Dispatcher.Pinned(id)
	if !pinned {
		var err error
		if revision, err = s.unpinned(ctx); err != nil {
			return nil, err
		}
	}
	files, err := s.Trees.Open(ctx, revision.States)
	if err != nil || s.Dispatcher.MayReadRed(id) {
		return files, err
	}
	return s.Withhold(ctx, revision.States, files)
}

func (s *Services) unpinned(ctx context.Context) (sitewire.Revision, error) {
	known := s.knownRevisions()
	var err error
	if known.Newest.Live || known.Newest.ID == "" {
		err = s.Uplink.Call(ctx, sitewire.RevisionCall, nil, &known.Newest)
	}
	if known.Held.ID != "" && (errors.Is(err, uplink.ErrDown) || !s.Uplink.Up()) {
		return known.Held, nil
	}
	return known.Newest, err
}

// holdRevisions fetches each new revision's files, and the pillar that goes with it.
func (s *Services) holdRevisions(ctx context.Context) {
	checked := false // the files may have been damaged while the relay was down
	for {
		changed, relinked := s.changed.Next(), s.Uplink.Changed.Next()
		var retry <-chan time.Time
		if known := s.knownRevisions(); (!checked && known.Held.ID != "" || known.Newest != known.Held || known.lacksPillar()) && s.Uplink.Up() {
			err := s.hold(ctx, known)
			if checked = checked || err == nil; err != nil && ctx.Err() == nil {
				s.Log.Warn("cannot fetch the newest revision; the one before stays in use while cut off", "error", err)
				changed, retry = nil, time.After(holdRetry) // the attempt itself may have made a change
			}
		}
		select {
		case <-changed:
		case <-relinked:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Services) hold(ctx context.Context, known revisions) error {
	if !s.Embedded {
		if err := s.Trees.Hold(ctx, known.Newest.States); err != nil {
			return err
		}
		if err := s.holdPillars(ctx, &known); err != nil {
			return err
		}
		// Whoever hears that the revision is held may count on the disk.
		if err := s.Spool.Commit(&spool.Change{}).Wait(ctx); err != nil {
			return err
		}
	}
	defer s.Uplink.Announce()
	return s.updateRevisions(func(r *revisions) { r.Held, r.Mended, r.Bad = known.Newest, known.Dropped, known.Bad }).Wait(ctx)
}

func (s *Services) holdPillars(ctx context.Context, known *revisions) (err error) {
	if !known.lacksPillar() {
		return nil
	}
	if err := s.Spool.Admit(spool.Work); err != nil {
		return err
	}
	if known.Bad, err = s.refreshPillars(ctx, known.Newest.ID); err != nil {
		return err
	}
	if s.knownRevisions().Dropped != known.Dropped {
		return errors.New("the spool has no room for every node's pillar: give it a larger limit")
	}
	return nil
}
