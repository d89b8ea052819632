package risk

import (
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
)

const keptRaters = 4

// Raters keeps the raters of the few trees that were asked for last. The zero
// value is ready, and safe for concurrent use.
type Raters struct {
	mu   sync.Mutex
	kept []keptRater // the latest first
}

type keptRater struct {
	hash string
	*Rater
}

// For gives a tree's rater, which follows the options that the tree gives nodes.
func (r *Raters) For(t *tree.Tree) (*Rater, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := keptRater{hash: t.Hash()}
	if i := slices.IndexFunc(r.kept, func(k keptRater) bool { return k.hash == found.hash }); i >= 0 {
		found = r.kept[i]
		r.kept = slices.Delete(r.kept, i, i+1)
	} else if opts, err := t.Options().Map(); err != nil {
		return nil, err
	} else if len(r.kept) > 0 && value.Equal(opts, r.kept[0].options.Opts) {
		found.Rater = r.kept[0].after(t)
	} else {
		found.Rater = New(FilesOf(t), Options{Opts: opts})
	}
	r.kept = slices.Insert(r.kept[:min(len(r.kept), keptRaters-1)], 0, found)
	return found.Rater, nil
}
