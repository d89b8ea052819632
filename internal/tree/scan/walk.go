package scan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/tree"
)

var errTooMany = fmt.Errorf("the roots hold more than %d files and folders", tree.MaxEntries)

// walk is one pass over the folders.
type walk struct {
	*Scanner
	began    time.Time
	planned  []Env
	previous *tree.Tree
	builder  *tree.Builder
	files    map[string]knownFile
	count    int

	result   string
	warnings []string
	// witnesses are the paths that can change with no event in a watched folder:
	// roots, links' targets, and files that have another name somewhere.
	witnesses map[string]signature
	unsure    bool // silence and witnesses will not prove that nothing has changed
}

func (w *walk) run(ctx context.Context) (*tree.Tree, error) {
	var envs []tree.Env
	for _, env := range w.planned {
		var layers [][]tree.Entry
		for i, root := range env.Roots {
			r := &rootWalk{walk: w, root: root, index: i, only: env.only}
			r.before, _ = w.previous.Env(env.Name)
			if err := r.run(ctx); err != nil {
				return nil, err
			}
			layers = append(layers, r.entries)
		}
		envs = append(envs, tree.Env{Name: env.Name, Unlisted: env.Unlisted, Roots: env.Roots, Entries: tree.Overlay(layers...)})
	}
	if w.config.Options == nil {
		return w.builder.Finish(ctx, envs, nil)
	}
	return w.builder.Finish(ctx, envs, w.config.Options(w.previous))
}

// rootWalk is the part of a walk that covers one root of one environment.
type rootWalk struct {
	*walk
	root      string
	index     int
	only      []string
	before    tree.Env // the environment in the previous tree
	entries   []tree.Entry
	ancestors []signature
}

// fatal reports whether err ends the scan, and not just the reading of one path.
func fatal(ctx context.Context, err error) bool {
	var store *tree.StoreError
	return err != nil && (ctx.Err() != nil || errors.As(err, &store))
}

func (r *rootWalk) run(ctx context.Context) error {
	counted := r.count
	sig, err := stat(r.root)
	r.witnesses[r.root] = sig
	if err == nil {
		_, err = r.dir(ctx, "", sig)
	}
	if err == nil || fatal(ctx, err) {
		return err
	}
	r.entries, r.count = nil, counted
	r.failed("", err)
	return nil
}

// failed keeps what the previous tree had at and under rel, which cannot be read.
func (r *rootWalk) failed(rel string, err error) {
	kept := r.keep(rel)
	missing := errors.Is(err, fs.ErrNotExist)
	r.unsure = r.unsure || !missing // the next try may work
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		err = cause.Err
	}
	switch name := filepath.Join(r.root, rel); {
	case kept:
		r.warn("cannot read %s (%v): serving its last good content", name, err)
	case !missing:
		r.warn("cannot read %s (%v): it is not served", name, err)
	}
}

func (r *rootWalk) keep(rel string) (kept bool) {
	was := slices.Index(r.before.Roots, r.root)
	for _, e := range r.before.Under(rel) {
		if e.Root != was || rel != "" && e.Path != rel && e.Path[len(rel)] != '/' || r.ignored(e.Path) {
			continue
		}
		e.Root, kept = r.index, true
		r.entries = append(r.entries, e)
		r.count++
	}
	return kept
}

func (r *rootWalk) ignored(rel string) bool {
	return r.config.Ignore != nil && (r.config.Ignore(rel) || r.config.Ignore(filepath.Join(r.root, rel)))
}

func (r *rootWalk) dir(ctx context.Context, rel string, sig signature) (empty bool, err error) {
	if sig.mode&tree.ModeType != tree.ModeDir {
		return false, errors.New("not a folder")
	}
	whole := filepath.Join(r.root, rel)
	r.unsure = !r.watch.add(whole, sig.device) || r.unsure // before reading, so that no change falls between
	children, err := os.ReadDir(whole)
	if err != nil {
		return false, err
	}
	r.ancestors = append(r.ancestors, sig)
	defer func() { r.ancestors = r.ancestors[:len(r.ancestors)-1] }()
	for _, child := range children {
		name := path.Join(rel, child.Name())
		if r.only != nil && (child.IsDir() || !slices.ContainsFunc(r.only, func(pattern string) bool { return glob.Match(pattern, name) })) {
			continue
		}
		switch err := r.visit(ctx, name, child.Type()); {
		case fatal(ctx, err) || errors.Is(err, errTooMany):
			return false, err
		case errors.Is(err, fs.ErrNotExist): // removed since the folder was read
		case err != nil:
			r.failed(name, err)
		}
	}
	return len(children) == 0, nil
}

func (r *rootWalk) visit(ctx context.Context, rel string, kind fs.FileMode) error {
	if r.count++; r.count > tree.MaxEntries {
		return errTooMany
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ignored := r.ignored(rel)
	if ignored && kind.IsRegular() {
		return nil
	}
	whole := filepath.Join(r.root, rel)
	sig, err := stat(whole)
	e := tree.Entry{Path: rel, Mode: sig.mode, Root: r.index}
	isLink := kind&fs.ModeSymlink != 0
	if isLink {
		err = r.link(&e, whole, sig)
	}
	switch {
	case err != nil:
	case len(rel) > tree.MaxPath:
		err = fmt.Errorf("its path is longer than %d bytes", tree.MaxPath)
	case e.IsDir():
		// As in Salt, ignoring a folder does not ignore what is in it.
		if !isLink || !r.config.NoFollow && !slices.ContainsFunc(r.ancestors, sig.sameFile) {
			e.Empty, err = r.dir(ctx, rel, sig)
		}
	case ignored:
	case e.IsFile():
		shared := isLink || sig.links > 1 || sig.device != r.ancestors[len(r.ancestors)-1].device
		err = r.file(ctx, &e, whole, sig, shared)
	case !isLink:
		return nil // a device, socket or pipe
	}
	if err == nil && !ignored {
		r.entries = append(r.entries, e)
	}
	return err
}

// link fills in the entry of a symbolic link, whose target has the signature sig.
func (r *rootWalk) link(e *tree.Entry, whole string, sig signature) error {
	r.witnesses[whole] = sig
	target, err := os.Readlink(whole)
	if err != nil {
		return err
	}
	e.Unlisted = r.config.UnlistLinks
	if r.config.NoFollow || listedAsLink(r.root, whole, target) {
		e.Link = target
	}
	if !e.IsDir() && (!e.IsFile() || r.config.NoFollow && !inside(r.root, whole)) {
		e.Mode = tree.ModeLink | 0o777
	}
	return nil
}
