// Package file holds Salt's file.* states. [All] lists them.
package file

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return []*state.Func{
		state.Define("file.managed", "Keep a file's content, owner and mode.", planManaged),
		state.Define("file.serialize", "Keep data in a file.", planSerialize),
		state.Define("file.decode", "Keep the decoded form of base64 in a file.", planDecode),
		state.Define("file.accumulated", "Gather text for a file.managed or file.blockreplace that requires this state.", planAccumulated),
		state.Define("file.directory", "Keep a folder, with its owner and mode.", planDirectory),
		state.Define("file.recurse", "Keep a copy of a folder of the state tree.", planRecurse),
		state.Define("file.symlink", "Keep a symbolic link.", planSymlink),
		state.Define("file.hardlink", "Keep a hard link.", planHardlink),
		state.Define("file.mknod", "Keep a device or a named pipe.", planMknod),
		state.Define("file.touch", "Make an empty file, or set a file's times.", planTouch),
		state.Define("file.copy", "Copy a file or folder of this host.", planCopy),
		state.Define("file.rename", "Move a file or folder.", planRename),
		state.Define("file.exists", "Fail unless a path exists.", planExists),
		state.Define("file.missing", "Fail if a path exists.", planMissing),
		state.Define("file.absent", "Remove a file, a link or a whole folder.", planAbsent),
		state.Define("file.tidied", "Remove old or large files from a folder.", planTidied),
		state.Define("file.pruned", "Remove a folder if it is empty.", planPruned),
		state.Define("file.retention_schedule", "Remove from a folder the backups that a schedule does not keep.", planRetention),
		state.Define("file.append", "Add text to the end of a file that lacks it.", planAppend),
		state.Define("file.prepend", "Add text to the start of a file that lacks it.", planPrepend),
		state.Define("file.replace", "Replace what a pattern matches in a file.", planReplace),
		state.Define("file.blockreplace", "Keep the text between two markers in a file.", planBlock),
		state.Define("file.line", "Insert, replace or delete a line of a file.", planLine),
		state.Define("file.keyvalue", "Set keys in a file of keys and values.", planKeyValue),
		state.Define("file.comment", "Comment out the lines that match.", planComment),
		state.Define("file.uncomment", "Uncomment the lines that match.", planUncomment),
		state.Define("file.patch", "Apply a patch, unless it has been applied.", planPatch),
		state.Define("file.cached", "Keep a copy of a source in the cache.", planCached),
		state.Define("file.not_cached", "Remove a source from the cache.", planNotCached),
	}
}

type target struct {
	Name string `arg:"name,required" help:"An absolute path; ~ is a home folder."`
}

func (t target) path(c *state.Call) (string, error) {
	path := hostfs.Expand(c.Ctx, t.Name)
	if !filepath.IsAbs(path) {
		return "", state.Failf("Specified file %s is not an absolute path", path)
	}
	return path, nil
}

// existing is the path of a file that must be there.
func (t target) existing(c *state.Call) (string, error) {
	path, err := t.path(c)
	if err == nil && !hostfs.Exists(path) {
		err = state.Failf("%s: file not found", path)
	}
	return path, err
}

type owner struct {
	User  any `arg:"user" help:"The owner's name or number."`
	Group any `arg:"group" help:"The group's name or number."`
	Owner any `arg:"owner" help:"An older name for user."`
}

func (o owner) perms(c *state.Call, mode any) (hostfs.Perms, error) {
	if o.User == nil {
		o.User = o.Owner
	}
	p := hostfs.Perms{User: hostfs.User(c.Ctx, o.User), Group: hostfs.Group(c.Ctx, o.Group)}
	p.Umask, _ = hostfs.ParseMode(c.Umask) // the runner has checked it
	var err error
	p.Mode, err = hostfs.ParseMode(mode)
	return p, err
}

// orOwn fills in this process's user, and the user's own group.
func (o owner) orOwn(c *state.Call) owner {
	if o.User == nil {
		o.User = o.Owner
	}
	key := strconv.Itoa(os.Geteuid())
	if o.User != nil {
		key = value.Str(o.User)
	}
	user, found := accounts.DB{}.User(c.Ctx, key)
	if o.User == nil && found {
		o.User = user.Name
	}
	if o.Group == nil && found {
		o.Group = int64(user.GID)
		if group, ok := (accounts.DB{}).Group(c.Ctx, value.Str(o.Group)); ok {
			o.Group = group.Name
		}
	}
	return o
}

// checkModes refuses modes that are not octal.
func checkModes(modes ...any) error {
	for _, mode := range modes {
		if _, err := hostfs.ParseMode(mode); err != nil {
			return err
		}
	}
	return nil
}

// makeParent sees to it that the folder of a file exists, or fails with complaint.
func makeParent(path string, makedirs bool, p hostfs.Perms, complaint string) error {
	dir := filepath.Dir(filepath.Clean(path))
	if !makedirs && !hostfs.IsDir(dir) {
		return state.Failf("%s", complaint)
	}
	return hostfs.MkdirAll(dir, p)
}

func report(changes *value.Map, format string, args ...any) state.Report {
	return state.Report{Comment: fmt.Sprintf(format, args...), Changes: changes}
}

// change is the plan to call do, after which the state reports done.
func change(preview, done state.Report, do func() error) state.Plan {
	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		if err := do(); err != nil {
			return state.Report{}, err
		}
		return done, nil
	}}
}

// always is an outcome that is known beforehand.
func always(r state.Report, err error) func() (state.Report, error) {
	return func() (state.Report, error) { return r, err }
}

// settled is the plan of a state with nothing to do, which Salt words in two ways.
func settled(preview, done string) state.Plan {
	return state.Plan{Probe: always(state.Report{Comment: preview}, nil), Apply: always(state.Report{Comment: done}, nil)}
}

// lookUp finds a key of the pillar or the grains.
func lookUp(data *value.Map, key any, delimiter string) (any, bool) {
	return value.Traverse(data, value.Str(key), cmp.Or(delimiter, ":"))
}
