package git

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type latestArgs struct {
	origin
	Rev           string `arg:"rev" default:"HEAD" help:"The remote's branch, tag or commit to follow."`
	Branch        string `arg:"branch" help:"The local branch to keep there; the current one unless given."`
	Remote        string `arg:"remote" default:"origin" help:"The remote's name in the clone."`
	Depth         string `arg:"depth" help:"Clone only so many commits."`
	Bare          bool   `arg:"bare" help:"Keep a clone without files."`
	Mirror        bool   `arg:"mirror" help:"Keep a bare clone of all refs."`
	Submodules    bool   `arg:"submodules" help:"Update submodules too."`
	UpdateHead    bool   `arg:"update_head" default:"true" help:"With False, only fetch."`
	ForceClone    bool   `arg:"force_clone" help:"Empty a target that is no repository."`
	ForceFetch    bool   `arg:"force_fetch" help:"Fetch branches whose history has been rewritten."`
	ForceCheckout bool   `arg:"force_checkout" help:"Discard local changes in order to change branches."`
	ForceReset    any    `arg:"force_reset" help:"Discard local changes and commits; with remote-changes, only when the remote has moved."`
	FetchTags     bool   `arg:"fetch_tags" default:"true" help:"Fetch all tags."`
	SyncTags      bool   `arg:"sync_tags" default:"true" help:"Remove the tags that the remote lacks."`
	RefspecBranch string `arg:"refspec_branch" default:"*" help:"A glob for the branches to fetch."`
	RefspecTag    string `arg:"refspec_tag" default:"*" help:"A glob for the tags to fetch."`
}

// Check implements [state.Checker].
func (a latestArgs) Check() error {
	if _, isBool := a.ForceReset.(bool); !isBool && a.ForceReset != nil && a.ForceReset != "remote-changes" {
		return errors.New("'force_reset' must be one of True, False, or 'remote-changes'")
	}
	return nil
}

// latest is a git.latest at work.
type latest struct {
	latestArgs
	w        *work
	refs     *value.Map // the remote's
	commit   string     // that rev names there, which may be cut short; "" if it is empty
	kind     string     // of rev: head, branch, tag or commit
	tracking string     // the remote branch to track, or ""
}

func planLatest(c *state.Call, a latestArgs) (state.Plan, error) {
	w, err := a.open(c, a.Rev, a.Branch, a.Remote, a.Depth)
	if a.Bare = a.Bare || a.Mirror; err == nil && a.Bare && a.Rev != "HEAD" {
		err = errors.New("'rev' is not compatible with the 'mirror' and 'bare' arguments")
	}
	l := &latest{latestArgs: a, w: w}
	if err == nil {
		err = l.resolve()
	}
	switch {
	case err != nil:
		return state.Plan{}, err
	case a.Bare && hostfs.IsDir(filepath.Join(a.Target, "refs")):
		return l.planBare(), nil
	case !a.Bare && isCheckout(a.Target):
		return l.planUpdate()
	}
	return w.planClone(a.ForceClone, l.clone)
}

// resolve asks the remote what rev is.
func (l *latest) resolve() (err error) {
	outside := l.w.Repo
	outside.Dir = ""
	if l.refs, err = outside.Refs(l.w.address); err != nil {
		return state.Failf("Failed to check remote refs: %w", err)
	}
	switch tag := cmp.Or(l.refs.Text("refs/tags/"+l.Rev+"^{}"), l.refs.Text("refs/tags/"+l.Rev)); {
	case l.Rev == "HEAD":
		l.kind, l.commit = "head", l.refs.Text("HEAD")
	case l.refs.Has("refs/heads/" + l.Rev):
		l.kind, l.commit, l.tracking = "branch", l.refs.Text("refs/heads/"+l.Rev), l.Remote+"/"+l.Rev
	case tag != "":
		l.kind, l.commit = "tag", tag
	case l.Rev != "" && isHex(l.Rev):
		l.kind, l.commit = "commit", strings.ToLower(l.Rev)
	default:
		return state.Failf("No revision matching '%s' exists in the remote repository", l.Rev)
	}
	if l.Depth != "" && l.kind != "branch" && l.kind != "tag" {
		return state.Failf("When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository")
	}
	return nil
}

// goal names the commit for people.
func (l *latest) goal() string {
	switch l.kind {
	case "commit":
		return short(l.commit)
	case "head":
		return "remote HEAD (" + short(l.commit) + ")"
	}
	return cmp.Or(l.tracking, l.Rev) + " (" + short(l.commit) + ")"
}

func (l *latest) isGoal(commit string) bool { return strings.HasPrefix(commit, l.commit) }

// retrack tells how the branch that a local one tracks must change: the rest of
// a sentence, or "" for not at all, and the option of git branch that does it.
func (l *latest) retrack(branch string) (action, option string) {
	switch now := l.w.Ask("rev-parse", "--abbrev-ref", branch+"@{upstream}"); {
	case now == l.tracking || l.kind == "head":
		return "", ""
	case now == "":
		return "set to " + l.tracking, "--set-upstream-to=" + l.tracking
	case l.tracking == "":
		return "unset", "--unset-upstream"
	}
	return "updated to " + l.tracking, "--set-upstream-to=" + l.tracking
}

func (l *latest) track() {
	if branch := l.w.Branch(); branch != "HEAD" { // which tracks nothing
		if action, option := l.retrack(branch); action != "" {
			l.w.do("branch", option)
			l.w.note("Tracking branch was %s", action)
		}
	}
}

func (l *latest) clone() {
	w := l.w
	options, as := []string(nil), ""
	if l.Mirror {
		options, as = []string{"--mirror"}, " as mirror"
	} else if l.Bare {
		options, as = []string{"--bare"}, " as bare repository"
	}
	w.clone(slices.Concat(options, hostcmd.Flag(l.Remote != "origin", "--origin", l.Remote), hostcmd.Flag(l.Depth != "", "--depth", l.Depth, "--branch", l.Rev))...)
	w.change("new", w.name+" => "+w.Dir)
	w.note("%s cloned to %s%s", w.name, w.Dir, as)
	if !l.Bare && l.commit != "" && w.err == nil {
		if l.Branch != "" && w.Commit("refs/heads/"+l.Branch) == "" {
			w.do("checkout", "-b", l.Branch, cmp.Or(l.tracking, l.commit))
			w.note("Branch '%s' checked out, with %s as a starting point", l.Branch, l.goal())
		}
		if !l.isGoal(w.Commit("HEAD")) {
			w.do("reset", "--hard", l.commit)
			w.note("Repository was reset to %s", l.goal())
		}
		l.track()
		w.updateSubmodules(l.Submodules)
	}
	if head := w.Commit("HEAD"); head != "" {
		w.change("revision", oldAndNew("", head))
	}
}

func (l *latest) fetch() bool {
	refspecs := []string{"refs/heads/" + l.RefspecBranch + ":refs/remotes/" + l.Remote + "/" + l.RefspecBranch, "+refs/tags/" + l.RefspecTag + ":refs/tags/" + l.RefspecTag}
	return l.w.fetch(l.ForceFetch, l.Remote, hostcmd.Flag(l.FetchTags && !l.Mirror, refspecs...)...)
}

// upToDate is the comment of a run that leaves HEAD where it is.
func (l *latest) upToDate(tense string, notes []string) string {
	comment := "Repository " + l.Target + " is up-to-date"
	if notes != nil {
		comment += "\n\nChanges " + tense + "made: " + sentences(notes)
	}
	return comment
}

// conclude reports a real run that began at the commit old.
func (l *latest) conclude(old string) (state.Report, error) {
	now := l.w.Commit("HEAD")
	if now != old {
		l.w.changes.Set("revision", oldAndNew(old, now))
	}
	r, err := l.w.report()
	if now == old {
		r.Comment = l.upToDate("", l.w.notes)
	}
	return r, err
}

func (l *latest) planBare() state.Plan {
	return state.Plan{
		Probe: func() (state.Report, error) {
			return state.Report{Comment: l.upToDate("that would be ", []string{"Bare repository at " + l.Target + " would be fetched"})}, nil
		},
		Apply: func() (state.Report, error) {
			old, outcome := l.w.Commit("HEAD"), ""
			if l.fetch() {
				outcome = ", resulting in updated refs"
			}
			l.w.note("Bare repository at %s was fetched%s", l.Target, outcome)
			return l.conclude(old)
		},
	}
}
