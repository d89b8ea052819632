package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type chownArgs struct {
	pathArgs
	User any `arg:"user,required" help:"The owner's name or number."`
	chgrp
}

type chgrp struct {
	Group any `arg:"group,required" help:"The group's name or number."`
}

type chgrpArgs struct {
	pathArgs
	chgrp
}

type setModeArgs struct {
	pathArgs
	Mode any `arg:"mode,required" help:"The mode, in octal."`
}

type folderPerms struct {
	User  any `arg:"user" help:"The owner of the folders that are made."`
	Group any `arg:"group" help:"Their group."`
	Mode  any `arg:"mode" help:"Their mode, in octal."`
}

type mkdirArgs struct {
	Path string `arg:"dir_path,required" help:"The folder to make."`
	folderPerms
}

type makedirsArgs struct {
	pathArgs
	folderPerms
}

type makedirsPermsArgs struct {
	Path string `arg:"name,required" help:"The folder to make."`
	folderPerms
}

type touchArgs struct {
	Path  string `arg:"name,required" help:"Path on this host."`
	Atime any    `arg:"atime" help:"The time of last access, in seconds since 1970; now unless given."`
	Mtime any    `arg:"mtime" help:"The time of last change, likewise."`
}

type removeArgs struct {
	pathArgs
	Force any `arg:"force,keyword" help:"Makes no difference."`
}

type rmdirArgs struct {
	pathArgs
	Recurse   bool `arg:"recurse" help:"Remove the empty folders in it first."`
	Verbose   bool `arg:"verbose" help:"Return what was deleted, and the errors."`
	OlderThan int  `arg:"older_than" help:"Remove only folders unchanged for so many days."`
}

type linkArgs struct {
	Source string `arg:"src,required" help:"What the link leads to."`
	pathArgs
}

type symlinkArgs struct {
	linkArgs
	Force  bool `arg:"force" help:"Replace a file or link that is there."`
	Atomic bool `arg:"atomic" help:"The same: it is always replaced in one step."`
}

type twoPathArgs struct {
	Source string `arg:"src,required" help:"An absolute path."`
	Dest   string `arg:"dst,required" help:"The new path."`
}

type moveArgs struct {
	twoPathArgs
	NoCopy bool `arg:"disallow_copy_and_unlink" help:"Fail if that would take a copy to another file system."`
}

type copyArgs struct {
	twoPathArgs
	Recurse        bool `arg:"recurse" help:"Allow a folder."`
	RemoveExisting bool `arg:"remove_existing" help:"Remove the folder at dst first."`
}

func changeFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("file.chown", "Set a file's owner and group; return None, or what went wrong.", func(c *funcs.Call, a chownArgs) (any, error) {
			return a.set(c, true)
		}),
		funcs.Define("file.lchown", "Set the owner and group of a file, or of a link itself.", func(c *funcs.Call, a chownArgs) (any, error) {
			return a.set(c, false)
		}),
		funcs.Define("file.chgrp", "Set a file's group; return None, or what went wrong.", func(c *funcs.Call, a chgrpArgs) (any, error) {
			return chownArgs{pathArgs: a.pathArgs, chgrp: a.chgrp}.set(c, true)
		}),
		funcs.Define("file.set_mode", "Set a file's mode, and return it.", setMode),
		funcs.Define("file.mkdir", "Make a folder, and those that lead to it.", func(c *funcs.Call, a mkdirArgs) (any, error) {
			return true, a.make(c, a.Path)
		}),
		funcs.Define("file.makedirs_perms", "Make a folder, and those that lead to it, with the mode 0755 unless given.", func(c *funcs.Call, a makedirsPermsArgs) (any, error) {
			a.Mode = cmp.Or(a.Mode, any("0755"))
			return nil, a.make(c, a.Path)
		}),
		funcs.Define("file.makedirs", "Make the folders that lead to a path.", makeParents),
		funcs.Define("file.touch", "Make an empty file, or set a file's times.", touch),
		funcs.Define("file.remove", "Remove a file, a link or a whole folder; tell whether there was one.", remove),
		funcs.Define("file.rmdir", "Remove an empty folder.", removeEmpty),
		funcs.Define("file.symlink", "Make a symbolic link.", symlink),
		funcs.Define("file.link", "Make a hard link.", hardLink),
		funcs.Define("file.rename", "Rename a file or folder within one file system.", func(c *funcs.Call, a twoPathArgs) (any, error) {
			return move(c, moveArgs{a, true})
		}),
		funcs.Define("file.move", "Move a file or folder.", move),
		funcs.Define("file.copy", "Copy a file or folder, with its owner and mode.", copyPath),
	}
}

func (a chownArgs) set(c *funcs.Call, follow bool) (any, error) {
	path, p := a.expanded(c.Ctx), hostfs.Perms{User: hostfs.User(c.Ctx, a.User), Group: hostfs.Group(c.Ctx, a.Group)}
	complaint := ""
	if p.User.Missing() {
		complaint += "User does not exist\n"
	}
	if p.Group.Missing() {
		complaint += "Group does not exist\n"
	}
	if !hostfs.Taken(path) {
		complaint += "File not found"
	}
	if complaint != "" {
		return complaint, nil
	}
	// As with the system's own chown, a program does not become setuid for its new owner.
	info := hostfs.Stat(path, follow)
	if hostfs.Kind(info) == "file" && p.Diff(info).Len() > 0 {
		p.Mode = hostfs.ModeOf(info.Mode() &^ (os.ModeSetuid | os.ModeSetgid))
	}
	_, err := p.Set(path, follow && info != nil)
	return nil, err
}

func setMode(c *funcs.Call, a setModeArgs) (any, error) {
	mode, err := hostfs.ParseMode(a.Mode)
	if err == nil {
		_, err = hostfs.Perms{Mode: mode}.Set(a.expanded(c.Ctx), true)
	}
	return string(mode), err
}

func (f folderPerms) make(c *funcs.Call, path string) error {
	mode, err := hostfs.ParseMode(f.Mode)
	if err != nil {
		return err
	}
	return hostfs.MkdirAll(hostfs.Expand(c.Ctx, path), hostfs.Perms{User: hostfs.User(c.Ctx, f.User), Group: hostfs.Group(c.Ctx, f.Group), Mode: mode})
}

func makeParents(c *funcs.Call, a makedirsArgs) (any, error) {
	path, err := a.absolute(c.Ctx)
	switch dir := filepath.Dir(path); {
	case err != nil:
		return nil, err
	case hostfs.IsDir(dir):
		return "Directory '" + dir + "' already exists", nil
	case hostfs.Exists(dir):
		return "The path '" + dir + "' already exists and is not a directory", nil
	default:
		return nil, a.make(c, dir)
	}
}

func touch(c *funcs.Call, a touchArgs) (any, error) {
	now := time.Now()
	accessed, errA := hostfs.ParseTime(a.Atime, now)
	modified, errM := hostfs.ParseTime(a.Mtime, now)
	if err := cmp.Or(errA, errM); err != nil {
		return nil, err
	}
	return true, hostfs.Touch(hostfs.Expand(c.Ctx, a.Path), accessed, modified, hostfs.Perms{})
}

func remove(c *funcs.Call, a removeArgs) (any, error) {
	path, err := a.absolute(c.Ctx)
	if path = filepath.Clean(path); err == nil && path == filepath.Dir(path) {
		err = errors.New("the root folder is never removed")
	}
	if err != nil || !hostfs.Taken(path) {
		return false, err
	}
	return true, hostfs.Remove(path)
}

func removeEmpty(c *funcs.Call, a rmdirArgs) (any, error) {
	path, err := a.absolute(c.Ctx)
	if err != nil || !hostfs.IsDir(path) {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a folder", path))
	}
	removed, failures := hostfs.Prune(path, a.Recurse, a.OlderThan)
	done := failures == nil && (a.Recurse || removed != nil)
	if !a.Verbose {
		return done, nil
	}
	outcome := hostfs.PruneReport(removed, failures)
	outcome.Set("result", done)
	return outcome, nil
}

func symlink(c *funcs.Call, a symlinkArgs) (any, error) {
	path, err := a.absolute(c.Ctx)
	switch old, notLink := os.Readlink(path); {
	case err != nil || notLink == nil && filepath.Clean(old) == filepath.Clean(a.Source):
		return true, err
	case hostfs.Taken(path) && !a.Force && !a.Atomic:
		return nil, fmt.Errorf("%s exists; give force=True to replace it", path)
	}
	return true, hostfs.Symlink(a.Source, path, hostfs.Perms{})
}

func hardLink(c *funcs.Call, a linkArgs) (any, error) {
	from, to, err := twoPathArgs{a.Source, a.Path}.paths(c)
	if err != nil || hostfs.Taken(to) {
		return nil, cmp.Or(err, fmt.Errorf("%s exists", to))
	}
	return true, hostfs.Link(from, to)
}

func (a twoPathArgs) paths(c *funcs.Call) (from, to string, err error) {
	from, errFrom := pathArgs{a.Source}.absolute(c.Ctx)
	to, errTo := pathArgs{a.Dest}.absolute(c.Ctx)
	return from, to, cmp.Or(errFrom, errTo)
}

func move(c *funcs.Call, a moveArgs) (any, error) {
	from, to, err := a.paths(c)
	switch done := value.MapOf("result", true, "comment", "'"+from+"' moved to '"+to+"'"); {
	case err != nil:
		return nil, err
	case a.NoCopy:
		return true, hostfs.Rename(from, to)
	case !hostfs.IsDir(to):
		return done, hostfs.Move(from, to)
	case hostfs.Taken(filepath.Join(to, filepath.Base(from))):
		return nil, fmt.Errorf("%s already holds %s", to, filepath.Base(from))
	default:
		return done, hostfs.Move(from, filepath.Join(to, filepath.Base(from)))
	}
}

func copyPath(c *funcs.Call, a copyArgs) (any, error) {
	from, to, err := a.paths(c)
	info := hostfs.Stat(from, true)
	switch err = cmp.Or(err, hostfs.Vet(from)); {
	case err != nil:
		return nil, err
	case info == nil:
		return nil, fmt.Errorf("no such file or directory '%s'", from)
	case !info.IsDir() && !hostfs.IsDir(to):
		return true, hostfs.CopyFile(from, to, hostfs.PermsOf(info))
	case !a.Recurse || !info.IsDir():
		return nil, errors.New("a folder is copied only to a folder, and with recurse=True")
	case a.RemoveExisting && hostfs.Within(hostfs.Real(to), hostfs.Real(from)):
		return nil, fmt.Errorf("%s cannot be removed: it holds %s", to, from)
	case a.RemoveExisting:
		err = hostfs.Remove(to)
	}
	if err != nil {
		return nil, err
	}
	return true, hostfs.Copy(hostfs.Real(from), to, hostfs.Perms{})
}
