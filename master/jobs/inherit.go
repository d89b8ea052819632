package jobs

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/fleet"
)

// A restore or a recovery begins a new generation of masters, with a state that
// may be older than what the last generation did. A target that it shows waiting
// with the masters may since have been delivered. So the jobs of the earlier
// generation are held until each relay of their site has shown a spool that
// agrees with its ledger, and become unknown if one cannot.

const inheritances consensus.Table[inheritance] = "jobs.inheritance"

const doubtReason = "the masters were restored or recovered, and cannot tell whether the site was sent the job"

// inheritance is what a generation of masters took over.
type inheritance struct {
	Generation string `cbor:"1,keyasint"`
	LastJID    string `cbor:"2,keyasint,omitempty"`
}

// inherit comes before this generation's first job, session or move.
func (s *Store) inherit(ctx context.Context) error {
	var known inheritance
	s.config.Group.View(func(tx *consensus.Tx) { known, _ = inheritances.Get(tx, "") })
	if known.Generation == s.config.Generation {
		return nil
	}
	_, err := s.succeed.Submit(ctx, inheritance{Generation: s.config.Generation})
	return err
}

func applyInheritance(tx *consensus.Tx, in inheritance) (none struct{}, _ error) {
	if known, _ := inheritances.Get(tx, ""); known.Generation == in.Generation {
		return none, nil
	}
	sum, _ := totals.Get(tx, "")
	in.LastJID = sum.Last.JID()
	inheritances.Put(tx, "", in)
	for name, l := range ledgers.Scan(tx, "", "") {
		l.Unproven = true
		ledgers.Put(tx, name, l)
	}
	return none, nil
}

// doubts tells the targets that an earlier generation may have sent.
type doubts struct {
	lastJID string
	sites   map[string]bool
}

func (d doubts) cover(jid, site string) bool { return jid <= d.lastJID && d.sites[site] }

// doubtsAbout gives the doubts that a relay leaves if it cannot prove its ledger.
func doubtsAbout(tx *consensus.Tx, l ledger) doubts {
	past, _ := inheritances.Get(tx, "")
	return doubts{past.LastJID, map[string]bool{l.Site: l.Unproven}}
}

// doubts gives those that relays have yet to clear.
func (s *Store) doubts() (d doubts) {
	s.config.Group.View(func(tx *consensus.Tx) {
		past, _ := inheritances.Get(tx, "")
		for oldest := range openIndex.Scan(tx, "", "") {
			if oldest <= past.LastJID {
				d = doubts{past.LastJID, map[string]bool{}}
				for _, l := range ledgers.Scan(tx, "", "") {
					d.sites[l.Site] = d.sites[l.Site] || l.Unproven
				}
			}
			return
		}
	})
	return d
}

// doubt gives up on a target without an owner, if d covers it.
func (e *edit) doubt(d doubts, jid, id string, t target) {
	if t.Owner == "" && t.State.Open() && d.cover(jid, fleet.SiteIn(e.tx, id)) {
		e.set(e.job(jid), id, t, t.in(sitewire.Unknown, doubtReason))
	}
}
