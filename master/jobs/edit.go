package jobs

import (
	"maps"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

const jidLength = 20

// edit is one command's changes. Every change of a target goes through
// [edit.set], which keeps the counts, the indexes and the watchers right.
type edit struct {
	store  *Store
	tx     *consensus.Tx
	now    sitewire.Time
	total  total
	jobs   map[string]*edited
	orders []*order
	byKind map[orderKind]*order
	events []events.Event
}

// edited is a job that an edit has looked at.
type edited struct {
	header
	before  header
	ids     []string
	changes []standing // of ids
}

type orderKind struct {
	relay, jid string
	action     sitewire.Action
}

type order struct {
	orderKind
	ids []string
}

func (s *Store) edit(tx *consensus.Tx, now sitewire.Time) *edit {
	e := &edit{store: s, tx: tx, now: now, jobs: map[string]*edited{}, byKind: map[orderKind]*order{}}
	e.total, _ = totals.Get(tx, "")
	return e
}

// job gives a job, or nil if there is none.
func (e *edit) job(jid string) *edited {
	if j := e.jobs[jid]; j != nil {
		return j
	}
	h, ok := headers.Get(e.tx, jid)
	if !ok {
		return nil
	}
	e.jobs[jid] = &edited{header: h, before: h}
	return e.jobs[jid]
}

// freeFrom gives the first moment from at whose id no job has.
func (e *edit) freeFrom(at sitewire.Time) sitewire.Time {
	for e.job(at.JID()) != nil {
		at++
	}
	return at
}

// create makes a job without targets, under the first free id from at.
func (e *edit) create(at sitewire.Time, fun string, r request) *edited {
	at = e.freeFrom(at)
	j := &edited{header: header{JID: at.JID(), Fun: fun, Created: at, Revision: r.Revision.ID, Counts: map[sitewire.State]int{}, Bytes: r.size()}}
	e.jobs[j.JID] = j
	requests.Put(e.tx, j.JID, r)
	r.Args.keep(e.tx, j.JID)
	return j
}

// set replaces a target; old is zero for a new one.
func (e *edit) set(j *edited, id string, old, next target) {
	next.Updated = e.now
	j.count(old, -1)
	j.count(next, +1)
	j.Bytes += next.size(id) - old.size(id)
	j.ids, j.changes = append(j.ids, id), append(j.changes, next.standing)
	targets.Put(e.tx, j.JID+id, next)
	indexTrouble(e.tx, j.JID+id, old.standing, next.standing)
	if next.State.Returned() {
		next.Return.keep(e.tx, j.JID)
		j.offerModel(id, next.Return)
		e.events = append(e.events, events.Event{Tag: jobTags + j.JID + "/ret/" + id, Time: e.now, Node: id})
	}
}

func (j *edited) count(t target, step int) {
	if t.State.Open() {
		j.Open += step
	}
	if j.Counts[t.shown()] += step; j.Counts[t.shown()] <= 0 {
		delete(j.Counts, t.shown())
	}
}

// order tells a relay to do something about a target.
func (e *edit) order(relay string, action sitewire.Action, jid, id string) {
	kind := orderKind{relay, jid, action}
	o := e.byKind[kind]
	if o == nil {
		o = &order{orderKind: kind}
		e.byKind[kind], e.orders = o, append(e.orders, o)
	}
	o.ids = append(o.ids, id)
}

// finish writes what the edit has gathered.
func (e *edit) finish() {
	for _, jid := range slices.Sorted(maps.Keys(e.jobs)) {
		j := e.jobs[jid]
		if len(j.ids) == 0 && j.Cancelled == j.before.Cancelled {
			continue
		}
		if j.Updated = e.now; j.Approval == client.AwaitingApproval && j.Open == 0 {
			e.lapse(j)
		}
		headers.Put(e.tx, jid, j.header)
		e.total.Bytes += j.Bytes - j.before.Bytes
		if j.Open > 0 && j.before.Open == 0 {
			openIndex.Put(e.tx, jid, j.Revision)
		} else if j.Open == 0 && j.before.Open > 0 {
			openIndex.Delete(e.tx, jid)
		}
		e.tx.After(func() {
			e.store.open.update(j)
			e.store.changed.Publish(jid, j.ids...)
			e.store.grown.Fire()
		})
	}
	totals.Put(e.tx, "", e.total)
	for _, o := range e.orders {
		e.issue(o)
	}
	e.store.config.Events.Append(e.tx, e.events...)
}
