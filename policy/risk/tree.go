package risk

import (
	"context"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/policy/funcs"
)

// FilesOf shows a revision's state trees to a [Rater].
func FilesOf(t *tree.Tree) funcs.Files { return treeFiles{t} }

type treeFiles struct{ tree *tree.Tree }

func (f treeFiles) Envs(context.Context) ([]string, error) { return f.tree.Envs(), nil }

func (f treeFiles) List(_ context.Context, env string) ([]string, error) {
	return f.tree.List(env, "").Files, nil
}

func (f treeFiles) Read(ctx context.Context, env, path string) ([]byte, error) {
	return f.tree.ReadFile(ctx, env, path)
}
