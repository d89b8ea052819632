package bridge

import (
	"net/netip"
	"testing"

	"github.com/brinemesh/brine/internal/saltcrypt"
)

func TestAMinionIsListedAtItsLastAddressUntilItsKeyGoes(t *testing.T) {
	r := &roster{minions: map[string]*minion{}, byAddr: map[netip.Addr][]*minion{}}
	_, pem, err := saltcrypt.Generate(saltcrypt.MinBits)
	if err != nil {
		t.Fatal(err)
	}
	here, there, all := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2"), func(*minion) bool { return true }
	removed, _ := r.get("web1", pem)
	replaced, _ := r.get("web2", pem)
	r.move(removed, here)
	r.move(replaced, here)
	if r.move(removed, there); len(r.at(here, all)) != 1 || r.at(there, all)[0] != removed {
		t.Errorf("after a move: %v", r.byAddr)
	}
	r.remove(removed)
	r.move(removed, here) // a sign-in that was under way
	if _, err := r.get("web2", pem+"\n"); err != nil || len(r.byAddr) > 0 {
		t.Errorf("after the keys have gone: %v, %v", r.byAddr, err)
	}
}
