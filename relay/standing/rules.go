package standing

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/policy/reaction"
	"github.com/brinemesh/brine/relay/dispatch"
	"github.com/brinemesh/brine/relay/spool"
)

// A node that has just joined sends its first events before the grants can name
// it. So an event is kept for a while, in memory, for each rule that it matches.
const (
	earlyFor  = time.Minute
	earlyKept = 10_000
)

// markTable has the senders that a rule with once has reacted to, until the masters have heard.
const markTable = spool.Table[pair]("grants.marks")

// pair is a rule and the sender of an event.
type pair struct {
	Kind   string `cbor:"1,keyasint"`
	Name   string `cbor:"2,keyasint"`
	Sender string `cbor:"3,keyasint"`
}

func (p pair) key() string { return p.Name + "\x00" + p.Sender }

// match is an event that a rule is for.
type match struct {
	pair
	tag string
	at  time.Time
}

type rules struct {
	marks  map[pair]bool
	early  []match // oldest first
	counts map[pair]int
	minute time.Time // that counts is for
}

func loadRules(s *spool.Spool) rules {
	r := rules{marks: map[pair]bool{}, counts: map[pair]int{}}
	markTable.Scan(s, "", func(_ string, p pair) bool {
		r.marks[p] = true
		return true
	})
	return r
}

// Event puts a node's event on disk, together with the jobs that it leads to.
func (r *Runner) Event(report sitewire.Report) spool.Receipt {
	r.mu.Lock()
	defer r.mu.Unlock()
	var matches []match
	event := reaction.Event{Tag: report.Event.Tag, Node: report.Node}
	for _, g := range r.grants.List {
		if g.Events == nil || !glob.Match(g.Events.Tag, event.Tag) {
			continue
		}
		if event.Data == nil {
			event.Data, _ = report.Event.Data.Unpack() // what cannot be read matches no condition
		}
		if (reaction.Rule{Tag: g.Events.Tag, Where: g.Events.Where}).Matches(event) {
			matches = append(matches, match{pair{g.Kind, g.Name, event.Node}, event.Tag, time.Now()})
		}
	}
	jobs, marks := r.react(matches)
	return r.config.Dispatcher.Start(jobs, func(change *spool.Change) {
		change.Report(report)
		for _, p := range marks {
			markTable.Put(change, p.key(), p)
		}
	})
}

// react gives the jobs for some matches, and the marks that go with them.
func (r *Runner) react(matches []match) (jobs []dispatch.Own, marks []pair) {
	for _, m := range matches {
		g := r.find(m.Kind, m.Name)
		switch {
		case g == nil || g.Events == nil || r.marks[m.pair] || spent(g, m.Sender) || time.Since(m.at) > earlyFor:
		case !g.Events.OnAll && !g.Names(m.Sender):
			r.early = append(r.early[max(len(r.early)-earlyKept+1, 0):], m)
		case len(g.Nodes) == 0:
		case r.config.Clock.Now() > g.Expires:
			r.config.Log.Warn("a rule does not react, since its grant has expired", "rule", g.Name, "expired", g.Expires.Std())
		case r.admit(m.pair, g.Events.Limit):
			job := dispatch.Own{Grant: g, Run: sitewire.Run{Tag: m.tag, Sender: m.Sender}, IDs: []string{m.Sender}}
			if g.Events.OnAll {
				job.IDs = g.Nodes
			}
			if jobs = append(jobs, job); g.Events.Once {
				r.marks[m.pair], marks = true, append(marks, m.pair)
			}
		}
	}
	return jobs, marks
}

// spent reports whether the masters know that a rule with once has reacted to a sender.
func spent(g *sitewire.Grant, sender string) bool {
	_, found := slices.BinarySearch(g.Events.Spent, sender)
	return found
}

// admit counts a reaction, and refuses those of a storm or a loop.
func (r *Runner) admit(p pair, limit int) bool {
	if minute := time.Now().Truncate(time.Minute); !minute.Equal(r.minute) {
		r.minute = minute
		clear(r.counts)
	}
	if r.counts[p]++; r.counts[p] == limit+1 {
		r.config.Log.Warn("a rule has met its limit for this minute", "rule", p.Name, "sender", p.Sender, "limit", limit)
	}
	return r.counts[p] <= limit
}

// reconsider tries the early events under new grants.
func (r *Runner) reconsider() ([]dispatch.Own, []pair) {
	early := r.early
	r.early = nil
	return r.react(early)
}

// updateMarks saves new marks, and drops those that the grants have taken over or have no use for.
func (r *Runner) updateMarks(change *spool.Change, added []pair) {
	for _, p := range added {
		markTable.Put(change, p.key(), p)
	}
	for p := range r.marks {
		if g := r.find(p.Kind, p.Name); g == nil || g.Events == nil || !g.Events.Once || spent(g, p.Sender) {
			delete(r.marks, p)
			markTable.Delete(change, p.key())
		}
	}
}
