package deeds

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/client"
)

// Kept is how many entries of each outcome a history has, so that a flood of
// events which are skipped hides nothing that was started or refused.
const Kept = 200

const (
	entries consensus.Table[numbered] = "automation.history" // by source, outcome and its number
	tallies consensus.Table[tally]    = "automation.tallies" // by source
)

type numbered struct {
	Entry
	Seq uint64 `cbor:"20,keyasint"` // among all of its source
}

// tally counts all of a source's entries so far.
type tally struct {
	Counts map[client.Outcome]uint64 `cbor:"1,keyasint"`
	Seq    uint64                    `cbor:"2,keyasint"`
}

func (s Source) key() string { return s.Kind + "\x00" + s.Name + "\x00" }

func (s Source) entryKey(outcome client.Outcome, n uint64) string {
	return fmt.Sprintf("%s%s/%04x", s.key(), outcome, n%Kept)
}

func remember(tx *consensus.Tx, s Source, e Entry) {
	t, known := tallies.Get(tx, s.key())
	if !known {
		t.Counts = map[client.Outcome]uint64{}
	}
	t.Seq++
	t.Counts[e.Outcome]++
	tallies.Put(tx, s.key(), t)
	entries.Put(tx, s.entryKey(e.Outcome, t.Counts[e.Outcome]), numbered{e, t.Seq})
}

// Forget drops a history, as part of the command that deletes its source.
func Forget(tx *consensus.Tx, s Source) {
	tallies.Delete(tx, s.key())
	for key := range tx.Scan(string(entries), s.key(), "") {
		entries.Delete(tx, key)
	}
}

// Counts says how often a source has had each outcome.
func (o *Doer) Counts(s Source) (counts map[client.Outcome]uint64) {
	o.Group.View(func(tx *consensus.Tx) {
		t, _ := tallies.Get(tx, s.key())
		counts = t.Counts
	})
	return counts
}

// History gives a source's latest entries, newest first.
func (o *Doer) History(s Source) []client.Deed {
	var kept []numbered
	o.Group.View(func(tx *consensus.Tx) {
		for _, e := range entries.Scan(tx, s.key(), "") {
			kept = append(kept, e)
		}
	})
	slices.SortFunc(kept, func(a, b numbered) int { return cmp.Compare(b.Seq, a.Seq) })
	history := make([]client.Deed, len(kept))
	for i, e := range kept {
		history[i] = client.Deed{
			Time: e.Time.Std(), Outcome: e.Outcome, Reason: e.Reason, Function: e.Function, JID: e.JID,
			Slot: e.Slot.Std(), Cursor: e.Cursor, Tag: e.Tag, Node: e.Node,
		}
	}
	return history
}
