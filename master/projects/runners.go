package projects

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/gitrepo"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/funcs"
)

type updateArgs struct {
	Backend any `arg:"backend" help:"The backends to update: roots, gitfs or both."`
	Remotes any `arg:"remotes,keyword" help:"The gitfs remotes to fetch, by URL or name; all unless given."`
}

type pillarUpdateArgs struct {
	Branch string `arg:"branch" help:"Fetch only the remotes with this branch."`
	Repo   string `arg:"repo" help:"Fetch only the remotes with this URL or name."`
}

// Runners gives Salt's runners that fetch remotes. Unlike Salt's, they fail if a fetch does.
func (s *Service) Runners() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("fileserver.update", "Rescan the file server's folders, and fetch its gitfs remotes.", s.updateFiles),
		funcs.Define("git_pillar.update", "Fetch the remotes of git_pillar. Each gives True if it had changes, and else None.", s.updatePillar),
	}
}

// FetchRemotes fetches each remote of gitfs and git_pillar, and gives the errors of those that fail.
func (s *Service) FetchRemotes(ctx context.Context) (failures []error) {
	remotes, err := s.remotes(ctx)
	if err != nil {
		return []error{err}
	}
	for _, p := range remotes {
		if _, err := s.sync(ctx, p); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// isCalled reports whether a remote has a URL, or a name parameter.
func (p project) isCalled(name string) bool {
	return name == p.remote.URL || name == strings.TrimPrefix(p.name, p.remote.Role+":")
}

func (s *Service) updateFiles(c *funcs.Call, a updateArgs) (any, error) {
	backends, wanted := funcs.Words(a.Backend), funcs.Words(a.Remotes)
	current, err := s.config.Revisions.Refresh(c.Ctx)
	if err == nil {
		_, err = s.config.Revisions.OfBackends(c.Ctx, current, backends)
	}
	if errors.Is(err, revision.ErrNoBackend) {
		return nil, apierr.Invalid("%v", err)
	} else if err != nil || slices.Equal(backends, []string{"roots"}) {
		return true, err
	}
	remotes, err := s.remotes(c.Ctx)
	remotes = slices.DeleteFunc(remotes, func(p project) bool {
		return p.remote.Role != saltconf.GitFS || wanted != nil && !slices.ContainsFunc(wanted, p.isCalled)
	})
	if err == nil && wanted != nil && len(remotes) == 0 {
		return nil, apierr.Invalid("no gitfs remote has the URL or name %s", strings.Join(wanted, " or "))
	}
	for _, p := range remotes {
		_, failure := s.sync(c.Ctx, p)
		err = errors.Join(err, failure)
	}
	return true, err
}

func (s *Service) updatePillar(c *funcs.Call, a pillarUpdateArgs) (any, error) {
	remotes, err := s.remotes(c.Ctx)
	results := &value.Map{}
	for _, p := range remotes {
		if p.remote.Role != saltconf.GitPillar || a.Branch != "" && a.Branch != p.remote.Branch || a.Repo != "" && !p.isCalled(a.Repo) {
			continue
		}
		fresh, failure := s.sync(c.Ctx, p)
		err = errors.Join(err, failure)
		id := strings.Replace(p.remote.ID, p.remote.URL, gitrepo.Redact(p.remote.URL), 1)
		if results.Set(id, nil); fresh {
			results.Set(id, true)
		}
	}
	switch {
	case err != nil || results.Len() > 0:
		return results, err
	case a.Branch+a.Repo != "":
		return nil, apierr.Invalid("Specified git branch/repo not found in ext_pillar config")
	}
	return nil, apierr.Invalid("No git_pillar remotes are configured")
}
