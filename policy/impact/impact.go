// Package impact tells what a change to a state tree would do, without a node:
// which SLS it reaches, which of them it breaks, and how highstates would differ.
//
// Make a [Change] of two trees. [Change.Inspect] looks at one SLS, and
// [Change.Compare] at one node's highstate.
//
// A render is traced: which files it read, and which top-level keys of grains,
// pillar and options. Its result then serves every node that agrees on those keys,
// and both trees unless one of the files has changed. Whole comparisons are
// shared in the same way. Nodes that differ only in keys which are printed into
// arguments form a class: one of them is compiled in full, and for the others only
// the SLS that the change reaches.
package impact

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/jinja"
)

// Config describes a change.
type Config struct {
	// Before and After differ only in the environment Env.
	Before, After *tree.Tree
	Env           string
	// Opts are the options that all nodes are taken to have.
	Opts *value.Map
	// Now is the time that every template sees.
	Now time.Time
}

// Node is what is known of a node. Nothing in it is changed.
type Node struct {
	ID, Saltenv    string
	Grains, Pillar *value.Map
}

// Change serves one goroutine.
type Change struct {
	Config
	// Paths are the files that differ, sorted.
	Paths []string

	ctx       context.Context
	relisted  bool // some of Paths are new or gone
	table     *funcs.Table
	templates *jinja.Cache

	renders   memo[renderKey, rendered]
	outcomes  memo[string, Outcome]
	classes   memo[string, class]
	usages    map[source]usage
	mentioned map[place][]place
	reached   map[place][]string // by what follows salt://
	words     vocabulary
}

// place is a file of an environment.
type place struct{ env, path string }

// New compares the trees' files. All later work ends with ctx, whose error the caller must then check.
func New(ctx context.Context, config Config) *Change {
	c := &Change{
		Config: config, ctx: ctx, table: funcs.NewTable(builtin.All()), templates: jinja.NewCache(),
		usages: map[source]usage{}, mentioned: map[place][]place{}, reached: map[place][]string{},
	}
	before, _ := c.Before.Env(c.Env)
	after, _ := c.After.Env(c.Env)
	changed := map[string]bool{}
	for _, e := range slices.Concat(before.Entries, after.Entries) {
		was, had := before.File(e.Path)
		is, has := after.File(e.Path)
		if had != has || was.Sum != is.Sum || was.Mode != is.Mode {
			changed[e.Path], c.relisted = true, c.relisted || had != has
		}
	}
	c.Paths = slices.Sorted(maps.Keys(changed))
	return c
}

func (c *Change) differs(p place) bool {
	_, found := slices.BinarySearch(c.Paths, p.path)
	return found && p.env == c.Env
}
