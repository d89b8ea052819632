package git

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/agentshim/gitcmd"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type clonedArgs struct {
	origin
	Branch string `arg:"branch" help:"The branch to have checked out."`
}

func planCloned(c *state.Call, a clonedArgs) (state.Plan, error) {
	w, err := a.open(c, a.Branch)
	if err != nil {
		return state.Plan{}, err
	}
	if !hostfs.Exists(a.Target) {
		with := ""
		if a.Branch != "" {
			with = " with branch '" + a.Branch + "'"
		}
		plan, err := w.planClone(false, func() {
			w.clone(hostcmd.Option("--branch", a.Branch)...)
			w.change("new", w.name+" => "+w.Dir)
			w.note("%s cloned to %s%s", w.name, w.Dir, with)
		})
		plan.Comment = w.name + " would be cloned to " + w.Dir + with
		return plan, err
	}
	_, err = w.Run("rev-parse", "--git-dir")
	current := w.Branch()
	switch {
	case err != nil || a.Branch == "":
		return state.Settled("Repository already exists at %s", w.Dir), err
	case a.Branch == current:
		return state.Settled("Repository already exists at %s and is checked out to branch '%s'", w.Dir, current), nil
	}
	preview := state.Report{Comment: "Branch would be changed to '" + a.Branch + "'", Changes: value.MapOf("branch", oldAndNew(current, a.Branch))}
	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		w.do("checkout", a.Branch, "--") // which makes it, if only the remote has it
		w.change("branch", oldAndNew(current, a.Branch))
		w.note("Branch changed to '%s'", a.Branch)
		return w.report()
	}}, nil
}

type detachedArgs struct {
	origin
	Rev           string `arg:"rev,required" help:"The remote's branch, tag or commit."`
	Remote        string `arg:"remote" default:"origin" help:"The remote's name in the clone."`
	Fetch         bool   `arg:"fetch_remote" default:"true" help:"With False, never fetch."`
	ForceClone    bool   `arg:"force_clone" help:"Empty a target that is no repository."`
	ForceCheckout bool   `arg:"force_checkout" help:"Discard local changes that are in the way."`
	HardReset     bool   `arg:"hard_reset" help:"Discard all local changes, on every run."`
	Submodules    bool   `arg:"submodules" help:"Update submodules too."`
}

func planDetached(c *state.Call, a detachedArgs) (state.Plan, error) {
	w, err := a.open(c, a.Rev, a.Remote)
	if err != nil {
		return state.Plan{}, err
	}
	if !isCheckout(a.Target) {
		plan, err := w.planClone(a.ForceClone, func() {
			w.clone("--no-checkout", "--origin", a.Remote)
			w.note("%s cloned to %s", w.name, w.Dir)
			a.checkOut(w, "")
		})
		plan.Changes = nil
		return plan, err
	}
	head, goal, address := w.Commit("HEAD"), a.commit(w), w.addressOf(a.Remote)
	fetches := a.Fetch && (!isHex(a.Rev) || goal == "")
	preview := state.Report{Pending: true}
	switch {
	case fetches && address != w.address:
		preview.Comment = "Remote " + a.Remote + " would be set to " + w.name
	case fetches:
		preview.Comment = "Repository remote " + a.Remote + " would be fetched"
	case goal == "":
		return state.Plan{}, state.Failf("Revision '%s' does not exist", a.Rev)
	case a.HardReset:
		preview.Comment = "Hard reset to HEAD would be performed on " + w.Dir
	case goal != head:
		preview = state.Report{Comment: "Commit ID " + goal + " would be checked out at " + w.Dir, Changes: value.MapOf("HEAD", oldAndNew(head, goal))}
	default:
		preview = state.Report{Comment: "Already checked out at correct revision"}
	}
	return state.Plan{Probe: func() (state.Report, error) { return preview, nil }, Apply: func() (state.Report, error) {
		if fetches && address != w.address {
			w.setRemote(a.Remote, address)
			w.note("Remote %s updated from '%s' to '%s'", a.Remote, cmp.Or(gitcmd.Redact(address), "None"), w.name)
		}
		if fetches && w.fetch(true, a.Remote, "refs/heads/*:refs/remotes/"+a.Remote+"/*", "+refs/tags/*:refs/tags/*") {
			w.note("Remote %s was fetched, resulting in updated refs", a.Remote)
		}
		a.checkOut(w, head)
		return w.report()
	}}, nil
}

func (a detachedArgs) commit(w *work) string {
	if isHex(a.Rev) {
		return w.Commit(a.Rev)
	}
	return cmp.Or(w.Commit("refs/remotes/"+a.Remote+"/"+a.Rev), w.Commit("refs/tags/"+a.Rev))
}

func (a detachedArgs) checkOut(w *work, head string) {
	goal := a.commit(w)
	if goal == "" {
		w.fail("Revision '%s' does not exist", a.Rev)
	}
	if a.HardReset {
		w.do("reset", "--hard", "HEAD")
		w.note("Repository was reset to HEAD before checking out revision")
	}
	if goal != head {
		w.do(slices.Concat([]string{"checkout"}, hostcmd.Flag(a.ForceCheckout, "--force"), []string{goal})...)
		w.change("HEAD", oldAndNew(head, goal))
		w.note("Commit ID %s was checked out at %s", goal, w.Dir)
	}
	if w.updateSubmodules(a.Submodules); a.Submodules {
		w.note("Submodules were updated")
	}
	if goal == head {
		w.note("Already checked out at correct revision")
	}
}

type presentArgs struct {
	Name     string `arg:"name,required" help:"The repository's folder."`
	Bare     bool   `arg:"bare" default:"true" help:"With False, make one that has files."`
	Force    bool   `arg:"force" help:"Remove a folder that is no repository."`
	Template string `arg:"template" help:"The folder of templates for git init."`
	GitDir   string `arg:"separate_git_dir" help:"Keep the repository's own data there."`
	Shared   any    `arg:"shared" help:"The value of git init's option --shared."`
	User     string `arg:"user" help:"User to run git as."`
}

func planPresent(c *state.Call, a presentArgs) (state.Plan, error) {
	w, err := origin{Name: a.Name, Target: a.Name, Access: gitcmd.Access{User: a.User}}.open(c)
	if err != nil || a.Bare && hostfs.IsFile(filepath.Join(a.Name, "HEAD")) || !a.Bare && isCheckout(a.Name) {
		return state.Plan{}, err
	}
	kind := "repository"
	if a.Bare {
		kind = "bare repository"
	}
	preview := state.Report{Comment: "New " + kind + " would be created", Changes: value.MapOf("new", a.Name)}
	entries, err := os.ReadDir(a.Name)
	forced := a.Force && err == nil
	if forced {
		preview.Changes.Set("forced init", true)
		preview.Comment = "Target directory " + a.Name + " exists. Since force=True, the contents of " + a.Name + " would be deleted, and a " + kind + " would be initialized in its place."
	} else if len(entries) > 0 {
		return state.Plan{}, state.Failf("Target '%s' exists, is non-empty, and is not a git repository. Set the 'force' option to True to remove this directory's contents and proceed with initializing a repository", a.Name)
	}
	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		if forced {
			w.check(hostfs.Remove(filepath.Clean(a.Name)))
			w.change("forced init", true)
		}
		w.Dir = ""
		w.do(slices.Concat([]string{"init"}, hostcmd.Flag(a.Bare, "--bare"), hostcmd.Option("--template", a.Template), hostcmd.Option("--separate-git-dir", a.GitDir),
			hostcmd.Flag(a.Shared != nil, "--shared="+sharing(a.Shared)), []string{"--", a.Name})...)
		w.change("new", a.Name)
		w.note("Initialized %s in %s", kind, a.Name)
		if a.Template != "" {
			w.note("Template directory set to %s", a.Template)
		}
		if a.GitDir != "" {
			w.note("Gitdir set to %s", a.GitDir)
		}
		return w.report()
	}}, nil
}

// sharing gives a mode the leading zero that YAML has dropped.
func sharing(shared any) string {
	if _, isNumber := shared.(int64); isNumber {
		return "0" + value.Str(shared)
	}
	return value.Str(shared)
}
