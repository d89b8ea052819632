package projects_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/gitserver"
	"github.com/brinemesh/brine/testbed/sim"
)

func gitfsConfig(t *testing.T, url string, options ...saltconf.Setting) *saltconf.Master {
	t.Helper()
	conf, err := saltconf.ReadMaster("", append(options,
		saltconf.Setting{Key: "fileserver_backend", Value: value.NewList("gitfs")}, saltconf.Setting{Key: "gitfs_remotes", Value: value.NewList(url)},
		saltconf.Setting{Key: "pillar_roots", Value: value.MapOf("base", []string{t.TempDir()})})...)
	if err != nil {
		t.Fatal(err)
	}
	return conf
}

func TestGitfsKeepsWhatHasGoneMissing(t *testing.T) {
	sim.Run(t, 0, func(world *sim.World) {
		w := gitWorld{world, gitserver.NewRepo(world)}
		w.repo.Commit("s/a.sls", "{% if %}")
		w.repo.Git("branch", "old")
		conf := gitfsConfig(w.T, w.repo.Dir, saltconf.Setting{Key: "gitfs_base", Value: "main"}, saltconf.Setting{Key: "gitfs_root", Value: "s"})
		revisions := w.AddMaster(func(m *sim.Master) { m.Salt = conf }).Parts.Revisions
		after := func(change, envs, warning string) {
			w.Helper()
			time.Sleep(61 * time.Second)
			files, err := revisions.States(w.Context(), revisions.Current())
			w.Must(err)
			w.serves("a.sls={% if %}")
			if warnings := strings.Join(revisions.Warnings(), ""); fmt.Sprint(files.Envs()) != envs || !strings.Contains(warnings, warning) || (warning == "") != (warnings == "") {
				w.Errorf("after %s there are %q, and the warnings %q", change, files.Envs(), warnings)
			}
		}
		after("the start", "[base old]", "")
		w.repo.Git("branch", "-m", "old", "new")
		w.repo.Commit("s", "", "moved/a.sls", "{}")
		after("a rename of the root, and of a branch", "[base new]", "environment base: commit")
		w.repo.Git("branch", "-m", "trunk")
		after("a rename of the base branch", "[base new]", "no branch or tag 'main'")
		w.Must(os.RemoveAll(w.repo.Dir))
		after("the loss of the repository", "[base new]", "no such repository")
	})
}
