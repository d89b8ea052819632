// Package local makes the node as which this host runs functions. [Host] has
// the grains and the functions; [Masterless] adds states and pillar from the
// host's own folders.
package local

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/brinemesh/brine/agentshim/beacon"
	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/grains"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/modules"
	"github.com/brinemesh/brine/agentshim/returner"
	"github.com/brinemesh/brine/agentshim/schedule"
	"github.com/brinemesh/brine/agentshim/sitefuncs"
	"github.com/brinemesh/brine/agentshim/vitals"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile/show"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/gpg"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/render"
)

// Table returns the functions that every host has, and more.
func Table(more ...[]*funcs.Func) *funcs.Table {
	return funcs.NewTable(append([][]*funcs.Func{builtin.All(), show.All(), modules.All(), Runner().Funcs(), extension.Funcs(), upkeepFuncs(),
		pauseFuncs(), dataFuncs(), schedule.Funcs(), beacon.Funcs(), vitals.Funcs()}, more...)...)
}

// Host returns this host as a node with no files, pillar or mine. log may be nil.
func Host(ctx context.Context, conf *saltconf.Minion, table *funcs.Table, log *slog.Logger) (*funcs.Node, error) {
	facts, err := grains.Collect(ctx, conf.Opts, conf.Dir)
	if err != nil {
		return nil, err
	}
	node := &funcs.Node{ID: conf.ID, Grains: facts, Pillar: &value.Map{}, Opts: conf.Opts.Clone(), Table: table, Log: log, Engine: newEngine(conf.Opts), Returners: returner.Host{}}
	node.Opts.Set("grains", facts)
	return node, nil
}

// newEngine is how a host renders: with its clock, its disk and its keyring.
func newEngine(opts *value.Map) render.Renderer {
	keys := sync.OnceValues(func() (*gpg.Keyring, error) { return gpg.ReadKeyring(os.DirFS(gpg.Dir(opts))) })
	return render.Renderer{
		Decrypt: gpg.Renderer(opts, keys),
		Host:    jinja.Host{Now: time.Now, Random: rand.Reader, Disk: hostfs.Disk()},
		Cache:   jinja.NewCache(),
	}
}

// Masterless gives a node the states of file_roots, and compiles its pillar from
// pillar_roots. A pillar that fails to render holds its errors, as in Salt.
func Masterless(ctx context.Context, node *funcs.Node, conf *saltconf.Minion) error {
	roots, err := NewRoots(conf.Files)
	if err != nil {
		return err
	}
	node.Files, node.Mine = roots, ownMine{node}
	node.Table = node.Table.With(sitefuncs.Mine(ownMine{node}))
	compiler := &pillar.Compiler{
		Opts: node.Opts, Disk: hostfs.Disk(), Run: proc.Run, Decrypt: node.Engine.Decrypt,
		Table: node.Table, Files: roots, Mine: node.Mine, Log: node.Log,
		Host: node.Engine.Host, Limits: node.Engine.Limits, Cache: node.Engine.Cache,
	}
	node.Pillar = compiler.Compile(ctx, pillar.Request{ID: node.ID, Grains: node.Grains, Saltenv: conf.Saltenv}).Data
	node.Opts.Set("pillar", node.Pillar)
	node.FreshPillar = func(ctx context.Context, pillarenv string, override *value.Map) (*value.Map, error) {
		request := pillar.Request{ID: node.ID, Grains: node.Grains, Saltenv: conf.Saltenv, Pillarenv: pillarenv, Override: override, Previous: node.Pillar}
		return compiler.Compile(ctx, request).Data, nil
	}
	return nil
}
