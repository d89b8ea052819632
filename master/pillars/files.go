package pillars

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/pillar"
)

type pathArgs struct {
	Path string `arg:"path,required" help:"A path in the pillar sources."`
}

type findArgs struct {
	pathArgs
	Name     string `arg:"name,keyword" default:"*" help:"A glob for the last part of the path."`
	Type     string `arg:"type,keyword" default:"df" help:"f for files, d for folders."`
	MinDepth int    `arg:"mindepth,keyword" help:"The least levels below path."`
	MaxDepth int    `arg:"maxdepth,keyword" default:"-1" help:"The most levels below path."`
	Print    string `arg:"print,keyword" default:"path" help:"What to give for each: path or name."`
}

// fileFuncs are the look-ups of Salt's file module that pillar trees use to find
// their own files. They read the revision, and never the master's disk.
func fileFuncs() []*funcs.Func {
	exists := func(name, doc string, isDir bool) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a pathArgs) (any, error) {
			disk, name, err := a.locate(c)
			if err != nil {
				return nil, err
			}
			info, missing := fs.Stat(disk, name)
			return missing == nil && info.IsDir() == isDir, nil
		})
	}
	return []*funcs.Func{
		exists("file.file_exists", "Tell whether a path is a file.", false),
		exists("file.directory_exists", "Tell whether a path is a folder.", true),
		funcs.Define("file.read", "Return a file's text.", readFile),
		funcs.Define("file.readdir", "List a folder, with . and .. first.", readDir),
		funcs.Define("file.find", "List the paths below a folder, sorted.", find),
	}
}

func (a pathArgs) locate(c *funcs.Call) (disk fs.FS, name string, err error) {
	disk, err = c.Engine.Host.Disk.(sourceDisk).holding(a.Path)
	return disk, path.Clean("./" + path.Clean(a.Path)), err
}

// sourceDisk is the disk as templates see it.
type sourceDisk struct{ view *View }

// holding refuses a path outside the pillar sources, unless templates may reach
// the machine. To call it missing would quietly give another pillar than Salt does.
func (d sourceDisk) holding(file string) (fs.FS, error) {
	revision := d.view.revision
	folders, _ := pillar.Folders(revision.Settings.Opts) // the render reports bad settings
	switch {
	case slices.ContainsFunc(folders, func(pattern string) bool { return isWithin(pattern, path.Clean(file)) }):
		return revision.Disk, nil
	case revision.Settings.BrineTemplateCommands:
		return os.DirFS("/"), nil
	}
	return nil, fmt.Errorf("%s is outside the pillar sources (%s); move it there, or set brine_template_commands: true",
		file, strings.Join(folders, ", "))
}

func (d sourceDisk) Open(name string) (fs.File, error) {
	disk, err := d.holding("/" + name)
	if err != nil {
		return nil, err
	}
	return disk.Open(name)
}

func (d sourceDisk) Stat(name string) (fs.FileInfo, error) {
	disk, err := d.holding("/" + name)
	if err != nil {
		return nil, err
	}
	return fs.Stat(disk, name)
}

// isWithin reports whether file is, or lies below, a folder that matches pattern.
func isWithin(pattern, file string) bool {
	folder, parts := strings.Split(strings.TrimSuffix(pattern, "/"), "/"), strings.Split(file, "/")
	return len(parts) >= len(folder) && slices.EqualFunc(folder, parts[:len(folder)], glob.Match)
}

func readFile(c *funcs.Call, a pathArgs) (any, error) {
	disk, name, err := a.locate(c)
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(disk, name)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

func readDir(c *funcs.Call, a pathArgs) (any, error) {
	disk, name, err := a.locate(c)
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(disk, name)
	names := []string{".", ".."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func find(c *funcs.Call, a findArgs) (any, error) {
	if strings.Trim(a.Type, "df, ") != "" || a.Print != "path" && a.Print != "name" {
		return nil, fmt.Errorf("on a master, file.find takes the types f and d and prints path or name, not %s and %s", a.Type, a.Print)
	}
	disk, root, err := a.locate(c)
	if err != nil {
		return nil, err
	}
	found := []string{}
	err = fs.WalkDir(disk, root, func(name string, entry fs.DirEntry, missing error) error {
		if missing != nil {
			return fs.SkipDir // as in Salt, a missing folder holds nothing
		}
		below := strings.TrimPrefix(name, root)
		depth := strings.Count(below, "/")
		if depth >= a.MinDepth && a.wants(entry) {
			found = append(found, a.shown(below))
		}
		if depth == a.MaxDepth && entry.IsDir() {
			return fs.SkipDir
		}
		return c.Ctx.Err()
	})
	slices.Sort(found)
	return found, err
}

func (a findArgs) wants(entry fs.DirEntry) bool {
	kind := "f"
	if entry.IsDir() {
		kind = "d"
	}
	return strings.Contains(a.Type, kind) && glob.Match(a.Name, entry.Name())
}

func (a findArgs) shown(below string) string {
	if a.Print == "name" {
		return path.Base(a.Path + below)
	}
	return path.Join(a.Path, below)
}
