package git

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/gitcmd"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// update is a git.latest of a clone that exists.
type update struct {
	*latest
	head, current string // the commit and the branch that are checked out
	base          string // the commit from which the wanted branch has to move
	oldAddress    string
	dirty         bool // there are uncommitted changes
	switches      bool // to another branch
	creates       bool // that branch
	fetched       bool // the clone has the goal
}

func (l *latest) planUpdate() (state.Plan, error) {
	w := l.w
	if _, err := w.Run("rev-parse", "--git-dir"); err != nil {
		return state.Plan{}, err
	}
	u := &update{latest: l, head: w.Commit("HEAD"), current: w.Branch(), oldAddress: w.addressOf(l.Remote)}
	u.base, u.dirty = u.head, u.head != "" && !w.Holds("diff", "--quiet", "HEAD")
	if u.switches = l.Branch != "" && l.Branch != u.current; u.switches {
		tip := w.Commit("refs/heads/" + l.Branch)
		u.base, u.creates = cmp.Or(tip, l.commit), tip == ""
	}
	switch {
	case l.commit == "" && u.head != "":
		return state.Plan{}, state.Failf("Remote repository is empty, cannot update from a non-empty to an empty repository")
	case l.commit == "":
		return state.Settled("%s", l.upToDate("", nil)), nil
	case u.dirty && l.isGoal(u.head) && l.ForceReset != true:
		return state.Settled("%s, but with uncommitted changes. Set 'force_reset' to True to purge uncommitted changes.", l.upToDate("", nil)), nil
	}
	local := w.Commit(cmp.Or(l.tracking, l.commit))
	if l.kind == "tag" {
		if local = w.Commit("refs/tags/" + l.Rev); local != "" && local != l.commit && w.Commit(l.commit) != "" && !u.mayReset() {
			return state.Plan{}, state.Failf("'%s' is a tag, but the remote SHA1 for this tag (%s) doesn't match the local SHA1 (%s). Set 'force_reset' to True to force this update.", l.Rev, short(l.commit), short(local))
		}
	}
	if u.fetched = l.isGoal(local); u.fetched && u.staysBehind() {
		return state.Settled("%s", u.leftBehind()), nil
	}
	return state.Plan{Probe: u.preview, Apply: u.apply}, u.refusal()
}

func (u *update) mayReset() bool { return value.Truthy(u.ForceReset) }

func (u *update) staysBehind() bool { return !u.UpdateHead && !u.switches && !u.isGoal(u.head) }

func (u *update) leftBehind() string {
	return fmt.Sprintf("%s is already present and local HEAD (%s) does not match, but update_head=False. HEAD has not been updated locally.",
		strings.Replace(u.goal(), "remote HEAD", "Remote head", 1), short(u.head))
}

// diverged reports that the goal, once fetched, does not follow from the base.
func (u *update) diverged() bool {
	return u.fetched && u.base != "" && !u.w.Holds("merge-base", "--is-ancestor", u.base, u.commit)
}

// refusal reports an update that would lose something without leave.
func (u *update) refusal() error {
	switch {
	case u.mayReset():
	case u.dirty:
		return state.Failf("Repository would be updated from %s to %s, but there are uncommitted changes. Set 'force_reset' to True (or 'remote-changes') to force this update and discard these changes.", short(u.base), short(u.commit))
	case u.diverged():
		return state.Failf("Repository would be updated to %s, but this is not a fast-forward merge. Set 'force_reset' to True to force this update, or name another local branch with 'branch'.", short(u.commit))
	}
	return nil
}

func (u *update) preview() (state.Report, error) {
	if u.dirty && u.isGoal(u.head) {
		return state.Report{Changes: value.MapOf("forced update", true), Comment: u.Target + " is up-to-date, but with uncommitted changes. Since 'force_reset' is set to True, " +
			"these local changes would be reset. To only reset when there are changes in the remote repository, set 'force_reset' to 'remote-changes'."}, nil
	}
	w := &work{}
	if u.oldAddress != u.w.address {
		w.note("Remote '%s' would be changed from %s to %s", u.Remote, cmp.Or(gitcmd.Redact(u.oldAddress), "None"), gitcmd.Redact(u.w.address))
	}
	if !u.fetched {
		w.note("Remote '%s' would be fetched", u.Remote)
	}
	how := "updated"
	if u.fetched {
		if how = "fast-forwarded"; u.diverged() || u.dirty && u.ForceReset == true {
			how = "hard-reset"
		}
	}
	switch {
	case u.creates:
		w.note("New branch '%s' would be checked out, with %s as a starting point", u.Branch, u.goal())
		if u.tracking != "" {
			w.note("Tracking branch would be set to %s", u.tracking)
		}
	case u.switches:
		w.note("Branch '%s' would be checked out and %s to %s", u.Branch, how, short(u.commit))
	case u.staysBehind():
		w.note("Local HEAD (%s) does not match %s but update_head=False, HEAD would not be updated locally", short(u.head), u.goal())
		return state.Report{Comment: sentences(w.notes)}, nil
	case !u.isGoal(u.head):
		w.note("Repository would be %s from %s to %s", how, short(u.head), short(u.commit))
	}
	branch := u.current
	if u.switches && !u.creates {
		branch = u.Branch
	}
	if action, _ := u.retrack(branch); action != "" {
		w.note("Tracking branch would be %s", action)
	}
	if u.isGoal(u.head) {
		return state.Report{Comment: u.upToDate("that would be ", w.notes)}, nil
	}
	return state.Report{Comment: sentences(w.notes), Changes: value.MapOf("revision", oldAndNew(u.head, u.commit))}, nil
}

func (u *update) apply() (state.Report, error) {
	w := u.w
	if u.oldAddress != w.address {
		if w.setRemote(u.Remote, u.oldAddress); u.oldAddress == "" {
			w.note("Remote '%s' set to %s", u.Remote, gitcmd.Redact(w.address))
			w.change("new", w.name+" => "+u.Remote)
		} else {
			w.note("Remote '%s' changed from %s to %s", u.Remote, gitcmd.Redact(u.oldAddress), gitcmd.Redact(w.address))
		}
	}
	// Salt reports a forced update for local changes only if it had nothing to fetch.
	forced := u.dirty && u.ForceReset == true
	if tagsDiffer := u.syncTags(); tagsDiffer || !u.fetched {
		if u.fetch() {
			w.note("%s was fetched, resulting in updated refs", w.name)
		}
		if u.fetched, forced = true, false; w.Commit(u.commit) == "" {
			w.fail("Fetch did not successfully retrieve rev '%s' from %s", u.Rev, w.name)
		}
		if w.err == nil && u.staysBehind() {
			return state.Report{Comment: u.leftBehind(), Changes: w.changes}, nil
		}
		w.check(u.refusal())
	}
	u.switchBranch()
	u.move(forced || u.diverged())
	w.updateSubmodules(u.Submodules)
	if !u.isGoal(w.Commit("HEAD")) {
		w.fail("Failed to update repository")
	}
	return u.conclude(u.head)
}

// syncTags removes the tags that the remote lacks, and reports whether any differed.
func (u *update) syncTags() bool {
	w := u.w
	local, err := w.Names("tags")
	w.check(err)
	var added []string
	for ref := range u.refs.All() {
		if tag, ok := strings.CutPrefix(value.Str(ref), "refs/tags/"); ok && !strings.HasSuffix(tag, "^{}") {
			if _, found := slices.BinarySearch(local, tag); !found {
				added = append(added, tag)
			}
		}
	}
	if added != nil && u.FetchTags && u.RefspecTag == "*" {
		w.change("new_tags", value.From(added))
	}
	gone := slices.DeleteFunc(local, func(tag string) bool { return u.refs.Has("refs/tags/" + tag) })
	if u.SyncTags && len(gone) > 0 {
		w.do(append([]string{"tag", "--delete", "--"}, gone...)...)
		w.change("deleted_tags", value.From(gone))
		w.note("The following tags were removed from the local checkout: %s", strings.Join(gone, ", "))
	}
	return len(added)+len(gone) > 0
}

func (u *update) switchBranch() {
	w, checkout := u.w, append([]string{"checkout"}, hostcmd.Flag(u.ForceCheckout, "--force")...)
	switch {
	case !u.switches:
	case u.dirty && !u.ForceCheckout:
		w.fail("Local branch '%s' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.", u.current)
	case u.creates:
		w.do(append(checkout, "-b", u.Branch, cmp.Or(u.tracking, u.commit))...)
		w.note("New branch '%s' was checked out, with %s as a starting point", u.Branch, u.goal())
	default:
		w.do(append(checkout, u.Branch, "--")...)
		w.note("'%s' was checked out", u.Branch)
	}
}

// move brings the branch to the goal.
func (u *update) move(forced bool) {
	w := u.w
	if u.dirty {
		w.do("reset", "--hard", "HEAD")
		w.note("Uncommitted changes were discarded")
	}
	if forced {
		w.do("reset", "--hard", u.commit)
		w.change("forced update", true)
		w.note("Repository was hard-reset to %s", u.goal())
	}
	u.track()
	switch {
	case forced || u.isGoal(u.base):
	case u.kind == "tag" || u.kind == "commit":
		w.do("reset", "--hard", u.commit)
		w.note("Repository was reset to %s (fast-forward)", u.Rev)
	case w.Branch() == "HEAD":
		w.fail("Unable to fast-forward, HEAD is detached")
	default:
		w.do("merge", "--ff-only", u.commit)
		w.note("Repository was fast-forwarded to %s", u.goal())
	}
}
