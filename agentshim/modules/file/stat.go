package file

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type followArgs struct {
	pathArgs
	Follow bool `arg:"follow_symlinks" default:"true" help:"Describe what a link points to."`
}

type statsArgs struct {
	pathArgs
	HashType string `arg:"hash_type" help:"Also return the hash of this type, as sum."`
	Follow   bool   `arg:"follow_symlinks" default:"true" help:"Describe what a link points to."`
}

type readlinkArgs struct {
	pathArgs
	Canonicalize bool `arg:"canonicalize" help:"Follow every link, to the end."`
}

type accessArgs struct {
	pathArgs
	Mode string `arg:"mode,required" help:"One of f (exists), r, w and x."`
}

func statFuncs() []*funcs.Func {
	test := func(name, doc string, is func(string) bool) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a pathArgs) (any, error) { return is(a.expanded(c.Ctx)), nil })
	}
	stat := func(key, doc string) *funcs.Func {
		return funcs.Define("file.get_"+key, doc, func(c *funcs.Call, a followArgs) (any, error) {
			stats, err := fileStats(c, statsArgs{pathArgs: a.pathArgs, Follow: a.Follow})
			if err != nil {
				return nil, err
			}
			return stats.(*value.Map).Get(key), nil
		})
	}
	return []*funcs.Func{
		test("file.file_exists", "Tell whether a path is a regular file.", hostfs.IsFile),
		test("file.directory_exists", "Tell whether a path is a folder.", hostfs.IsDir),
		test("file.is_link", "Tell whether a path is a symbolic link.", hostfs.IsLink),
		test("file.is_blkdev", "Tell whether a path is a block device.", func(path string) bool { return kindAt(path) == "block" }),
		test("file.is_chrdev", "Tell whether a path is a character device.", func(path string) bool { return kindAt(path) == "char" }),
		test("file.is_fifo", "Tell whether a path is a named pipe.", func(path string) bool { return kindAt(path) == "pipe" }),
		test("file.path_exists_glob", "Tell whether a pattern matches any path.", func(pattern string) bool {
			matches, _ := filepath.Glob(pattern) // a faulty pattern matches nothing
			return len(matches) > 0
		}),
		stat("user", "Return the name of a file's owner."),
		stat("group", "Return the name of a file's group."),
		stat("uid", "Return the number of a file's owner."),
		stat("gid", "Return the number of a file's group."),
		stat("mode", "Return a file's mode, in octal."),
		funcs.Define("file.stats", "Return a file's type, size, owner, mode and times.", fileStats),
		funcs.Define("file.readdir", "List a folder, with . and .. first.", readDir),
		funcs.Define("file.readlink", "Return what a symbolic link points to.", readLink),
		funcs.Define("file.access", "Tell whether this process may use a path.", access),
	}
}

func kindAt(path string) string { return hostfs.Kind(hostfs.Stat(path, true)) }

func fileStats(c *funcs.Call, a statsArgs) (any, error) {
	path, err := filepath.Abs(a.expanded(c.Ctx))
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && a.Follow {
		path = target
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil, fmt.Errorf("path not found: %s", a.Path)
	}
	stats := ownership(c.Ctx, path, info)
	stats.Update(value.MapOf("size", info.Size(), "mode", string(hostfs.ModeOf(info.Mode()))))
	if a.HashType != "" {
		sum, err := hostfs.Hash(path, a.HashType)
		if err != nil {
			return nil, err
		}
		stats.Set("sum", sum)
	}
	stats.Update(value.MapOf("type", hostfs.Kind(info), "target", path))
	return stats, nil
}

func readDir(c *funcs.Call, a pathArgs) (any, error) {
	path, err := a.absolute(c.Ctx)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	names := []string{".", ".."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func readLink(c *funcs.Call, a readlinkArgs) (any, error) {
	path, err := a.absolute(c.Ctx)
	switch {
	case err != nil:
		return nil, err
	case !hostfs.IsLink(path):
		return nil, fmt.Errorf("%s is not a symbolic link", path)
	case a.Canonicalize:
		return filepath.EvalSymlinks(path)
	}
	return os.Readlink(path)
}

func access(c *funcs.Call, a accessArgs) (any, error) {
	bits, ok := map[string]uint32{"f": 0, "x": 1, "w": 2, "r": 4}[a.Mode]
	if !ok {
		return nil, fmt.Errorf("mode '%s' is none of f, r, w and x", a.Mode)
	}
	path, err := a.absolute(c.Ctx)
	return err == nil && accessible(path, bits), err
}
