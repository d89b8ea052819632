package risk

import (
	"context"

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
