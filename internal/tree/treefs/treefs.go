// Package treefs shows the environments of trees as folders of one [fs.FS].
package treefs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/tree"
)

// Mount puts an environment at a folder. Where mounts nest, the inner one serves.
type Mount struct {
	Dir  string // with or without a leading slash
	Tree *tree.Tree
	Env  string
}

// FS holds its mounts, the folders above them, and nothing else. As on a disk,
// Stat follows links, and ReadDir marks them. It is safe for concurrent use.
type FS struct {
	ctx    context.Context
	mounts []Mount // innermost first; each Dir is "" or ends in a slash
}

// New returns a file system whose reads end with ctx.
func New(ctx context.Context, mounts []Mount) *FS {
	f := &FS{ctx: ctx, mounts: slices.Clone(mounts)}
	for i, m := range mounts {
		f.mounts[i].Dir = prefixOf(path.Clean("./" + m.Dir))
	}
	slices.SortStableFunc(f.mounts, func(a, b Mount) int { return len(b.Dir) - len(a.Dir) })
	return f
}

// prefixOf returns what the paths inside a folder begin with.
func prefixOf(dir string) string {
	if dir == "." {
		return ""
	}
	return dir + "/"
}

// place finds the mount that holds a path, and the path within it.
func (f *FS) place(name string) (m Mount, rel string, ok bool) {
	for _, m := range f.mounts {
		if rel, ok := strings.CutPrefix(name, m.Dir); ok {
			return m, rel, true
		}
	}
	return Mount{}, "", false
}

// under returns the entries of a mount whose paths begin with prefix.
func (m Mount) under(prefix string) []tree.Entry {
	env, _ := m.Tree.Env(m.Env)
	return env.Under(prefix)
}

func (m Mount) describe(e tree.Entry) info {
	i := info{name: path.Base(e.Path), mode: fs.FileMode(e.Mode).Perm()}
	if e.IsDir() {
		i.mode |= fs.ModeDir
	} else if stat, ok := m.Tree.Stat(m.Env, e.Path); ok {
		i.size = stat.Size
	}
	return i
}

func folder(name string) info { return info{name: path.Base(name), mode: fs.ModeDir | 0o755} }

// Stat implements [fs.StatFS].
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrInvalid}
	}
	if name == "." || slices.ContainsFunc(f.mounts, func(m Mount) bool { return strings.HasPrefix(m.Dir, name+"/") }) {
		return folder(name), nil
	}
	if m, rel, ok := f.place(name); ok {
		if found := m.under(rel); len(found) > 0 && found[0].Path == rel && (found[0].IsDir() || found[0].IsFile()) {
			return m.describe(found[0]), nil
		}
	}
	return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
}

// ReadDir implements [fs.ReadDirFS].
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	if stat, err := f.Stat(name); err != nil {
		return nil, err
	} else if !stat.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: errors.New("not a folder")}
	}
	prefix, children := prefixOf(name), map[string]info{}
	if m, rel, ok := f.place(prefix); ok {
		for _, e := range m.under(rel) {
			if child := e.Path[len(rel):]; !strings.Contains(child, "/") {
				i := m.describe(e)
				if e.Link != "" || !e.IsDir() && !e.IsFile() {
					i.mode = fs.ModeSymlink | fs.ModePerm
				}
				children[child] = i
			}
		}
	}
	for _, m := range f.mounts {
		if rest, ok := strings.CutPrefix(m.Dir, prefix); ok && rest != "" {
			child, _, _ := strings.Cut(rest, "/")
			children[child] = folder(child)
		}
	}
	entries := make([]fs.DirEntry, 0, len(children))
	for _, child := range slices.Sorted(maps.Keys(children)) {
		entries = append(entries, fs.FileInfoToDirEntry(children[child]))
	}
	return entries, nil
}

// ReadFile implements [fs.ReadFileFS].
func (f *FS) ReadFile(name string) ([]byte, error) {
	if stat, err := f.Stat(name); err != nil {
		return nil, err
	} else if stat.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errors.New("it is a folder")}
	}
	m, rel, _ := f.place(name)
	return m.Tree.ReadFile(f.ctx, m.Env, rel)
}

// Open implements [fs.FS]. It reads the file or folder whole.
func (f *FS) Open(name string) (fs.File, error) {
	stat, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	opened := &file{stat: stat}
	if stat.IsDir() {
		opened.entries, err = f.ReadDir(name)
		return opened, err
	}
	data, err := f.ReadFile(name)
	if err != nil {
		return nil, err
	}
	opened.Reset(data)
	return opened, nil
}

type file struct {
	bytes.Reader
	stat    fs.FileInfo
	entries []fs.DirEntry // those not yet read
}

func (f *file) Stat() (fs.FileInfo, error) { return f.stat, nil }

func (f *file) Close() error { return nil }

func (f *file) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.entries) {
		n = len(f.entries)
	}
	next := f.entries[:n]
	f.entries = f.entries[n:]
	return next, nil
}

type info struct {
	name string
	mode fs.FileMode
	size int64
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }
