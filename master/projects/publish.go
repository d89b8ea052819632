package projects

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/review"
	"github.com/brinemesh/brine/policy/access"
)

const (
	// reviewTimeout bounds a review, and the check before a publication.
	reviewTimeout = 5 * time.Minute
	minDigits     = 7
)

// reviewable finds a git-project that has been synced.
func (s *Service) reviewable(ctx context.Context, name string) (project, row, error) {
	p, err := s.find(ctx, name)
	r := s.row(name)
	switch {
	case err != nil:
	case p.remote != nil:
		err = apierr.Invalid("%s is a remote of Salt's config, which serves whatever its branches hold: for reviews and rollbacks, make it a %s", name, client.KindGitProject)
	case r.Synced.Tree == "" && r.Error != "":
		err = apierr.Invalid("%s has never been synced: %s", name, r.Error)
	case r.Synced.Tree == "":
		err = apierr.Invalid("%s has not been synced yet: run `brine git sync %[1]s`", name)
	}
	return p, r, err
}

// turn waits for other callers, and then starts the time limit.
func (s *Service) turn(ctx context.Context, key string) (_ context.Context, done func(), err error) {
	unlock, err := s.turns.Lock(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, reviewTimeout, apierr.Invalid("rendering the states took more than %v: look for a slow template with `brine check`", reviewTimeout))
	return ctx, func() { cancel(); unlock() }, nil
}

func (s *Service) check(ctx context.Context, name string, of snapshot) (*review.Checked, error) {
	proposal := review.Proposal{Source: sourceOf(name), Env: slices.Collect(maps.Keys(of.Parts))[0]}
	r := s.row(name)
	if release, ok := r.release(r.Served); ok {
		served, err := s.config.Revisions.Tree(ctx, release.Tree)
		if err != nil {
			return nil, err
		} else if env := served.Envs()[0]; env != proposal.Env {
			return nil, apierr.Invalid("%s is published as the saltenv %s, which would lose its states: for %s, make another project", name, env, proposal.Env)
		}
	}
	var err error
	if proposal.Tree, err = s.config.Revisions.Tree(ctx, of.Tree); err != nil {
		return nil, err
	}
	checked, err := s.config.Reviewer.Check(ctx, proposal)
	if err != nil {
		return nil, err
	}
	for _, path := range of.Submodules {
		checked.Skipped = append(checked.Skipped, client.SkippedState{Name: path, File: path, Reason: "it is a submodule, and those are not fetched: give it a project of its own"})
	}
	return checked, nil
}

// Review tells what publishing the synced commit would do. If the caller is an
// admin, that commit is what their next publication takes.
func (s *Service) Review(ctx context.Context, name string) (client.Review, error) {
	p, r, err := s.reviewable(ctx, name)
	if err != nil {
		return client.Review{}, err
	}
	ctx, done, err := s.turn(ctx, reviewing)
	if err != nil {
		return client.Review{}, err
	}
	defer done()
	checked, err := s.check(ctx, name, r.Synced)
	if err != nil {
		return client.Review{}, err
	}
	report, err := checked.Review(ctx)
	report.Project, report.Commit, report.Published = name, client.Commit(r.Synced.Commit), s.show(p).Published
	served, _ := r.release(r.Served)
	if who := caller.Of(ctx); err == nil && who.Rights.Has(access.Admin) && served.Commit.ID != r.Synced.Commit.ID && r.Reviewed[who.User].key() != r.Synced.key() {
		_, err = s.reviewed.Submit(ctx, update{Name: name, Spec: p.item.Hash, By: audit.By(ctx), Snapshot: r.Synced})
	}
	return report, err
}

// Publish serves the commit that is named, or else the one that the caller reviewed, or else the synced one.
func (s *Service) Publish(ctx context.Context, name string, choice client.CommitRequest) (client.GitProject, error) {
	p, r, err := s.reviewable(ctx, name)
	if err != nil {
		return client.GitProject{}, err
	}
	own, reviewed := r.Reviewed[caller.Of(ctx).User]
	if served, _ := r.release(r.Served); reviewed && own.Tree == "" && choice.Commit == "" && r.Synced.Commit.ID != own.Commit.ID && r.Synced.Commit.ID != served.Commit.ID {
		// A repeated command, or a second admin's, must not take a commit that came in meanwhile.
		return client.GitProject{}, apierr.Conflict("you reviewed %.12s, and %.12s has been published since; the synced commit is %.12s: run `brine git review %s`, or name it with --commit",
			own.Commit.ID, served.Commit.ID, r.Synced.Commit.ID, name)
	}
	candidates := []snapshot{own, r.Synced}
	for _, user := range slices.Sorted(maps.Keys(r.Reviewed)) {
		candidates = append(candidates, r.Reviewed[user])
	}
	i := slices.IndexFunc(candidates, func(c snapshot) bool { return c.Tree != "" && (choice.Commit == "" || names(choice, c.Commit.ID)) })
	if i < 0 {
		return client.GitProject{}, apierr.Conflict("%.50q is neither the synced commit of %s, which is %.12s, nor a reviewed one: review again, or use rollback", choice.Commit, name, r.Synced.Commit.ID)
	}
	err = s.publish(ctx, p, candidates[i], false)
	return s.show(p), err
}

func names(choice client.CommitRequest, id string) bool {
	return len(choice.Commit) >= minDigits && strings.HasPrefix(id, strings.ToLower(choice.Commit))
}

// publish checks a git-project's states again. A remote's are served as they are, as in Salt.
func (s *Service) publish(ctx context.Context, p project, of snapshot, itself bool) error {
	u := update{Name: p.name, Spec: p.item.Hash, Snapshot: of, Release: release{Commit: of.Commit, Tree: of.Tree}, Itself: itself}
	if p.remote == nil {
		limited, done, err := s.turn(ctx, publishing)
		if err != nil {
			return err
		}
		defer done()
		checked, err := s.check(limited, p.name, of)
		if err != nil {
			return err
		}
		u.Release.Tree = checked.Tree.Hash()
		for _, skipped := range checked.Skipped[:min(len(checked.Skipped), maxNames)] {
			u.Release.Skipped = append(u.Release.Skipped, skipped.Name)
		}
	}
	r := s.row(p.name)
	if served, _ := r.release(r.Served); served.Tree != u.Release.Tree || served.Commit.ID != of.Commit.ID || r.Decided != of.key() {
		u.By = audit.By(ctx)
		if _, err := s.published.Submit(ctx, u); err != nil {
			return err
		}
	}
	return s.serve(ctx)
}

// Rollback serves an earlier publication again, file for file.
func (s *Service) Rollback(ctx context.Context, name string, choice client.CommitRequest) (client.GitProject, error) {
	unlock, err := s.turns.Lock(ctx, publishing)
	if err != nil {
		return client.GitProject{}, err
	}
	defer unlock()
	p, r, err := s.reviewable(ctx, name)
	if err != nil {
		return client.GitProject{}, err
	}
	target, err := r.earlier(choice)
	if err != nil {
		return client.GitProject{}, apierr.Invalid("%s %v; `brine git history %[1]s` lists the last %[3]d publications", name, err, maxReleases)
	}
	if _, err = s.rolledBack.Submit(ctx, update{Name: name, Spec: p.item.Hash, By: audit.By(ctx), Release: target}); err == nil {
		err = s.serve(ctx)
	}
	return s.show(p), err
}

func (r row) earlier(choice client.CommitRequest) (release, error) {
	served, _ := r.release(r.Served)
	for _, other := range slices.Backward(r.Releases) {
		if choice.Commit == "" && other.Seq == served.Previous || names(choice, other.Commit.ID) {
			return other, nil
		}
	}
	if choice.Commit == "" {
		return release{}, fmt.Errorf("has no publication before %.12s", cmp.Or(served.Commit.ID, "now"))
	}
	return release{}, fmt.Errorf("has no publication of %.50q", choice.Commit)
}
