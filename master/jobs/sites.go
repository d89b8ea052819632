package jobs

import (
	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/fleet"
)

// FromSite is the origin of a job that a relay has started under a grant.
const FromSite = "site"

// OnSiteRun has fn called in the raft entry that first tells of a job which a
// relay has started. Call it before the group runs.
func (s *Store) OnSiteRun(fn func(tx *consensus.Tx, site string, run sitewire.Run, jid string)) {
	s.siteRun = fn
}

// adopt makes sure of a record for the job and the target that a report with a
// run is about, and gives the job's id. That differs from the relay's if another job has it.
func (e *edit) adopt(relay, site string, r report) (jid string) {
	run := *r.Run
	if fleet.SiteIn(e.tx, r.Node) != site || run.Began.JID() != r.JID || !sound(run) {
		return r.JID
	}
	asked := request{
		Target: "site@" + site, TargetType: "compound", Args: stored{Body: sitewire.Body{Data: run.Args}},
		User: run.User(), Origin: FromSite, Revision: run.Revision, Relay: relay, Began: run.Began,
	}
	at := run.Began
	for ; e.job(at.JID()) != nil; at++ {
		if known, _ := requests.Get(e.tx, at.JID()); known.Relay == relay && known.Began == run.Began {
			break
		}
	}
	j := e.job(at.JID())
	if j == nil {
		j = e.create(at, run.Fun, asked)
		e.events = append(e.events, newJobEvent(j.JID, min(at, e.now)))
		audit.Append(e.tx, audit.Actor{Time: e.now, User: asked.User, Origin: FromSite}.Did("job.submit", j.JID,
			"function", run.Fun, "site", site, "relay", relay, "revision", run.Revision.ID))
		if e.store.siteRun != nil {
			e.store.siteRun(e.tx, site, run, j.JID)
		}
	}
	if _, known := targets.Get(e.tx, j.JID+r.Node); !known {
		e.set(j, r.Node, target{}, target{standing: standing{Site: site, Owner: relay, State: sitewire.Queued}})
	}
	return j.JID
}

// sound reports whether a run is one that a grant could have led to.
func sound(run sitewire.Run) bool {
	text := len(run.Kind) + len(run.Name) + len(run.Fun) + len(run.Tag) + len(run.Sender) + len(run.Revision.ID) + len(run.Revision.States) + len(run.Revision.Pillar)
	_, err := run.Args.Unpack()
	return err == nil && len(run.Args) <= sitewire.MaxWorkArgs && text <= 4*maxName
}
