package git

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/gitcmd"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type initArgs struct {
	repoArgs
	Bare    bool   `arg:"bare" help:"Make it without a working tree."`
	Options string `arg:"opts,keyword" help:"More options of the command."`
}

type branchArgs struct {
	repoArgs
	Name    string `arg:"name" help:"The branch."`
	Options string `arg:"opts" help:"More options of the command."`
}

type tagArgs struct {
	repoArgs
	Name    string `arg:"name,required" help:"The tag."`
	Ref     string `arg:"ref" default:"HEAD" help:"What to tag."`
	Message string `arg:"message" help:"Its message, which makes it an annotated tag."`
}

type fetchArgs struct {
	repoArgs
	Remote   string `arg:"remote" help:"The remote's name."`
	Force    bool   `arg:"force" help:"Also move refs in other ways than forward."`
	Refspecs any    `arg:"refspecs" help:"What to fetch, as a list or between commas."`
	Options  string `arg:"opts" help:"More options of the command."`
}

type remoteArgs struct {
	repoArgs
	Remote string `arg:"remote" default:"origin" help:"The remote's name."`
}

type remoteSetArgs struct {
	repoArgs
	URL    string `arg:"url,required" help:"The remote's address."`
	Remote string `arg:"remote" default:"origin" help:"The remote's name."`
}

type configSetArgs struct {
	Key      string `arg:"key,required" help:"The setting's name."`
	Value    any    `arg:"value" help:"Its value."`
	Multivar any    `arg:"multivar" help:"Its values, as a list or between commas."`
	gitScope
}

type configUnsetArgs struct {
	Key     string `arg:"key,required" help:"The setting's name."`
	Pattern string `arg:"value_regex" help:"Only the values that match."`
	gitScope
	All bool `arg:"all,keyword" help:"Needed if it has several values."`
}

// repoFuncs make repositories, refs, remotes and settings.
func repoFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("git.init", "Make a repository; return git's output.", gitInit),
		funcs.Define("git.branch", "Run git branch.", func(c *funcs.Call, a branchArgs) (any, error) {
			_, err := a.run(c, "branch", a.Options, a.Name)
			return true, err
		}),
		funcs.Define("git.tag", "Make a tag; return git's output.", func(c *funcs.Call, a tagArgs) (any, error) {
			return a.repo(c).Run(slices.Concat([]string{"tag"}, hostcmd.Option("-m", a.Message), []string{"--", a.Name, a.Ref})...)
		}),
		funcs.Define("git.fetch", "Fetch from a remote; list the refs that are new or have moved.", gitFetch),
		funcs.Define("git.remotes", "Return the addresses of each remote.", func(c *funcs.Call, a repoArgs) (any, error) { return a.remotes(c) }),
		funcs.Define("git.remote_get", "Return the addresses of a remote.", gitRemote),
		funcs.Define("git.remote_set", "Add or replace a remote; return its addresses.", gitRemoteSet),
		funcs.Define("git.config_set", "Change a setting; return its values.", gitConfigSet),
		funcs.Define("git.config_unset", "Remove a setting.", gitConfigUnset),
	}
}

func gitInit(c *funcs.Call, a initArgs) (any, error) {
	repo := a.repo(c)
	target := repo.Dir
	options, err := proc.Split(a.Options)
	if err = cmp.Or(err, hostfs.Vet(target)); err != nil {
		return nil, err
	}
	repo.Dir = ""
	return repo.Run(slices.Concat([]string{"init"}, hostcmd.Flag(a.Bare, "--bare"), options, []string{"--", target})...)
}

func gitFetch(c *funcs.Call, a fetchArgs) (any, error) {
	operands := append(hostcmd.Flag(a.Remote != "", a.Remote), funcs.Words(a.Refspecs)...)
	options, err := proc.Split(a.Options)
	if err = cmp.Or(err, hostcmd.CheckNames(operands...)); err != nil {
		return nil, err
	}
	_, report, err := a.repo(c).Connect(slices.Concat([]string{"fetch"}, hostcmd.Flag(a.Force, "--force"), options, operands)...)
	return fetchedRefs(report), err
}

// fetchedRefs reads lines such as "* [new tag] v2 -> v2" and "1a2b..3c4d main -> origin/main".
func fetchedRefs(report string) *value.Map {
	found, moved := &value.Map{}, &value.Map{}
	for line := range strings.Lines(report) {
		left, _, isRef := strings.Cut(line, " -> ")
		words := strings.Fields(left)
		if !isRef || len(words) < 2 {
			continue
		}
		name := words[len(words)-1]
		if old, now, ok := strings.Cut(words[0], ".."); ok {
			moved.Set(name, value.MapOf("old", old, "new", now))
			found.Set("updated branches", moved)
		}
		for mark, key := range map[string]string{"[new tag]": "new tags", "[new branch]": "new branches", "[tag update]": "updated tags"} {
			if strings.Contains(left, mark) {
				found.Set(key, value.From(append(value.Strings(found.Get(key)), name)))
			}
		}
	}
	return found
}

func (a repoArgs) remotes(c *funcs.Call) (*value.Map, error) {
	repo, all := a.repo(c), &value.Map{}
	names, err := repo.Run("remote")
	for name := range strings.FieldsSeq(names) {
		all.Set(name, value.MapOf(
			"fetch", gitcmd.Redact(repo.Ask("remote", "get-url", "--", name)),
			"push", gitcmd.Redact(repo.Ask("remote", "get-url", "--push", "--", name))))
	}
	return all, err
}

func gitRemote(c *funcs.Call, a remoteArgs) (any, error) {
	all, err := a.remotes(c)
	if err == nil && !all.Has(a.Remote) {
		err = fmt.Errorf("%s has no remote '%s'", a.Cwd, a.Remote)
	}
	return all.Get(a.Remote), err
}

func gitRemoteSet(c *funcs.Call, a remoteSetArgs) (any, error) {
	address, err := a.Address(a.URL)
	if err != nil {
		return nil, err
	}
	repo, verb := a.repo(c), "add"
	if repo.Holds("remote", "get-url", "--", a.Remote) {
		verb = "set-url"
	}
	if _, err := repo.Run("remote", verb, "--", a.Remote, address); err != nil {
		return nil, err
	}
	return gitRemote(c, remoteArgs{a.repoArgs, a.Remote})
}

func gitConfigSet(c *funcs.Call, a configSetArgs) (any, error) {
	if (a.Value == nil) == (a.Multivar == nil) {
		return nil, errors.New("give either value or multivar")
	}
	values := funcs.Words(a.Multivar)
	if a.Value != nil {
		values = []string{value.Str(a.Value)}
	}
	return values, a.config(c).Set(a.Key, values)
}

func gitConfigUnset(c *funcs.Call, a configUnsetArgs) (any, error) {
	config := a.config(c)
	values, err := config.Get(a.Key)
	switch {
	case err != nil:
		return nil, err
	case values == nil:
		return nil, fmt.Errorf("the key '%s' does not exist", a.Key)
	case len(values) > 1 && !a.All && a.Pattern == "":
		return nil, fmt.Errorf("the key '%s' has several values; give all=True or value_regex", a.Key)
	}
	return true, config.Unset(a.Key, hostcmd.Flag(a.Pattern != "", a.Pattern)...)
}
