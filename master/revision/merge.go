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

// change replaces the current revision's sources with what edit makes of them.
// edit runs again if another change comes first.
func (s *Store) change(ctx context.Context, edit func(from Revision) (published, folders Source, err error)) (Revision, error) {
	for range maxAttempts {
		from := s.Current()
		published, folders, err := edit(from)
		if err != nil {
			return Revision{}, err
		}
		if published == from.Source(Published) && folders == from.Source(Folders) {
			return from, nil
		}
		to, err := s.merge(ctx, from, published, folders)
		if err != nil {
			return Revision{}, err
		}
		if done, err := s.advance.Submit(ctx, advance{From: from.ID, To: to, Now: time.Now()}); done || err != nil {
			return to, err
		}
	}
	return Revision{}, errors.New("the revision keeps changing under this request: try again")
}

// merge makes the revision of some sources. It stores only a manifest.
func (s *Store) merge(ctx context.Context, from Revision, sources ...Source) (Revision, error) {
	to := Revision{Sources: sources}
	layers, err := s.stateLayers(ctx, to)
	if err != nil {
		return Revision{}, err
	}
	envs := tree.MergeEnvs(layers...)
	if len(envs) == 0 {
		envs = []tree.Env{{Name: "base"}}
	}
	slices.SortFunc(envs, byName)
	options, err := s.nodeOptions(ctx, to, envs)
	if err != nil {
		return Revision{}, err
	}
	// A tree that stays as it was keeps its hash, and relays have nothing to fetch.
	if before, err := s.States(ctx, from); err == nil {
		layers = append([]*tree.Tree{before}, layers...)
	}
	merged, err := s.trees.NewBuilder(s.put, layers...).Finish(ctx, envs, options)
	if err != nil {
		return Revision{}, err
	}
	to.States = merged.Hash()
	to.ID = idOf(to)
	return to, nil
}

func byName(a, b tree.Env) int { return strings.Compare(a.Name, b.Name) }

func (s *Store) stateLayers(ctx context.Context, r Revision) ([]*tree.Tree, error) {
	var layers []*tree.Tree
	for _, source := range r.Sources {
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
	}
	return tree.HashOf(text)[:digits]
}
