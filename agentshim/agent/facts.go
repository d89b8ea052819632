package agent

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/local"
	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/merge"
)

// facts is what jobs know of their node: its grains, pillar and options.
type facts struct {
	conf       *saltconf.Minion
	site       *siteclient.Client
	node       atomic.Pointer[funcs.Node] // replaced whole, never changed
	refreshing keylock.Set
}

// newFacts gives a host's node the files, mine and pillar of its site.
func newFacts(host *funcs.Node, conf *saltconf.Minion, site *siteclient.Client) *facts {
	f, node := &facts{conf: conf, site: site}, *host
	node.Files, node.Mine, node.FreshPillar = siteclient.Files{Client: site}, siteclient.Mine{Client: site}, f.freshPillar
	node.Pillar = value.MapOf("_errors", value.NewList("The agent has not been given its pillar yet."))
	f.node.Store(&node)
	return f
}

// now returns the node as it is, which must not be changed.
func (f *facts) now() *funcs.Node { return f.node.Load() }

// forJob returns a node of a job's own, with the tree's extensions.
func (f *facts) forJob(ctx context.Context) *funcs.Node {
	if os.Remove(local.RefreshNote(f.conf.CacheDir)) == nil {
		if err := errors.Join(f.refreshGrains(ctx), f.refreshPillar(ctx)); err != nil {
			f.now().Logger().Warn("the refresh that salt-call asked for failed", "error", err)
		}
	}
	node := f.now().Copy()
	extension.Attach(node.NewCall(ctx))
	return node
}

// update replaces the node. One update runs at a time, so that a slow answer
// never overwrites a newer one.
func (f *facts) update(ctx context.Context, change func(*funcs.Node) error) error {
	unlock, err := f.refreshing.Lock(ctx, "")
	if err != nil {
		return err
	}
	defer unlock()
	next := *f.now()
	if err := change(&next); err != nil {
		return err
	}
	next.Opts = next.Opts.Clone()
	next.Opts.Update(value.MapOf("grains", next.Grains, "pillar", next.Pillar))
	f.node.Store(&next)
	return nil
}

func (f *facts) refreshGrains(ctx context.Context) error {
	return f.update(ctx, func(n *funcs.Node) (err error) {
		release, isAgent := n.Grains.Lookup(endpoint.ReleaseGrain)
		if n.Grains, err = local.FreshGrains(ctx, f.conf.Opts, f.conf.Dir); err == nil && isAgent {
			n.Grains.Set(endpoint.ReleaseGrain, release)
		}
		return err
	})
}

func (f *facts) refreshPillar(ctx context.Context) error {
	return f.update(ctx, func(n *funcs.Node) (err error) {
		n.Pillar, err = f.freshPillar(ctx, "", nil)
		return err
	})
}

func (f *facts) freshPillar(ctx context.Context, pillarenv string, override *value.Map) (*value.Map, error) {
	request := endpoint.PillarRequest{SaltEnv: f.conf.Saltenv, PillarEnv: cmp.Or(pillarenv, f.conf.Pillarenv)}
	if request.PillarEnv == "" && f.conf.PillarenvFromSaltenv {
		request.PillarEnv = request.SaltEnv
	}
	var errs [3]error
	request.Grains, errs[0] = value.Pack(f.now().Grains)
	request.Override, errs[1] = value.Pack(override.Clone())
	request.Extra, errs[2] = value.Pack(extraData(f.conf.Opts))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return f.site.Pillar(ctx, request)
}

// extraData gathers the options that pass_to_ext_pillars names.
func extraData(opts *value.Map) *value.Map {
	data := &value.Map{}
	for _, path := range value.Strings(opts.Get("pass_to_ext_pillars")) {
		found, ok := value.Traverse(opts, path, ":")
		if !ok {
			continue
		}
		found = value.Copy(found)
		for _, step := range slices.Backward(strings.Split(path, ":")) {
			found = value.MapOf(step, found)
		}
		merge.Update(data, found.(*value.Map), false)
	}
	return data
}
