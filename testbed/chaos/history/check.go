package history

import (
	"fmt"
	"slices"
	"strings"
)

// Promise names what a history can break.
type Promise string

// The promises of docs/reference/promises.md.
const (
	NothingLost    Promise = "P1"
	AtMostOnce     Promise = "P2"
	NothingExpired Promise = "P3"
	SiteAlone      Promise = "P4"
	SitesApart     Promise = "P5"
	PillarErrors   Promise = "P6"
	Bounded        Promise = "P7"
	NoSignIn       Promise = "P8"
	QueueOrder     Promise = "order"
	Healing        Promise = "healing"
)

// Violation is one breach of a promise.
type Violation struct {
	Promise Promise
	Text    string
}

func (v Violation) String() string { return fmt.Sprintf("%s is broken: %s", v.Promise, v.Text) }

// restarts are the faults in which a relay or a node forgets what it was doing.
var restarts = []Kind{Kill, PowerLoss, Damage, Reboot}

type checker struct {
	*History
	found []Violation
}

func (c *checker) fail(p Promise, format string, args ...any) {
	c.found = append(c.found, Violation{p, fmt.Sprintf(format, args...)})
}

// Check returns every breach of a promise.
func (h *History) Check() []Violation {
	c := &checker{History: h}
	c.jobs()
	c.queues()
	c.automation()
	c.series()
	for _, s := range h.SiteSchedules {
		c.siteSchedule(s)
	}
	c.approvals()
	for _, e := range h.Events {
		c.event(e)
	}
	for _, p := range h.Probes {
		c.probe(p)
	}
	for _, s := range h.SignIns {
		c.signIn(s)
	}
	for _, s := range h.Spools {
		if s.Peak > s.Limit {
			c.fail(Bounded, "the spool of %s held %d bytes, and may hold %d", s.Relay, s.Peak, s.Limit)
		}
	}
	for _, text := range h.Leaks {
		c.fail(SitesApart, "%s", text)
	}
	for _, text := range h.Troubles {
		c.fail(Healing, "%s", text)
	}
	slices.SortStableFunc(c.found, func(a, b Violation) int { return strings.Compare(string(a.Promise), string(b.Promise)) })
	return c.found
}

// spoolLost reports whether the node's site lost a spool, and with it all claim to P1 and P4.
func (c *checker) spoolLost(node string) bool { return c.struck(node, 0, LostSpool) }

func (c *checker) event(e Event) {
	switch {
	case e.Recorded > 1:
		c.fail(AtMostOnce, "event %s was recorded %d times", e.Tag, e.Recorded)
	case e.Recorded == 0 && e.Acknowledged && !c.spoolLost(e.Node):
		c.fail(NothingLost, "event %s was acknowledged, and is neither recorded nor counted as shed", e.Tag)
	}
}

func (c *checker) probe(p Probe) {
	who := fmt.Sprintf("%s, at %v,", p.Node, p.At)
	served := p.SignedIn && p.PillarError == ""
	switch {
	case p.Garbled:
		c.fail(SiteAlone, "%s got a file that was never published", who)
	case served && !p.Broken && p.Owner != p.Node:
		c.fail(SitesApart, "%s got the pillar of %q", who, p.Owner)
	case served && p.Broken && p.Alone:
		c.fail(PillarErrors, "%s got a failed render from a relay that was cut off", who)
	case served && !p.Broken && p.Breaking && p.Linked:
		c.fail(PillarErrors, "%s got a good pillar in place of an error", who)
	case p.Last:
		c.lastProbe(p)
	case c.spoolLost(p.Node):
	case !p.SignedIn:
		c.fail(SiteAlone, "%s was not signed in by a running relay", who)
	case p.Alone && p.PillarError != "" && !c.struck(p.Node, 0, FullDisk, Flood):
		c.fail(SiteAlone, "%s got no pillar while cut off: %s", who, p.PillarError)
	case p.Alone && p.FileError != "" && !c.struck(p.Node, 0, FullDisk, Damage):
		c.fail(SiteAlone, "%s got no file while cut off: %s", who, p.FileError)
	}
}

// lastProbe accepts no fault as an excuse, since the relay has had a master to mend its copies from.
func (c *checker) lastProbe(p Probe) {
	// A relay renders a missing pillar from the node's last grains, which may be those that break it.
	broke := slices.ContainsFunc(c.Probes, func(other Probe) bool { return other.Node == p.Node && other.Breaking })
	if !p.SignedIn || p.FileError != "" || p.PillarError != "" && !broke {
		c.fail(SiteAlone, "%s was not served by a site that had been mended: %+v", p.Node, p)
	}
}

func (c *checker) signIn(s SignIn) {
	explains := func(f Fault) bool {
		dropped := slices.Contains(restarts, f.Kind) || f.Kind == Leave || f.Kind == Move
		return dropped && c.touches(f, s.Node) && f.From <= s.At && f.To >= s.Before
	}
	if !slices.ContainsFunc(c.Faults, explains) && !c.spoolLost(s.Node) {
		c.fail(NoSignIn, "%s signed in again at %v, though nothing had befallen it or its relays since %v", s.Node, s.At, s.Before)
	}
}
