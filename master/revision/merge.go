package revision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
)

// maxAttempts bounds the tries of a change that other changes keep overtaking.
const maxAttempts = 16

// advance makes a revision current, provided that the one it was made from still is.
type advance struct {
	From string    `cbor:"1,keyasint"`
	To   Revision  `cbor:"2,keyasint"`
	Now  time.Time `cbor:"3,keyasint"`
}

func (s *Store) applyAdvance(tx *consensus.Tx, in advance) (bool, error) {
	from := In(tx)
	if from.ID != in.From {
		return false, nil
	}
	if from.ID != emptyID {
		records.Put(tx, from.ID, record{Revision: from, Replaced: in.Now})
	}
	records.Put(tx, in.To.ID, record{Revision: in.To})
	head.Put(tx, "", in.To.ID)
	tx.After(func() { s.setCurrent(in.To) })
	return true, nil
}

// change is [Store.changeAll] for the two sources that are the store's own.
func (s *Store) change(ctx context.Context, edit func(from Revision) (published, folders Source, err error)) (Revision, error) {
	return s.changeAll(ctx, func(from Revision) ([]Source, error) {
		published, folders, err := edit(from)
		return arrange(published, folders, from.Supplied()), err
	})
}

// changeAll replaces the current revision's sources with what edit makes of them.
// edit runs again if another change comes first.
func (s *Store) changeAll(ctx context.Context, edit func(from Revision) ([]Source, error)) (Revision, error) {
	for range maxAttempts {
		from := s.Current()
		sources, err := edit(from)
		if err != nil {
			return Revision{}, err
		}
		if slices.Equal(sources, arrange(from.Source(Published), from.Source(Folders), from.Supplied())) {
			return from, nil
		}
		to := Revision{Sources: sources}
		merged, err := s.mergeStates(ctx, from, to, s.put)
		if err != nil {
			return Revision{}, err
		}
		to.States = merged.Hash()
		to.ID = idOf(to)
		if done, err := s.advance.Submit(ctx, advance{From: from.ID, To: to, Now: time.Now()}); done || err != nil {
			return to, err
		}
	}
	return Revision{}, errors.New("the revision keeps changing under this request: try again")
}

// mergeStates makes the state tree of the sources of to. It puts only a manifest.
func (s *Store) mergeStates(ctx context.Context, from, to Revision, put tree.Put) (*tree.Tree, error) {
	layers, err := s.stateLayers(ctx, to.Sources)
	if err != nil {
		return nil, err
	}
	envs := tree.MergeEnvs(layers...)
	if others := slices.DeleteFunc(slices.Clone(to.Sources), func(s Source) bool { return s.Joins }); len(others) < len(to.Sources) {
		standIns, err := s.stateLayers(ctx, others)
		if err != nil {
			return nil, err
		}
		envs = slices.DeleteFunc(envs, func(env tree.Env) bool { return env.Name == tree.AnyEnv })
		envs = append(envs, slices.DeleteFunc(tree.MergeEnvs(standIns...), func(env tree.Env) bool { return env.Name != tree.AnyEnv })...)
	}
	if len(envs) == 0 {
		envs = []tree.Env{{Name: "base"}}
	}
	slices.SortFunc(envs, byName)
	options, err := s.nodeOptions(ctx, to, envs)
	if err != nil {
		return nil, err
	}
	// A tree that stays as it was keeps its hash, and relays have nothing to fetch.
	if before, err := s.States(ctx, from); err == nil {
		layers = append([]*tree.Tree{before}, layers...)
	}
	return s.trees.NewBuilder(put, layers...).Finish(ctx, envs, options)
}

func byName(a, b tree.Env) int { return strings.Compare(a.Name, b.Name) }

func (s *Store) stateLayers(ctx context.Context, sources []Source) ([]*tree.Tree, error) {
	var layers []*tree.Tree
	for _, source := range sources {
		if source.States == "" {
			continue
		}
		layer, err := s.trees.Open(ctx, source.States)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// nodeOptions makes Salt's reply to _master_opts.
func (s *Store) nodeOptions(ctx context.Context, r Revision, envs []tree.Env) (value.Packed, error) {
	settings, err := s.Settings(ctx, r)
	if err != nil {
		return nil, err
	}
	roots := value.NewMap(len(envs))
	for _, env := range envs {
		if !env.Unlisted {
			roots.Set(env.Name, value.NewList())
		}
	}
	options := value.MapOf("file_roots", roots)
	options.Update(settings.MinionOpts())
	return value.Pack(options)
}

func idOf(r Revision) string {
	const digits = 32
	text := []byte(r.States)
	for _, source := range r.Sources {
		text = fmt.Appendf(text, "\n%q %s %s %q", source.Name, source.States, source.Pillar, source.Master)
		if source.Ahead || source.Joins {
			text = fmt.Append(text, source.Ahead, source.Joins)
		}
	}
	return tree.HashOf(text)[:digits]
}
