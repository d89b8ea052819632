package preflight

import (
	"context"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/policy/pillar"
)

// maxDifferences is how many keys are named for one node.
const maxDifferences = 10

func (t *trial) comparePillars(ctx context.Context) error {
	if _, err := t.master.Revisions.Refresh(ctx); err != nil {
		return err
	}
	t.note(t.master.Projects.FetchRemotes(ctx)...)
	view, err := t.master.Pillars.View(ctx, "")
	if err != nil {
		return err
	}
	salt, err := t.installedSalt()
	if err != nil {
		return err
	}
	defer salt.pool.Retire()
	salt.fetch(ctx)
	ids := t.master.Fleet.IDs()
	t.report.Nodes = make([]Node, len(ids))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range ids {
		group.Go(func() error {
			t.report.Nodes[i] = compare(ctx, view, salt, id)
			return nil
		})
	}
	return group.Wait()
}

func compare(ctx context.Context, view *pillars.View, salt *installed, id string) Node {
	grains, err := view.Grains(id)
	if err != nil {
		return Node{ID: id, Pillar: NoGrains}
	}
	ours, err := view.Compile(ctx, pillar.Request{ID: id, Grains: grains})
	if err != nil {
		return Node{ID: id, Pillar: Failed, Details: []string{err.Error()}}
	}
	if salt.opts == nil {
		return Node{ID: id, Pillar: Rendered}
	}
	theirs, err := salt.pillar(ctx, id, grains)
	if err != nil {
		return Node{ID: id, Pillar: SaltFailed, Details: []string{err.Error()}}
	}
	if failures := theirs.Get(pillar.ErrorsKey); failures != nil {
		return Node{ID: id, Pillar: SaltFailed, Details: value.Strings(failures)}
	}
	if keys := differences(asJSON(ours), asJSON(theirs), ""); len(keys) > 0 {
		return Node{ID: id, Pillar: Different, Details: keys[:min(len(keys), maxDifferences)]}
	}
	return Node{ID: id, Pillar: Same}
}

// asJSON gives data in one form, whether or not it came through the hook.
func asJSON(data *value.Map) any {
	tagged, _ := hook.Tag(data) // neither fails for what was packed or read before
	packed, _ := value.Pack(tagged)
	plain, _ := pyjson.Load(string(pyjson.Strict(packed)))
	return hook.Untag(plain)
}

// differences names the keys at which two pillars differ, and none of their values.
func differences(ours, theirs any, path string) (keys []string) {
	a, isMap := ours.(*value.Map)
	b, bothMaps := theirs.(*value.Map)
	if !isMap || !bothMaps {
		if !value.Equal(ours, theirs) {
			keys = append(keys, path+" has another value")
		}
		return keys
	}
	if path != "" {
		path += ":"
	}
	for key, v := range a.All() {
		if other, found := b.Lookup(key); found {
			keys = append(keys, differences(v, other, path+value.Str(key))...)
		} else {
			keys = append(keys, path+value.Str(key)+" is only in Brine's")
		}
	}
	for key := range b.All() {
		if _, found := a.Lookup(key); !found {
			keys = append(keys, path+value.Str(key)+" is only in Salt's")
		}
	}
	return keys
}

// installed is the Salt on this machine. Its opts are nil if there is none.
type installed struct {
	pool     hook.Pool
	opts     *value.Map
	cachedir string
}

// installedSalt gives Salt a copy of its cache, since rendering writes there.
func (t *trial) installedSalt() (*installed, error) {
	salt := &installed{pool: hook.Pool{Log: t.master.Log}, cachedir: filepath.Join(t.scratch, "cache")}
	if t.report.Salt = hook.SaltPython(t.conf.Opts); t.report.Salt == "" {
		return salt, nil
	}
	salt.opts = t.conf.Opts.Clone()
	salt.opts.Set("brine_plugins", "salt")
	for _, bank := range []string{"git_pillar", "gitfs", "minions", "grains", "mine"} {
		if err := copyFolder(filepath.Join(salt.cachedir, bank), filepath.Join(t.conf.CacheDir, bank)); err != nil {
			return nil, err
		}
	}
	return salt, nil
}

// fetch gives Salt the commits of git_pillar that Brine has just fetched.
func (s *installed) fetch(ctx context.Context) {
	if s.opts != nil {
		// If it cannot, the comparison shows that.
		_, _ = s.pool.Ask(ctx, s.opts, hook.Request{Kind: hook.SaltsPillar, Name: "salt", Fields: value.MapOf("cachedir", s.cachedir)})
	}
}

func (s *installed) pillar(ctx context.Context, id string, grains *value.Map) (*value.Map, error) {
	got, err := s.pool.Ask(ctx, s.opts, hook.Request{Kind: hook.SaltsPillar, Name: "salt", Fields: value.MapOf("id", id, "grains", grains, "cachedir", s.cachedir)})
	data, _ := got.(*value.Map)
	return data.Clone(), err
}
