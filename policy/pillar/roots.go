package pillar

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
)

// anyEnv, in pillar_roots and in stack, stands for the environment asked for.
const anyEnv = "__env__"

// roots is pillar_roots for one request.
type roots struct {
	disk
	envs   []string // as configured, with anyEnv resolved
	dirs   map[string][]string
	states map[string][]string // listed on demand
}

func newRoots(fsys fs.FS, opts *value.Map, asked string) *roots {
	r := &roots{disk: disk{fsys}, dirs: map[string][]string{}, states: map[string][]string{}}
	configured := opts.Map("pillar_roots")
	for key, dirs := range configured.All() {
		if env := value.Str(key); env != anyEnv {
			r.envs, r.dirs[env] = append(r.envs, env), value.Strings(dirs)
		}
	}
	if configured.Has(anyEnv) && !slices.Contains(r.envs, asked) && isPlainName(asked) {
		r.envs = append(r.envs, asked)
		for _, dir := range value.Strings(configured.Get(anyEnv)) {
			r.dirs[asked] = append(r.dirs[asked], strings.ReplaceAll(dir, anyEnv, asked))
		}
	}
	return r
}

// isPlainName reports whether a name that a node chose may be part of a path.
func isPlainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, `/\`)
}

func (r *roots) value() *value.Map {
	m := value.NewMap(len(r.envs))
	for _, env := range r.envs {
		m.Set(env, value.From(r.dirs[env]))
	}
	return m
}

func (r *roots) has(env string) bool { return env == "base" || slices.Contains(r.envs, env) }

// find returns the full path of a file, from the first root that has it.
func (r *roots) find(env, name string) (string, bool) {
	for _, dir := range r.dirs[env] {
		if full := path.Join(dir, path.Clean("/"+name)); r.isFile(full) {
			return full, true
		}
	}
	return "", false
}

// Read serves the files that templates import.
func (r *roots) Read(_ context.Context, env, name string) ([]byte, error) {
	full, ok := r.find(env, name)
	if !ok {
		return nil, fmt.Errorf("%s in pillar environment '%s': %w", name, env, fs.ErrNotExist)
	}
	return r.read(full)
}

// findSLS returns the path of an SLS within its environment.
func (r *roots) findSLS(env, sls string) (string, bool) {
	stem := strings.ReplaceAll(sls, ".", "/")
	for _, name := range []string{stem + ".sls", stem + "/init.sls"} {
		if _, ok := r.find(env, name); ok {
			return diskName(name), true
		}
	}
	return "", false
}

// States lists the dotted names of an environment's SLS.
func (r *roots) States(env string) ([]string, error) {
	if names, ok := r.states[env]; ok {
		return names, nil
	}
	var names []string
	for _, dir := range r.dirs[env] {
		if !r.isDir(dir) {
			continue
		}
		err := r.walk(dir, true, func(rel string, isDir bool) error {
			if stem, ok := strings.CutSuffix(rel, ".sls"); ok && !isDir {
				names = append(names, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	r.states[env] = slices.Compact(names)
	return r.states[env], nil
}

// match returns the SLS whose names match a pattern. Only a wildcard costs a listing.
func (r *roots) match(env, pattern string) ([]string, error) {
	if !glob.IsLiteral(pattern) {
		names, err := r.States(env)
		return glob.Filter(pattern, names), err
	}
	if _, ok := r.findSLS(env, pattern); ok && !strings.Contains(pattern, "/") && !strings.Contains("."+pattern, "..") {
		return []string{pattern}, nil
	}
	return nil, nil
}
