package file

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// MaxFound is the number of paths that file.find may return.
const MaxFound = 1 << 20

type findArgs struct {
	pathArgs
	Name     string `arg:"name,keyword" help:"Glob that the file's name must match."`
	IName    string `arg:"iname,keyword" help:"Like name, in any case."`
	Regex    string `arg:"regex,keyword" help:"Expression that must match at the start of the name."`
	Type     string `arg:"type,keyword" help:"Letters of the types to accept: b, c, d, f, l, p, s, or a for all."`
	Grep     string `arg:"grep,keyword" help:"Expression that a line of the file must match."`
	MinDepth int    `arg:"mindepth,keyword" help:"Skip what lies fewer levels down."`
	MaxDepth any    `arg:"maxdepth,keyword" help:"Skip what lies more levels down."`
	Print    string `arg:"print,keyword" default:"path" help:"What to return of each: path, name, size, type, user, group, mode, mtime or md5."`
	Delete   string `arg:"delete,keyword" help:"Letters of the types to remove, as for type; a folder goes with all that it holds."`
	statTests
}

func findFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("file.find", "List the files under a folder that meet every test.", findFiles)}
}

func findFiles(c *funcs.Call, a findArgs) (any, error) {
	roots, err := filepath.Glob(a.expanded(c.Ctx))
	if err != nil {
		return nil, fmt.Errorf("path '%s': %w", a.Path, err)
	}
	fits, err := a.compile(c)
	if err != nil {
		return nil, err
	}
	deepest, limited := a.MaxDepth.(int64)
	if !limited {
		deepest = math.MaxInt64
	}
	var found []any
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, unreadable error) error {
			if unreadable != nil {
				return nil // find passes over what it may not read
			}
			depth := 0
			if rel, _ := filepath.Rel(root, path); rel != "." {
				depth = 1 + strings.Count(rel, string(filepath.Separator))
			}
			if depth >= a.MinDepth && (a.statTests == statTests{} || fits(cmp.Or(hostfs.Stat(path, true), hostfs.Stat(path, false)))) {
				if found, err = a.consider(c, found, path, entry); err != nil {
					return err
				}
			}
			if entry.IsDir() && int64(depth) >= deepest {
				return filepath.SkipDir
			}
			return c.Ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(found, func(x, y any) int {
		order, _ := value.Compare(x, y)
		return order
	})
	return found, nil
}

func (a findArgs) consider(c *funcs.Call, found []any, path string, entry fs.DirEntry) ([]any, error) {
	if ok, err := a.accepts(c, path, entry); !ok || err != nil {
		return found, err
	}
	if len(found) == MaxFound {
		return nil, fmt.Errorf("more than %d files match; narrow the search", MaxFound)
	}
	var row []any
	for _, column := range strings.Fields(strings.ReplaceAll(a.Print, ",", " ")) {
		cell, err := describe(c, path, column)
		if err != nil {
			return nil, err
		}
		row = append(row, cell)
	}
	if strings.ContainsAny(a.Delete, "a"+typeLetter(path)) {
		if err := hostfs.Remove(path); err != nil {
			return nil, err
		}
	}
	if len(row) == 1 {
		return append(found, row[0]), nil
	}
	return append(found, value.From(row)), nil
}

// typeLetter is find's letter for what path is, or points to.
func typeLetter(path string) string {
	if kind := kindAt(path); kind != "" {
		return kind[:1]
	}
	return "l"
}

func (a findArgs) accepts(c *funcs.Call, path string, entry fs.DirEntry) (bool, error) {
	name := entry.Name()
	if a.Name != "" && !glob.Match(a.Name, name) ||
		a.IName != "" && !glob.Match(strings.ToLower(a.IName), strings.ToLower(name)) ||
		a.Type != "" && !strings.ContainsAny(a.Type, "a"+typeLetter(path)) {
		return false, nil
	}
	if a.Regex != "" {
		re, err := pyre.Compile(a.Regex, 0)
		if err != nil {
			return false, err
		}
		if match, err := re.Match(name); match == nil {
			return false, err
		}
	}
	if a.Grep == "" {
		return true, nil
	}
	holds, err := containsRegex(c, containsRegexArgs{pathArgs: pathArgs{path}, Regex: a.Grep})
	return holds == true, err
}

func describe(c *funcs.Call, path, column string) (any, error) {
	switch column {
	case "path":
		return path, nil
	case "name":
		return filepath.Base(path), nil
	case "type":
		return typeLetter(path), nil
	case "md5":
		if !hostfs.IsFile(path) {
			return "", nil
		}
		return hostfs.Hash(path, "md5")
	case "size", "user", "group", "mode", "mtime":
		stats, err := fileStats(c, statsArgs{pathArgs: pathArgs{path}, Follow: true})
		if err != nil {
			return nil, err
		}
		switch cell := stats.(*value.Map).Get(column); column {
		case "mtime":
			return int64(cell.(float64)), nil
		case "mode":
			return strconv.Atoi(cell.(string))
		default:
			return cell, nil
		}
	}
	return nil, fmt.Errorf("print=%s is not supported; use path, name, size, type, user, group, mode, mtime or md5", column)
}
