package local

import (
	"context"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

const mineKey = "mine_cache"

// ownMine is the mine of a masterless node, which is kept in its datastore as by Salt.
type ownMine struct{ node *funcs.Node }

func (m ownMine) Get(_ context.Context, expr any, kind string, function any) (*value.Map, error) {
	matcher, err := target.Compile(expr, kind, target.Options{Nodegroups: m.node.Opts.Map("nodegroups"), Lenient: true})
	if err != nil {
		return nil, err
	}
	if self, err := matcher.Match(target.Facts{Name: m.node.ID, GrainData: m.node.Grains, PillarData: m.node.Pillar}); !self {
		return nil, err
	}
	all, err := datastoreOf(m.node).read()
	stored := all.Map(mineKey)
	names, found := funcs.Words(function), &value.Map{}
	_, isList := value.Items(function)
	for _, name := range names {
		data, ok := stored.Lookup(name)
		if item := stored.Map(name); item.Has("__saltmine_acl__") {
			data = item.Get("__data__")
		}
		if ok && (isList || len(names) > 1) {
			found.Set(name, value.MapOf(m.node.ID, data))
		} else if ok {
			found.Set(m.node.ID, data)
		}
	}
	return found, err
}

// Call implements [sitefuncs.Masters] for the commands of the mine.
func (m ownMine) Call(ctx context.Context, command string, load *value.Map) (any, error) {
	return nil, datastoreOf(m.node).edit(m.node.NewCall(ctx), func(all *value.Map) {
		mine := all.Map(mineKey).Clone()
		if command == "_mine_flush" || value.Truthy(load.Get("clear")) {
			mine.Clear()
		}
		mine.Delete(load.Get("fun"))
		mine.Update(load.Map("data"))
		all.Set(mineKey, mine)
	})
}
