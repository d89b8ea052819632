package review

import (
	"context"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/revision"
)

// layer is a source's files in one environment.
type layer struct {
	source string
	tree.Env
}

func layersOf(ctx context.Context, revisions *revision.Store, r revision.Revision, env string) (layers []layer, _ error) {
	for _, source := range r.Sources {
		if source.States == "" {
			continue
		}
		t, err := revisions.Tree(ctx, source.States)
		if err != nil {
			return nil, err
		}
		files, _ := t.Env(env)
		layers = append(layers, layer{source.Name, files})
	}
	return layers, nil
}

// spellings lists the paths that answer to the same name as path, in the order in which Salt tries them.
func spellings(path string) []string {
	if !isState(path) {
		return []string{path}
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(path, ".sls"), "/init")
	return []string{stem + ".sls", stem + "/init.sls"}
}

// provider returns the source that serves a path's name, or "".
func provider(layers []layer, path string) (source string, file tree.Entry) {
	for _, spelling := range spellings(path) {
		for _, l := range layers {
			if e, ok := l.File(spelling); ok {
				return l.source, e
			}
		}
	}
	return "", tree.Entry{}
}

// Provider returns the source that now serves an SLS or other file, or "".
func (r *Reviewer) Provider(ctx context.Context, env, path string) (string, error) {
	current, err := r.Revisions.Refresh(ctx)
	if err != nil {
		return "", err
	}
	layers, err := layersOf(ctx, r.Revisions, current, env)
	source, _ := provider(layers, path)
	return source, err
}

// Describe names a source for people.
func Describe(source string) string {
	switch source {
	case revision.Folders:
		return "the master's file_roots"
	case revision.Published:
		return "`brine publish`"
	}
	return source
}

// findClashes notes the names that another source has too. Whoever serves one
// keeps it, so it returns the files that would take one over. Those that stay
// hidden are published, and are served once the other has gone.
func (c *Checked) findClashes(ctx context.Context) (held []string, err error) {
	before, err := layersOf(ctx, c.reviewer.Revisions, c.from, c.Env)
	if err != nil {
		return nil, err
	}
	proposed, _ := c.Tree.Env(c.Env)
	isOwn := func(l layer) bool { return l.source == c.Source }
	others, after := slices.DeleteFunc(slices.Clone(before), isOwn), slices.Clone(before)
	if i := slices.IndexFunc(after, isOwn); i >= 0 {
		after[i].Env = proposed
	} else {
		after = append(after, layer{c.Source, proposed})
	}
	for _, e := range proposed.Entries {
		other, theirs := provider(others, e.Path)
		if !e.IsFile() || other == "" || !isState(e.Path) && theirs.Sum == e.Sum {
			continue
		}
		now, _ := provider(before, e.Path)
		next, _ := provider(after, e.Path)
		if now != c.Source && next == c.Source {
			held, next = append(held, e.Path), now
		}
		c.Clashes = append(c.Clashes, client.Clash{Name: nameOf(e.Path), With: Describe(other), Served: Describe(next)})
		if next != c.Source && isState(e.Path) {
			c.skip(e.Path, "its name clashes with a state of "+Describe(next)+": rename or remove one of them")
		}
	}
	return held, nil
}
