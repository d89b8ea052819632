package projects

import (
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/gitrepo"
)

// What is kept of a project.
const (
	maxReleases  = 20
	maxReviewers = 16
	maxNames     = 100 // of skipped states, and of submodules
)

const rows consensus.Table[row] = "git.projects"

type row struct {
	Synced snapshot `cbor:"1,keyasint,omitzero"`
	Error  string   `cbor:"2,keyasint,omitempty"`
	// Releases are oldest first, and Served is the Seq of one.
	Releases []release `cbor:"3,keyasint,omitempty"`
	Served   uint64    `cbor:"4,keyasint,omitempty"`
	// Rank orders the projects by their first publication.
	Rank uint64 `cbor:"5,keyasint,omitempty"`
	// Decided is the key of the snapshot that was synced at the latest publication or rollback.
	// A project that publishes by itself waits for another.
	Decided string `cbor:"6,keyasint,omitempty"`
	// Reviewed has what each admin last looked at. One without a Tree is spent: a publication has overtaken it.
	Reviewed map[string]snapshot `cbor:"7,keyasint,omitempty"`
}

// snapshot is what a sync fetched.
type snapshot struct {
	// Commit is that of a remote's first environment.
	Commit gitrepo.Commit `cbor:"1,keyasint"`
	Tree   string         `cbor:"2,keyasint"`
	// Parts says, by environment, what was fetched into it.
	Parts      map[string]part `cbor:"3,keyasint"`
	Submodules []string        `cbor:"4,keyasint,omitempty"`
}

func (s snapshot) key() string { return s.Commit.ID + " " + s.Tree }

// part is a folder of a commit, and where it is served.
type part struct {
	ID         string `cbor:"1,keyasint"`
	Folder     string `cbor:"2,keyasint,omitempty"`
	Mountpoint string `cbor:"3,keyasint,omitempty"`
}

// release is a snapshot that was published.
type release struct {
	Seq uint64 `cbor:"1,keyasint"`
	// Previous is the Seq of the one that it replaced.
	Previous uint64         `cbor:"2,keyasint,omitempty"`
	Commit   gitrepo.Commit `cbor:"3,keyasint"`
	// Tree has the skipped states as they were before.
	Tree    string        `cbor:"4,keyasint"`
	Skipped []string      `cbor:"5,keyasint,omitempty"`
	By      string        `cbor:"6,keyasint"`
	Time    sitewire.Time `cbor:"7,keyasint"`
}

func (r row) release(seq uint64) (release, bool) {
	if i := slices.IndexFunc(r.Releases, func(other release) bool { return other.Seq == seq }); i >= 0 {
		return r.Releases[i], true
	}
	return release{}, false
}

func (s *Service) row(name string) (r row) {
	s.config.Group.View(func(tx *consensus.Tx) { r, _ = rows.Get(tx, name) })
	return r
}

// Trees names every tree that a project keeps.
func (s *Service) Trees(yield func(hash string)) {
	s.config.Group.View(func(tx *consensus.Tx) {
		for _, r := range rows.Scan(tx, "", "") {
			yield(r.Synced.Tree)
			for _, published := range r.Releases {
				yield(published.Tree)
			}
			for _, reviewed := range r.Reviewed {
				yield(reviewed.Tree)
			}
		}
	})
}

// update is one change to a project's row. The command says which fields count.
type update struct {
	Name string      `cbor:"1,keyasint"`
	By   audit.Actor `cbor:"2,keyasint"`
	// Spec is the hash of the git-project that the work was done for.
	Spec     string   `cbor:"3,keyasint,omitempty"`
	Snapshot snapshot `cbor:"4,keyasint,omitzero"`
	Error    string   `cbor:"5,keyasint,omitempty"`
	Release  release  `cbor:"6,keyasint,omitzero"`
	// Itself is set if no admin asked for the release.
	Itself bool `cbor:"7,keyasint,omitempty"`
}

type command = consensus.Command[update, struct{}]

type commands struct{ synced, reviewed, published, rolledBack, forgotten command }

func (s *Service) defineCommands() {
	define := func(name string, edit func(*consensus.Tx, *row, update)) command {
		return consensus.Define(s.config.Group, name, func(tx *consensus.Tx, u update) (none struct{}, _ error) {
			if item, found := s.projects.Get(tx, u.Name); !isRemote(u.Name) && (!found || item.Hash != u.Spec || u.Itself && !item.Enabled) {
				return none, apierr.Conflict("%s was changed meanwhile: try again", sourceOf(u.Name))
			}
			r, _ := rows.Get(tx, u.Name)
			edit(tx, &r, u)
			rows.Put(tx, u.Name, r)
			return none, nil
		})
	}
	s.synced, s.reviewed = define("git.synced", s.applySynced), define("git.reviewed", applyReviewed)
	s.published, s.rolledBack = define("git.published", s.applyPublished), define("git.rolled-back", s.applyRolledBack)
	s.forgotten = consensus.Define(s.config.Group, "git.forgotten", func(tx *consensus.Tx, u update) (struct{}, error) {
		s.forget(tx, u.Name)
		return struct{}{}, nil
	})
}

func (s *Service) forget(tx *consensus.Tx, name string) {
	rows.Delete(tx, name)
	tx.After(func() {
		s.mu.Lock()
		delete(s.checked, name)
		delete(s.refused, name)
		s.mu.Unlock()
		s.noteChange()
	})
}

// announce audits what happened to a project, and fires its event.
func (s *Service) announce(tx *consensus.Tx, u update, action, event string, commit gitrepo.Commit, more ...string) {
	audit.Append(tx, u.By.Did(action, u.Name, append([]string{"commit", commit.ID, "subject", commit.Subject}, more...)...))
	s.config.Events.Append(tx, events.New("brine/git/"+u.Name+"/"+event, u.By.Time, "project", u.Name, "commit", commit.ID, "user", u.By.User))
}

// applySynced takes a snapshot, an error, or both if only a part could be fetched.
func (s *Service) applySynced(tx *consensus.Tx, r *row, u update) {
	if u.Snapshot.Tree != "" {
		r.Synced = u.Snapshot
		s.announce(tx, u, "git.sync", "synced", u.Snapshot.Commit)
	}
	if u.Error != "" && r.Error == "" {
		entry := u.By.Did("git.sync", u.Name)
		entry.Refusal = u.Error
		audit.Append(tx, entry)
		s.config.Events.Append(tx, events.New("brine/git/"+u.Name+"/failed", u.By.Time, "project", u.Name, "error", u.Error))
	}
	r.Error = u.Error
}

func applyReviewed(_ *consensus.Tx, r *row, u update) {
	if r.Reviewed == nil {
		r.Reviewed = map[string]snapshot{}
	}
	if _, again := r.Reviewed[u.By.User]; !again && len(r.Reviewed) == maxReviewers {
		delete(r.Reviewed, slices.Min(slices.Collect(maps.Keys(r.Reviewed))))
	}
	r.Reviewed[u.By.User] = u.Snapshot
}

func (s *Service) applyPublished(tx *consensus.Tx, r *row, u update) {
	next, keep := u.Release, maxReleases
	next.Seq, next.Previous, next.By, next.Time = tx.Index(), r.Served, u.By.User, u.By.Time
	if isRemote(u.Name) {
		keep = 1
	}
	r.Releases = append(r.Releases[max(0, len(r.Releases)+1-keep):], next)
	if r.Rank == 0 {
		r.Rank = next.Seq
	}
	unreviewed := ""
	if !isRemote(u.Name) && r.Reviewed[u.By.User].Commit.ID != next.Commit.ID {
		unreviewed = "true"
	}
	if u.Snapshot.key() == r.Synced.key() {
		r.spendReviews("")
		delete(r.Reviewed, u.By.User)
	} else { // a review of the later commit still holds
		r.spendReviews(r.Synced.key())
	}
	r.Served, r.Decided = next.Seq, u.Snapshot.key()
	s.announce(tx, u, "git.publish", "published", next.Commit, "skipped", strings.Join(next.Skipped, ", "), "unreviewed", unreviewed)
	tx.After(s.noteChange)
}

// spendReviews leaves only the commit of each review, except those of the snapshot with the given key.
func (r *row) spendReviews(except string) {
	for user, seen := range r.Reviewed {
		if seen.key() != except {
			r.Reviewed[user] = snapshot{Commit: seen.Commit}
		}
	}
}

func (s *Service) applyRolledBack(tx *consensus.Tx, r *row, u update) {
	left, _ := r.release(r.Served)
	r.Served, r.Decided = u.Release.Seq, r.Synced.key()
	r.spendReviews("")
	delete(r.Reviewed, u.By.User)
	s.announce(tx, u, "git.rollback", "published", u.Release.Commit, "from", left.Commit.ID)
	tx.After(s.noteChange)
}
