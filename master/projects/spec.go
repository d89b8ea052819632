package projects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gitrepo"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
)

// Defaults and limits of a git-project.
const (
	MaxProjects = 200

	usualInterval = 5 * time.Minute
	minInterval   = time.Second
	usualSize     = 256 // MiB
	maxSize       = 4096
)

func (s *Service) defineProjects() {
	s.projects = resource.Define(s.config.Resources, resource.Def[client.GitProjectSpec]{
		Name: client.KindGitProject, About: "A folder of states in a Git repository, which is synced, reviewed and published.",
		Switch: true, Check: s.checkProject, After: s.Catch,
		Saved: func(tx *consensus.Tx, change resource.Change[client.GitProjectSpec]) error {
			if change.New == nil {
				s.forget(tx, change.Name)
			}
			return nil
		},
	})
}

func (s *Service) checkProject(_ context.Context, name string, spec client.GitProjectSpec) error {
	_, exists := s.projects.Find(name)
	switch every := intervalOf(spec); {
	case !exists && len(s.projects.List()) >= MaxProjects:
		return fmt.Errorf("there are %d projects, which is the limit: delete one", MaxProjects)
	case gitrepo.Redact(spec.URL) != spec.URL:
		return errors.New("the url holds credentials, which would be shown: move them to username and password")
	case slices.Contains(strings.Split(spec.Folder, "/"), ".."):
		return fmt.Errorf("the folder %.200q is not inside the repository", spec.Folder)
	case strings.ContainsAny(spec.Branch, " \t\n~^:?*[\\"):
		return fmt.Errorf("%.200q cannot name a branch or a tag", spec.Branch)
	case every != 0 && every < minInterval:
		return fmt.Errorf("the interval must be at least %v", minInterval)
	case spec.MaxMegabytes < 0 || spec.MaxMegabytes > maxSize:
		return fmt.Errorf("max_megabytes must be between 1 and %d", maxSize)
	}
	return cmp.Or(revision.CheckEnv(envOf(spec.Env)), remoteOf(spec).Check())
}

func envOf(name string) string { return cmp.Or(name, "base") }

func intervalOf(spec client.GitProjectSpec) time.Duration {
	if spec.NoTimer {
		return 0
	}
	return cmp.Or(resource.Length(spec.Interval), usualInterval)
}

func remoteOf(spec client.GitProjectSpec) gitrepo.Remote {
	return gitrepo.Remote{
		URL: spec.URL, Username: spec.Username, Password: spec.Password, CA: spec.CA,
		SSHKey: spec.SSHKey, SSHPassphrase: spec.SSHPassphrase, HostKeys: spec.HostKeys,
		MaxBytes: int64(cmp.Or(spec.MaxMegabytes, usualSize)) << 20,
	}
}

// partsOf says what a git-project wants of a repository.
func partsOf(spec client.GitProjectSpec, repo *gitrepo.Repo) (map[string]part, error) {
	id := repo.Head
	if spec.Branch != "" {
		id = resolve(repo, spec.Branch, "branch", "tag", "sha")
	}
	if id == "" {
		return nil, noBranch(repo, cmp.Or(spec.Branch, "HEAD"))
	}
	return map[string]part{envOf(spec.Env): {ID: id, Folder: path.Clean("/" + spec.Folder)[1:]}}, nil
}
