// Package projects keeps the states that come from Git, and those saved in Brine.
//
// A project is a git-project resource, or a remote of Salt's gitfs or git_pillar.
// A sync stores the files of a commit as a tree, and a publication makes that
// tree a source of the revision. Both are raft entries, and the trees are blobs,
// so a new leader goes on where the last one stopped, and fetches nothing twice.
//
// The tables say what is to be served. [Service.Catch] brings the revision in line
// with them: after each change, before each job, and when a master begins to lead.
//
// Call [Open] before the group runs. All methods are for the leader.
package projects

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/gitrepo"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/review"
	"github.com/brinemesh/brine/master/revision"
)

// Config holds a service's collaborators.
type Config struct {
	Group     *consensus.Group
	Resources *resource.Store
	Revisions *revision.Store
	Reviewer  *review.Reviewer
	Audit     *audit.Log
	Events    *events.Log
	// Scratch is a folder for what is being fetched. Open empties it.
	Scratch string
	Log     *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	config   Config
	projects resource.Kind[client.GitProjectSpec]
	saved    resource.Kind[client.SavedStateSpec]
	commands

	// syncing is by project. turns has the keys below, for what one caller does at a time.
	syncing, turns keylock.Set
	// version counts the changes to what is to be served, and changed fires with each.
	version atomic.Uint64
	changed wake.Signal
	hooked  *wake.Set // the projects that a webhook has asked for
	// attempted fires when a sync ends.
	attempted wake.Signal

	mu      sync.Mutex
	caught  stamp
	checked map[string]time.Time
	refused map[string]time.Time // when a webhook's refusal was last audited
	foreign foreignStates
}

const (
	catching   = "catching"
	publishing = "publishing"
	reviewing  = "reviewing"
)

// Open defines the two kinds, and makes the service the supplier of the revisions.
func Open(config Config) (*Service, error) {
	s := &Service{config: config, hooked: wake.NewSet(), checked: map[string]time.Time{}, refused: map[string]time.Time{}}
	s.defineCommands()
	s.defineProjects()
	s.defineSavedStates()
	config.Revisions.SupplyFrom(s)
	config.Group.OnLoad(func(*consensus.Tx) { s.noteChange() })
	config.Group.WhileLeader(s.lead)
	return s, os.RemoveAll(config.Scratch)
}

func (s *Service) noteChange() {
	s.version.Add(1)
	s.changed.Fire()
}

// project is a git-project, or else a remote of Salt's config.
type project struct {
	name   string
	item   resource.Item[client.GitProjectSpec]
	remote *saltconf.GitRemote
	// settings are those that name the remote.
	settings *saltconf.Master
}

// all lists the git-projects by name, and then the remotes in the order of the config.
func (s *Service) all(ctx context.Context) (all []project, _ error) {
	for _, item := range s.projects.List() {
		all = append(all, project{name: item.Name, item: item})
	}
	remotes, err := s.remotes(ctx)
	return append(all, remotes...), err
}

func (s *Service) remotes(ctx context.Context) (all []project, _ error) {
	settings, err := s.config.Revisions.Settings(ctx, s.config.Revisions.Current())
	if err != nil {
		return nil, err
	}
	for _, remote := range settings.GitRemotes() {
		all = append(all, project{name: remote.Name, remote: &remote, settings: settings})
	}
	return all, nil
}

func (s *Service) find(ctx context.Context, name string) (project, error) {
	all, err := s.all(ctx)
	names := make([]string, len(all))
	for i, p := range all {
		if names[i] = p.name; p.name == name {
			return p, nil
		}
	}
	if err != nil {
		return project{}, err
	}
	hint := suggest.Hint(name, names)
	if hint == "" {
		hint = "; `brine git list` names the projects"
	}
	return project{}, apierr.NotFound("there is no Git project '%.200s'%s", name, hint)
}

// isRemote tells a remote's name from a resource's, which has no colon.
func isRemote(name string) bool { return strings.Contains(name, ":") }

// sourceOf names a project's source in a revision.
func sourceOf(name string) string {
	if isRemote(name) {
		return name
	}
	return client.KindGitProject + " " + name
}

// List describes every project.
func (s *Service) List(ctx context.Context) ([]client.GitProject, error) {
	all, err := s.all(ctx)
	shown := make([]client.GitProject, len(all))
	for i, p := range all {
		shown[i] = s.show(p)
	}
	return shown, err
}

// Get describes one.
func (s *Service) Get(ctx context.Context, name string) (client.GitProject, error) {
	p, err := s.find(ctx, name)
	if err != nil {
		return client.GitProject{}, err
	}
	return s.show(p), nil
}

func (s *Service) show(p project) client.GitProject {
	row := s.row(p.name)
	shown := client.GitProject{
		Name: p.name, Origin: client.KindGitProject, URL: p.item.Spec.URL, AutoPublish: p.publishesItself(),
		Checked: s.lastChecked(p.name), Problem: row.Error, History: []client.GitRelease{},
	}
	if p.remote != nil {
		shown.Origin, shown.URL = p.remote.Role, gitrepo.Redact(p.remote.URL)
	}
	if row.Synced.Tree != "" {
		shown.Synced = new(client.Commit(row.Synced.Commit))
	}
	if served, ok := row.release(row.Served); ok {
		shown.Published = new(client.Commit(served.Commit))
	}
	for _, r := range slices.Backward(row.Releases) {
		shown.History = append(shown.History, client.GitRelease{
			Commit: client.Commit(r.Commit), By: r.By, Time: r.Time.Std(), Served: r.Seq == row.Served, Skipped: r.Skipped,
		})
	}
	return shown
}

func (p project) publishesItself() bool {
	return p.remote != nil || p.item.Enabled && p.item.Spec.AutoPublish
}

func (s *Service) lastChecked(name string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checked[name]
}
