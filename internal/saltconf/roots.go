package saltconf

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// AnyEnv names the environment that serves every other which has no roots
// of its own. In one of its folders it stands for that environment's name.
const AnyEnv = "__env__"

// Root is the folders of one environment, first to last in precedence.
type Root struct {
	Env  string
	Dirs []string
}

// Roots is file_roots or pillar_roots, in the file's order. As in Salt, globs
// are expanded once, when the config is read.
type Roots []Root

// Dirs returns the folders of env, from [AnyEnv] if it has none of its own.
func (r Roots) Dirs(env string) []string {
	var dirs []string
	for _, root := range r {
		if root.Env == env {
			return root.Dirs
		}
		if root.Env == AnyEnv && filepath.IsLocal(env) && env != "." && !strings.ContainsAny(env, `/\`) {
			for _, dir := range root.Dirs {
				dirs = append(dirs, strings.ReplaceAll(dir, AnyEnv, env))
			}
		}
	}
	return dirs
}

func (r Roots) value() *value.Map {
	m := value.NewMap(len(r))
	for _, root := range r {
		m.Set(root.Env, value.From(root.Dirs))
	}
	return m
}

func toRoots(v any) (Roots, error) {
	envs, ok := v.(*value.Map)
	if !ok {
		return nil, expected("environments and their folders, such as {base: [/srv/salt]}", v)
	}
	var roots Roots
	for env, listed := range envs.All() {
		patterns, err := toStrings(listed)
		if _, single := listed.(string); single || err != nil {
			return nil, fmt.Errorf("%s: %w", value.Str(env), expected("a list of folders, each after '- '", listed))
		}
		root := Root{Env: value.Str(env)}
		for _, pattern := range patterns {
			if strings.ContainsAny(pattern, "*?[") {
				root.Dirs = append(root.Dirs, expand(pattern)...)
			} else {
				root.Dirs = append(root.Dirs, pattern)
			}
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// underRoot puts path under root_dir, unless it is there already or is a URL.
func underRoot(root, path string) string {
	if abs, err := filepath.Abs(root); err == nil {
		root = abs
	}
	if rest, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rest) || isURL(path) || filepath.VolumeName(path) != "" {
		return path
	}
	return filepath.Join(root, path)
}

func isURL(path string) bool { return strings.Contains(path, "://") }
