// Package groups keeps the named sets of nodes, and tells who is in one. A group
// is a compound target, so its members change as the fleet does.
package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/target"
)

// Config holds a store's collaborators.
type Config struct {
	Resources *resource.Store
	Fleet     *fleet.Fleet
	Revisions *revision.Store
	Pillars   *pillars.Service
}

// Store is safe for concurrent use.
type Store struct {
	resource.Kind[client.GroupSpec]
	config Config
}

// Open defines the kind.
func Open(config Config) *Store {
	s := &Store{config: config}
	s.Kind = resource.Define(config.Resources, resource.Def[client.GroupSpec]{
		Name: client.KindGroup, About: "A named set of nodes: those that meet all of its conditions.", Check: s.check,
	})
	return s
}

func (s *Store) check(ctx context.Context, _ string, spec client.GroupSpec) error {
	if len(words(spec)) == 0 {
		return errors.New("it has no condition: give nodes, pattern, os, site or compound")
	}
	for _, id := range spec.Nodes {
		if endpoint.CheckID(id) != nil || strings.Contains(id, ",") {
			return fmt.Errorf("nodes: %.80q is not one node's id", id)
		}
	}
	if strings.ContainsAny(spec.Pattern, " @") {
		return fmt.Errorf("pattern: %.80q is not a glob for ids: write an expression under compound", spec.Pattern)
	}
	settings, err := s.config.Revisions.Settings(ctx, s.config.Revisions.Current())
	if err != nil {
		return err
	}
	options := target.Options{Nodegroups: settings.Nodegroups}
	if spec.Compound != "" { // alone, so that it cannot close a parenthesis which it has not opened
		if _, err := target.Compile(spec.Compound, "compound", options); err != nil {
			return fmt.Errorf("compound: %w", err)
		}
	}
	_, err = target.Compile(words(spec), "compound", options)
	return err
}

// words gives a group as a compound target.
func words(spec client.GroupSpec) (all []string) {
	add := func(given bool, condition ...string) {
		if given && len(all) > 0 {
			all = append(all, "and")
		}
		if given {
			all = slices.Concat(all, []string{"("}, condition, []string{")"})
		}
	}
	add(len(spec.Nodes) > 0, "L@"+strings.Join(spec.Nodes, ","))
	add(spec.Pattern != "", spec.Pattern)
	add(spec.Site != "", "site@"+spec.Site)
	add(spec.OS != "", "G@os:"+spec.OS, "or", "G@os_family:"+spec.OS, "or", "G@kernel:"+spec.OS)
	add(spec.Compound != "", strings.Fields(spec.Compound)...)
	return all
}

// Compile prepares any selector. nodegroups are those of Salt's config; wherever
// a selector may name one of them, it may name a group too.
func (s *Store) Compile(selector client.Selector, nodegroups *value.Map) (matcher *target.Matcher, err error) {
	options := target.Options{Nodegroups: nodegroups, Delimiter: selector.Delimiter}
	if selector.TargetType == client.ByGroup {
		group, found := s.Find(selector.Target)
		if !found {
			return nil, s.noSuchGroup(selector.Target)
		}
		matcher, err = target.Compile(words(group.Spec), "compound", options)
	} else {
		if selector.TargetType == "nodegroup" || strings.Contains(selector.Target, "N@") {
			options.Nodegroups = s.beside(nodegroups)
		}
		matcher, err = target.Compile(selector.Target, selector.TargetType, options)
	}
	if err != nil {
		return nil, apierr.Invalid("%v", err)
	}
	return matcher, nil
}

// beside adds the groups whose names no nodegroup has.
func (s *Store) beside(nodegroups *value.Map) *value.Map {
	all := &value.Map{}
	for _, group := range s.List() {
		all.Set(group.Name, value.From(words(group.Spec)))
	}
	all.Update(nodegroups)
	return all
}

func (s *Store) noSuchGroup(name string) error {
	var names []string
	for _, group := range s.List() {
		names = append(names, group.Name)
	}
	return apierr.Invalid("there is no group '%.200s'%s", name, suggest.Or(name, names, "`brine get group` lists them"))
}

// Select gives those of some ids that a selector picks, in their order, under the
// current revision. Undecided are those whose grains or pillar it would need to know.
func (s *Store) Select(ctx context.Context, selector client.Selector, ids []string) (members, undecided []string, err error) {
	view, err := s.config.Pillars.View(ctx, s.config.Revisions.Current().ID)
	if err != nil {
		return nil, nil, err
	}
	matcher, err := s.Compile(selector, view.Settings().Nodegroups)
	if err != nil {
		return nil, nil, err
	}
	return view.Among(ctx, matcher, ids)
}

// Among is Select for a group.
func (s *Store) Among(ctx context.Context, name string, ids []string) (members, undecided []string, err error) {
	return s.Select(ctx, client.Selector{Target: name, TargetType: client.ByGroup}, ids)
}

// Memberships gives each node's groups, and then its nodegroups of Salt's config.
// A nodegroup that is faulty, or has the name of a group, is left out.
func (s *Store) Memberships(ctx context.Context) (map[string][]string, error) {
	settings, err := s.config.Revisions.Settings(ctx, s.config.Revisions.Current())
	if err != nil {
		return nil, err
	}
	var sets []client.Selector
	for _, group := range s.List() {
		sets = append(sets, client.Selector{Target: group.Name, TargetType: client.ByGroup})
	}
	for _, name := range settings.Nodegroups.Names() {
		set := client.Selector{Target: name, TargetType: "nodegroup"}
		_, taken := s.Find(name)
		if _, err := s.Compile(set, settings.Nodegroups); err == nil && !taken {
			sets = append(sets, set)
		}
	}
	groupsOf, ids := map[string][]string{}, s.config.Fleet.IDs()
	for _, set := range sets {
		members, _, err := s.Select(ctx, set, ids)
		if err != nil {
			return nil, err
		}
		for _, id := range members {
			groupsOf[id] = append(groupsOf[id], set.Target)
		}
	}
	return groupsOf, nil
}

// Members lists, in order, the nodes that are known to be in a group.
func (s *Store) Members(ctx context.Context, name string) ([]string, error) {
	members, _, err := s.Among(ctx, name, s.config.Fleet.IDs())
	return members, err
}
