// Package grants hands the schedules and rules that are marked for a site to its
// relays, which run them also while they are cut off. Start at [Open].
//
// The leader takes each through the gate in advance, and again whenever its spec,
// its nodes or the revision change. Each node has its seat at one relay, and only
// that relay's grants name it: so nothing runs twice in a site with several.
package grants

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/automation/reactor"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
)

// lookEvery is how soon the grants follow a node that has joined, moved or changed its groups.
const lookEvery = time.Second

// Config holds an issuer's collaborators.
type Config struct {
	Doer      *deeds.Doer
	Schedules resource.Kind[client.ScheduleSpec]
	Rules     resource.Kind[client.EventRuleSpec]
	Fleet     *fleet.Fleet
	Revisions *revision.Store
	Audit     *audit.Log
	Log       *slog.Logger
}

// Issuer is safe for concurrent use.
type Issuer struct {
	config  Config
	group   *consensus.Group
	seat    consensus.Command[map[string]seat, struct{}]
	refuse  consensus.Command[deeds.Deed, string]
	changed wake.Signal

	mu       sync.Mutex
	issued   map[string]*sitewire.Grants // by relay; nil until this leader has had a look
	warnings []string
}

// Open defines the issuer's commands, and the leader's work.
func Open(config Config) *Issuer {
	s := &Issuer{config: config, group: config.Doer.Group}
	s.seat = consensus.Define(s.group, "grants.seat", applySeats)
	s.refuse = consensus.Define(s.group, "grants.refuse", func(tx *consensus.Tx, d deeds.Deed) (string, error) { return config.Doer.Commit(tx, d), nil })
	config.Fleet.OnRemove(seats.Delete)
	config.Doer.Jobs.OnSiteRun(s.ran)
	s.group.WhileLeader(s.keepIssuing)
	return s
}

// For gives a relay's grants, or nil if they are not yet known, and a channel that is closed at their next change.
func (s *Issuer) For(relay string) (*sitewire.Grants, <-chan struct{}) {
	changed := s.changed.Next()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issued[relay], changed
}

// Warnings says which of the sites' schedules and rules do not run as they should.
func (s *Issuer) Warnings(context.Context) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.warnings
}

// ran adds a job that a relay has started to its source's history. A relay speaks for its own site alone.
func (s *Issuer) ran(tx *consensus.Tx, site string, run sitewire.Run, jid string) {
	schedule, _ := s.config.Schedules.Get(tx, run.Name)
	rule, _ := s.config.Rules.Get(tx, run.Name)
	if own := map[string]string{client.KindSchedule: schedule.Spec.Site, client.KindEventRule: rule.Spec.Site}; own[run.Kind] != site {
		return
	}
	d := deeds.Deed{Source: deeds.Source{Kind: run.Kind, Name: run.Name}, Entry: deeds.Entry{
		Time: run.Began, Outcome: client.OutcomeStarted, Function: "local." + run.Fun, JID: jid, Slot: run.Slot, Tag: run.Tag, Node: run.Sender,
	}}
	if s.config.Doer.Commit(tx, d); run.Kind == client.KindEventRule && rule.Spec.Once && fleet.SiteIn(tx, run.Sender) == site {
		reactor.MarkReacted(tx, run.Name, run.Sender)
	}
}

func (s *Issuer) keepIssuing(ctx context.Context) {
	defer s.publish(nil, nil)
	for ratings := map[deeds.Source]rating{}; ctx.Err() == nil; {
		schedules, rules, linked := s.config.Schedules.Changed(), s.config.Rules.Changed(), s.config.Fleet.Presence.Linked.Next()
		var again <-chan time.Time
		busy, err := s.issue(ctx, ratings)
		if err != nil && ctx.Err() == nil {
			s.config.Log.Warn("the sites keep the grants that they have", "error", err)
		}
		if busy || err != nil {
			again, linked = time.After(lookEvery), nil
		}
		select {
		case <-schedules:
		case <-rules:
		case <-linked:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// issue brings every relay's grants up to date, and reports whether any site has work.
func (s *Issuer) issue(ctx context.Context, ratings map[deeds.Source]rating) (busy bool, _ error) {
	current := s.config.Revisions.Current()
	all, err := s.orders(ctx, current)
	if err != nil {
		return true, err
	}
	maps.DeleteFunc(ratings, func(source deeds.Source, _ rating) bool {
		return !slices.ContainsFunc(all, func(o order) bool { return o.source == source })
	})
	relays := s.config.Doer.Jobs.RelaySites()
	sites := slices.Collect(maps.Values(relays))
	bySite, warnings := map[string][]sitewire.Grant{}, []string{}
	for _, o := range all {
		r, err := s.rate(ctx, o, current.ID, ratings[o.source])
		if err != nil {
			return true, err
		}
		if ratings[o.source] = r; !slices.Contains(sites, o.site) {
			r.refusal = "no relay has joined a site of that name"
		}
		if r.refusal != "" {
			warnings = append(warnings, o.source.Kind+" '"+o.source.Name+"' does not run at site "+o.site+": "+r.refusal)
		} else {
			bySite[o.site] = append(bySite[o.site], s.grantOf(o, r))
		}
	}
	var places places
	if len(bySite) > 0 {
		if places, err = s.place(ctx, bySite, relays); err != nil {
			return true, err
		}
	}
	next := map[string]*sitewire.Grants{}
	for relay, site := range relays {
		next[relay] = places.share(relay, bySite[site])
	}
	s.publish(next, append(warnings, places.warnings()...))
	return len(all) > 0, nil
}

// publish gives each relay's grants a new version if they have changed.
func (s *Issuer) publish(next map[string]*sitewire.Grants, warnings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for relay, grants := range next {
		if old := s.issued[relay]; old != nil && reflect.DeepEqual(old.List, grants.List) && maps.Equal(old.Since, grants.Since) {
			next[relay] = old
		} else {
			grants.Version = rand.Uint64()
			defer s.changed.Fire()
		}
	}
	s.issued, s.warnings = next, warnings
}
