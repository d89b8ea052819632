package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

// ownMine is the mine of a masterless node: what Salt has stored for the node
// itself, under mine_cache in the file datastore.
type ownMine struct{ node *funcs.Node }

func (m ownMine) Get(_ context.Context, expr any, kind string, function any) (*value.Map, error) {
	matcher, err := target.Compile(expr, kind, target.Options{Nodegroups: m.node.Opts.Map("nodegroups"), Lenient: true})
	if err != nil {
		return nil, err
	}
	if self, err := matcher.Match(target.Facts{Name: m.node.ID, GrainData: m.node.Grains, PillarData: m.node.Pillar}); !self {
		return nil, err
	}
	stored, err := m.stored()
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

func (m ownMine) stored() (*value.Map, error) {
	path := filepath.Join(m.node.Opts.Text("cachedir"), "datastore")
	packed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var store *value.Map
	if err == nil {
		store, err = value.Packed(packed).Map()
	}
	if err != nil {
		return nil, fmt.Errorf("read the mine from %s: %w", path, err)
	}
	return store.Map("mine_cache"), nil
}
