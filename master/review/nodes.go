package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/impact"
	"github.com/brinemesh/brine/policy/pillar"
)

const (
	// nodesAtOnce is how many nodes' pillar is in memory together.
	nodesAtOnce = 64
	// maxGroups is how many groups of nodes a review lists, and maxKept how many it chooses them from.
	maxGroups = 100
	maxKept   = 1000
)

// known returns those of some nodes that have grains, and a pillar that renders.
func (c *Checked) known(ctx context.Context, ids []string) (nodes []impact.Node, unknown []string, err error) {
	held, err := c.view.Held(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range ids {
		packed, _ := held.Get(id).(value.Packed)
		data, noPillar := packed.Map()
		grains, noGrains := c.view.Grains(id)
		if packed == nil || noPillar != nil || noGrains != nil || data.Has(pillar.ErrorsKey) {
			unknown = append(unknown, id)
		} else {
			nodes = append(nodes, impact.Node{ID: id, Saltenv: c.view.Saltenv(id), Grains: grains, Pillar: data})
		}
	}
	return nodes, unknown, nil
}

// firstNode finds one to render every SLS for. Without any, templates get no grains and no pillar.
func (c *Checked) firstNode(ctx context.Context) (impact.Node, error) {
	ids := c.reviewer.Fleet.IDs()
	for _, id := range ids[:min(len(ids), nodesAtOnce)] {
		if nodes, _, err := c.known(ctx, []string{id}); err != nil {
			return impact.Node{}, err
		} else if len(nodes) > 0 {
			return nodes[0], nil
		}
	}
	return impact.Node{ID: "minion"}, nil
}

func (c *Checked) compareNodes(ctx context.Context) (client.NodeImpact, error) {
	all := client.NodeImpact{Affected: []string{}, Groups: []client.NodeGroup{}, Unknown: []string{}}
	if len(c.change.Paths) == 0 {
		return all, nil
	}
	groups, unread := map[[sha256.Size]byte]int{}, map[string]bool{}
	for ids := range slices.Chunk(c.reviewer.Fleet.IDs(), nodesAtOnce) {
		nodes, unknown, err := c.known(ctx, ids)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return all, err
		}
		all.Compared, all.Unknown = all.Compared+len(nodes), append(all.Unknown, unknown...)
		for _, node := range nodes {
			outcome := c.change.Compare(node)
			for _, sls := range outcome.Unread {
				unread[sls] = true
			}
			if !outcome.Affected() {
				continue
			}
			all.Affected = append(all.Affected, node.ID)
			key := sha256.Sum256(fmt.Appendf(nil, "%#v %q", outcome.States, outcome.Problems))
			if i, ok := groups[key]; ok {
				all.Groups[i].Nodes = append(all.Groups[i].Nodes, node.ID)
			} else if len(groups) < maxKept {
				groups[key], all.Groups = len(all.Groups), append(all.Groups, groupOf(node.ID, outcome))
			}
		}
	}
	slices.SortStableFunc(all.Groups, func(a, b client.NodeGroup) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	all.Groups, all.Unread = all.Groups[:min(len(all.Groups), maxGroups)], slices.Sorted(maps.Keys(unread))
	return all, context.Cause(ctx)
}

func groupOf(id string, outcome impact.Outcome) client.NodeGroup {
	group := client.NodeGroup{Nodes: []string{id}, States: []client.CompiledChange{}, Problems: outcome.Problems}
	for _, d := range outcome.States {
		group.States = append(group.States, client.CompiledChange{
			ID: d.ID, Function: d.Function, SLS: d.SLS, Change: changeWord(d.New, d.Removed), Diff: d.Diff, Uses: d.Uses,
		})
	}
	return group
}
