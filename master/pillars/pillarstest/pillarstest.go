// Package pillarstest runs a real master's revisions, pillar, mine and runners
// for a simulated fleet.
package pillarstest

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/master/banks"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/master/mine"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/master/runners"
	"github.com/brinemesh/brine/master/runners/nodedata"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/target"
)

// Files holds texts by their paths in a master's folder. In a text, DIR stands
// for that folder. Pillar is in pillar/, states in salt/, options in master.d/.
type Files map[string]string

// Master has the accepted nodes db1, web1 and web2, which have a grain role,
// and new1, which has sent no grains.
type Master struct {
	Dir       string
	Group     *consensus.Group
	Revisions *revision.Store
	Pillars   *pillars.Service
	Mine      *mine.Store
	Runners   *runners.Runners
	Fleet     *Fleet

	t testing.TB
}

// Start starts a master. extra is both its [pillars.Config.Commands] and more runners.
func Start(t testing.TB, files Files, extra ...*funcs.Func) *Master {
	m := &Master{t: t, Dir: t.TempDir(), Fleet: &Fleet{grains: map[string]value.Packed{"new1": nil}}}
	for id, role := range map[string]string{"db1": "database", "web1": "web", "web2": "web"} {
		m.Fleet.Set(id, m.Pack("role: "+role))
	}
	m.Write(Files{"master": "{id: boss, pillar_roots: {base: [DIR/pillar], dev: [DIR/dev]}, file_roots: {base: [DIR/salt]}}"})
	m.Write(files)
	conf, err := saltconf.ReadMaster(m.Dir)
	m.must(err)
	clustertest.One(t, func(c *cluster.Cluster) { m.wire(c, conf, extra) })
	var running sync.WaitGroup
	running.Go(func() { _ = m.Revisions.Run(t.Context()) }) // it ends with the test
	t.Cleanup(running.Wait)
	return m
}

func (m *Master) wire(c *cluster.Cluster, conf *saltconf.Master, extra []*funcs.Func) {
	log := slog.New(slog.DiscardHandler)
	folders, err := pillar.Folders(conf.Opts)
	m.must(err)
	m.Group = c.Group
	m.Revisions, err = revision.New(revision.Config{Group: c.Group, Blobs: c.Blobs, Sealer: c, Conf: conf, PillarFolders: folders, Log: log})
	m.must(err)
	m.Pillars = pillars.New(pillars.Config{
		Group: c.Group, Fleet: m.Fleet, Open: pillars.From(m.Revisions), Commands: extra, Log: log,
		Runner: func(ctx context.Context, name string, args []any, kwargs *value.Map) (any, error) {
			return m.Runners.Call(ctx, name, args, kwargs)
		},
	})
	m.Mine = mine.New(mine.Config{
		Group: c.Group, Accepted: func(*consensus.Tx, string) bool { return true }, Log: log,
		Fleet: func(ctx context.Context) (mine.Fleet, error) { return m.Pillars.View(ctx, "") },
	})
	forget := func(_ context.Context, id string) error { m.Fleet.Set(id, nil); return nil }
	m.Runners = runners.New(nil, conf.Opts, nodedata.Runners{Pillars: m.Pillars, Mine: m.Mine, Banks: banks.New(c.Group), ForgetGrains: forget}.Funcs(), extra)
}

func (m *Master) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// Write adds or replaces files.
func (m *Master) Write(files Files) {
	for name, text := range files {
		path := filepath.Join(m.Dir, name)
		m.must(os.MkdirAll(filepath.Dir(path), 0o755))
		m.must(os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", m.Dir)), 0o644))
	}
}

// Parse reads YAML.
func (m *Master) Parse(text string) any {
	m.t.Helper()
	v, err := yaml.Load(strings.ReplaceAll(text, "DIR", m.Dir))
	m.must(err)
	return v
}

// Pack reads YAML and packs it.
func (m *Master) Pack(text string) value.Packed {
	packed, err := value.Pack(m.Parse(text))
	m.must(err)
	return packed
}

// Same fails the test unless got, which may be or hold packed data, equals the YAML want.
func (m *Master) Same(got any, want string) {
	m.t.Helper()
	packed, err := value.Pack(got)
	m.must(err)
	if got, _ = packed.Unpack(); !value.Equal(got, m.Parse(want)) {
		m.t.Errorf("got  %.1000s\nwant %s", value.Repr(got), want)
	}
}

// Fleet is a simulated [pillars.Fleet], whose nodes are all in the site lab.
type Fleet struct {
	mu     sync.Mutex
	grains map[string]value.Packed
}

// Set accepts a node and stores its grains, which may be nil.
func (f *Fleet) Set(id string, grains value.Packed) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.grains[id] = grains
}

func (f *Fleet) find(id string) (grains value.Packed, accepted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	grains, accepted = f.grains[id]
	return grains, accepted
}

// IDs implements [pillars.Fleet].
func (f *Fleet) IDs() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.grains))
}

// SiteOf implements [pillars.Fleet].
func (f *Fleet) SiteOf(id string) string {
	if _, accepted := f.find(id); accepted {
		return "lab"
	}
	return ""
}

// PackedGrains implements [pillars.Fleet].
func (f *Fleet) PackedGrains(id string) (value.Packed, error) {
	if grains, _ := f.find(id); grains != nil {
		return grains, nil
	}
	return nil, target.ErrUnknown
}

// Grains implements [pillars.Fleet].
func (f *Fleet) Grains(id string) (*value.Map, error) {
	packed, err := f.PackedGrains(id)
	if err != nil {
		return nil, err
	}
	return packed.Map()
}
