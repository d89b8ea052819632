// Package review tells what publishing a tree would do, and makes it fit to publish.
//
// [Reviewer.Check] checks every state of a [Proposal]. It holds back the files
// that would break one on every node, and those that would take over a name from
// another source. [Checked.Review] then describes the difference to what is served.
package review

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/impact"
)

// Reviewer is safe for concurrent use.
type Reviewer struct {
	Revisions *revision.Store
	Pillars   *pillars.Service
	Fleet     pillars.Fleet
}

// Proposal is a new tree for one source.
type Proposal struct {
	// Source names one of the revision's supplied sources, or a new one that is to come last.
	Source string
	// Tree has the one environment Env.
	Tree *tree.Tree
	Env  string
}

// Checked is a proposal that can be published.
type Checked struct {
	// Proposal.Tree has what was held back as it is served now.
	Proposal
	Skipped []client.SkippedState
	Clashes []client.Clash

	reviewer *Reviewer
	from     revision.Revision
	view     *pillars.View
	sample   impact.Node
	served   *tree.Tree // of the source
	change   *impact.Change
	states   map[string]impact.SLS // by path
	faulty   map[string]bool       // the paths of those that are skipped for a fault
}

// Check compares a proposal with the revision that is current. The result serves one goroutine, under the same ctx.
func (r *Reviewer) Check(ctx context.Context, p Proposal) (*Checked, error) {
	c := &Checked{Proposal: p, reviewer: r, Skipped: []client.SkippedState{}, Clashes: []client.Clash{}, faulty: map[string]bool{}}
	var err error
	if c.from, err = r.Revisions.Refresh(ctx); err != nil {
		return nil, err
	}
	if c.served, err = r.Revisions.Tree(ctx, c.from.Source(p.Source).States); err != nil {
		return nil, err
	}
	if c.view, err = r.Pillars.View(ctx, c.from.ID); err != nil {
		return nil, err
	}
	if c.sample, err = c.firstNode(ctx); err != nil {
		return nil, err
	}
	held, err := c.findClashes(ctx)
	for err == nil { // each round holds back more files, so it ends
		if err = c.holdBack(ctx, held); err == nil {
			held, err = c.inspect(ctx)
		}
		if len(held) == 0 {
			break
		}
	}
	slices.SortFunc(c.Skipped, func(a, b client.SkippedState) int { return strings.Compare(a.Name, b.Name) })
	return c, err
}

func (c *Checked) skip(path, reason string) {
	if !slices.ContainsFunc(c.Skipped, func(s client.SkippedState) bool { return s.File == path }) {
		c.Skipped = append(c.Skipped, client.SkippedState{Name: nameOf(path), File: path, Reason: reason})
	}
}

// isState leaves out what lies in hidden folders, which no name of an SLS reaches.
func isState(path string) bool {
	return strings.HasSuffix(path, ".sls") && !strings.Contains("/"+path, "/.")
}

// nameOf gives the dotted name of an SLS, and the path of any other file.
func nameOf(path string) string {
	if !isState(path) {
		return path
	}
	return funcs.StateNames([]string{path})[0]
}

// holdBack makes some paths of the proposal what they are in the served tree.
func (c *Checked) holdBack(ctx context.Context, paths []string) (err error) {
	if len(paths) == 0 {
		return nil
	}
	proposed, _ := c.Tree.Env(c.Env)
	served, _ := c.served.Env(c.Env)
	var restored []tree.Entry
	for _, e := range served.Entries {
		if slices.ContainsFunc(paths, func(p string) bool { return p == e.Path || strings.HasPrefix(p, e.Path+"/") }) {
			restored = append(restored, e)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(proposed.Entries), func(e tree.Entry) bool { return e.IsFile() && slices.Contains(paths, e.Path) })
	envs := []tree.Env{{Name: c.Env, Entries: tree.Overlay(kept, restored)}}
	c.Tree, err = c.reviewer.Revisions.NewBuilder(c.Tree, c.served).Finish(ctx, envs, nil)
	return err
}

// inspect looks at every SLS, and returns the files to hold back for those that are faulty.
func (c *Checked) inspect(ctx context.Context) (held []string, err error) {
	if c.change, err = c.compare(ctx); err != nil {
		return nil, err
	}
	c.states = map[string]impact.SLS{}
	inspector, needed := c.change.Inspector(c.sample), map[string]bool{}
	var wanted []string // by faulty states
	for _, path := range c.change.After.List(c.Env, "").Files {
		if len(c.change.Paths) == 0 || !isState(path) {
			continue
		}
		sls := inspector.Inspect(path)
		if c.states[path] = sls; sls.Fault != nil {
			if blamed := c.changedAmong(append(sls.Fault.Files, path)); len(blamed) > 0 {
				c.skip(path, sls.Fault.Reason)
				held, c.faulty[path] = append(held, blamed...), true
			}
		}
		for _, used := range sls.Uses {
			if c.faulty[path] {
				wanted = append(wanted, used)
			} else {
				needed[used] = true
			}
		}
	}
	// A state that stays as it was keeps the files that it alone uses.
	return append(held, slices.DeleteFunc(c.changedAmong(wanted), func(path string) bool { return needed[path] })...), context.Cause(ctx)
}

func (c *Checked) changedAmong(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, changed := slices.BinarySearch(c.change.Paths, path)
		return !changed
	})
}

func (c *Checked) compare(ctx context.Context) (*impact.Change, error) {
	sources := c.from.Supplied()
	if i := slices.IndexFunc(sources, func(s revision.Source) bool { return s.Name == c.Source }); i >= 0 {
		sources[i].States = c.Tree.Hash()
	} else {
		sources = append(sources, revision.Source{Name: c.Source, States: c.Tree.Hash()})
	}
	after, err := c.reviewer.Revisions.Preview(ctx, c.from, sources)
	if err != nil {
		return nil, err
	}
	before, err := c.reviewer.Revisions.States(ctx, c.from)
	if err != nil {
		return nil, err
	}
	return changeOf(ctx, before, after, c.Env)
}

// changeOf takes nodes to have Salt's default options, beneath those that the masters hand out.
func changeOf(ctx context.Context, before, after *tree.Tree, env string) (*impact.Change, error) {
	defaults, err := saltconf.ReadMinion("", saltconf.Setting{Key: "id", Value: "minion"})
	if err != nil {
		return nil, err
	}
	handed, err := before.Options().Map()
	if err != nil {
		return nil, fmt.Errorf("read the masters' options: %w", err)
	}
	defaults.Opts.Update(handed)
	return impact.New(ctx, impact.Config{Before: before, After: after, Env: env, Opts: defaults.Opts, Now: time.Now()}), nil
}

// CheckSyntax reports a syntax error in an SLS that is not in any tree yet.
func (r *Reviewer) CheckSyntax(ctx context.Context, path, content string) error {
	before, err := r.Revisions.States(ctx, r.Revisions.Current())
	if err != nil {
		return err
	}
	after, err := tree.OfFiles(ctx, "base", map[string]string{path: content})
	if err != nil {
		return err
	}
	change, err := changeOf(ctx, before, after, "base")
	if err != nil {
		return err
	}
	if fault := change.Inspector(impact.Node{Grains: &value.Map{}}).Inspect(path).Fault; fault != nil && fault.Syntax {
		return apierr.Invalid("%s", fault.Reason)
	}
	return nil
}
