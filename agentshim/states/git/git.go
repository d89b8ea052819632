// Package git holds the states that keep Git repositories and their settings.
// [All] lists them. They run the host's own git.
package git

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/gitcmd"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return []*state.Func{
		state.Define("git.latest", "Keep a clone at the latest commit of a branch, or at a tag or commit.", planLatest),
		state.Define("git.detached", "Keep a clone at a revision, on no branch.", planDetached),
		state.Define("git.cloned", "Clone a repository once, and keep it on a branch.", planCloned),
		state.Define("git.present", "Make an empty repository if there is none.", planPresent),
		state.Define("git.config_set", "Keep a setting of a repository or a user.", planConfigSet),
		state.Define("git.config_unset", "Remove settings of a repository or a user.", planConfigUnset),
	}
}

// origin holds the arguments of every state that clones.
type origin struct {
	Name   string `arg:"name,required" help:"The remote's address."`
	Target string `arg:"target,required" help:"The clone's folder."`
	gitcmd.Access
}

// work is a state's dealings with one repository. After a command has failed,
// no other is run, and nothing more is noted.
type work struct {
	gitcmd.Repo
	name, address string // the remote, to show and to use
	changes       *value.Map
	notes         []string
	err           error
}

// open refuses names that git would take for options.
func (o origin) open(c *state.Call, names ...string) (*work, error) {
	w := &work{Repo: gitcmd.Repo{Call: c.Call, Dir: o.Target, Env: c.Env, Access: o.Access}, name: gitcmd.Redact(o.Name), changes: &value.Map{}}
	w.address, w.err = o.Address(o.Name)
	switch {
	case !filepath.IsAbs(o.Target):
		w.fail("Target '%s' is not an absolute path", o.Target)
	case hostfs.IsFile(o.Target):
		w.fail("Target '%s' exists and is a regular file, cannot proceed", o.Target)
	}
	w.check(hostcmd.CheckNames(slices.DeleteFunc(append(names, w.name), func(name string) bool { return name == "" })...))
	w.check(hostfs.Vet(o.Target))
	return w, w.err
}

func (w *work) check(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *work) fail(format string, args ...any) { w.check(fmt.Errorf(format, args...)) }

func (w *work) do(args ...string) {
	if w.err == nil {
		_, w.err = w.Run(args...)
	}
}

func (w *work) note(format string, args ...any) {
	if w.err == nil {
		w.notes = append(w.notes, fmt.Sprintf(format, args...))
	}
}

func (w *work) change(key string, v any) {
	if w.err == nil {
		w.changes.Set(key, v)
	}
}

func sentences(notes []string) string {
	if len(notes) > 1 {
		return strings.Join(notes, ". ") + "."
	}
	return strings.Join(notes, "")
}

func (w *work) report() (state.Report, error) {
	if w.err != nil && w.notes != nil {
		w.err = fmt.Errorf("%w\n\nChanges already made: %s", w.err, sentences(w.notes))
	}
	return state.Report{Comment: sentences(w.notes), Changes: w.changes}, w.err
}

// oldAndNew reports a change, in which "" is None.
func oldAndNew(old, now string) *value.Map {
	if old == "" {
		return value.MapOf("old", nil, "new", now)
	}
	return value.MapOf("old", old, "new", now)
}

func short(commit string) string {
	if commit == "" {
		return "None"
	}
	return commit[:min(7, len(commit))]
}

func isHex(rev string) bool {
	return len(rev) <= 64 && strings.Trim(rev, "0123456789abcdefABCDEF") == ""
}

func isCheckout(dir string) bool { return hostfs.Exists(filepath.Join(dir, ".git")) }

// planClone is the plan for a target that is no repository yet. clone does the rest.
func (w *work) planClone(force bool, clone func()) (state.Plan, error) {
	entries, err := os.ReadDir(w.Dir)
	preview := state.Report{Comment: "Repository " + w.name + " would be cloned to " + w.Dir, Changes: value.MapOf("new", w.name+" => "+w.Dir)}
	if force = force && err == nil; force {
		preview.Changes.Set("forced clone", true)
		preview.Comment = fmt.Sprintf("Target directory %s exists. Since force_clone=True, the contents of %[1]s would be deleted, and %s would be cloned into this directory.", w.Dir, w.name)
	} else if len(entries) > 0 {
		return state.Plan{}, state.Failf("Target '%s' exists, is non-empty and is not a git repository. Set the 'force_clone' option to True to remove this directory's contents and proceed with cloning the remote repository", w.Dir)
	}
	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		for _, entry := range entries {
			w.check(hostfs.Remove(filepath.Join(w.Dir, entry.Name())))
		}
		if force {
			w.change("forced clone", true)
		}
		clone()
		return w.report()
	}}, nil
}

func (w *work) clone(options ...string) {
	if w.err != nil {
		return
	}
	if err := w.Clone(w.address, options...); err != nil {
		w.fail("Clone failed: %w", err)
	}
}

// fetch reports whether a ref has changed.
func (w *work) fetch(force bool, remote string, refspecs ...string) bool {
	if w.err != nil {
		return false
	}
	_, told, err := w.Connect(slices.Concat([]string{"fetch"}, hostcmd.Flag(force, "--force"), []string{"--", remote}, refspecs)...)
	if err != nil {
		w.fail("Fetch failed. Set 'force_fetch' to True to force the fetch if the failure was due to not being able to fast-forward. Output of the fetch command follows:\n\n%w", err)
	}
	return strings.Contains(told, "[new ") || strings.Contains(told, "[tag update]") || strings.Contains(strings.ReplaceAll(told, "...", ""), "..")
}

func (w *work) updateSubmodules(wanted bool) {
	if !wanted || w.err != nil {
		return
	}
	if _, _, err := w.Connect("submodule", "update", "--init", "--recursive"); err != nil {
		w.fail("Failed to update submodules: %w", err)
	}
}

func (w *work) addressOf(remote string) string {
	return w.Ask("config", "--get", "remote."+remote+".url")
}

func (w *work) setRemote(remote, old string) {
	if old == "" {
		w.do("remote", "add", "--", remote, w.address)
	} else {
		w.do("remote", "set-url", "--", remote, w.address)
	}
}
