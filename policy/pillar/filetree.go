package pillar

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/policy/render"
)

// fileTree is the source file_tree: the files below hosts/ID and
// nodegroups/NAME become values, and their folders maps.
type fileTree struct {
	RootDir        string `arg:"root_dir,required" help:"The folder that holds hosts and nodegroups; a relative one is in the pillarenv's roots."`
	FollowDirLinks bool   `arg:"follow_dir_links" help:"Enter links to folders."`
	Debug          bool   `arg:"debug" help:"Log the folders that are read."`
	KeepNewline    any    `arg:"keep_newline" default:"false" help:"Keep a final newline: true, or a list of globs."`
	RenderDefault  string `arg:"render_default" help:"The renderers of a template that names none."`
	Blacklist      any    `arg:"renderer_blacklist" help:"Renderers that templates may not use."`
	Whitelist      any    `arg:"renderer_whitelist" help:"The only renderers that templates may use."`
	Template       bool   `arg:"template" help:"Render each file."`
}

func (t *fileTree) check() ([]string, error) {
	if _, isList := value.Items(t.KeepNewline); !isList && value.TypeName(t.KeepNewline) != "bool" {
		return nil, errors.New("keep_newline must be true, false or a list of globs")
	}
	if t.RootDir == "" {
		return nil, errors.New("root_dir is empty")
	}
	return []string{t.RootDir}, nil
}

func (t *fileTree) read(r *run, _ *value.Map) (merged, error) {
	all := merged{data: &value.Map{}}
	for _, root := range t.roots(r) {
		dirs, err := t.nodeDirs(r, root)
		if err != nil {
			return merged{}, err
		}
		for _, dir := range dirs {
			next, err := t.readDir(r, dir)
			if err != nil {
				return merged{}, err
			}
			merge.Update(all.data, next.data, false)
			all.layers = append(all.layers, next.layers...)
		}
	}
	return all, nil
}

func (t *fileTree) roots(r *run) []string {
	if path.IsAbs(t.RootDir) {
		return []string{t.RootDir}
	}
	if r.Pillarenv == "" {
		r.log.WarnContext(r.ctx, "file_tree is passed over: its root_dir is relative, and no pillarenv is set", "root_dir", t.RootDir)
	}
	var roots []string
	for _, dir := range r.roots.dirs[r.Pillarenv] {
		roots = append(roots, path.Join(dir, t.RootDir))
	}
	return slices.Compact(roots)
}

// nodeDirs returns the folders that apply to the node, weakest first.
func (t *fileTree) nodeDirs(r *run, root string) ([]string, error) {
	var names, dirs []string
	entries, _ := r.roots.list(path.Join(root, "nodegroups")) // the folder is optional
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	names, err := r.nodegroups(names)
	for _, name := range names {
		dirs = append(dirs, path.Join(root, "nodegroups", name))
	}
	if isPlainName(r.ID) {
		dirs = append(dirs, path.Join(root, "hosts", r.ID))
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !r.roots.isDir(dir) })
	if t.Debug {
		r.log.DebugContext(r.ctx, "file_tree", "node", r.ID, "root_dir", root, "folders", dirs)
	}
	return dirs, err
}

func (t *fileTree) readDir(r *run, top string) (merged, error) {
	folders := map[string]*value.Map{".": {}}
	err := r.roots.walk(top, t.FollowDirLinks, func(rel string, isDir bool) (err error) {
		var v any
		if isDir {
			folders[rel] = &value.Map{}
			v = folders[rel]
		} else {
			v, err = t.readFile(r, top, rel)
		}
		folders[path.Dir(rel)].Set(path.Base(rel), v)
		return cmp.Or(err, context.Cause(r.ctx))
	})
	return r.located("ext_pillar file_tree", folders["."], func(keys ...any) (render.Position, bool) {
		file := top
		for i := 0; i < len(keys) && r.roots.isDir(file); i++ {
			file = path.Join(file, value.Str(keys[i]))
		}
		return render.Position{File: file}, true
	}), err
}

func (t *fileTree) readFile(r *run, top, rel string) (any, error) {
	file := path.Join(top, rel)
	content, err := r.roots.read(file)
	if err != nil {
		return nil, err
	}
	if !t.keepsNewline(rel) {
		content = bytes.TrimSuffix(content, []byte("\n"))
	}
	switch {
	case t.Template:
		renderer := r.renderer
		renderer.Opts = r.opts.Clone()
		renderer.Opts.Update(value.MapOf("renderer_blacklist", t.Blacklist, "renderer_whitelist", t.Whitelist))
		result, err := renderer.Render(r.ctx, render.Input{Saltenv: "base", Path: file, Source: content, Pipeline: t.RenderDefault})
		if err != nil {
			return nil, err
		}
		return result.Data, nil
	case utf8.Valid(content):
		return string(content), nil
	}
	return content, nil
}

func (t *fileTree) keepsNewline(rel string) bool {
	if !strings.Contains(rel, "/") {
		rel = "./" + rel // as Salt spells a top-level file
	}
	return t.KeepNewline == true ||
		slices.ContainsFunc(value.Strings(t.KeepNewline), func(pattern string) bool { return glob.Match(pattern, rel) })
}
