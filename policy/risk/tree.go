package risk

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/policy/funcs"
)

// FilesOf shows a revision's state trees to a [Rater].
func FilesOf(t *tree.Tree) funcs.Files { return treeFiles{t} }

// maxRead is the size of the largest file that is read.
const maxRead = 8 << 20

type treeFiles struct{ tree *tree.Tree }

func (f treeFiles) Envs(context.Context) ([]string, error) { return f.tree.Envs(), nil }

func (f treeFiles) List(_ context.Context, env string) ([]string, error) {
	return f.tree.List(env, "").Files, nil
}

func (f treeFiles) Read(ctx context.Context, env, path string) ([]byte, error) {
	if info, _ := f.tree.Stat(env, path); info.Size > maxRead {
		return []byte{0}, nil // which is as unreadable
	}
	return f.tree.ReadFile(ctx, env, path)
}

// after returns a rater, with r's options, for a revision that follows r's. If
// only the contents of files differ, it keeps what the others have shown.
func (r *Rater) after(t *tree.Tree) *Rater {
	next := New(FilesOf(t), r.options)
	earlier, ok := r.files.(treeFiles)
	if !ok {
		return next
	}
	if changed, ok := changedFiles(earlier.tree, t); ok {
		keep := func(n *notes) bool { return !slices.ContainsFunc(changed, func(f file) bool { return n.reached[f] }) }
		next.sls.values, next.templates.values, next.tops.values = r.sls.those(keep), r.templates.those(keep), r.tops.those(keep)
	}
	return next
}

// maxChanged is the number of changed files past which nothing is kept.
const maxChanged = 256

// changedFiles compares two trees, and reports whether they have the same paths.
func changedFiles(before, after *tree.Tree) (changed []file, ok bool) {
	ok = slices.EqualFunc(before.All(), after.All(), func(a, b tree.Env) bool {
		return a.Name == b.Name && a.Name != tree.AnyEnv && slices.EqualFunc(a.Entries, b.Entries, func(x, y tree.Entry) bool {
			if x.Sum != y.Sum {
				changed = append(changed, file{a.Name, x.Path})
			}
			x.Sum = y.Sum
			return x == y && len(changed) <= maxChanged
		})
	})
	return changed, ok
}
