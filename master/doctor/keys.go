package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/master/client"
)

// keys reports on the keys, and gives the nodes that are away because they knock at another site.
func (r *report) keys(f Facts) (strays map[string]bool) {
	own, up := map[string]client.Key{}, map[string]bool{}
	for _, n := range f.Nodes {
		up[n.ID] = n.Up
	}
	var pending, denied []string
	knocking := map[[2]string][]string{} // by their own site and the other
	strays = map[string]bool{}
	for _, k := range f.Keys.Nodes { // an id's own key comes before its denied one
		switch held := own[k.ID]; {
		case k.State == client.KeyPending:
			pending = append(pending, k.ID)
		case k.State == client.KeyAccepted:
			own[k.ID] = k
		case k.State != client.KeyDenied:
		case held.Site == k.Site || !saltcrypt.Same(held.PEM, k.PEM):
			denied = append(denied, k.ID)
		case !up[k.ID]:
			sites := [2]string{held.Site, k.Site}
			knocking[sites], strays[k.ID] = append(knocking[sites], k.ID), true
		}
	}
	for _, sites := range slices.SortedFunc(maps.Keys(knocking), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		r.wrongSite(knocking[sites], sites[0], sites[1])
	}
	if len(denied) > 0 {
		r.add(client.SeverityWarning, "keys_denied", "", "a key was shown under an id that another key holds: "+some(denied),
			"compare them with `salt-key -f ID`; if the node was rebuilt, run `salt-key -d ID` and accept it anew")
	}
	if len(pending) > 0 {
		r.add(client.SeverityNote, "keys_pending", "", "keys wait for a decision: "+some(pending), "check each with `salt-key -f ID`, then run `salt-key -a ID`")
	}
	r.sharedPairs(f.Keys.Sites)
	return strays
}

func (r *report) wrongSite(ids []string, own, other string) {
	id := "ID"
	if len(ids) == 1 {
		id = ids[0]
	}
	r.add(client.SeverityWarning, "node_wrong_site", own, fmt.Sprintf("accepted in site %s, and knocking at site %s: %s", own, other, some(ids)),
		fmt.Sprintf("run `brine node move %s %s`, or point the node at a relay of %s", id, other, own))
}

func (r *report) sharedPairs(keys map[string]string) {
	byKey := map[string][]string{}
	var order []string
	for _, site := range slices.Sorted(maps.Keys(keys)) {
		key, _ := saltcrypt.Canonical(keys[site]) // it was checked before it was stored
		if byKey[key] = append(byKey[key], site); len(byKey[key]) == 2 {
			order = append(order, key)
		}
	}
	for _, key := range order {
		r.add(client.SeverityNote, "key_pair_shared", byKey[key][0],
			fmt.Sprintf("sites %s share a key pair, so a relay of any of them can pose as the master to the nodes of all", strings.Join(byKey[key], ", ")),
			"when their nodes can take a new master key, run `brine site rekey SITE --new-key`")
	}
}
