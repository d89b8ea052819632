package projects

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/revision"
)

// firstSyncPatience is how long requests wait for remotes that have never been synced.
const firstSyncPatience = 10 * time.Second

// stamp changes whenever the sources to serve may have.
type stamp struct {
	version uint64
	// settings is the tree that holds Salt's options.
	settings string
}

func (s *Service) stamp() (now stamp, caught bool) {
	now = stamp{s.version.Load(), s.config.Revisions.Current().Source(revision.Folders).Pillar}
	s.mu.Lock()
	defer s.mu.Unlock()
	return now, now == s.caught
}

// Catch brings the current revision in line with the tables. On a master that does not lead, it does nothing.
func (s *Service) Catch(ctx context.Context) error {
	if _, caught := s.stamp(); caught || !s.config.Group.IsLeader() {
		return nil
	}
	if err := s.awaitFirstSyncs(ctx); err != nil {
		return err
	}
	return s.serve(ctx)
}

// awaitFirstSyncs keeps the first nodes of a new master from finding no states and a broken pillar.
func (s *Service) awaitFirstSyncs(ctx context.Context) error {
	remotes, err := s.remotes(ctx)
	waiting, cancel := context.WithTimeout(ctx, firstSyncPatience)
	defer cancel()
	_ = s.attempted.Until(waiting, func() bool { // a slow remote is served once it has come
		return !slices.ContainsFunc(remotes, func(p project) bool { return s.lastChecked(p.name).IsZero() && s.row(p.name).Served == 0 })
	})
	return cmp.Or(err, ctx.Err())
}

func (s *Service) serve(ctx context.Context) error {
	unlock, err := s.turns.Lock(ctx, catching)
	if err != nil {
		return err
	}
	defer unlock()
	now, caught := s.stamp()
	if caught {
		return nil
	}
	sources, err := s.sources(ctx)
	if err == nil {
		_, err = s.config.Revisions.Supply(ctx, sources)
	}
	if err != nil {
		return fmt.Errorf("serve the states from Git and the saved ones: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.caught = now
	return nil
}

// sources lists what is to be served, in order: Salt's remotes, saved states, and
// projects from the oldest on.
func (s *Service) sources(ctx context.Context) (sources []revision.Source, err error) {
	remotes, err := s.remotes(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range remotes {
		r := s.row(p.name)
		switch served, ok := r.release(r.Served); {
		case !ok:
		case p.remote.Role == saltconf.GitPillar:
			sources = append(sources, revision.Source{Name: p.name, Pillar: served.Tree})
		default:
			sources = append(sources, revision.Source{Name: p.name, States: served.Tree, Ahead: p.settings.GitfsFirst(), Joins: p.remote.Fallback == ""})
		}
	}
	saved, err := s.savedTree(ctx)
	if saved != "" {
		sources = append(sources, revision.Source{Name: savedSource, States: saved})
	}
	return append(sources, s.projectSources()...), err
}

func (s *Service) projectSources() (sources []revision.Source) {
	ranks := map[string]uint64{}
	s.config.Group.View(func(tx *consensus.Tx) {
		for name, r := range rows.Scan(tx, "", "") {
			if served, ok := r.release(r.Served); ok && !isRemote(name) {
				sources, ranks[sourceOf(name)] = append(sources, revision.Source{Name: sourceOf(name), States: served.Tree}), r.Rank
			}
		}
	})
	slices.SortFunc(sources, func(a, b revision.Source) int { return cmp.Compare(ranks[a.Name], ranks[b.Name]) })
	return sources
}

// Warnings names the projects whose latest sync failed.
func (s *Service) Warnings() (warnings []string) {
	s.config.Group.View(func(tx *consensus.Tx) {
		for name, r := range rows.Scan(tx, "", "") {
			if r.Error != "" {
				warnings = append(warnings, fmt.Sprintf("the latest sync of %s failed: %s", sourceOf(name), r.Error))
			}
		}
	})
	return warnings
}
