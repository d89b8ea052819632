// Package pkgrepo manages where packages come from: the states of Salt's module
// pkgrepo, and the functions of pkg that are about repositories. [Funcs] and
// [States] list them.
package pkgrepo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/agentshim/system/pkg"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

const caveat = " This may cause pkg states to behave differently than stated if this action is repeated without test=True, " +
	"due to the differences in the configured repositories."

type repoArgs struct {
	Name          string     `arg:"name,required" help:"apt: the line of sources.list. dnf: the repository's id. apk: its address."`
	HumanName     string     `arg:"humanname,keyword" help:"dnf: its description."`
	Enabled       any        `arg:"enabled,keyword" help:"Whether it is used; True unless given."`
	Disabled      any        `arg:"disabled,keyword" help:"The opposite of enabled."`
	Comments      any        `arg:"comments,keyword" help:"Comments to write beside it."`
	Refresh       bool       `arg:"refresh,keyword" default:"true" help:"apt: fetch the indexes after a change."`
	RefreshDB     any        `arg:"refresh_db,keyword" help:"An older name for refresh."`
	File          string     `arg:"file,keyword" help:"apt: the .list or .sources file to put it in."`
	CleanFile     bool       `arg:"clean_file,keyword" help:"apt: leave nothing else in that file."`
	PPA           string     `arg:"ppa,keyword" help:"apt: an archive of Launchpad, as owner/name, in place of name."`
	Dist          string     `arg:"dist,keyword" help:"apt: the suite, in place of the one in name."`
	Comps         any        `arg:"comps,keyword" help:"apt: the components, in place of those in name."`
	Architectures any        `arg:"architectures,keyword" help:"apt: the architectures to fetch."`
	Trusted       any        `arg:"trusted,keyword" help:"apt: accept it without a signature."`
	SignedBy      string     `arg:"signedby,keyword" help:"apt: the file of its key, if name has no signed-by."`
	KeyURL        string     `arg:"key_url,keyword" help:"apt: address of its key."`
	KeyText       string     `arg:"key_text,keyword" help:"apt: its key."`
	KeyID         any        `arg:"keyid,keyword" help:"apt: ids of its keys."`
	KeyServer     string     `arg:"keyserver,keyword" help:"apt: where to ask for keyid."`
	AptKey        bool       `arg:"aptkey,keyword" default:"true" help:"apt: give a key to apt-key if there is no signed-by."`
	InsecureKey   bool       `arg:"allow_insecure_key,keyword" default:"true" help:"apt: accept a key_url with http."`
	Settings      *value.Map `arg:"kwargs,kwargs" help:"dnf: the settings of a .repo file, such as baseurl and gpgkey."`
}

// Check implements [state.Checker].
func (a repoArgs) Check() error {
	for key := range a.Settings.All() {
		if !slices.Contains(strings.Fields(dnfSettings), value.Str(key)) {
			return fmt.Errorf("the argument '%s' is not supported; sys.state_doc lists those that are", key)
		}
	}
	return hostcmd.CheckLines(strings.TrimSpace(a.Name), a.HumanName, a.PPA, a.Dist, a.SignedBy)
}

func (a repoArgs) enabled() bool {
	return (a.Enabled == nil || hostcmd.IsTrue(a.Enabled)) && !hostcmd.IsTrue(a.Disabled)
}

// repo is one repository as it is, and the means to change it.
type repo struct {
	have   *value.Map // as pkg.get_repo shows it; empty if there is none
	want   *value.Map // the keys of have that the arguments decide
	untidy bool       // something that have does not show is amiss
	save   func() error
	remove func() error
}

func look(c *funcs.Call, a repoArgs, env string) (repo, error) {
	if err := a.Check(); err != nil {
		return repo{}, err
	}
	switch pkg.Family(c) {
	case "apt":
		return lookApt(c, a, env)
	case "dnf":
		return lookDNF(a)
	case "apk":
		return lookApk(a)
	}
	return repo{}, errors.New("this host has no supported package manager: apt, dnf, yum or apk")
}

func lookApk(a repoArgs) (repo, error) {
	const path = "/etc/apk/repositories"
	lines, err := linefile.Read(path)
	is := func(line string) bool { return strings.TrimLeft(strings.TrimSpace(line), "# ") == a.Name }
	r := repo{have: &value.Map{}, want: value.MapOf("enabled", a.enabled())}
	if i := slices.IndexFunc(lines, is); i >= 0 {
		r.have.Set("enabled", !strings.HasPrefix(lines[i], "#"))
	}
	r.save = func() error { return linefile.Set(path, is, map[bool]string{false: "#"}[a.enabled()]+a.Name) }
	r.remove = func() error { return linefile.Set(path, is, "") }
	return r, err
}

// States returns the states of the module pkgrepo.
func States() []*state.Func {
	return []*state.Func{
		state.Define("pkgrepo.managed", "Add a repository of packages, or bring one into line.", planManaged),
		state.Define("pkgrepo.absent", "Remove a repository of packages.", planAbsent),
	}
}

func planManaged(c *state.Call, a repoArgs) (state.Plan, error) {
	if a.Enabled != nil && a.Disabled != nil {
		return state.Plan{}, state.Failf("Only one of enabled/disabled is allowed")
	}
	r, err := look(c.Call, a, c.Env)
	if err != nil {
		return state.Plan{}, state.Failf("Failed to examine repo '%s': %w", a.Name, err)
	}
	changes := &value.Map{}
	for key, wanted := range r.want.All() {
		if old, _ := r.have.Lookup(key); !value.Equal(old, wanted) {
			changes.Set(key, value.MapOf("new", wanted, "old", old))
		}
	}
	if r.have.Len() == 0 {
		changes = value.MapOf("repo", a.Name)
	} else if changes.Len() == 0 && !r.untidy {
		return state.Settled("Package repo '%s' already configured", a.Name), nil
	}
	plan := state.Simple("Package repo '"+a.Name+"' would be configured."+caveat, "Configured package repo '"+a.Name+"'", changes, func() error {
		if err := r.save(); err != nil {
			return state.Failf("Failed to configure repo '%s': %w", a.Name, err)
		}
		return nil
	})
	plan.Changes = changes
	return plan, nil
}

func planAbsent(c *state.Call, a repoArgs) (state.Plan, error) {
	r, err := look(c.Call, a, c.Env)
	if err != nil {
		return state.Plan{}, state.Failf("Failed to configure repo '%s': %w", a.Name, err)
	} else if r.have.Len() == 0 {
		return state.Settled("Package repo %s is absent", a.Name), nil
	}
	done, changes := "Removed repo "+a.Name, value.MapOf("repo", a.Name)
	if a.KeyID != nil {
		done += ", and keyid " + value.Str(a.KeyID)
		changes.Set("keyid", a.KeyID)
	}
	return state.Simple("Package repo '"+a.Name+"' will be removed."+caveat, done, changes, r.remove), nil
}

// Funcs returns the functions of the module pkg that are about repositories.
func Funcs() []*funcs.Func {
	define := func(name, doc string, run func(*funcs.Call, repoArgs, repo) (any, error)) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a repoArgs) (any, error) {
			r, err := look(c, a, "base")
			if err != nil {
				return nil, err
			}
			return run(c, a, r)
		})
	}
	return []*funcs.Func{
		define("pkg.get_repo", "Describe a repository; an unknown one gives an empty dict.", func(_ *funcs.Call, _ repoArgs, r repo) (any, error) {
			return r.have, nil
		}),
		define("pkg.mod_repo", "Add or change a repository.", func(c *funcs.Call, a repoArgs, r repo) (any, error) {
			failed := r.save()
			r, err := look(c, a, "base")
			return value.MapOf(a.Name, r.have), cmp.Or(failed, err)
		}),
		define("pkg.del_repo", "Remove a repository.", func(_ *funcs.Call, a repoArgs, r repo) (any, error) {
			if r.have.Len() == 0 {
				return nil, state.Failf("Repo %s doesn't exist", a.Name)
			}
			return "Repo '" + a.Name + "' has been removed from " + r.have.Text("file") + ".", r.remove()
		}),
		funcs.Define("pkg.list_repos", "Describe every repository.", func(c *funcs.Call, _ funcs.None) (any, error) {
			if family := pkg.Family(c); family == "dnf" {
				return listDNF()
			} else if family != "apt" {
				return nil, errors.New("only the repositories of apt and dnf can be listed")
			}
			return listApt()
		}),
	}
}
