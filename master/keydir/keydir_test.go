package keydir

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/testbed/sim"
)

type rig struct {
	*testing.T
	mirror Mirror
}

func newRig(t *testing.T) *rig {
	r := &rig{t, Mirror{Site: "local", Dir: t.TempDir(), Record: filepath.Join(t.TempDir(), "record"), Log: slog.New(slog.DiscardHandler)}}
	clustertest.One(t, func(c *cluster.Cluster) { r.mirror.Fleet = fleet.Open(c.Group, c, events.Open(c.Group)) })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.mirror.Dir, name) }

func (r *rig) put(name, text string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.must(os.WriteFile(r.path(name), []byte(text), 0o600))
}

// restart syncs as a new process would, and checks the fleet's keys and then the folder's files.
func (r *rig) restart(keys, files string) {
	r.Helper()
	m := r.mirror
	r.must(m.Adopt(r.Context(), endpoint.Secrets{PrivateKey: "private", PublicKey: "public"}))
	all, err := m.Fleet.Keys(r.Context())
	r.must(err)
	var held []string
	for _, k := range all.Nodes {
		held = append(held, k.ID+":"+string(k.State))
	}
	found, _ := filepath.Glob(r.path("*/*"))
	for i := range found {
		found[i], _ = filepath.Rel(m.Dir, found[i])
	}
	if slices.Sort(found); strings.Join(held, " ") != keys || strings.Join(found, " ") != files {
		r.Fatalf("the fleet has %v and the folder %v, want %s and %s", held, found, keys, files)
	}
}

func (r *rig) change(action, id string) {
	all, _ := r.mirror.Fleet.Keys(r.Context())
	picked := slices.DeleteFunc(all.Nodes, func(k client.Key) bool { return k.ID != id })
	_, err := r.mirror.Fleet.ChangeKeys(r.Context(), "root", client.KeysRequest{Action: action, Keys: picked})
	r.must(err)
}

func TestBothSidesStayInStep(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"minions/a", "minions/b", "minions_pre/c", "minions_pre/d", "minions_denied/a"} {
		r.put(name, sim.KeyOf(name))
	}
	r.put("minions/notes", "not a key")
	r.restart("a:accepted a:denied b:accepted c:pending d:pending", "minions/a minions/b minions/notes minions_denied/a minions_pre/c minions_pre/d")

	r.change("delete", "a")
	r.change("accept", "c")
	r.restart("b:accepted c:accepted d:pending", "minions/b minions/c minions/notes minions_pre/d")

	r.must(os.Remove(r.path("minions/b")))
	r.must(os.Rename(r.path("minions_pre/d"), r.path("minions/d")))
	r.put("minions/e", sim.KeyOf("e"))
	r.put("minions/c", sim.KeyOf("new"))
	r.restart("c:accepted d:accepted e:accepted", "minions/c minions/d minions/e minions/notes")
	if got := r.mirror.Fleet.SiteKeys("local")["c"]; got != sim.KeyOf("new") {
		t.Errorf("c has the key %s", got)
	}

	r.must(os.RemoveAll(r.path("minions")))
	r.restart("c:accepted d:accepted e:accepted", "minions/c minions/d minions/e")
}

func TestARejectionOutranksAnAcceptedKeyAndNoFileIsLost(t *testing.T) {
	r := newRig(t)
	r.put("minions/a", sim.KeyOf("a"))
	r.put("minions_rejected/a", sim.KeyOf("b"))
	r.restart("a:rejected", "minions/a minions_rejected/a")
	r.restart("a:rejected", "minions/a minions_rejected/a")
}

func TestThePairIsMadeOnceAndNeverReplaced(t *testing.T) {
	r := &rig{T: t, mirror: Mirror{Dir: t.TempDir()}}
	conf, err := saltconf.ReadMaster("", saltconf.Setting{Key: "pki_dir", Value: r.mirror.Dir})
	r.must(err)
	made, err := Pair(conf)
	r.must(err)
	if again, err := Pair(conf); err != nil || !again.Equal(made) {
		t.Errorf("the second reading differs: %v", err)
	}
	r.put("master.pub", sim.KeyOf("other"))
	if _, err := Pair(conf); err == nil || !strings.Contains(err.Error(), "not the public half") {
		t.Errorf("with a foreign public key: %v", err)
	}
	r.must(os.Remove(r.path("master.pem")))
	if _, err := Pair(conf); err == nil || !strings.Contains(err.Error(), "master.pem is missing") {
		t.Errorf("without the private key: %v", err)
	}
}
