package projects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gitrepo"
	"github.com/brinemesh/brine/policy/access"
)

// syncTimeout bounds the fetching of one sync.
const syncTimeout = 10 * time.Minute

// Sync fetches a project, and publishes it if it does that by itself.
func (s *Service) Sync(ctx context.Context, name string) (client.GitProject, error) {
	p, err := s.find(ctx, name)
	if err != nil {
		return client.GitProject{}, err
	}
	if p.remote == nil && !p.item.Enabled {
		// Its url would let whoever saved it read any repository that the masters can.
		if err := caller.Of(ctx).Need(access.Admin, "sync "+name+", which is not enabled"); err != nil {
			return client.GitProject{}, s.config.Audit.Refuse(ctx, err, "git.sync", name)
		}
	}
	_, err = s.sync(ctx, p)
	return s.show(p), err
}

// sync reports whether it fetched anything new.
func (s *Service) sync(ctx context.Context, p project) (fresh bool, err error) {
	unlock, err := s.syncing.Lock(ctx, p.name)
	if err != nil {
		return false, err
	}
	defer unlock()
	defer s.noteChecked(p.name)
	before := s.row(p.name)
	u := update{Name: p.name, Spec: p.item.Hash}
	var failure error
	if u.Snapshot, failure = s.fetch(ctx, p, before.Synced); ctx.Err() != nil {
		return false, ctx.Err()
	} else if failure != nil {
		u.Error = failure.Error()
		failure = apierr.Invalid("%s was not synced, and what is published stays: %v", p.name, failure)
	}
	if fresh = u.Snapshot.Tree != ""; fresh || u.Error != before.Error {
		u.By = audit.By(ctx)
		if _, err := s.synced.Submit(ctx, u); err != nil {
			return false, cmp.Or(failure, err)
		}
	}
	// After a failure, what is synced may be from a spec that no admin approved.
	if after := s.row(p.name); p.publishesItself() && (failure == nil || fresh) && after.Decided != after.Synced.key() {
		err = s.publish(ctx, p, after.Synced, true)
	}
	return fresh, cmp.Or(failure, err)
}

func (s *Service) noteChecked(name string) {
	s.mu.Lock()
	s.checked[name] = time.Now()
	s.mu.Unlock()
	s.attempted.Fire()
}

// fetch gives the zero snapshot if the repository has nothing new. It gives one
// with an error if some environments had to stay as they were.
func (s *Service) fetch(ctx context.Context, p project, before snapshot) (snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, syncTimeout, fmt.Errorf("it took more than %v", syncTimeout))
	defer cancel()
	remote, err := s.remoteFor(p)
	if err != nil {
		return snapshot{}, err
	}
	repo, err := gitrepo.Open(ctx, remote, s.config.Scratch)
	if err != nil {
		return snapshot{}, err
	}
	defer repo.Close()
	f := fetching{repo: repo, before: before, lenient: p.remote != nil && p.remote.Role == saltconf.GitFS}
	if p.remote != nil {
		f.wanted, err = remoteParts(p.remote, repo, before.Parts)
	} else {
		f.wanted, err = partsOf(p.item.Spec, repo)
	}
	if err != nil || maps.Equal(f.wanted, before.Parts) {
		return snapshot{}, err
	}
	if f.earlier, err = s.config.Revisions.Tree(ctx, before.Tree); err != nil {
		// Its blobs are lost, and fetching everything is the way to mend that.
		if f.earlier, err = s.config.Revisions.Tree(ctx, ""); err != nil {
			return snapshot{}, err
		}
		f.before = snapshot{}
	}
	f.builder = s.config.Revisions.NewBuilder(f.earlier)
	after, err := f.run(ctx)
	if err == nil && p.remote == nil && p.publishesItself() {
		if err := s.keepsAState(ctx, f.earlier, after); err != nil {
			return snapshot{}, err
		}
	}
	if after.Tree == before.Tree && maps.Equal(after.Parts, before.Parts) {
		return snapshot{}, err
	}
	return after, err
}

// keepsAState refuses a commit that has no SLS left, as when they have moved to another folder and a README has not.
func (s *Service) keepsAState(ctx context.Context, earlier *tree.Tree, next snapshot) error {
	after, err := s.config.Revisions.Tree(ctx, next.Tree)
	if err == nil && hasStates(earlier) && !hasStates(after) {
		return fmt.Errorf("commit %.12s has no states left in the folder: if they have moved, change the project's folder; to withdraw them, turn auto_publish off and review", next.Commit.ID)
	}
	return err
}

func hasStates(t *tree.Tree) bool {
	return slices.ContainsFunc(t.All(), func(env tree.Env) bool {
		return slices.ContainsFunc(env.Entries, func(e tree.Entry) bool { return path.Ext(e.Path) == ".sls" })
	})
}

func (s *Service) remoteFor(p project) (gitrepo.Remote, error) {
	if p.remote != nil {
		return accessTo(p.remote, p.settings.BrineGitBytes)
	}
	spec, err := s.projects.Unsealed(p.item)
	return remoteOf(spec), err
}

// fetching makes the snapshot of some parts, and fetches those that the one before lacks.
type fetching struct {
	repo    *gitrepo.Repo
	wanted  map[string]part
	before  snapshot
	earlier *tree.Tree
	builder *tree.Builder
	// lenient lets an environment that has never had files be without any, as gitfs does.
	lenient bool
}

func (f *fetching) run(ctx context.Context) (snapshot, error) {
	names := slices.Sorted(maps.Keys(f.wanted))
	first := names[max(0, slices.Index(names, "base"))]
	var ids []string
	for _, name := range names {
		if f.wanted[name] != f.before.Parts[name] {
			ids = append(ids, f.wanted[name].ID)
		}
	}
	if err := f.repo.Fetch(ctx, ids...); err != nil {
		return snapshot{}, err
	}
	after := snapshot{Commit: f.before.Commit, Parts: map[string]part{}}
	var envs []tree.Env
	var failures []error
	for _, name := range names {
		env, fetched := f.earlierEnv(name)
		if wanted := f.wanted[name]; wanted != fetched {
			folder, commit, err := f.read(ctx, wanted, len(env.Entries) > 0)
			if err != nil && (len(names) == 1 || errors.As(err, new(*tree.StoreError))) {
				return snapshot{}, err
			} else if err != nil {
				failures = append(failures, fmt.Errorf("environment %s: %w", name, err))
			} else if env.Entries, fetched = folder.Entries, wanted; name == first {
				after.Commit, after.Submodules = commit, folder.Submodules[:min(len(folder.Submodules), maxNames)]
			}
		}
		if fetched != (part{}) {
			envs, after.Parts[name] = append(envs, env), fetched
		}
	}
	failure := errors.Join(failures[:min(len(failures), 3)]...)
	if len(envs) == 0 {
		return snapshot{}, failure
	}
	t, err := f.builder.Finish(ctx, envs, nil)
	if err != nil {
		return snapshot{}, err
	}
	after.Tree = t.Hash()
	return after, failure
}

func (f *fetching) earlierEnv(name string) (tree.Env, part) {
	fetched, had := f.before.Parts[name]
	if env, _ := f.earlier.Env(name); had {
		return env, fetched
	}
	return tree.Env{Name: name, Unlisted: name == tree.AnyEnv}, part{}
}

func (f *fetching) read(ctx context.Context, p part, hadFiles bool) (gitrepo.Folder, gitrepo.Commit, error) {
	commit, err := f.repo.Commit(p.ID)
	if err != nil {
		return gitrepo.Folder{}, commit, err
	}
	folder, err := f.repo.Files(ctx, p.ID, p.Folder, f.builder)
	if err == nil && len(folder.Entries) == 0 {
		err = fmt.Errorf("commit %.12s %w with files", commit.ID, gitrepo.ErrNoFolder)
	}
	if errors.Is(err, gitrepo.ErrNoFolder) && f.lenient && !hadFiles {
		return gitrepo.Folder{}, commit, nil
	}
	folder.Entries = mount(folder.Entries, p.Mountpoint)
	return folder, commit, err
}

// mount moves entries below a folder.
func mount(entries []tree.Entry, under string) []tree.Entry {
	if under == "" {
		return entries
	}
	for i := range entries {
		entries[i].Path = path.Join(under, entries[i].Path)
	}
	for dir := under; dir != "."; dir = path.Dir(dir) {
		entries = append(entries, tree.Entry{Path: dir, Mode: tree.ModeDir | 0o755})
	}
	return tree.Overlay(entries)
}
