package resource

import (
	"context"
	"maps"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/access"
)

// switched sets the switch of the next row. wanted is nil unless the request says how.
func (k *kind) switched(who caller.Caller, old, next row, wanted *bool) (row, error) {
	admin := who.Rights.Has(access.Admin)
	next.Approved, next.Off = "", old.Off
	switch {
	case !k.Switch && wanted != nil:
		return next, apierr.Invalid("a %s cannot be turned on or off: it holds until it is deleted", k.Name)
	case !k.Switch:
	case wanted != nil && !*wanted:
		if old.Off == "" {
			next.Off = who.User + " turned it off"
		}
	case old.enabled() && (admin || old.Hash == next.Hash), admin && (wanted != nil || old.Hash == ""):
		next.Approved, next.Off = next.Hash, ""
	case wanted != nil:
		return next, who.Need(access.Admin, "turn it on")
	case !admin && old.Hash != next.Hash:
		next.Off = who.User + " saved it, and an admin has yet to turn it on"
	}
	return next, nil
}

// turnOffUsers adds steps that turn off whatever runs, or runs on, something that a batch changes.
func (s *Store) turnOffUsers(ctx context.Context, b *batch) error {
	var edited []ref
	for _, st := range b.Steps {
		if st.Seen != st.Next.Hash {
			edited = append(edited, st.Ref)
		}
	}
	if len(edited) == 0 {
		return nil
	}
	ctx = revision.Once(ctx)
	for _, r := range s.running() {
		used, err := s.usedBy(ctx, r)
		if err != nil {
			return about(client.Ref(r.ref), err)
		}
		i := slices.IndexFunc(edited, func(e ref) bool { return e != r.ref && (used[e] || used[ref{e.Kind, "*"}]) })
		if i < 0 {
			continue
		}
		at := slices.IndexFunc(b.Steps, func(st step) bool { return st.Ref == r.ref })
		if at < 0 {
			at, b.Steps = len(b.Steps), append(b.Steps, step{Ref: r.ref, Seen: r.Hash, Next: r})
		}
		if next := &b.Steps[at].Next; next.enabled() {
			next.Approved, next.Off = "", b.By.User+" changed "+edited[i].String()+", and an admin has yet to turn this on again"
		}
	}
	return nil
}

// running gives the resources whose switch is on.
func (s *Store) running() (on []row) {
	s.config.Group.View(func(tx *consensus.Tx) {
		for _, name := range slices.Sorted(maps.Keys(s.kinds)) {
			if !s.kinds[name].Switch {
				continue
			}
			for _, r := range rows.Scan(tx, name+"\x00", "") {
				if r.enabled() {
					on = append(on, r)
				}
			}
		}
	})
	return on
}

// usedBy gives all that a resource uses, also by way of others.
func (s *Store) usedBy(ctx context.Context, r row) (map[ref]bool, error) {
	used := map[ref]bool{}
	for queue := []row{r}; len(queue) > 0; queue = queue[1:] {
		more, err := s.kinds[queue[0].Kind].uses(ctx, queue[0])
		if err != nil {
			return nil, err
		}
		for _, named := range queue[0].Refs {
			more = append(more, client.Ref(named))
		}
		for _, named := range more {
			if used[ref(named)] {
				continue
			}
			used[ref(named)] = true
			if next := s.row(ref(named)); next.Hash != "" {
				queue = append(queue, next)
			}
		}
	}
	return used, nil
}
