// Package funcstest helps to test execution functions.
package funcstest

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Run runs a job that is written as it would be after salt-call in a shell.
func Run(t testing.TB, node *funcs.Node, line string) (funcs.Result, error) {
	t.Helper()
	words, err := proc.Split(line)
	if err != nil || len(words) == 0 {
		t.Fatalf("%q is no command line: %v", line, err)
	}
	job := funcs.Job{Function: words[0], Published: &value.Map{}}
	job.Args, job.Kwargs = saltargs.Parse(words[1:])
	return node.Run(t.Context(), job)
}

// Folder makes a file system of paths and their texts.
func Folder(texts map[string]string) fs.FS {
	folder := fstest.MapFS{}
	for path, text := range texts {
		folder[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return folder
}

// Files is a [funcs.Files] with a file system for each environment.
type Files map[string]fs.FS

// Envs lists the environments by name.
func (f Files) Envs(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(f)), nil }

// List gives every file of an environment, sorted.
func (f Files) List(_ context.Context, env string) (paths []string, err error) {
	if f[env] != nil {
		err = fs.WalkDir(f[env], ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			return err
		})
	}
	slices.Sort(paths)
	return paths, err
}

// Read gives a file's bytes.
func (f Files) Read(_ context.Context, env, path string) ([]byte, error) {
	if f[env] == nil {
		return nil, fs.ErrNotExist
	}
	return fs.ReadFile(f[env], path)
}
