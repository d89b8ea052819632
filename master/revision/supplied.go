package revision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
)

// Supplier keeps the sources that are neither published nor folders, such as Git's.
type Supplier interface {
	// Catch returns once the current revision has the sources that it should. It is called by each [Store.Refresh].
	Catch(ctx context.Context) error
	// Trees names those that it keeps, be they served or not.
	Trees(yield func(hash string))
	// Warnings says which of its sources are not up to date, and why.
	Warnings() []string
}

// SupplyFrom sets the supplier. Call it before the group runs.
func (s *Store) SupplyFrom(supplier Supplier) { s.supplier = supplier }

// Supplied returns the sources that are the supplier's, in order.
func (r Revision) Supplied() []Source {
	return slices.DeleteFunc(slices.Clone(r.Sources), func(s Source) bool { return s.Name == Published || s.Name == Folders })
}

// Supply replaces the supplier's sources. Those that are Ahead must come first.
func (s *Store) Supply(ctx context.Context, sources []Source) (Revision, error) {
	return s.changeAll(ctx, func(from Revision) ([]Source, error) {
		return arrange(from.Source(Published), from.Source(Folders), sources), nil
	})
}

// Preview returns the state tree that supplying some sources would make of a
// revision. It stores nothing.
func (s *Store) Preview(ctx context.Context, from Revision, sources []Source) (*tree.Tree, error) {
	return s.mergeStates(ctx, from, Revision{Sources: arrange(from.Source(Published), from.Source(Folders), sources)}, discard)
}

func discard(context.Context, []byte) error { return nil }

// ErrNoBackend is wrapped by the error for a name that is none of Salt's fileserver_backend.
var ErrNoBackend = errors.New("the file server has no backend")

// OfBackends returns the states that some of Salt's backends give a revision, and for none all its states.
// All that is not from gitfs counts as roots.
func (s *Store) OfBackends(ctx context.Context, r Revision, backends []string) (*tree.Tree, error) {
	if len(backends) == 0 {
		return s.States(ctx, r)
	}
	wanted := map[bool]bool{} // by whether it is gitfs
	for _, name := range backends {
		if name != "roots" && name != "git" && name != saltconf.GitFS {
			return nil, fmt.Errorf("%w '%s'; there are roots and gitfs", ErrNoBackend, name)
		}
		wanted[name != "roots"] = true
	}
	sources := slices.DeleteFunc(slices.Clone(r.Sources), func(source Source) bool { return !wanted[strings.HasPrefix(source.Name, saltconf.GitFS+":")] })
	return s.mergeStates(ctx, r, Revision{Sources: sources}, discard)
}

// arrange puts all sources in their order of precedence.
func arrange(published, folders Source, supplied []Source) []Source {
	ahead := 0
	for ahead < len(supplied) && supplied[ahead].Ahead {
		ahead++
	}
	return slices.Concat([]Source{published}, supplied[:ahead], []Source{folders}, supplied[ahead:])
}

// Tree opens a tree by its hash.
func (s *Store) Tree(ctx context.Context, hash string) (*tree.Tree, error) {
	return s.trees.Open(ctx, hash)
}

// NewBuilder starts a tree whose blobs go to a majority of the masters.
func (s *Store) NewBuilder(earlier ...*tree.Tree) *tree.Builder {
	return s.trees.NewBuilder(s.put, earlier...)
}
