package gossip_test

import (
	"bytes"
	"log/slog"
	"net/netip"
	"slices"
	"testing"

	"github.com/brinemesh/brine/relay/gossip"
)

func open(t *testing.T, name string, key byte, hops int) *gossip.Circle {
	loopback := netip.MustParseAddr("127.0.0.1")
	c, err := gossip.Open(gossip.Config{
		Name: name, Listen: netip.AddrPortFrom(loopback, 0), Advertise: loopback, Key: bytes.Repeat([]byte{key}, 32), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	c.Tell(gossip.Standing{Forward: name, Hops: hops})
	return c
}

func TestOnlyThoseWithTheKeyAreHeard(t *testing.T) {
	a, stranger := open(t, "a", 1, 1), open(t, "stranger", 2, 1)
	others := []string{open(t, "lost", 1, 0).Address(), open(t, "far", 1, 2).Address(), open(t, "near", 1, 1).Address(), stranger.Address()}
	heard := func(want ...string) {
		t.Helper()
		a.Meet(t.Context(), others)
		var got []string
		for _, s := range a.Siblings() {
			got = append(got, s.Forward)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the siblings are %v, want %v", got, want)
		}
	}
	heard("near", "far", "lost")
	if err := stranger.Rekey(bytes.Repeat([]byte{1}, 32)); err != nil {
		t.Fatal(err)
	}
	heard("near", "stranger", "far", "lost")
}
