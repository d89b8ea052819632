package cluster_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/testbed/must"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// introductions serves streams that answer with who asked whom.
func introductions(_ int, c *cluster.Cluster) {
	answer := link.Handle(func(_ context.Context, peer *x509.Certificate, _ struct{}) (string, error) {
		return identity.Of(peer).Name + " to " + c.Name(), nil
	})
	c.Handle(identity.RoleRelay, "who", answer)
	c.Handle(identity.RoleMaster, "masters only", answer)
}

func ask(t *testing.T, conn link.Conn, stream string) (answer string, err error) {
	err = link.Call(t.Context(), conn, stream, struct{}{}, &answer)
	return answer, err
}

func dial(t *testing.T, c *cluster.Cluster, relay *identity.Identity) link.Conn {
	t.Helper()
	conn, err := link.DialAny(t.Context(), c.Addresses(), relay.ClientTLS(identity.RoleMaster), link.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestARelayIsServedByEveryMaster(t *testing.T) {
	t.Parallel()
	masters := clustertest.Start(t, 3, introductions)
	relay := masters.Relay("lab")
	for i := range 3 {
		c := masters.Master(i)
		for _, conn := range []link.Conn{dial(t, c, relay), masters.Connect(i, relay)} {
			if got, err := ask(t, conn, "who"); got != relay.Name+" to "+c.Name() {
				t.Errorf("got %q: %v", got, err)
			}
			for _, stream := range []string{"masters only", "consensus.raft", "blobs.get", "cluster.remove"} {
				_, err := ask(t, conn, stream)
				wantError(t, err, "is not served here")
			}
		}
		if relays := c.Relays(); len(relays) != 1 || relays[0].Name != relay.Name || relays[0].Site != "lab" {
			t.Errorf("master %d knows the relays %v", i, relays)
		}
	}
}

func TestARevokedRelayIsHungUpOn(t *testing.T) {
	t.Parallel()
	masters := clustertest.Start(t, 2, introductions)
	relay, other := masters.Relay("lab"), masters.Relay("lab")
	conn := dial(t, masters.Master(1), relay)
	must.Get(ask(t, conn, "who"))
	err := masters.Master(0).Revoke(t.Context(), "ops", relay.Name+"x")
	if wantError(t, err, relay.Name+"'"); !errors.Is(err, cluster.ErrUnknown) {
		t.Errorf("a mistyped name gave %v", err)
	}
	if err := masters.Master(0).Revoke(t.Context(), "ops", relay.Name); err != nil {
		t.Fatal(err)
	}
	<-conn.Done()
	_, err = ask(t, dial(t, masters.Master(1), relay), "who")
	wantError(t, err, relay.Name+" was revoked")
	must.Get(ask(t, dial(t, masters.Master(1), other), "who"))
}

func TestBadTokensAreRefusedByName(t *testing.T) {
	t.Parallel()
	masters, foreign := clustertest.Start(t, 1, nil), clustertest.One(t, nil)
	c := masters.Master(0)
	join := func(dir, token string) error {
		_, err := identity.Join(t.Context(), token, identity.JoinOptions{Dir: dir, Role: identity.RoleRelay})
		return err
	}
	altered := func(change func(*identity.Token)) string {
		token := must.Get(identity.ParseToken(masters.Token(identity.RoleRelay, "lab")))
		change(&token)
		return token.Encode()
	}
	spent, spender := masters.Token(identity.RoleRelay, "lab"), t.TempDir()
	if err := errors.Join(join(spender, spent), join(spender, spent), join(spender, "")); err != nil {
		t.Fatal(err)
	}
	expired, _, _ := c.CreateToken(t.Context(), identity.RoleRelay, "lab", time.Nanosecond)
	dir := t.TempDir()
	for want, token := range map[string]string{
		"has not joined":             "",
		"not a join token":           "hunter2",
		"damaged or cut short":       spent[:len(spent)-3],
		"is for a master":            masters.Token(identity.RoleMaster, ""),
		"has been spent, by lab-":    spent,
		"expired at":                 expired,
		"unknown to this cluster":    altered(func(t *identity.Token) { t.Secret[0]++ }),
		"another role or site":       altered(func(t *identity.Token) { t.Site = "hq" }),
		"belongs to another cluster": altered(func(t *identity.Token) { t.Addresses = foreign.Addresses() }),
	} {
		wantError(t, join(dir, token), want)
	}
	if n := len(c.Relays()); n != 1 {
		t.Errorf("%d relays are enrolled", n)
	}
	if err := join(dir, masters.Token(identity.RoleRelay, "lab")); err != nil {
		t.Errorf("the refusals spoilt the folder: %v", err)
	}
	token, _, _ := foreign.CreateToken(t.Context(), identity.RoleRelay, "lab", 0)
	wantError(t, join(dir, token), "belongs to another cluster")
}

// This is the drop-in's way to a cluster.
func TestALoneMasterGrowsUnderItsRelay(t *testing.T) {
	t.Parallel()
	masters, dir := clustertest.Start(t, 1, introductions), t.TempDir()
	relay := must.Get(masters.Master(0).EnrolLocal(t.Context(), dir, "default"))
	conn := masters.Connect(0, relay)
	go func() { _ = relay.Refresh(t.Context(), conn) }()
	sealed := masters.Master(0).Seal("test key", []byte("secret"))
	blob := must.Get(masters.Master(0).Blobs.Put(t.Context(), []byte("pack")))

	masters.Join(1)
	last := masters.Join(2)
	must.Get(ask(t, conn, "who"))
	masters.Eventually("the relay has heard of the last master", func() bool {
		return slices.Contains(must.Get(identity.Load(dir)).Masters(), last.Addresses()[0])
	})
	if got := must.Get(last.Blobs.Get(t.Context(), blob)); string(got) != "pack" {
		t.Errorf("the blob is %q", got)
	}
	if got := must.Get(last.Unseal("test key", sealed)); string(got) != "secret" || bytes.Contains(sealed, got) {
		t.Errorf("%q was sealed as %q", got, sealed)
	}
	_, err := last.Unseal("other key", sealed)
	wantError(t, err, "cannot unseal the other key")

	if again := must.Get(masters.Restart(0).EnrolLocal(t.Context(), dir, "default")); again.Name != relay.Name {
		t.Errorf("the relay %s has become %s", relay.Name, again.Name)
	}
	masters.Await(0)
}

func TestMastersAreReplaced(t *testing.T) {
	t.Parallel()
	masters := clustertest.Start(t, 3, nil)
	remove := func(by int, master string) {
		t.Helper()
		if _, err := masters.Master(by).RemoveMaster(t.Context(), "ops", master); err != nil {
			t.Fatal(err)
		}
	}
	wantRemoved := func(i int) {
		t.Helper()
		if err := masters.Wait(i); !errors.Is(err, cluster.ErrRemoved) {
			t.Errorf("master %d ended with %v", i, err)
		}
	}
	_, err := masters.Master(0).RemoveMaster(t.Context(), "ops", "127.0.0.1")
	wantError(t, err, "give a name")

	// One that is down, by its address, and it learns of that when it comes back.
	masters.Stop(2)
	remove(1, masters.Master(2).Addresses()[0])
	masters.Join(3)
	masters.Restart(2)
	wantRemoved(2)

	// The leader, by itself.
	leader := masters.Leader()
	remove(leader, masters.Master(leader).Name())
	wantRemoved(leader)

	// One of two, by the other.
	left := slices.DeleteFunc([]int{0, 1, 3}, func(i int) bool { return i == leader })
	wantError(t, errors.New(strings.Join(masters.Master(masters.Leader()).Warnings(), "\n")), "2 masters survive no more failures than 1")
	remove(left[0], masters.Master(left[1]).Name())
	wantRemoved(left[1])
	last := masters.Master(left[0])
	_, err = last.RemoveMaster(t.Context(), "ops", last.Name())
	wantError(t, err, "it is the last master")
	if token := must.Get(identity.ParseToken(masters.Token(identity.RoleMaster, ""))); !slices.Equal(token.Addresses, last.Addresses()) {
		t.Errorf("tokens name %v", token.Addresses)
	}
}

func TestAMasterThatMovedIsFoundWithoutAQuorum(t *testing.T) {
	t.Parallel()
	masters := clustertest.Start(t, 2, nil)
	masters.Restart(1)
	moved := masters.Await(1)
	token := must.Get(identity.ParseToken(masters.Token(identity.RoleMaster, "")))
	if !slices.Contains(token.Addresses, moved.Addresses()[0]) {
		t.Errorf("tokens name %v, and not %v", token.Addresses, moved.Addresses())
	}
}
