package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/archive"
)

const maxEnvName = 255

// ErrRefused is wrapped by the error for a publication that is at fault itself.
var ErrRefused = errors.New("nothing was published")

// Publication says what to do with an archive.
type Publication struct {
	// Env is the saltenv and pillarenv to replace; base unless set.
	Env string
	// AllowEmpty lets a part without files withdraw what was published before.
	AllowEmpty bool
	// DropFolders drops the last copy of folders that no master scans any more.
	DropFolders bool
}

// Outcome is what a publication did.
type Outcome struct {
	Revision       Revision
	States, Pillar Difference
}

// Difference counts the files of an environment that a publication changed.
type Difference struct {
	Added, Changed, Removed int
	// Hidden names the files of the folders that published ones now stand in for.
	Hidden []string
}

// Contents lists, by an archive's part, the contents that it may name without carrying them.
func (s *Store) Contents(ctx context.Context) (map[string][]tree.Sum, error) {
	parts, err := s.parts(ctx, s.Current())
	contents := map[string][]tree.Sum{}
	for name, p := range parts {
		contents[name] = append(p.published.Sums(), p.folders.Sums()...)
	}
	return contents, err
}

// Publish replaces one environment of the published source with the parts of an
// archive, in one step. A part that the archive lacks stays as it was.
func (s *Store) Publish(ctx context.Context, request Publication, r io.Reader) (Outcome, error) {
	request.Env = cmp.Or(request.Env, "base")
	if err := CheckEnv(request.Env); err != nil {
		return Outcome{}, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err := s.group.Sync(ctx); err != nil {
		return Outcome{}, err
	}
	from, err := s.Refresh(ctx)
	if err != nil {
		return Outcome{}, err
	}
	uploads, err := s.receive(ctx, from, request.Env, r)
	if err != nil {
		return Outcome{}, err
	}
	var outcome Outcome
	outcome.Revision, err = s.change(ctx, func(from Revision) (published, folders Source, err error) {
		published, folders = from.Source(Published), from.Source(Folders)
		parts, err := s.parts(ctx, from)
		if err == nil && request.DropFolders {
			folders, err = s.dropFolders(ctx, folders, parts[archive.Pillar].folders)
		}
		if upload := uploads[archive.States]; upload != nil && err == nil {
			published.States, outcome.States, err = s.replace(ctx, request, parts[archive.States], upload)
		}
		if upload := uploads[archive.Pillar]; upload != nil && err == nil {
			published.Pillar, outcome.Pillar, err = s.replace(ctx, request, parts[archive.Pillar], upload)
		}
		return published, folders, err
	})
	return outcome, err
}

// CheckEnv refuses what cannot name an environment.
func CheckEnv(name string) error {
	odd := func(r rune) bool { return r == '/' || r == '\\' || r == unicode.ReplacementChar || !unicode.IsPrint(r) }
	if name == "." || name == ".." || name == tree.AnyEnv || len(name) > maxEnvName || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%.80q cannot name an environment: use up to %d bytes of printable text without slashes", name, maxEnvName)
	}
	return nil
}

// part is the states or the pillar of a revision.
type part struct {
	name               string
	published, folders *tree.Tree
	live               bool // the folders are still scanned
	// envs names the environments of folders that serve one, in order.
	envs func(env string) []string
}

func (s *Store) parts(ctx context.Context, r Revision) (map[string]part, error) {
	live := r.Source(Folders).Master != ""
	states := part{name: archive.States, live: live, envs: func(env string) []string { return []string{env} }}
	pillar := part{name: archive.Pillar, live: live}
	var errs [3]error
	states.published, errs[0] = s.trees.Open(ctx, r.Source(Published).States)
	states.folders, errs[1] = s.trees.Open(ctx, r.Source(Folders).States)
	pillar.published, pillar.folders, errs[2] = s.pillarTrees(ctx, r)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	settings, err := s.settingsOf(pillar.folders)
	if err != nil {
		return nil, err
	}
	pillar.envs = func(env string) (dirs []string) {
		for _, dir := range settings.PillarRoots.Dirs(env) {
			dirs = append(dirs, path.Clean(dir))
		}
		return dirs
	}
	return map[string]part{states.name: states, pillar.name: pillar}, nil
}

// inFolders returns what the folders alone would serve as an environment.
func (p part) inFolders(env string) tree.Env {
	var layers [][]tree.Entry
	for _, name := range p.envs(env) {
		found, _ := p.folders.Env(name)
		layers = append(layers, found.Entries)
	}
	return tree.Env{Entries: tree.Overlay(layers...)}
}

// receive stores each part of an archive as a tree of one environment.
func (s *Store) receive(ctx context.Context, from Revision, env string, r io.Reader) (map[string]*tree.Tree, error) {
	parts, err := s.parts(ctx, from)
	if err != nil {
		return nil, err
	}
	builders := map[string]*tree.Builder{}
	for name, p := range parts {
		builders[name] = s.trees.NewBuilder(s.put, p.published, p.folders)
	}
	entries, err := archive.Read(ctx, r, builders)
	switch {
	case errors.Is(err, archive.ErrInvalid):
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	case err != nil:
		return nil, err
	case len(entries) == 0:
		return nil, fmt.Errorf("%w: the archive has neither the folder %s nor %s", ErrRefused, archive.States, archive.Pillar)
	}
	uploads := map[string]*tree.Tree{}
	for name := range entries {
		if uploads[name], err = builders[name].Finish(ctx, []tree.Env{{Name: env, Entries: entries[name]}}, nil); err != nil {
			return nil, err
		}
	}
	return uploads, nil
}

// replace returns the hash of a published tree in which upload is the environment.
func (s *Store) replace(ctx context.Context, request Publication, p part, upload *tree.Tree) (string, Difference, error) {
	before, _ := p.published.Env(request.Env)
	after, _ := upload.Env(request.Env)
	if !hasFiles(after) && hasFiles(before) && !request.AllowEmpty {
		return "", Difference{}, fmt.Errorf("%w: the %s folder has no files, so all that was published as %s would go; if that is meant, add --allow-empty",
			ErrRefused, p.name, request.Env)
	}
	var beneath tree.Env
	if !request.DropFolders {
		beneath = p.inFolders(request.Env)
	}
	if p.live {
		// What the folders serve already is left to them, so that its edits stay live.
		after.Entries = slices.DeleteFunc(slices.Clone(after.Entries), func(e tree.Entry) bool { return holds(beneath, e) })
	}
	difference := compare(over(before, p.inFolders(request.Env)), over(after, beneath))
	for _, e := range after.Entries {
		if _, hides := beneath.File(e.Path); hides && p.live {
			difference.Hidden = append(difference.Hidden, e.Path)
		}
	}
	envs := slices.DeleteFunc(slices.Clone(envsOf(p.published)), func(env tree.Env) bool { return env.Name == request.Env })
	if len(after.Entries) > 0 {
		envs = append(envs, after)
	}
	if len(envs) == 0 {
		return "", difference, nil
	}
	slices.SortFunc(envs, byName)
	replaced, err := s.trees.NewBuilder(s.put, p.published, upload).Finish(ctx, envs, nil)
	if err != nil {
		return "", Difference{}, err
	}
	return replaced.Hash(), difference, nil
}

// dropFolders empties a source, but for its options.
func (s *Store) dropFolders(ctx context.Context, folders Source, pillar *tree.Tree) (Source, error) {
	if folders.Master != "" {
		return folders, fmt.Errorf("%w: %s still serves its folders; remove that master first, or run it as `brine master`", ErrRefused, folders.Master)
	}
	if folders.Pillar == "" {
		return folders, nil
	}
	options, err := s.trees.NewBuilder(s.put, pillar).Finish(ctx, nil, pillar.Options())
	if err != nil {
		return folders, err
	}
	return Source{Name: Folders, Pillar: options.Hash()}, nil
}

func hasFiles(env tree.Env) bool { return slices.ContainsFunc(env.Entries, tree.Entry.IsFile) }

func over(top, bottom tree.Env) tree.Env {
	return tree.Env{Entries: tree.Overlay(top.Entries, bottom.Entries)}
}

// holds reports whether env has a path of the same type and content.
func holds(env tree.Env, e tree.Entry) bool {
	same := env.Under(e.Path)
	return len(same) > 0 && same[0].Path == e.Path && same[0].IsDir() == e.IsDir() && same[0].Sum == e.Sum
}

func compare(before, after tree.Env) (d Difference) {
	for _, e := range after.Entries {
		switch was, ok := before.File(e.Path); {
		case !e.IsFile():
		case !ok:
			d.Added++
		case was.Sum != e.Sum || was.Mode != e.Mode:
			d.Changed++
		}
	}
	for _, e := range before.Entries {
		if _, stays := after.File(e.Path); e.IsFile() && !stays {
			d.Removed++
		}
	}
	return d
}
