package revision

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/tree/archive"
)

func onlyStates(dir string) map[string]string { return map[string]string{archive.States: dir} }

func TestAClusterWithoutFoldersIsEmptyUntilPublished(t *testing.T) {
	c := newCluster(t, 3, files{"in/a": "a", "in/gone": "x", "secret/top.sls": "top"})
	empty := c.refresh(1)
	c.wantStates(1, empty, "base", files{})
	if got := c.pillarFile(1, empty, "base", "top.sls"); got != "" {
		t.Errorf("pillar has %q", got)
	}

	first := c.mustPublish(1, Publication{}, map[string]string{archive.States: "in", archive.Pillar: "secret"})
	c.must(os.Remove(c.path("in/gone")))
	c.write(files{"in/a": "edited", "in/new": "n"})
	second := c.mustPublish(2, Publication{}, onlyStates("in"))
	if !reflect.DeepEqual(second.States, Difference{Added: 1, Changed: 1, Removed: 1}) || second.Revision.ForRelay().Live {
		t.Errorf("outcome %+v", second)
	}
	if again := c.mustPublish(0, Publication{}, onlyStates("in")); again.Revision.ID != second.Revision.ID {
		t.Error("the same files made a new revision")
	}

	c.stop(1)
	r, err := c.store(0).Get(t.Context(), first.Revision.ID)
	c.must(err)
	c.wantStates(0, r, "base", files{"a": "a", "gone": "x"})
	c.wantStates(0, c.refresh(0), "base", files{"a": "edited", "new": "n"})
	if got := c.pillarFile(0, c.refresh(0), "base", "top.sls"); got != "top" {
		t.Errorf("publishing states alone left the pillar %q", got)
	}
}

func TestOnlyWhatIsMissingIsSent(t *testing.T) {
	big := make([]byte, 3<<20)
	rand.Read(big)
	c := newCluster(t, 1, files{"in/big": string(big), "in/a": "a"})
	c.mustPublish(0, Publication{}, onlyStates("in"))
	c.must(os.Rename(c.path("in/big"), c.path("in/moved")))
	c.write(files{"in/a": "b"})
	outcome, sent, err := c.publish(0, Publication{}, onlyStates("in"))
	c.must(err)
	moved, err := c.states(0, outcome.Revision).ReadFile(t.Context(), "base", "moved")
	want, _ := os.ReadFile(c.path("in/moved"))
	if sent > 1024 || !slices.Equal(moved, want) {
		t.Errorf("sent %d bytes, and read %d: %v", sent, len(moved), err)
	}
}

func TestPublicationsAtOnceAllTakeEffect(t *testing.T) {
	c := newCluster(t, 1, files{"in/a": "a"})
	var publishers sync.WaitGroup
	for i := range 4 {
		publishers.Go(func() { c.mustPublish(0, Publication{Env: fmt.Sprint("env", i)}, onlyStates("in")) })
	}
	publishers.Wait()
	if envs := c.states(0, c.refresh(0)).Envs(); !slices.Equal(envs, []string{"env0", "env1", "env2", "env3"}) {
		t.Errorf("environments %q", envs)
	}
}

func TestPublishedFilesLieOverADropInsFolders(t *testing.T) {
	c := newCluster(t, 1, files{"m0/master": dropIn, "salt/a": "folder", "salt/b": "b", "pillar/top.sls": "top", "in/a": "published", "in/b": "b", "none/.git/HEAD": ""})
	before := c.refresh(0)
	if own := c.mustPublish(0, Publication{}, map[string]string{archive.States: "salt", archive.Pillar: "pillar"}); own.Revision.ID != before.ID {
		t.Error("publishing the drop-in's own folders made a new revision")
	}
	if outcome := c.mustPublish(0, Publication{}, onlyStates("in")); !reflect.DeepEqual(outcome.States, Difference{Changed: 1, Hidden: []string{"a"}}) {
		t.Errorf("outcome %+v", outcome.States)
	}
	c.write(files{"salt/a": "hidden", "salt/b": "live"})
	c.wantStates(0, c.refresh(0), "base", files{"a": "published", "b": "live"})
	c.wantStates(0, c.mustPublish(0, Publication{AllowEmpty: true}, onlyStates("none")).Revision, "base", files{"a": "hidden", "b": "live"})

	if _, _, err := c.publish(0, Publication{DropFolders: true}, onlyStates("in")); !errors.Is(err, ErrRefused) {
		t.Errorf("dropping live folders: %v", err)
	}
	c.stop(0)
	c.must(errors.Join(os.RemoveAll(c.path("m0")), os.Remove(c.path("in/b"))))
	c.Restart(0)
	c.insist(c.store(0).rescan)
	r := c.mustPublish(0, Publication{DropFolders: true}, onlyStates("in")).Revision
	c.wantStates(0, r, "base", files{"a": "published"})
	if settings, err := c.store(0).Settings(t.Context(), r); err != nil || settings.Nodegroups.Len() != 1 || r.ForRelay().Live {
		t.Errorf("the options should outlast the folders: %+v, %v", r, err)
	}
}

func TestABadPublicationChangesNothing(t *testing.T) {
	c := newCluster(t, 1, files{"in/a": "a", "bad/a": "b", "none/.git/HEAD": ""})
	c.must(os.Symlink("../in/a", c.path("bad/link")))
	before := c.mustPublish(0, Publication{}, onlyStates("in")).Revision
	for want, attempt := range map[string]struct {
		env  string
		dirs map[string]string
	}{
		"--allow-empty":              {"", onlyStates("none")},
		"outside the folder":         {"", map[string]string{archive.States: "in", archive.Pillar: "bad"}},
		"cannot name an environment": {"../x", onlyStates("in")},
		"has neither":                {"", nil},
	} {
		if _, _, err := c.publish(0, Publication{Env: attempt.env}, attempt.dirs); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if c.refresh(0).ID != before.ID {
		t.Error("the revision changed")
	}
}
