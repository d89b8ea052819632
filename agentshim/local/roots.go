package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
)

// Roots serves file_roots straight from the disk, as a funcs.Files. Only a
// listing walks the folders, so a large tree costs a small job nothing.
type Roots struct {
	conf    saltconf.Files
	ignored func(path string) bool
}

// NewRoots returns the files that conf describes.
func NewRoots(conf saltconf.Files) (*Roots, error) {
	ignored, err := conf.Ignored()
	if ignored == nil {
		ignored = func(string) bool { return false }
	}
	return &Roots{conf, ignored}, err
}

// Envs lists the environments, in the order configured.
func (r *Roots) Envs(context.Context) ([]string, error) {
	var envs []string
	for _, root := range r.conf.FileRoots {
		if root.Env != saltconf.AnyEnv {
			envs = append(envs, root.Env)
		}
	}
	return envs, nil
}

// Find returns where on the disk a file is, from the first root that has it. If
// there is none, the error wraps [fs.ErrNotExist].
func (r *Roots) Find(env, name string) (string, fs.FileInfo, error) {
	for _, root := range r.conf.FileRoots.Dirs(env) {
		full := filepath.Join(root, filepath.FromSlash(name))
		if !filepath.IsLocal(name) || r.ignored(name) || r.ignored(full) {
			continue
		}
		info, err := os.Stat(full)
		if errors.Is(err, fs.ErrPermission) {
			return "", nil, err
		}
		if err == nil && info.Mode().IsRegular() && r.serves(root, full) {
			return full, info, nil
		}
	}
	return "", nil, fmt.Errorf("%s in saltenv '%s': %w", name, env, fs.ErrNotExist)
}

// serves keeps links from leading out of a root, unless they are to be followed.
func (r *Roots) serves(root, full string) bool {
	if r.conf.FileserverFollowSymlinks {
		return true
	}
	root, _ = filepath.EvalSymlinks(root)
	full, _ = filepath.EvalSymlinks(full)
	inside, err := filepath.Rel(root, full)
	return err == nil && full != "" && filepath.IsLocal(inside)
}

// Read returns a file of at most [tree.MaxReadFile] bytes.
func (r *Roots) Read(_ context.Context, env, name string) ([]byte, error) {
	full, info, err := r.Find(env, name)
	if err != nil {
		return nil, err
	}
	if info.Size() > tree.MaxReadFile {
		return nil, fmt.Errorf("%s is larger than %d MiB, the most that is read whole", full, tree.MaxReadFile>>20)
	}
	return os.ReadFile(full)
}

// List returns every file of an environment, sorted.
func (r *Roots) List(ctx context.Context, env string) ([]string, error) {
	listing, err := r.Listing(ctx, env, "")
	return listing.Files, err
}

// Listing returns the files, folders and links whose paths start with prefix.
func (r *Roots) Listing(ctx context.Context, env, prefix string) (endpoint.Listing, error) {
	w := walk{Roots: r, ctx: ctx, prefix: prefix, links: map[string]string{}}
	for _, w.root = range r.conf.FileRoots.Dirs(env) {
		if err := w.folder("", nil); err != nil {
			return endpoint.Listing{}, err
		}
	}
	slices.Sort(w.files)
	slices.Sort(w.dirs)
	return endpoint.Listing{Files: slices.Compact(w.files), Dirs: slices.Compact(w.dirs), Links: w.links}, nil
}

type walk struct {
	*Roots
	ctx          context.Context
	root, prefix string
	files, dirs  []string
	links        map[string]string
	seen         int
}

// folder lists a folder, unless it is one of those that lead to it.
func (w *walk) folder(name string, parents []fs.FileInfo) error {
	full := filepath.Join(w.root, name)
	info, err := os.Stat(full)
	if errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }) {
		return nil
	}
	entries, err := os.ReadDir(full)
	if err != nil {
		return err
	}
	if w.seen += len(entries); w.seen > tree.MaxEntries {
		return fmt.Errorf("%s holds more than %d files", w.root, tree.MaxEntries)
	}
	for _, entry := range entries {
		child := path.Join(name, entry.Name())
		wanted := strings.HasPrefix(child, w.prefix)
		if wanted && entry.Type() == fs.ModeSymlink {
			w.link(child)
		}
		switch kind := w.kind(child, entry); {
		case kind.IsRegular() && wanted:
			w.files = append(w.files, child)
		case kind.IsDir() && (wanted || strings.HasPrefix(w.prefix, child+"/")):
			if wanted && !w.ignored(child) {
				w.dirs = append(w.dirs, child)
			}
			if err := w.folder(child, append(parents, info)); err != nil {
				return err
			}
		}
	}
	return context.Cause(w.ctx)
}

// link lists a link, unless it leads out of the root and is followed there.
func (w *walk) link(name string) {
	target, err := os.Readlink(filepath.Join(w.root, name))
	inside := filepath.IsLocal(filepath.Join(path.Dir(name), target))
	if filepath.IsAbs(target) {
		inside = hostfs.Within(w.root, target)
	}
	_, taken := w.links[name]
	if err == nil && !taken && !w.conf.FileserverIgnoreSymlinks && !w.ignored(name) && (inside || !w.conf.FileserverFollowSymlinks) {
		w.links[name] = target
	}
}

// kind is the type as which an entry is listed: a file, a folder or neither.
func (w *walk) kind(name string, entry fs.DirEntry) fs.FileMode {
	full, kind := filepath.Join(w.root, name), entry.Type()
	if kind == fs.ModeSymlink && !w.conf.FileserverIgnoreSymlinks && w.serves(w.root, full) {
		if target, err := os.Stat(full); err == nil && (w.conf.FileserverFollowSymlinks || !target.IsDir()) {
			kind = target.Mode().Type()
		}
	}
	if kind.IsRegular() && (w.ignored(name) || w.ignored(full)) {
		return fs.ModeIrregular
	}
	return kind
}
