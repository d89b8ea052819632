package revision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/archive"
	"github.com/brinemesh/brine/internal/tree/treetest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
)

type files = map[string]string

// masters is a cluster. Master N runs from the config in dir/mN, if there is one.
type masters struct {
	*clustertest.Masters
	t      *testing.T
	dir    string
	stores map[int]*Store
	stops  map[int]func()
	pinned sync.Map // ids of revisions
}

const dropIn = `
file_roots: {base: [DIR/salt, DIR/common], staging: [DIR/staging]}
pillar_roots: {base: [DIR/pillar]}
nodegroups: {web: 'web*'}
file_ignore_glob: ['*.swp']
file_ignore_regex: ['/private/']
`

func newCluster(t *testing.T, size int, content files) *masters {
	t.Parallel()
	c := &masters{t: t, dir: t.TempDir(), stores: map[int]*Store{}, stops: map[int]func(){}}
	c.write(content)
	c.Masters = clustertest.Start(t, size, c.setup)
	return c
}

func (c *masters) setup(i int, n *cluster.Cluster) {
	log := slog.New(slog.NewTextHandler(c.t.Output(), nil))
	config := Config{Group: n.Group, Blobs: n.Blobs, Sealer: n, Log: log, PillarFolders: []string{c.path("pillar"), c.path("hosts/*")}}
	conf := c.path(fmt.Sprint("m", i))
	if _, err := os.Stat(conf); err == nil {
		config.Conf, err = saltconf.ReadMaster(conf)
		c.must(err)
	}
	s, err := New(config)
	c.must(err)
	s.Keep(func(_ *consensus.Tx, yield func(string)) {
		for id := range c.pinned.Range {
			yield(id.(string))
		}
	})
	n.HandleAll(identity.RoleMaster, s.Streams())
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(ctx) })
	c.stores[i], c.stops[i] = s, func() { cancel(); running.Wait() }
	c.t.Cleanup(c.stops[i])
}

func (c *masters) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *masters) path(name string) string { return filepath.Join(c.dir, name) }

func (c *masters) write(content files) {
	for name, text := range content {
		c.must(os.MkdirAll(filepath.Dir(c.path(name)), 0o755))
		c.must(os.WriteFile(c.path(name), []byte(strings.ReplaceAll(text, "DIR", c.dir)), 0o644))
	}
}

func (c *masters) store(i int) *Store { return c.stores[i] }

func (c *masters) stop(i int) {
	c.stops[i]()
	c.Stop(i)
}

// insist repeats try until it works, since a loaded machine can cost a group its leader at any time.
func (c *masters) insist(try func(context.Context) error) {
	c.t.Helper()
	c.Eventually("the masters agree", func() bool {
		err := try(c.t.Context())
		if err != nil {
			c.t.Log(err)
		}
		return err == nil
	})
}

func (c *masters) refresh(i int) (r Revision) {
	c.t.Helper()
	c.insist(func(ctx context.Context) (err error) {
		r, err = c.store(i).Refresh(ctx)
		return err
	})
	return r
}

func (c *masters) states(i int, r Revision) *tree.Tree {
	c.t.Helper()
	states, err := c.store(i).States(c.t.Context(), r)
	c.must(err)
	return states
}

func (c *masters) wantStates(i int, r Revision, env string, want files) {
	c.t.Helper()
	if got := treetest.Contents(c.t, c.states(i, r), env); !maps.Equal(got, want) {
		c.t.Errorf("m%d serves %q as %s, want %q", i, got, env, want)
	}
}

// pillarFile reads a file as the pillar compiler does: from the first root that has it.
func (c *masters) pillarFile(i int, r Revision, env, name string) string {
	c.t.Helper()
	settings, err := c.store(i).Settings(c.t.Context(), r)
	c.must(err)
	disk, err := c.store(i).PillarSources(c.t.Context(), r)
	c.must(err)
	roots := settings.Opts.Map("pillar_roots").Get(env)
	for _, dir := range value.Strings(roots) {
		if data, err := fs.ReadFile(disk, filepath.Join(dir, name)[1:]); err == nil {
			return string(data)
		}
	}
	return ""
}

// publish sends folders, by part, as the command does. It also returns the bytes sent.
func (c *masters) publish(i int, request Publication, dirs map[string]string) (Outcome, int, error) {
	contents, err := c.store(i).Contents(c.t.Context())
	c.must(err)
	folders := map[string]archive.Folder{}
	for part, dir := range dirs {
		folders[part] = archive.Folder{Dir: c.path(dir), Known: map[tree.Sum]bool{}}
		for _, sum := range contents[part] {
			folders[part].Known[sum] = true
		}
	}
	var stream bytes.Buffer
	c.must(archive.Write(&stream, folders))
	size := stream.Len()
	outcome, err := c.store(i).Publish(c.t.Context(), request, &stream)
	return outcome, size, err
}

func (c *masters) mustPublish(i int, request Publication, dirs map[string]string) (outcome Outcome) {
	c.t.Helper()
	c.insist(func(context.Context) (err error) {
		if outcome, _, err = c.publish(i, request, dirs); errors.Is(err, ErrRefused) {
			c.t.Fatal(err)
		}
		return err
	})
	return outcome
}
