//go:build linux

package chaos

import (
	"cmp"
	"slices"

	"github.com/brinemesh/brine/testbed/chaos/history"
)

// strike begins a fault, and returns what ends it.
func (r *run) strike(f fault) (mend func()) {
	for _, name := range []*string{&f.who, &f.peer} {
		if *name == theLeader {
			*name = cmp.Or(r.fleet.leader(), r.masters[0])
		}
	}
	from, undo := r.now(), r.inflict(f)
	return func() {
		for _, step := range undo {
			if step != nil {
				step()
			}
		}
		r.note(func(h *history.History) {
			h.Faults = append(h.Faults, history.Fault{Kind: f.kind, Who: f.who, From: from, To: r.now()})
		})
	}
}

func (r *run) inflict(f fault) (undo []func()) {
	one, peer, all := []string{f.who}, []string{f.peer}, r.serverNames()
	switch f.kind {
	case history.Kill, history.PowerLoss, history.Damage:
		return append(undo, r.crash(r.servers[f.who], f))
	case history.Blackout:
		for _, name := range r.masters {
			undo = append(undo, r.crash(r.servers[name], f))
		}
		return undo
	case history.Isolate:
		return append(undo, r.sever(one, all))
	case history.Deafen:
		return append(undo, r.block(all, one))
	case history.Mute:
		return append(undo, r.block(one, all))
	case history.Cut:
		return append(undo, r.sever(one, peer))
	case history.OneWay:
		return append(undo, r.block(one, peer))
	case history.FullDisk:
		return append(undo, r.fill(r.servers[f.who]))
	case history.Publish:
		r.version++
		master, version := r.anyMaster(f.draw), r.version
		r.background.Go(func() { _ = r.publish(master, version) }) // the other faults may prevent it
		return nil
	}
	return append(undo, r.fleet.strike(f))
}

// block cuts every path from some servers to others.
func (r *run) block(from, to []string) (mend func()) {
	count := func(by int) {
		for _, a := range from {
			for _, b := range slices.DeleteFunc(slices.Clone(to), func(b string) bool { return a == b }) {
				path := [2]string{a, b}
				if r.blocks[path] += by; r.blocks[path] == max(by, 0) {
					r.fleet.block(a, b, by > 0)
				}
			}
		}
	}
	count(+1)
	return func() { count(-1) }
}

// sever is block in both directions.
func (r *run) sever(some, others []string) (mend func()) {
	out, back := r.block(some, others), r.block(others, some)
	return func() { out(); back() }
}

// hide leaves the relays that are to be behind others no way to a master, for good.
func (r *run) hide() {
	for _, relay := range r.relays {
		if relay.behind {
			r.sever([]string{relay.name}, r.masters)
		}
	}
}
