// Package gitcmd runs the host's git in one repository, as a given user and with
// given SSH keys. Start at [Repo].
package gitcmd

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// Access holds the arguments that say who runs git, and how it signs in.
type Access struct {
	User      string `arg:"user,keyword" help:"User to run git as."`
	Identity  any    `arg:"identity,keyword" help:"The path or salt:// address of a private SSH key, or a list of them."`
	HTTPSUser string `arg:"https_user,keyword" help:"Name for an https:// remote."`
	HTTPSPass string `arg:"https_pass,keyword" help:"Password for it."`
}

// Address adds the name and password to a remote's address.
func (a Access) Address(remote string) (string, error) {
	if a.HTTPSUser == "" && a.HTTPSPass == "" {
		return remote, nil
	}
	u, err := url.Parse(remote)
	if err != nil || u.Scheme != "https" {
		return "", state.Failf("Basic Auth only supported for HTTPS")
	}
	if u.User = url.User(a.HTTPSUser); a.HTTPSPass != "" {
		u.User = url.UserPassword(a.HTTPSUser, a.HTTPSPass)
	}
	return u.String(), nil
}

var credentials = lazy.Regexp(`(https?://)[^/\s]*@`)

// Redact hides the credentials of every address in a text.
func Redact(text string) string { return credentials().ReplaceAllString(text, "$1<redacted>@") }

// Repo is where git runs. Without Dir, that is the root folder.
type Repo struct {
	Call     *funcs.Call
	Dir, Env string // Env is that of salt:// keys
	Access
}

// Failure is what git said when it failed.
type Failure struct {
	Status int
	Text   string
}

func (f *Failure) Error() string {
	return cmp.Or(f.Text, fmt.Sprint("git exited with status ", f.Status))
}

// Run returns git's standard output. An exit status other than 0 is a [*Failure].
func (r Repo) Run(args ...string) (string, error) {
	stdout, _, err := r.run(&value.Map{}, args)
	return stdout, err
}

func (r Repo) run(env *value.Map, args []string) (stdout, stderr string, err error) {
	env.Set("GIT_TERMINAL_PROMPT", "0")
	returned, err := r.Call.Apart().Invoke("cmd.run_all", []any{value.From(append([]string{"git"}, args...))}, value.MapOf(
		"cwd", cmp.Or(r.Dir, string(filepath.Separator)), "runas", r.User, "env", env, "python_shell", false, "ignore_retcode", true, "output_loglevel", "quiet"))
	outcome, _ := returned.(*value.Map)
	if status, _ := outcome.Get("retcode").(int64); status != 0 {
		err = &Failure{int(status), Redact(outcome.Text("stderr"))}
	}
	return outcome.Text("stdout"), outcome.Text("stderr"), err
}

// Ask is the output of a command for which failing means that there is no answer.
func (r Repo) Ask(args ...string) string {
	if answer, err := r.Run(args...); err == nil {
		return answer
	}
	return ""
}

// Holds reports whether a command succeeds.
func (r Repo) Holds(args ...string) bool {
	_, err := r.Run(args...)
	return err == nil
}

// Commit is the commit that a revision names, or "".
func (r Repo) Commit(rev string) string {
	return r.Ask("rev-parse", "--verify", "--quiet", rev+"^{commit}")
}

// Branch is the current branch, "HEAD" if that is detached, or "" if it has no commit.
func (r Repo) Branch() string { return r.Ask("rev-parse", "--abbrev-ref", "HEAD") }

// Names lists the refs of a kind: heads, tags or remotes.
func (r Repo) Names(kind string) ([]string, error) {
	names, err := r.Run("for-each-ref", "--format=%(refname:strip=2)", "refs/"+kind+"/")
	return strings.Fields(names), err
}

// Connect is [Repo.Run] for a command that reaches a remote, and also returns standard error.
func (r Repo) Connect(args ...string) (stdout, stderr string, err error) {
	env := &value.Map{}
	if keys := value.Listed(r.Identity); len(keys) > 0 {
		ssh := "ssh -oBatchMode=yes -oStrictHostKeyChecking=accept-new"
		for _, key := range keys {
			path, temporary, err := r.keyFile(value.Str(key))
			if temporary {
				defer os.Remove(path)
			}
			if err != nil {
				return "", "", fmt.Errorf("identity '%s' cannot be used: %w", value.Str(key), err)
			}
			ssh += " -i '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
		}
		env.Set("GIT_SSH_COMMAND", ssh)
	}
	return r.run(env, args)
}

// keyFile gives a key of the state tree a file that only the user can read.
func (r Repo) keyFile(key string) (path string, temporary bool, err error) {
	ref := source.Ref{URL: key, Env: source.Env(r.Call, r.Env)}
	if ref.Where() != source.Tree {
		if path = hostfs.Expand(r.Call.Ctx, key); !filepath.IsAbs(path) {
			err = errors.New("it is neither an absolute path nor a salt:// address")
		}
		return path, false, err
	}
	content, err := ref.Fetch(r.Call)
	if err != nil {
		return "", false, err
	}
	file, err := os.CreateTemp("", "brine-")
	if err != nil {
		return "", false, err
	}
	return file.Name(), true, errors.Join(file.Close(), content.Put(hostfs.Replace, file.Name(), hostfs.Perms{User: hostfs.User(r.Call.Ctx, r.User), Mode: "0600"}))
}

// Refs gives the commit of each ref of a remote. options are those of ls-remote.
func (r Repo) Refs(address string, options ...string) (*value.Map, error) {
	output, _, err := r.Connect(append(append([]string{"ls-remote"}, options...), "--", address)...)
	refs := &value.Map{}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 2 {
			refs.Set(fields[1], fields[0])
		}
	}
	return refs, err
}

// Clone makes the repository.
func (r Repo) Clone(address string, options ...string) error {
	target := r.Dir
	if err := hostfs.Vet(target); err != nil {
		return err
	}
	r.Dir = ""
	_, _, err := r.Connect(append(append([]string{"clone"}, options...), "--", address, target)...)
	return err
}

// Config is one file of settings: the repository's or, with Global, the user's.
type Config struct {
	Repo
	Global bool
}

func (c Config) run(args ...string) (string, error) {
	scope := "--local"
	if c.Global {
		scope = "--global"
	} else if c.Dir == "" {
		return "", state.Failf("Non-global config options require the 'repo' argument to be set")
	}
	return c.Run(append([]string{"config", scope}, args...)...)
}

// records runs a query. Its exit status 1 means that nothing matches.
func (c Config) records(query string, args ...string) ([]string, error) {
	output, err := c.run(append([]string{"--null", query, "--"}, args...)...)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Status == 1 && failure.Text == "" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(output, "\x00"), "\x00"), nil
}

// Get lists the values of a key.
func (c Config) Get(key string) ([]string, error) { return c.records("--get-all", key) }

// Find lists the values of each key that matches a pattern and, if there is a
// second, only those that match that.
func (c Config) Find(patterns ...string) (*value.Map, error) {
	records, err := c.records("--get-regexp", patterns...)
	found := &value.Map{}
	for _, record := range records {
		key, text, _ := strings.Cut(record, "\n")
		found.Set(key, value.NewList(append(value.Listed(found.Get(key)), text)...))
	}
	return found, err
}

// Set gives a key these values, and no others.
func (c Config) Set(key string, values []string) error {
	how := "--replace-all"
	for _, text := range values {
		if _, err := c.run(how, "--", key, text); err != nil {
			return err
		}
		how = "--add"
	}
	return nil
}

// Unset removes a key's values or, with a pattern, those that match it.
func (c Config) Unset(key string, pattern ...string) error {
	_, err := c.run(append([]string{"--unset-all", "--", key}, pattern...)...)
	return err
}
