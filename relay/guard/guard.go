// Package guard keeps red states from the nodes that may not read them. In place
// of such an SLS it serves one that fails to render, and says why: that also
// replaces any copy which the node has kept from an approved run.
package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/policy/risk"
)

const (
	redNotice = "this state is rated red, so it needs a second person: " +
		"run it from a master with salt, and have it approved with brine job approve"
	// UnratedNotice is the error of a state whose files the relay lacks, and cannot fetch.
	UnratedNotice = "the relay cannot read all of this state just now, and serves none that it has not rated: try again"
)

// Guard is safe for concurrent use.
type Guard struct {
	// Open gives a tree by the hash of its manifest.
	Open   func(ctx context.Context, manifest string) (*tree.Tree, error)
	raters risk.Raters
	rating keylock.Set // so that a thousand nodes which ask for a new state have it rated once
}

// Withhold gives the files of a tree without its red states, for the request that ctx belongs to.
func (g *Guard) Withhold(ctx context.Context, manifest string, files endpoint.Files) (endpoint.Files, error) {
	t, err := g.Open(ctx, manifest)
	if err != nil {
		return nil, err
	}
	rater, err := g.raters.For(t)
	return guarded{files, ctx, rater, &g.rating}, err
}

type guarded struct {
	endpoint.Files
	ctx    context.Context
	rater  *risk.Rater
	rating *keylock.Set
}

func (g guarded) rate(env, sls string) (*risk.State, error) {
	unlock, err := g.rating.Lock(g.ctx, sls)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return g.rater.State(g.ctx, env, sls)
}

// standIn gives what to serve in place of a file, or nil.
func (g guarded) standIn(env, name string) []byte {
	stem, isState := strings.CutSuffix(path.Clean(name), ".sls")
	if _, found := g.Files.Stat(env, name); !isState || !found {
		return nil
	}
	notice := redNotice
	switch state, err := g.rate(env, strings.ReplaceAll(stem, "/", ".")); {
	case errors.Is(err, fs.ErrNotExist): // no name of an SLS leads to it
		return nil
	case err != nil:
		notice = UnratedNotice
	case state.Level < risk.Red:
		return nil
	}
	return fmt.Appendf(nil, "#!jinja|yaml\n{{ raise('%s') }}\n", notice)
}

func (g guarded) Stat(env, name string) (endpoint.FileInfo, bool) {
	info, found := g.Files.Stat(env, name)
	if text := g.standIn(env, name); text != nil {
		info.Size, info.Hash = int64(len(text)), tree.HashOf(text)
	}
	return info, found
}

func (g guarded) Read(ctx context.Context, env, name string, offset int64, limit int) ([]byte, error) {
	text := g.standIn(env, name)
	if text == nil || offset < 0 || limit <= 0 {
		return g.Files.Read(ctx, env, name, offset, limit)
	}
	text = text[min(offset, int64(len(text))):]
	return text[:min(limit, len(text))], nil
}
