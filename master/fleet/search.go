package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
)

// Limits on a page of nodes.
const (
	DefaultPage = 50
	MaxPage     = 1000
)

// Search gives a page of those among ids, which are in order, that meet the rest of a query.
func (f *Fleet) Search(ids []string, q client.NodeQuery) (client.NodePage, error) {
	page := client.NodePage{Nodes: []client.NodeFacts{}}
	limit, text := cmp.Or(q.Limit, DefaultPage), strings.ToLower(q.Text)
	switch {
	case limit < 0 || limit > MaxPage:
		return page, apierr.Invalid("limit must be 1 to %d, not %d: ask for the next page with after", MaxPage, limit)
	case q.Presence != "" && q.Presence != "up" && q.Presence != "away":
		return page, apierr.Invalid("presence must be up or away, not %.40q", q.Presence)
	}
	first, _ := slices.BinarySearch(ids, q.After+"\x00")
	for _, id := range ids[first:] {
		if !strings.Contains(strings.ToLower(id), text) {
			continue
		}
		n := f.node(id)
		if q.Site != "" && n.Site != q.Site || q.Presence != "" && n.Up != (q.Presence == "up") {
			continue
		}
		if len(page.Nodes) == limit {
			page.Next = page.Nodes[limit-1].ID
			break
		}
		page.Nodes = append(page.Nodes, f.facts(n))
	}
	return page, nil
}

// Facts describes an accepted node, with its grains if it has sent any.
func (f *Fleet) Facts(id string) (client.NodeFacts, error) {
	if _, accepted := f.member(id); !accepted {
		return client.NodeFacts{}, apierr.NotFound("there is no node %.200q: its key may be pending, or deleted", id)
	}
	facts := f.facts(f.node(id))
	if packed, err := f.PackedGrains(id); err == nil {
		facts.Grains = pyjson.Strict(packed)
	}
	return facts, nil
}

func (f *Fleet) facts(n client.Node) client.NodeFacts {
	m, _ := f.member(n.ID)
	grains, _ := f.Grains(n.ID) // unknown grains read as empty
	facts := client.NodeFacts{Node: n, Device: m.device, OS: strings.TrimSpace(grains.Text("os") + " " + grains.Text("osrelease"))}
	addresses, _ := value.Items(grains.Get("ipv4"))
	for _, item := range addresses {
		if address, _ := item.(string); facts.Address == "" || strings.HasPrefix(facts.Address, "127.") {
			facts.Address = address
		}
	}
	return facts
}
