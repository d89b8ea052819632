package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// GitProjectSpec is the spec of a git-project: a folder of states in a repository.
type GitProjectSpec struct {
	URL    string `json:"url" required:"true" help:"The repository: an https, ssh or file URL, git@host:path, or a path on the masters."`
	Branch string `json:"branch,omitempty" help:"A branch, a tag or a whole commit id; the repository's default branch unless set."`
	Folder string `json:"folder,omitempty" help:"The folder that holds the states; the whole repository unless set."`
	Env    string `json:"env,omitempty" help:"The saltenv that serves them; base unless set."`

	AutoPublish   bool     `json:"auto_publish,omitempty" help:"Publish after each sync, without a review."`
	Interval      Duration `json:"interval,omitempty" help:"The time between syncs, such as 90s or 1h; 5m unless set."`
	NoTimer       bool     `json:"no_timer,omitempty" help:"Sync only by webhook and by command."`
	WebhookSecret string   `json:"webhook_secret,omitempty" secret:"true" help:"The secret of the webhook in GitHub, GitLab or Gitea. Without one, webhooks are refused."`

	Username      string   `json:"username,omitempty" help:"The user for HTTPS, or for SSH if the URL names none."`
	Password      string   `json:"password,omitempty" secret:"url" help:"The password or access token for HTTPS."`
	CA            string   `json:"ca,omitempty" long:"true" help:"Certificates, as PEM, to trust beside the system's."`
	SSHKey        string   `json:"ssh_key,omitempty" secret:"url" long:"true" help:"The private key for SSH, as PEM."`
	SSHPassphrase string   `json:"ssh_passphrase,omitempty" secret:"true" help:"The passphrase of that key."`
	HostKeys      []string `json:"host_keys,omitempty" help:"The server's SSH keys: lines of ssh-keyscan, or SHA256: fingerprints. Unless set, the master's known_hosts decides."`

	MaxMegabytes int `json:"max_megabytes,omitempty" help:"The most that one commit may hold, in MiB; 256 unless set."`
}

// SavedStateSpec is the spec of a saved-state: one SLS that lives in Brine. The
// resource's name is the SLS's, such as web.nginx.
type SavedStateSpec struct {
	Content string `json:"content" required:"true" long:"true" help:"The text of the SLS."`
	Env     string `json:"env,omitempty" help:"The saltenv that serves it; base unless set."`
}

// GitProject is how a project is doing.
type GitProject struct {
	Name string `json:"name"`
	// Origin is "git-project", or "gitfs" or "git_pillar" for a remote of Salt's config.
	Origin string `json:"origin"`
	URL    string `json:"url"`
	// AutoPublish is false while an admin has yet to enable the project.
	AutoPublish bool `json:"auto_publish"`
	// Synced is the newest commit that was fetched, and Published the one that is served.
	Synced    *Commit `json:"synced,omitempty"`
	Published *Commit `json:"published,omitempty"`
	// Checked is when the leader last asked the repository.
	Checked time.Time `json:"checked,omitzero"`
	// Problem says why the latest sync failed, if it did.
	Problem string `json:"problem,omitempty"`
	// History has the latest publications, newest first.
	History []GitRelease `json:"history"`
}

// Commit is a commit of a project.
type Commit struct {
	ID      string    `json:"id"`
	Author  string    `json:"author"`
	Subject string    `json:"subject"`
	Time    time.Time `json:"time"`
}

// GitRelease is one publication of a project.
type GitRelease struct {
	Commit Commit    `json:"commit"`
	By     string    `json:"by"`
	Time   time.Time `json:"time"`
	// Served marks the one that nodes get now.
	Served bool `json:"served"`
	// Skipped names the states that it left out, or as they were.
	Skipped []string `json:"skipped,omitempty"`
}

// CommitRequest names a commit to publish or to go back to.
type CommitRequest struct {
	// Commit is its id, or at least 7 digits of it.
	Commit string `json:"commit,omitempty"`
}

func projectPath(name, action string) string { return "/git/projects/" + url.PathEscape(name) + action }

// GitProjects lists the projects by name, with the remotes of Salt's config after them.
func (c *Client) GitProjects(ctx context.Context) ([]GitProject, error) {
	return call[[]GitProject](ctx, c, http.MethodGet, "/git/projects", nil)
}

// GitProject describes one project.
func (c *Client) GitProject(ctx context.Context, name string) (GitProject, error) {
	return call[GitProject](ctx, c, http.MethodGet, projectPath(name, ""), nil)
}

// SyncGitProject fetches a project's branch, and publishes it if the project does that by itself.
func (c *Client) SyncGitProject(ctx context.Context, name string) (GitProject, error) {
	return call[GitProject](ctx, c, http.MethodPost, projectPath(name, "/sync"), nil)
}

// ReviewGitProject tells what publishing the synced commit would do.
func (c *Client) ReviewGitProject(ctx context.Context, name string) (Review, error) {
	return call[Review](ctx, c, http.MethodGet, projectPath(name, "/review"), nil)
}

// PublishGitProject serves a commit, and runs nothing. Unless one is named, that is the
// one which the caller last reviewed, or else the synced one.
func (c *Client) PublishGitProject(ctx context.Context, name string, choice CommitRequest) (GitProject, error) {
	return call[GitProject](ctx, c, http.MethodPost, projectPath(name, "/publish"), choice)
}

// RollBackGitProject serves an earlier publication again: unless one is named, that before the present one.
func (c *Client) RollBackGitProject(ctx context.Context, name string, choice CommitRequest) (GitProject, error) {
	return call[GitProject](ctx, c, http.MethodPost, projectPath(name, "/rollback"), choice)
}
