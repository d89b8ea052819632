package file

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/state"
)

// selection is the part of the state tree that file.recurse copies.
type selection struct {
	Source       any  `arg:"source,required" help:"The salt:// address of a folder; of a list, the first that exists."`
	Merge        bool `arg:"merge" help:"Copy from every folder of the list; of two files with one name, the first wins."`
	IncludePat   any  `arg:"include_pat" help:"Copy only what matches: globs, or E@ and a regular expression."`
	ExcludePat   any  `arg:"exclude_pat" help:"Neither copy nor clean what matches."`
	MaxDepth     int  `arg:"maxdepth" default:"-1" help:"How many levels of folders to enter."`
	IncludeEmpty bool `arg:"include_empty" help:"Make empty folders too."`
	KeepSymlinks bool `arg:"keep_symlinks" help:"Copy links as links."`
}

// copies is a selection by its paths on this host.
type copies struct {
	root         string
	files, links map[string]string // to an address, and to a target
	dirs         map[string]bool   // true for those that are managed, and not only passed through
}

func (cs copies) paths() []string {
	return slices.Concat(slices.Collect(maps.Keys(cs.files)), slices.Collect(maps.Keys(cs.links)), slices.Collect(maps.Keys(cs.dirs)))
}

func (s selection) list(c *funcs.Call, env, root string) (copies, error) {
	cs, found := copies{root, map[string]string{}, map[string]string{}, map[string]bool{}}, false
	for _, item := range value.Listed(s.Source) {
		dir, env, served := builtin.ParseSource(value.Str(item), env)
		if !served {
			return cs, state.Failf("Recurse failed: Invalid source '%s' (must be a salt:// URI)", strings.TrimRight(value.Str(item), "/"))
		}
		if found && !s.Merge {
			continue
		}
		listing, err := builtin.Listing(c, env, dir)
		if err != nil {
			return cs, err
		}
		prefix := strings.TrimPrefix(dir+"/", "/")
		if slices.Contains(listing.Dirs, dir) || slices.ContainsFunc(listing.Files, func(name string) bool { return strings.HasPrefix(name, prefix) }) {
			found = true
			if err := s.add(cs, listing, prefix, env); err != nil {
				return cs, err
			}
		}
	}
	if !found {
		return cs, state.Failf("Recurse failed: %w", source.ErrNoneFound)
	}
	return cs, nil
}

func (s selection) add(cs copies, listing endpoint.Listing, prefix, env string) error {
	each := func(names []string, take func(name, dest string)) error {
		for _, name := range names {
			rel, under := strings.CutPrefix(name, prefix)
			if !under || !filepath.IsLocal(rel) || s.MaxDepth >= 0 && strings.Count(rel, "/") > s.MaxDepth {
				continue
			}
			passes, err := source.Filter{Include: s.IncludePat, Exclude: s.ExcludePat}.Passes(rel)
			if err != nil {
				return err
			}
			if dest := filepath.Join(cs.root, rel); passes && !cs.occupied(dest) {
				take(name, dest)
			}
		}
		return nil
	}
	var err error
	if s.KeepSymlinks {
		err = each(slices.Sorted(maps.Keys(listing.Links)), func(name, dest string) { cs.links[dest] = listing.Links[name] })
	}
	if err == nil {
		err = each(listing.Files, func(name, dest string) {
			cs.files[dest] = "salt://" + name + "?saltenv=" + env
			cs.addDir(filepath.Dir(dest))
		})
	}
	if err == nil && s.IncludeEmpty {
		if passes, _ := (source.Filter{Include: s.IncludePat, Exclude: s.ExcludePat}).Passes("."); passes && !hostfs.IsDir(cs.root) {
			cs.dirs[cs.root+"/."] = true // as Salt's preview names it
		}
		err = each(listing.Dirs, func(_, dest string) { cs.addDir(dest) })
	}
	return err
}

func (cs copies) addDir(dir string) {
	cs.dirs[dir] = true
	for ; len(dir) > len(cs.root); dir = filepath.Dir(dir) {
		if _, known := cs.dirs[dir]; !known {
			cs.dirs[dir] = false
		}
	}
}

// occupied reports a path that is taken, or lies below a file or a link.
func (cs copies) occupied(path string) bool {
	_, taken := cs.dirs[path]
	for ; !taken && len(path) > len(cs.root); path = filepath.Dir(path) {
		taken = cs.files[path] != "" || cs.links[path] != ""
	}
	return taken
}
