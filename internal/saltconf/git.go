package saltconf

import (
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
)

// The roles of a [GitRemote].
const (
	GitFS     = "gitfs"
	GitPillar = "git_pillar"
)

// DynamicEnv is the branch of a pillar remote that stands for the environment asked for.
const DynamicEnv = "__env__"

// Git are the options of gitfs and git_pillar that no remote has for itself.
type Git struct {
	GitfsRemotes      []any  `opt:"gitfs_remotes" help:"Repositories whose branches and tags are environments. See [Git](../git.md#gitfs-and-git_pillar) for the options 'gitfs_*' and 'git_pillar_*'."`
	GitPillarBranch   string `opt:"git_pillar_branch" help:"The branch of a pillar remote that names none; 'master' unless set."`
	GitPillarIncludes bool   `opt:"git_pillar_includes" help:"Pillar remotes of one environment can include each other's SLS; true unless set."`
	BrineGitBytes     int64  `opt:"brine_git_bytes" default:"1GiB" help:"The most that the served branches and tags of one remote may hold."`
}

// The parameters of a remote that also have an option, which has the role in front.
const (
	sharedGitParams = "base fallback root ssl_verify ref_types update_interval proxy user password privkey passphrase insecure_auth"
	gitfsParams     = sharedGitParams + " mountpoint saltenv saltenv_whitelist saltenv_blacklist disable_saltenv_mapping"
	gitPillarParams = sharedGitParams + " env"
	// ownGitParams have no option, or no effect.
	ownGitParams = " name all_saltenvs mountpoint refspecs depth pubkey disable_saltenv_mapping"
)

func gitOptionNames() string {
	return " gitfs_" + strings.ReplaceAll(gitfsParams, " ", " gitfs_") + " git_pillar_" + strings.ReplaceAll(gitPillarParams, " ", " git_pillar_")
}

// GitRemote is an entry of gitfs_remotes, or of the external pillar git.
type GitRemote struct {
	Role string
	// ID is the entry as it was written, which may hold a password. Name is the
	// role, a colon, and the parameter name or else a digest.
	ID, Name string
	URL      string
	// Branch and Env are those of a pillar remote. Either may be [DynamicEnv].
	Branch, Env string

	Base, Fallback, AllSaltenvs string
	GitPlace
	RefTypes             []string
	Saltenvs             map[string]GitPlace
	Whitelist, Blacklist []string
	NoMapping            bool
	Interval             time.Duration

	User, Password, PrivateKey, Passphrase, Proxy string
	SSLVerify, InsecureAuth                       bool
}

// GitPlace says what of a repository is served where.
type GitPlace struct{ Ref, Root, Mountpoint string }

// GitPillarDir is where a pillar remote seems to lie, by its name. It has a folder for each environment.
func GitPillarDir(name string) string { return "/" + name }

// ServesRoots reports whether file_roots is served.
func (m *Master) ServesRoots() bool { return slices.Contains(m.FileserverBackend, "roots") }

func (m *Master) gitfsRank() int {
	return slices.IndexFunc(m.FileserverBackend, func(backend string) bool { return backend == "gitfs" || backend == "git" })
}

// GitfsFirst reports whether gitfs comes before file_roots.
func (m *Master) GitfsFirst() bool { return m.gitfsRank() == 0 }

// GitRemotes lists the remotes that are in use: those of gitfs, and then those of pillar.
func (m *Master) GitRemotes() []GitRemote {
	remotes, _, _ := m.readGitRemotes() // ReadMaster has checked them
	return remotes
}

func (m *Master) readGitRemotes() (all []GitRemote, option string, err error) {
	if m.gitfsRank() >= 0 {
		if all, err = ReadGitRemotes(m.Opts, GitFS, m.GitfsRemotes); err != nil {
			return nil, "gitfs_remotes", err
		}
	}
	for _, item := range m.ExtPillar {
		entry, _ := item.(*value.Map)
		if !entry.Has("git") || slices.Contains(m.ExcludeExtPillar, "git") {
			continue
		}
		entries, ok := value.Items(entry.Get("git"))
		if !ok {
			return nil, "ext_pillar", expected("a list of remotes under git, such as '- main https://HOST/PATH'", entry.Get("git"))
		}
		more, err := ReadGitRemotes(m.Opts, GitPillar, entries)
		if err != nil {
			return nil, "ext_pillar", err
		}
		all = append(all, more...)
	}
	return all, "", nil
}

func (m *Master) checkGit() error {
	if len(m.GitfsRemotes) > 0 && m.gitfsRank() < 0 {
		m.warnf("gitfs_remotes", "they are not served, since fileserver_backend lacks gitfs")
	}
	remotes, option, err := m.readGitRemotes()
	if err != nil {
		return m.Errorf(option, "%v", err)
	}
	seen := map[string]bool{}
	for _, r := range remotes {
		if seen[r.Name] {
			return m.Errorf(map[string]string{GitFS: "gitfs_remotes", GitPillar: "ext_pillar"}[r.Role], "two remotes are alike, or have one name: give each its own '- name: NAME'")
		}
		seen[r.Name] = true
	}
	return nil
}

// Place says what an environment serves. Its Ref is "" unless saltenv gives one.
func (r GitRemote) Place(env string) GitPlace {
	if own, ok := r.Saltenvs[env]; ok {
		return own
	}
	return r.GitPlace
}

// Exposes reports whether an environment passes the whitelist and the blacklist,
// whose items are names, globs or regular expressions.
func (r GitRemote) Exposes(env string) bool {
	matches := func(pattern string) bool {
		if re, err := pyre.Compile(pattern, 0); err == nil {
			if match, _ := re.FullMatch(env); match != nil {
				return true
			}
		}
		return pattern == env || glob.Match(pattern, env)
	}
	return !slices.ContainsFunc(r.Blacklist, matches) && (len(r.Whitelist) == 0 || slices.ContainsFunc(r.Whitelist, matches))
}
