package file

import (
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/state"
)

// findStrays lists what the argument clean removes from a folder: all but keep,
// what the required file states manage, and the folders that lead to those.
func findStrays(c *state.Call, root string, keep []string, exclude any) (strays []string, err error) {
	for _, chunk := range c.Required {
		more, err := managedBy(c, chunk, root)
		if err != nil {
			return nil, err
		}
		keep = append(keep, more...)
	}
	kept := map[string]bool{}
	for _, path := range keep {
		for path = filepath.Clean(path); !kept[path]; path = filepath.Dir(path) {
			kept[path] = true
		}
	}
	all, err := hostfs.Walk(root, -1)
	for _, entry := range all {
		name, _ := filepath.Rel(root, entry.Path)
		passes, err := source.Filter{Exclude: exclude}.Passes(name)
		if err != nil {
			return nil, err
		}
		if passes && !kept[entry.Path] {
			strays = append(strays, entry.Path)
		}
	}
	return strays, err
}

// managedBy lists the paths in root that another state looks after.
func managedBy(c *state.Call, chunk *compile.Chunk, root string) ([]string, error) {
	path := filepath.Clean(hostfs.Expand(c.Ctx, chunk.Name))
	if chunk.Module != "file" || !hostfs.Within(root, path) {
		return nil, nil
	}
	if chunk.Function == "recurse" {
		low := chunk.Low
		picks := selection{Source: low.Get("source"), IncludePat: low.Get("include_pat"), ExcludePat: low.Get("exclude_pat"), MaxDepth: -1,
			IncludeEmpty: value.Truthy(low.Get("include_empty")), KeepSymlinks: value.Truthy(low.Get("keep_symlinks")), Merge: value.Truthy(low.Get("merge"))}
		if depth, ok := low.Get("maxdepth").(int64); ok {
			picks.MaxDepth = int(depth)
		}
		copied, err := picks.list(c.Call, chunk.Env, path)
		return append(copied.paths(), path), err
	}
	paths := []string{path}
	all, err := hostfs.Walk(path, -1)
	for _, entry := range all {
		paths = append(paths, entry.Path)
	}
	return paths, err
}

// removeAll removes paths, and lists those that did not go with an earlier one.
func removeAll(paths []string) (removed []string, err error) {
	for _, path := range paths {
		if !hostfs.Taken(path) {
			continue
		}
		if err = hostfs.Remove(path); err != nil {
			break
		}
		removed = append(removed, path)
	}
	slices.Sort(removed)
	return removed, err
}
