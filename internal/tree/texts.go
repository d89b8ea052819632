package tree

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// FinishTexts makes a tree of files that are given by environment and path, with the folders above them.
func (b *Builder) FinishTexts(ctx context.Context, files map[string]map[string]string) (*Tree, error) {
	var envs []Env
	for _, env := range slices.Sorted(maps.Keys(files)) {
		var entries []Entry
		for _, name := range slices.Sorted(maps.Keys(files[env])) {
			sum, err := b.Add(ctx, strings.NewReader(files[env][name]))
			if err != nil {
				return nil, err
			}
			entries = append(entries, Entry{Path: name, Mode: ModeFile | 0o644, Sum: sum})
			for dir := path.Dir(name); ValidPath(dir); dir = path.Dir(dir) {
				entries = append(entries, Entry{Path: dir, Mode: ModeDir | 0o755})
			}
		}
		envs = append(envs, Env{Name: env, Entries: Overlay(entries)})
	}
	return b.Finish(ctx, envs, nil)
}

// OfFiles makes a tree of one environment that lies in memory alone.
func OfFiles(ctx context.Context, env string, files map[string]string) (*Tree, error) {
	blobs := map[string][]byte{}
	cache := NewCache(func(_ context.Context, hash string) ([]byte, error) {
		if blob, ok := blobs[hash]; ok {
			return blob, nil
		}
		return nil, fs.ErrNotExist
	})
	return cache.NewBuilder(func(_ context.Context, blob []byte) error {
		blobs[HashOf(blob)] = blob
		return nil
	}).FinishTexts(ctx, map[string]map[string]string{env: files})
}
