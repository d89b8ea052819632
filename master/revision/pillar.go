package revision

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/treefs"
)

// publishedPillar is where published pillar seems to lie, in a folder for each environment.
const publishedPillar = "/published"

// Settings returns the Salt options that hold in a revision, and so on every
// master alike: those of the master with the folders, or else Salt's defaults.
// Their pillar_roots describe [Store.PillarSources]. The caller must not change them.
func (s *Store) Settings(ctx context.Context, r Revision) (*saltconf.Master, error) {
	if r.ID == emptyID && s.conf != nil {
		return s.conf, nil // they are about to be recorded
	}
	key := r.pillarDigest()
	if settings, ok := s.settings.Get(key); ok {
		return settings, nil
	}
	published, folders, err := s.pillarTrees(ctx, r)
	if err != nil {
		return nil, err
	}
	settings, err := s.settingsOf(folders)
	if err != nil {
		return nil, fmt.Errorf("read the options of revision %s: %w", r.ID, err)
	}
	roots := slices.Clone(settings.PillarRoots)
	for _, env := range envsOf(published) {
		root := saltconf.Root{Env: env.Name, Dirs: append([]string{path.Join(publishedPillar, env.Name)}, roots.Dirs(env.Name)...)}
		if i := slices.IndexFunc(roots, func(r saltconf.Root) bool { return r.Env == env.Name }); i >= 0 {
			roots[i] = root
		} else {
			roots = append(roots, root)
		}
	}
	settings.SetPillarRoots(roots)
	s.settings.Put(key, settings, 1)
	return settings, nil
}

// PillarSources returns the files that a revision's pillar is compiled from, as
// a disk that holds nothing else. Reading it ends with ctx.
func (s *Store) PillarSources(ctx context.Context, r Revision) (fs.FS, error) {
	published, folders, err := s.pillarTrees(ctx, r)
	if err != nil {
		return nil, err
	}
	all := append(mounts(published, publishedPillar), mounts(folders, "/")...)
	for _, source := range r.Supplied() {
		if source.Pillar == "" {
			continue
		}
		t, err := s.trees.Open(ctx, source.Pillar)
		if err != nil {
			return nil, err
		}
		all = append(all, mounts(t, saltconf.GitPillarDir(source.Name))...)
	}
	return treefs.New(ctx, all), nil
}

func mounts(t *tree.Tree, under string) []treefs.Mount {
	var all []treefs.Mount
	for _, env := range envsOf(t) {
		if len(env.Entries) > 0 { // else the folder may well be missing
			all = append(all, treefs.Mount{Dir: path.Join(under, env.Name), Tree: t, Env: env.Name})
		}
	}
	return all
}

func (s *Store) pillarTrees(ctx context.Context, r Revision) (published, folders *tree.Tree, err error) {
	if published, err = s.trees.Open(ctx, r.Source(Published).Pillar); err == nil {
		folders, err = s.trees.Open(ctx, r.Source(Folders).Pillar)
	}
	return published, folders, err
}

// envsOf returns a source's environments. One that is absent has none, not even base.
func envsOf(t *tree.Tree) []tree.Env {
	if t.Hash() == "" {
		return nil
	}
	return t.All()
}
