package autosign_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/autosign"
	"github.com/brinemesh/brine/testbed/sim"
)

func TestEveryMasterGoesByTheFilesOfOne(t *testing.T) {
	sim.Run(t, 0, func(w *sim.World) {
		dir := w.TempDir()
		write := func(name, text string) { w.Must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
		write("master", "{root_dir: "+dir+", file_roots: {}, pillar_roots: {}, autosign_file: /sign, autoreject_file: /reject}")
		conf, err := saltconf.ReadMaster(dir)
		w.Must(err)
		owner, other := w.AddMaster(func(m *sim.Master) { m.Salt = conf }), w.AddMaster()
		w.AddMaster()
		site := w.AddNode("known", w.AddRelay("lab")).Site()
		expect := func(id, key string, want endpoint.KeyState) {
			t.Helper()
			if got := site.SignIn(w.Context(), id, sim.KeyOf(key), nil); got != want {
				t.Errorf("%s with the key %s is %s, want %s", id, key, got, want)
			}
		}
		expect("web1", "a", endpoint.Pending)
		expect("old1", "a", endpoint.Pending)
		write("sign", "*")
		write("reject", "old*\nknown")
		expect("web1", "b", endpoint.Denied)
		expect("web1", "a", endpoint.Accepted)
		expect("old1", "a", endpoint.Rejected)
		expect("old2", "a", endpoint.Rejected)
		expect("known", "b", endpoint.Denied)
		if _, accepted := site.Key("known"); !accepted {
			t.Error("autoreject_file took back an accepted key")
		}

		judge := autosign.Judge{Group: other.Parts.Cluster.Group, Revisions: other.Parts.Revisions}
		decides := func(id string, want endpoint.KeyState) func() bool {
			return func() bool {
				got, err := judge.Decide(w.Context(), sitewire.SignIn{ID: id})
				return err == nil && got == want
			}
		}
		w.Eventually("another master accepts", decides("web2", endpoint.Accepted))
		w.Eventually("and rejects", decides("old3", endpoint.Rejected))
		w.Must(owner.Kill())
		w.Eventually("new keys wait while the files are away", decides("web2", endpoint.Pending))
	})
}
