package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/access"
)

// maxReason bounds a lock's reason, in bytes.
const maxReason = 512

// lockVersions numbers the changes of locks: each lock's last, and under "" the last of all.
const lockVersions consensus.Table[uint64] = "control.locks"

func (s *Store) defineLocks() {
	s.locks = resource.Define(s.config.Resources, resource.Def[client.LockSpec]{
		Name: client.KindLock, About: "Keeps all changes off some nodes, until it expires or is deleted.", Write: access.Operate,
		Check: s.checkLock, Guard: s.guardLock, Saved: s.lockSaved,
	})
}

func (s *Store) checkLock(ctx context.Context, _ string, spec client.LockSpec) error {
	if _, err := time.Parse(time.RFC3339, spec.Expires); err != nil && spec.Expires != "" {
		return fmt.Errorf("expires: %.40q is not a time such as 2030-01-31T18:00:00Z", spec.Expires)
	}
	switch who := caller.Of(ctx); {
	case (spec.Group == "") == (spec.Target == ""), spec.Group != "" && spec.TargetType != "":
		return errors.New("give either a group or a target")
	case spec.TargetType == client.ByGroup:
		return errors.New("name the group under group, not under target")
	case len(spec.Reason) > maxReason || len(spec.Owner) > maxReason:
		return fmt.Errorf("the reason and the owner may each have %d bytes", maxReason)
	case spec.Owner != "" && spec.Owner != who.User && !who.Rights.Has(access.Admin):
		return who.Need(access.Admin, "lock in another's name")
	case spec.Group != "":
		return nil // it may be new in the same request
	}
	_, _, err := s.config.Groups.Select(ctx, spec.Selector(), nil)
	return err
}

func (s *Store) guardLock(ctx context.Context, item resource.Item[client.LockSpec]) error {
	lock, who := lockOf(item), caller.Of(ctx)
	if lock.Owner == who.User || expired(lock, s.config.Jobs.Now()) {
		return nil
	}
	return who.Need(access.Admin, "change a lock that "+lock.Owner+" holds")
}

func (s *Store) lockSaved(tx *consensus.Tx, change resource.Change[client.LockSpec]) error {
	last, _ := lockVersions.Get(tx, "")
	lockVersions.Put(tx, "", last+1)
	if change.New == nil {
		lockVersions.Delete(tx, change.Name)
	} else {
		lockVersions.Put(tx, change.Name, last+1)
	}
	tx.After(s.Changed.Fire)
	return nil
}

// lockOf gives a lock without its nodes.
func lockOf(item resource.Item[client.LockSpec]) sitewire.Lock {
	lock := sitewire.Lock{Name: item.Name, Owner: cmp.Or(item.Spec.Owner, item.UpdatedBy), Reason: item.Spec.Reason}
	if expires, err := time.Parse(time.RFC3339, item.Spec.Expires); err == nil {
		lock.Expires = max(sitewire.At(expires), 1)
	}
	return lock
}

func expired(lock sitewire.Lock, now sitewire.Time) bool {
	return lock.Expires != 0 && lock.Expires <= now
}

// Locks lists the locks by name, each with the sites that have yet to confirm it.
func (s *Store) Locks(ctx context.Context) []client.Lock {
	var items []resource.Item[client.LockSpec]
	versions := map[string]uint64{}
	s.config.Group.View(func(tx *consensus.Tx) {
		items = slices.Collect(s.locks.All(tx))
		for name, version := range lockVersions.Scan(tx, "", "") {
			versions[name] = version
		}
	})
	confirmed, list := s.confirmed(), []client.Lock{}
	for _, item := range items {
		shown, lock := client.Lock{Name: item.Name, LockSpec: item.Spec, State: client.LockHeld}, lockOf(item)
		shown.Owner = lock.Owner
		for _, id := range s.covered(ctx, item.Spec.Selector(), s.config.Fleet.IDs()) {
			site := s.config.Fleet.SiteOf(id)
			if version, served := confirmed[site]; served && version < versions[item.Name] && !slices.Contains(shown.Pending, site) {
				shown.State, shown.Pending = client.LockPending, append(shown.Pending, site)
			}
			shown.Size++
		}
		if slices.Sort(shown.Pending); expired(lock, s.config.Jobs.Now()) {
			shown.State, shown.Pending = client.LockExpired, nil
		}
		list = append(list, shown)
	}
	return list
}

// confirmed gives, for each site with relays, the version that all of them have on disk.
func (s *Store) confirmed() map[string]uint64 {
	heard, bySite := map[string]uint64{}, map[string]uint64{}
	for _, relay := range s.config.Fleet.Presence.Relays() {
		heard[relay.Name] = relay.Health.Controls
	}
	for relay, site := range s.config.Jobs.RelaySites() {
		if lowest, known := bySite[site]; !known || heard[relay] < lowest {
			bySite[site] = heard[relay]
		}
	}
	return bySite
}
