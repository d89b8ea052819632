// Package control keeps the rules by which changes may happen: windows, locks
// and the cluster's settings. The gate and the relays apply them. Start at [Open].
package control

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/window"
)

// Config holds a store's collaborators.
type Config struct {
	Group     *consensus.Group
	Resources *resource.Store
	Groups    *groups.Store
	Fleet     *fleet.Fleet
	Jobs      *jobs.Store
	// FromSalt reports whether the cluster runs from a Salt config. It is asked when the cluster begins.
	FromSalt func() bool
	Log      *slog.Logger
}

// Store is safe for concurrent use.
type Store struct {
	// Changed fires when a window, a lock or the settings have changed.
	Changed wake.Signal

	config   Config
	windows  resource.Kind[client.WindowSpec]
	locks    resource.Kind[client.LockSpec]
	settings resource.Kind[client.SettingsSpec]
	begin    consensus.Command[bool, struct{}]
}

// Open defines the three kinds.
func Open(config Config) *Store {
	s := &Store{config: config}
	s.windows = resource.Define(config.Resources, resource.Def[client.WindowSpec]{
		Name: client.KindWindow, About: "A time at which a group's nodes may be changed. A group with windows is changed only in one of them.",
		Check: checkWindow, Saved: announce[client.WindowSpec](s),
	})
	s.defineLocks()
	s.defineSettings()
	return s
}

func announce[S any](s *Store) func(*consensus.Tx, resource.Change[S]) error {
	return func(tx *consensus.Tx, _ resource.Change[S]) error {
		tx.After(s.Changed.Fire)
		return nil
	}
}

func checkWindow(_ context.Context, _ string, spec client.WindowSpec) error {
	_, err := window.New(spec.Cron, spec.Zone, resource.Length(spec.Duration))
	return err
}

// For gives the rules as they apply to some nodes, whose ids are sorted.
func (s *Store) For(ctx context.Context, ids func() []string) (controls sitewire.Controls) {
	var windows []resource.Item[client.WindowSpec]
	var locks []resource.Item[client.LockSpec]
	s.config.Group.View(func(tx *consensus.Tx) {
		windows, locks = slices.Collect(s.windows.All(tx)), slices.Collect(s.locks.All(tx))
		controls.Version, _ = lockVersions.Get(tx, "")
		controls.SecondPerson = s.settingsIn(tx).SecondPerson
	})
	if len(windows)+len(locks) == 0 {
		return controls
	}
	all, now := ids(), s.config.Jobs.Now()
	for _, group := range byGroup(windows) {
		if group.Nodes = s.covered(ctx, client.Selector{Target: group.Group, TargetType: client.ByGroup}, all); len(group.Nodes) > 0 {
			controls.Windows = append(controls.Windows, group)
		}
	}
	for _, item := range locks {
		if lock := lockOf(item); !expired(lock, now.Add(-time.Minute)) { // a relay's clock may be a little behind
			if lock.Nodes = s.covered(ctx, item.Spec.Selector(), all); len(lock.Nodes) > 0 {
				controls.Locks = append(controls.Locks, lock)
			}
		}
	}
	return controls
}

func byGroup(windows []resource.Item[client.WindowSpec]) (groups []sitewire.Windows) {
	slices.SortStableFunc(windows, func(a, b resource.Item[client.WindowSpec]) int { return cmp.Compare(a.Spec.Group, b.Spec.Group) })
	for i, w := range windows {
		if i == 0 || w.Spec.Group != windows[i-1].Spec.Group {
			groups = append(groups, sitewire.Windows{Group: w.Spec.Group})
		}
		last := &groups[len(groups)-1]
		last.Times = append(last.Times, sitewire.Window{Name: w.Name, Cron: w.Spec.Cron, Zone: w.Spec.Zone, Length: resource.Length(w.Spec.Duration)})
	}
	return groups
}

// covered gives those of ids that a selector may pick. In doubt, a rule applies.
func (s *Store) covered(ctx context.Context, selector client.Selector, ids []string) []string {
	members, undecided, err := s.config.Groups.Select(ctx, selector, ids)
	if err != nil {
		if ctx.Err() == nil {
			s.config.Log.Warn("a window or a lock holds every node, since its own cannot be told", "target", selector.Target, "error", err)
		}
		return ids
	}
	return slices.Sorted(slices.Values(append(members, undecided...)))
}
