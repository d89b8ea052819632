package fleet

import (
	"maps"
	"slices"
)

// maxMoved is how many ids may come or go before their order is worked out afresh.
const maxMoved = 1024

type member struct {
	site   string
	grains digest // zero until it has sent some
	device bool
	holder string
}

func (n node) member() member {
	return member{site: n.Key.Site, grains: n.Grains, device: n.isDevice(), holder: n.Holder}
}

// roll is the accepted nodes. Its indexes spare each relay's session, and each
// job after a change of keys, a walk through the whole fleet.
type roll struct {
	members map[string]member
	sites   map[string]map[string]struct{}
	devices map[string]struct{}
	sorted  []string // the ids, apart from moved; nil if they have yet to be sorted
	moved   []string
}

func newRoll() roll {
	return roll{members: map[string]member{}, sites: map[string]map[string]struct{}{}, devices: map[string]struct{}{}}
}

// set enters a member, or with a zero one removes it.
func (r *roll) set(id string, m member) {
	old, was := r.members[id]
	delete(r.sites[old.site], id)
	delete(r.devices, id)
	is := m != member{}
	if is {
		r.add(id, m)
	} else {
		delete(r.members, id)
	}
	if was == is {
		return
	}
	if r.moved = append(r.moved, id); r.sorted == nil || len(r.moved) > maxMoved {
		r.sorted, r.moved = nil, nil
	}
}

func (r *roll) add(id string, m member) {
	if r.members[id] = m; r.sites[m.site] == nil {
		r.sites[m.site] = map[string]struct{}{}
	}
	if r.sites[m.site][id] = struct{}{}; m.device {
		r.devices[id] = struct{}{}
	}
}

// ids lists the members in order. It never changes a list that it has given out.
func (r *roll) ids() []string {
	if r.sorted == nil {
		r.sorted = slices.Sorted(maps.Keys(r.members))
	}
	if len(r.moved) == 0 {
		return r.sorted
	}
	slices.Sort(r.moved)
	rest, merged := r.sorted, make([]string, 0, len(r.members))
	for _, id := range slices.Compact(r.moved) {
		i, was := slices.BinarySearch(rest, id)
		if merged, rest = append(merged, rest[:i]...), rest[i:]; was {
			rest = rest[1:]
		}
		if _, is := r.members[id]; is {
			merged = append(merged, id)
		}
	}
	r.sorted, r.moved = append(merged, rest...), nil
	return r.sorted
}
