package revision

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
)

func TestADropInServesItsFoldersAndEachEditAtOnce(t *testing.T) {
	c := newCluster(t, 1, files{
		"m0/master": dropIn, "salt/a": "first", "common/a": "second", "common/b": "b", "staging/s": "s",
		"salt/a.swp": "ignored", "salt/private/key": "ignored", "pillar/top.sls": "top", "hosts/db1/x": "x", "pillar/.git/config": "token",
	})
	first := c.refresh(0)
	c.wantStates(0, first, "base", files{"a": "first", "b": "b"})
	c.wantStates(0, first, "staging", files{"s": "s"})
	options, err := c.states(0, first).Options().Map()
	c.must(err)
	if got := value.Repr(options.Get("file_roots")) + value.Repr(options.Get("nodegroups")); got != "{'base': [], 'staging': []}{'web': 'web*'}" {
		t.Errorf("minions are told %s", got)
	}
	disk, err := c.store(0).PillarSources(t.Context(), first)
	c.must(err)
	for name, want := range map[string]bool{"hosts/db1/x": true, "pillar/top.sls": true, "pillar/.git/config": false, "m0/master": false} {
		if _, err := fs.ReadFile(disk, c.path(name)[1:]); (err == nil) != want {
			t.Errorf("pillar reads %s: %v", name, err)
		}
	}
	if again := c.refresh(0); again.ID != first.ID || !again.ForRelay().Live {
		t.Errorf("with no edit, %+v became %+v", first, again)
	}

	changed := c.store(0).Changed()
	for i := range 3 {
		c.write(files{"salt/a": fmt.Sprint(i)})
		c.wantStates(0, c.refresh(0), "base", files{"a": fmt.Sprint(i), "b": "b"})
	}
	<-changed
	c.wantStates(0, first, "base", files{"a": "first", "b": "b"})

	before := c.refresh(0).ForRelay()
	c.write(files{"pillar/top.sls": "new"})
	after := c.refresh(0)
	if before.Pillar != first.ForRelay().Pillar || after.ForRelay().Pillar == before.Pillar || after.States != before.States {
		t.Errorf("relays should fetch only what changed: %+v, %+v, %+v", first.ForRelay(), before, after.ForRelay())
	}
	if got := c.pillarFile(0, after, "base", "top.sls"); got != "new" {
		t.Errorf("pillar has %q", got)
	}
}

func TestEachOfManyCallersSeesItsOwnEdit(t *testing.T) {
	c := newCluster(t, 1, files{"m0/master": dropIn, "salt/a": "a"})
	var callers sync.WaitGroup
	for i := range 16 {
		callers.Go(func() {
			name := fmt.Sprint("file", i)
			c.write(files{"salt/" + name: name})
			if _, ok := c.states(0, c.refresh(0)).Stat("base", name); !ok {
				t.Errorf("%s is missing", name)
			}
		})
	}
	callers.Wait()
}

func TestAMissingFolderKeepsItsLastGoodTreeAcrossARestart(t *testing.T) {
	c := newCluster(t, 1, files{"m0/master": dropIn, "salt/a": "a", "pillar/top.sls": "top"})
	c.refresh(0)
	c.stop(0)
	c.must(errors.Join(os.RemoveAll(c.path("salt")), os.RemoveAll(c.path("pillar"))))
	c.Restart(0)
	r := c.refresh(0)
	c.wantStates(0, r, "base", files{"a": "a"})
	if got := c.pillarFile(0, r, "base", "top.sls"); got != "top" {
		t.Errorf("pillar has %q", got)
	}
	if warnings := c.store(0).Warnings(); len(warnings) != 2 || !strings.Contains(warnings[1], c.path("salt")) {
		t.Errorf("warned %q", warnings)
	}
}

func TestMastersThatJoinADropInServeWhatItDoes(t *testing.T) {
	c := newCluster(t, 1, files{"m0/master": dropIn, "salt/a": "1", "pillar/top.sls": "top", "m2/master": "file_roots: {base: [DIR/other]}", "other/a": "other"})
	c.refresh(0)
	c.Join(1)
	c.Join(2)
	for i := 1; i <= 2; i++ {
		c.write(files{"salt/a": fmt.Sprint("edit ", i)})
		r := c.refresh(i)
		c.wantStates(i, r, "base", files{"a": fmt.Sprint("edit ", i)})
		settings, err := c.store(i).Settings(t.Context(), r)
		c.must(err)
		if settings.Nodegroups.Text("web") != "web*" || c.pillarFile(i, r, "base", "top.sls") != "top" {
			t.Errorf("m%d lacks the drop-in's options or pillar", i)
		}
	}

	c.stop(0)
	c.wantStates(1, c.refresh(1), "base", files{"a": "edit 2"})
	c.wantStates(2, c.refresh(2), "base", files{"a": "edit 2"})
	first := c.Master(0).Group.Name()
	c.Eventually("the others warn of it", func() bool {
		return slices.ContainsFunc(c.store(1).Warnings(), func(w string) bool { return strings.HasPrefix(w, first+" cannot be reached") })
	})

	// Once the first has left for good, another's config takes its place.
	c.insist(func(ctx context.Context) error { return c.Master(2).Group.Remove(ctx, first) })
	c.insist(c.Master(2).Group.Sync)
	c.wantStates(2, c.refresh(2), "base", files{"a": "other"})
}

func TestRelaysGetStatesAndNeverPillar(t *testing.T) {
	c := newCluster(t, 1, files{"m0/master": dropIn, "salt/a": "a", "pillar/top.sls": "secret"})
	old := c.refresh(0)
	c.write(files{"salt/a": "b"})
	r, s := c.refresh(0), c.store(0)
	for _, hash := range append(c.states(0, old).Blobs(), c.states(0, r).Blobs()...) {
		if _, err := s.RelayBlob(t.Context(), hash); err != nil {
			t.Error(err)
		}
	}
	pillar, err := s.trees.Open(t.Context(), r.Source(Folders).Pillar)
	c.must(err)
	other, err := s.blobs.Put(t.Context(), []byte("a job's result"))
	c.must(err)
	for _, hash := range append(pillar.Blobs(), other, "", "../state.db") {
		if _, err := s.RelayBlob(t.Context(), hash); !errors.Is(err, ErrUnknown) {
			t.Errorf("%q: %v", hash, err)
		}
	}
}

func TestOldRevisionsGoUnlessPinned(t *testing.T) {
	c := newCluster(t, 1, files{"m0/master": dropIn, "salt/a": "0"})
	s, began := c.store(0), time.Now()
	all := []Revision{c.refresh(0)}
	for i := 1; i < keepUnpinned+4; i++ {
		c.write(files{"salt/a": fmt.Sprint(i)})
		all = append(all, c.refresh(0))
	}
	c.pinned.Store(all[0].ID, true)
	for _, step := range []struct {
		after time.Duration
		want  int
	}{{0, len(all)}, {keepFor / 2, keepUnpinned + 2}, {2 * keepFor, 2}} {
		c.must(s.collect(t.Context(), began.Add(step.after)))
		if got := len(s.stored()); got != step.want {
			t.Errorf("after %v, %d revisions are left, want %d", step.after, got, step.want)
		}
	}
	if _, err := s.Get(t.Context(), all[1].ID); !errors.Is(err, ErrUnknown) {
		t.Error(err)
	}
	kept := s.blobs.Kept()
	for _, hash := range c.states(0, all[0]).Blobs() {
		if !slices.Contains(kept, hash) {
			t.Error("a pinned revision's blob is not kept")
		}
	}
	if slices.Contains(kept, all[1].States) {
		t.Error("a dropped revision's blobs are still kept")
	}
	c.stop(0)
	c.Restart(0)
	c.wantStates(0, c.refresh(0), "base", files{"a": fmt.Sprint(len(all) - 1)})
	pinned, err := c.store(0).Get(t.Context(), all[0].ID)
	c.must(err)
	c.wantStates(0, pinned, "base", files{"a": "0"})
	c.Master(0).Group.View(func(tx *consensus.Tx) {
		if In(tx).ID != all[len(all)-1].ID {
			t.Error("a restart made a new revision")
		}
	})
}

func TestOnceLooksForEditsOnlyOnce(t *testing.T) {
	c := newCluster(t, 1, files{"m0/master": dropIn, "salt/a": "first"})
	c.refresh(0)
	c.write(files{"salt/a": "second"})
	ctx := Once(t.Context())
	for range 2 {
		r, err := c.store(0).Refresh(ctx)
		c.must(err)
		c.wantStates(0, r, "base", files{"a": "second"})
		c.write(files{"salt/a": "third"})
	}
	c.wantStates(0, c.refresh(0), "base", files{"a": "third"})
}
