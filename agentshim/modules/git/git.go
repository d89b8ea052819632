// Package git is Salt's execution module of that name, on the host's own git.
// [All] lists its functions.
package git

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/gitcmd"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type repoArgs struct {
	Cwd string `arg:"cwd,required" help:"The repository's folder."`
	gitcmd.Access
}

type optionArgs struct {
	repoArgs
	Options string `arg:"opts" help:"More options of the command."`
}

type revArgs struct {
	repoArgs
	Rev     string `arg:"rev" help:"A commit, branch or tag."`
	Options string `arg:"opts,keyword" help:"More options of the command."`
}

type checkoutArgs struct {
	revArgs
	Force bool `arg:"force" help:"Throw away local changes."`
}

type branchesArgs struct {
	repoArgs
	Remote bool `arg:"remote" help:"List those of the remotes instead."`
}

type fileArgs struct {
	repoArgs
	File    string `arg:"filename,required" help:"A file or folder."`
	Options string `arg:"opts" help:"More options of the command."`
}

type commitArgs struct {
	repoArgs
	Message string `arg:"message,required" help:"The commit's message."`
	Options string `arg:"opts" help:"More options of the command."`
}

type pushArgs struct {
	repoArgs
	Remote  string `arg:"remote" help:"The remote's name."`
	Ref     string `arg:"ref" help:"What to push."`
	Options string `arg:"opts" help:"More options of the command."`
}

type revisionArgs struct {
	repoArgs
	Rev   string `arg:"rev" default:"HEAD" help:"A commit, branch or tag."`
	Short bool   `arg:"short" help:"Return the short form."`
}

type cloneArgs struct {
	repoArgs
	URL     string `arg:"url,required" help:"The remote's address."`
	Options string `arg:"opts,keyword" help:"More options of the command."`
}

type refsArgs struct {
	URL   string `arg:"url,required" help:"The remote's address."`
	Heads bool   `arg:"heads" help:"List only branches."`
	Tags  bool   `arg:"tags" help:"List only tags."`
	gitcmd.Access
}

type configArgs struct {
	Key string `arg:"key,required" help:"The setting's name."`
	gitScope
	All bool `arg:"all,keyword" help:"Return a list of all its values."`
}

type gitScope struct {
	Cwd    string `arg:"cwd" help:"The repository's folder."`
	User   string `arg:"user" help:"User to run git as."`
	Global bool   `arg:"global,keyword" help:"Use the user's own settings."`
}

func (s gitScope) config(c *funcs.Call) gitcmd.Config {
	return gitcmd.Config{Repo: repoArgs{s.Cwd, gitcmd.Access{User: s.User}}.repo(c), Global: s.Global}
}

func (a repoArgs) repo(c *funcs.Call) gitcmd.Repo {
	return gitcmd.Repo{Call: c, Dir: hostfs.Expand(c.Ctx, a.Cwd), Access: a.Access}
}

// run runs a command with the user's options, and then its operands.
func (a repoArgs) run(c *funcs.Call, command, options string, operands ...string) (any, error) {
	words, err := proc.Split(options)
	if operands = slices.DeleteFunc(operands, func(s string) bool { return s == "" }); err == nil {
		err = hostcmd.CheckNames(operands...)
	}
	if err != nil {
		return nil, err
	}
	stdout, _, err := a.repo(c).Connect(slices.Concat(strings.Fields(command), words, operands)...)
	return stdout, err
}

// All returns every function of this package.
func All() []*funcs.Func { return slices.Concat(workFuncs(), queryFuncs(), repoFuncs()) }

// workFuncs change a checkout.
func workFuncs() []*funcs.Func {
	return []*funcs.Func{
		plain("pull"), plain("reset"), withRev("rebase", "rebase"), withRev("merge", "merge"),
		funcs.Define("git.add", "Stage a file; return git's output.", func(c *funcs.Call, a fileArgs) (any, error) {
			return a.run(c, "add --verbose", a.Options, a.File)
		}),
		funcs.Define("git.commit", "Commit what is staged; return git's output.", func(c *funcs.Call, a commitArgs) (any, error) {
			words, err := proc.Split(a.Options)
			if err != nil {
				return nil, err
			}
			return a.repo(c).Run(append([]string{"commit", "-m", a.Message}, words...)...)
		}),
		funcs.Define("git.push", "Run git push; return its output.", func(c *funcs.Call, a pushArgs) (any, error) {
			return a.run(c, "push", a.Options, a.Remote, a.Ref)
		}),
		funcs.Define("git.checkout", "Run git checkout; return its output.", func(c *funcs.Call, a checkoutArgs) (any, error) {
			return a.run(c, "checkout"+strings.Join(hostcmd.Flag(a.Force, " --force"), ""), a.Options, a.Rev)
		}),
		funcs.Define("git.rm", "Remove a file, and stage that; return git's output.", func(c *funcs.Call, a fileArgs) (any, error) {
			return a.run(c, "rm", a.Options, a.File)
		}),
		funcs.Define("git.clone", "Clone a repository.", gitClone),
	}
}

// queryFuncs only look.
func queryFuncs() []*funcs.Func {
	return []*funcs.Func{
		withRev("rev_parse", "rev-parse"), withRev("describe", "describe --always"),
		funcs.Define("git.version", "Return the version of git.", func(c *funcs.Call, _ funcs.None) (any, error) {
			text, err := gitcmd.Repo{Call: c}.Run("--version")
			return strings.TrimPrefix(text, "git version "), err
		}),
		funcs.Define("git.revision", "Return the id that a revision stands for.", func(c *funcs.Call, a revisionArgs) (any, error) {
			return a.run(c, "rev-parse", strings.Join(hostcmd.Flag(a.Short, "--short"), ""), a.Rev)
		}),
		funcs.Define("git.current_branch", "Return the branch that is checked out, or HEAD.", func(c *funcs.Call, a repoArgs) (any, error) {
			return a.run(c, "rev-parse --abbrev-ref HEAD", "")
		}),
		funcs.Define("git.list_branches", "List the local branches.", func(c *funcs.Call, a branchesArgs) (any, error) {
			if a.Remote {
				return a.repo(c).Names("remotes")
			}
			return a.repo(c).Names("heads")
		}),
		funcs.Define("git.list_tags", "List the tags.", func(c *funcs.Call, a repoArgs) (any, error) { return a.repo(c).Names("tags") }),
		funcs.Define("git.status", "List the files that are modified, new, deleted and untracked.", gitStatus),
		funcs.Define("git.remote_refs", "Return the commit of each ref of a remote.", func(c *funcs.Call, a refsArgs) (any, error) {
			address, err := a.Address(a.URL)
			if err != nil {
				return nil, err
			}
			return gitcmd.Repo{Call: c, Access: a.Access}.Refs(address, append(hostcmd.Flag(a.Heads, "--heads"), hostcmd.Flag(a.Tags, "--tags")...)...)
		}),
		funcs.Define("git.config_get", "Return a setting, or None.", func(c *funcs.Call, a configArgs) (any, error) {
			values, err := a.config(c).Get(a.Key)
			switch {
			case values == nil:
				return nil, err
			case a.All:
				return values, err
			}
			return values[len(values)-1], err
		}),
	}
}

func gitClone(c *funcs.Call, a cloneArgs) (any, error) {
	address, err := a.Address(a.URL)
	if err != nil {
		return nil, err
	}
	options, err := proc.Split(a.Options)
	if err != nil {
		return nil, err
	}
	return true, a.repo(c).Clone(address, options...)
}

func gitStatus(c *funcs.Call, a repoArgs) (any, error) {
	output, err := a.repo(c).Run("status", "-z", "--porcelain", "--no-renames")
	files := map[string][]string{}
	for record := range strings.SplitSeq(output, "\x00") {
		if len(record) > 3 {
			code := strings.TrimSpace(record[:2])
			if word, ok := map[string]string{"M": "modified", "A": "new", "D": "deleted", "??": "untracked"}[code]; ok {
				code = word
			}
			files[code] = append(files[code], record[3:])
		}
	}
	result := map[string]any{}
	for code, names := range files {
		result[code] = value.From(names)
	}
	return result, err
}

func plain(name string) *funcs.Func {
	return funcs.Define("git."+name, "Run git "+name+"; return its output.", func(c *funcs.Call, a optionArgs) (any, error) { return a.run(c, name, a.Options) })
}

func withRev(name, command string) *funcs.Func {
	return funcs.Define("git."+name, "Run git "+command+"; return its output.", func(c *funcs.Call, a revArgs) (any, error) { return a.run(c, command, a.Options, a.Rev) })
}
