package fleet

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheRollsIndexesFollowItsMembers(t *testing.T) {
	dice, r := rand.New(rand.NewPCG(1, 2)), newRoll()
	kinds := []member{{}, {}, {site: "a"}, {site: "b"}, {site: "b", device: true}}
	for range 100 {
		given := r.ids()
		copied := slices.Clone(given)
		for range 1 << dice.IntN(13) {
			r.set(fmt.Sprint(dice.IntN(200)), kinds[dice.IntN(len(kinds))])
		}
		if len(r.moved) > maxMoved || !slices.Equal(r.ids(), slices.Sorted(maps.Keys(r.members))) || !slices.Equal(given, copied) {
			t.Fatalf("the ids are %v, of %v", r.ids(), r.members)
		}
		want := newRoll()
		for id, m := range r.members {
			want.add(id, m)
		}
		if !maps.Equal(r.sites["a"], want.sites["a"]) || !maps.Equal(r.sites["b"], want.sites["b"]) || !maps.Equal(r.devices, want.devices) {
			t.Fatalf("the sites are %v and the devices %v, of %v", r.sites, r.devices, r.members)
		}
	}
}
