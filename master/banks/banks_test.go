package banks_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/banks"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
)

func TestFullBanksRefuseUntilRoomIsMade(t *testing.T) {
	var s *banks.Store
	clustertest.One(t, func(c *cluster.Cluster) { s = banks.New(c.Group) })
	large := strings.Repeat("x", banks.MaxValue-8)
	put := func(key int, v string, fits bool) {
		t.Helper()
		if err := s.Put(t.Context(), "shop", strconv.Itoa(key), v); fits && err != nil || !fits && !client.HasCode(err, client.CodeInvalid) {
			t.Fatalf("key %d, of %d bytes: got %v", key, len(v), err)
		}
	}
	put(0, large+"12345678", false)
	const room = banks.MaxTotal/banks.MaxValue - 1
	for key := range room {
		put(key, large, true)
	}
	put(room, large, false)
	put(0, large, true) // it replaces as much
	if found, err := s.Delete(t.Context(), "shop", "1"); !found || err != nil {
		t.Fatalf("Delete gave %v, %v", found, err)
	}
	put(room, large, true)
	if got := len(s.List("shop")); got != room {
		t.Errorf("%d keys are left, and not %d", got, room)
	}
}
