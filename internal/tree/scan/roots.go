package scan

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/tree"
)

// expand resolves the patterns in roots. A tree cannot look a folder up when it
// is asked, so each name that completes a root of AnyEnv becomes an unlisted
// environment now.
func expand(envs []Env) []Env {
	var expanded []Env
	for _, env := range envs {
		expanded = append(expanded, Env{Name: env.Name, Roots: globRoots(env.Roots), Unlisted: env.Unlisted})
	}
	dynamic := slices.IndexFunc(envs, func(env Env) bool { return env.Name == tree.AnyEnv })
	if dynamic < 0 {
		return expanded
	}
	for _, name := range dynamicNames(envs[dynamic].Roots) {
		if slices.ContainsFunc(expanded, func(env Env) bool { return env.Name == name }) {
			continue
		}
		var roots []string
		for _, root := range envs[dynamic].Roots {
			roots = append(roots, strings.ReplaceAll(root, tree.AnyEnv, name))
		}
		expanded = append(expanded, Env{Name: name, Roots: globRoots(roots), Unlisted: true})
	}
	return expanded
}

// dynamicNames finds what could stand for the first "__env__" of each root.
func dynamicNames(roots []string) []string {
	var names []string
	for _, root := range roots {
		steps := strings.Split(filepath.Clean(root), string(filepath.Separator))
		at := slices.IndexFunc(steps, func(step string) bool { return strings.Contains(step, tree.AnyEnv) })
		if at < 0 {
			continue
		}
		shape := regexp.QuoteMeta(strings.ToValidUTF8(steps[at], "?"))
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(shape, tree.AnyEnv, "(.+)") + "$")
		for _, match := range globDirs(strings.ReplaceAll(root, tree.AnyEnv, "*")) {
			if found := pattern.FindStringSubmatch(strings.Split(match, string(filepath.Separator))[at]); found != nil {
				names = append(names, found[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func globRoots(roots []string) []string {
	var paths []string
	for _, root := range roots {
		if glob.IsLiteral(root) {
			paths = append(paths, filepath.Clean(root))
		} else {
			paths = append(paths, globDirs(root)...)
		}
	}
	return paths
}

// globDirs is Python's glob for folders, sorted: a wildcard matches no leading dot.
func globDirs(pattern string) []string {
	pattern = filepath.Clean(pattern)
	if glob.IsLiteral(pattern) {
		return onlyDirs([]string{pattern})
	}
	var matches []string
	last := filepath.Base(pattern)
	for _, parent := range globDirs(filepath.Dir(pattern)) {
		if glob.IsLiteral(last) {
			matches = append(matches, filepath.Join(parent, last))
			continue
		}
		children, _ := os.ReadDir(parent) // like a shell, match what can be read
		for _, child := range children {
			if name := child.Name(); glob.Match(last, name) && (name[0] != '.' || last[0] == '.') {
				matches = append(matches, filepath.Join(parent, name))
			}
		}
	}
	return onlyDirs(matches)
}

func onlyDirs(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	})
}

// realPath resolves the links in as much of path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func inside(root, path string) bool {
	rel, err := filepath.Rel(realPath(root), realPath(path))
	return err == nil && filepath.IsLocal(rel)
}

// listedAsLink reports whether Salt tells nodes that path is a link, which it
// does if the target is in the root. It resolves a target that begins with ".."
// from the link itself and not from its folder, and so allows one step more.
func listedAsLink(root, path, target string) bool {
	switch {
	case filepath.IsAbs(target):
		return inside(root, target)
	case strings.HasPrefix(target, ".."):
		return inside(root, filepath.Join(path, target))
	}
	return inside(root, filepath.Join(filepath.Dir(path), target))
}

// fileEnvs gives an environment for each folder that patterns name files in, outside the covered ones.
func fileEnvs(patterns, covered []string) (envs []Env) {
	for _, pattern := range patterns {
		for _, folder := range globRoots([]string{filepath.Dir(pattern)}) {
			if slices.ContainsFunc(covered, func(root string) bool {
				return root == folder || strings.HasPrefix(folder, root+string(filepath.Separator))
			}) {
				continue
			}
			name := filepath.ToSlash(folder)
			i := slices.IndexFunc(envs, func(env Env) bool { return env.Name == name })
			if i < 0 {
				i, envs = len(envs), append(envs, Env{Name: name, Roots: []string{folder}})
			}
			envs[i].only = append(envs[i].only, filepath.Base(pattern))
		}
	}
	return envs
}
