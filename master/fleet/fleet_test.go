package fleet_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/policy/target"
	"github.com/brinemesh/brine/testbed/sim"
)

type rig struct {
	*testing.T
	*fleet.Fleet
	group   *consensus.Group
	removed []string
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	clustertest.One(t, func(c *cluster.Cluster) {
		r.group, r.Fleet = c.Group, fleet.Open(c.Group, c, events.Open(c.Group))
		r.OnRemove(func(_ *consensus.Tx, id string) { r.removed = append(r.removed, id) })
	})
	return r
}

func (r *rig) signIn(site, id, key string, want endpoint.KeyState) {
	r.Helper()
	if got, err := r.SignIn(r.Context(), site, sitewire.SignIn{ID: id, Key: sim.KeyOf(key)}, endpoint.Pending); got != want || err != nil {
		r.Fatalf("%s with key %s in %s is %q (%v), want %s", id, key, site, got, err, want)
	}
}

func (r *rig) change(action string, state client.KeyState, site, id, key string, want int) {
	r.Helper()
	changed, err := r.ChangeKeys(r.Context(), "root", client.KeysRequest{Action: action, Keys: []client.Key{{ID: id, State: state, Site: site, PEM: sim.KeyOf(key)}}})
	if len(changed) != want || err != nil {
		r.Fatalf("%s of %s changed %d keys (%v), want %d", action, id, len(changed), err, want)
	}
}

func (r *rig) index() (index uint64) {
	r.group.View(func(tx *consensus.Tx) { index = tx.Index() })
	return index
}

func TestAKeysLife(t *testing.T) {
	r := newRig(t)
	r.signIn("lab", "web1", "a", endpoint.Pending)
	before := r.index()
	r.signIn("lab", "web1", "a", endpoint.Pending)
	if r.index() != before || r.PendingKeys() != 1 {
		t.Errorf("asking again wrote %d entries, and %d keys are pending", r.index()-before, r.PendingKeys())
	}
	r.change("accept", client.KeyPending, "lab", "web1", "another", 0)
	r.change("accept", client.KeyPending, "lab", "web1", "a", 1)
	r.signIn("lab", "web1", "a", endpoint.Accepted)

	r.signIn("lab", "web1", "b", endpoint.Denied)
	r.change("reject", client.KeyDenied, "lab", "web1", "b", 1)
	r.signIn("lab", "web1", "a", endpoint.Accepted)

	r.signIn("lab", "web1", "b", endpoint.Denied)
	r.change("accept", client.KeyDenied, "lab", "web1", "b", 1)
	r.signIn("lab", "web1", "a", endpoint.Denied)

	r.change("reject", client.KeyAccepted, "lab", "web1", "b", 1)
	r.signIn("lab", "web1", "c", endpoint.Rejected)
	if fmt.Sprint(r.removed, r.IDs(), r.PendingKeys()) != "[web1 web1] [] 0" {
		t.Errorf("removed %v, accepted %v, pending %d", r.removed, r.IDs(), r.PendingKeys())
	}
}

func TestAKeyIsBoundToItsSiteUntilItIsMoved(t *testing.T) {
	r := newRig(t)
	r.signIn("lab", "web1", "a", endpoint.Pending)
	r.change("accept", client.KeyPending, "lab", "web1", "a", 1)
	r.signIn("far", "web1", "a", endpoint.Pending)
	if keys := r.SiteKeys("far", "web1"); keys["web1"] != "" {
		t.Errorf("the other site holds %v", keys)
	}
	if err := r.Move(t.Context(), "root", "web1", "far"); !client.HasCode(err, client.CodeNotFound) {
		t.Errorf("a move to a site without a relay: %v", err)
	}
	if err := errors.Join(r.SetSecrets(t.Context(), "root", "far", endpoint.Secrets{}), r.Move(t.Context(), "root", "web1", "far")); err != nil {
		t.Fatal(err)
	}
	r.signIn("far", "web1", "a", endpoint.Accepted)
	if keys, _ := r.Keys(t.Context()); len(keys.Nodes) != 1 || len(r.SiteKeys("lab")) != 0 || len(r.removed) > 0 {
		t.Errorf("after the move: %+v, removed %v", keys.Nodes, r.removed)
	}
}

func TestStrangersAreRefusedByName(t *testing.T) {
	r := newRig(t)
	for want, request := range map[string]sitewire.SignIn{
		"not a node id":     {ID: "../web1", Key: sim.KeyOf("a")},
		"the key of web1: ": {ID: "web1", Key: "hello"},
		"the limit is 4096": {ID: "web1", Key: sim.KeyOf("a") + strings.Repeat("\n", 5000)},
	} {
		if _, err := r.SignIn(t.Context(), "lab", request, endpoint.Accepted); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	waiting := make([]client.Key, fleet.MaxPending)
	for i := range waiting {
		waiting[i] = client.Key{ID: fmt.Sprintf("n%05d", i), State: client.KeyPending, Site: "lab", PEM: "key"}
	}
	if _, err := r.Import(t.Context(), waiting); err != nil {
		t.Fatal(err)
	}
	if _, err := r.SignIn(t.Context(), "lab", sitewire.SignIn{ID: "web1", Key: sim.KeyOf("a")}, endpoint.Pending); err == nil || !strings.Contains(err.Error(), "20000 keys are pending") {
		t.Errorf("one key too many: %v", err)
	}
	r.signIn("far", "web1", "a", endpoint.Pending)
}

func TestGrainsAreWrittenOnChangeAndGoWithTheKey(t *testing.T) {
	r := newRig(t)
	r.signIn("lab", "web1", "a", endpoint.Pending)
	r.change("accept", client.KeyPending, "lab", "web1", "a", 1)
	for _, c := range []struct {
		role   string
		writes uint64
	}{{"web", 1}, {"web", 0}, {"db", 1}} {
		packed, _ := value.Pack(value.MapOf("role", c.role))
		before := r.index()
		if err := r.SetGrains(t.Context(), "web1", packed); err != nil {
			t.Fatal(err)
		}
		if grains, err := r.Grains("web1"); err != nil || grains.Text("role") != c.role || r.index()-before != c.writes {
			t.Errorf("%s: got %v, %v after %d writes", c.role, grains, err, r.index()-before)
		}
	}
	r.change("delete", client.KeyAccepted, "lab", "web1", "a", 1)
	if _, err := r.Grains("web1"); !errors.Is(err, target.ErrUnknown) {
		t.Errorf("after the key has gone: %v", err)
	}
}

func TestKeysThatARuleRejectsAreKeptUpToALimit(t *testing.T) {
	r := newRig(t)
	kept := make([]client.Key, fleet.MaxRejected-1)
	for i := range kept {
		kept[i] = client.Key{ID: fmt.Sprintf("n%05d", i), State: client.KeyRejected, Site: "lab", PEM: "key"}
	}
	if _, err := r.Import(t.Context(), kept); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"last", "beyond"} {
		if state, err := r.SignIn(t.Context(), "lab", sitewire.SignIn{ID: id, Key: sim.KeyOf(id)}, endpoint.Rejected); state != endpoint.Rejected {
			t.Errorf("%s is %q (%v)", id, state, err)
		}
	}
	if last, beyond := r.KeyState("last"), r.KeyState("beyond"); last != endpoint.Rejected || beyond != "" {
		t.Errorf("they are stored as %q and %q", last, beyond)
	}
}
