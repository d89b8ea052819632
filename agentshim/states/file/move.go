package file

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type touchArgs struct {
	target
	Atime    any  `arg:"atime" help:"The time of last access, in seconds since 1970; now unless given."`
	Mtime    any  `arg:"mtime" help:"The time of last change, likewise."`
	Makedirs bool `arg:"makedirs" help:"Make the folders that lead to it."`
}

func planTouch(c *state.Call, a touchArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	now := time.Now()
	accessed, errA := hostfs.ParseTime(a.Atime, now)
	modified, errM := hostfs.ParseTime(a.Mtime, now)
	preview, done := report(value.MapOf("new", path), "File %s is set to be created", path), report(value.MapOf("new", path), "Created empty file %s", path)
	if hostfs.Exists(path) {
		kind := "file"
		if hostfs.IsDir(path) {
			kind = "directory"
		}
		preview = report(value.MapOf("touched", path), "Times set to be updated on file %s", path)
		done = report(value.MapOf("touched", path), "Updated times on %s %s", kind, path)
	}
	p, _ := owner{}.perms(c, nil)
	plan := change(preview, done, func() error {
		if err := makeParent(path, a.Makedirs, p, "Directory not present to touch file "+path); err != nil {
			return err
		}
		return hostfs.Touch(path, accessed, modified, p)
	})
	if a.Atime == nil && a.Mtime == nil && hostfs.Exists(path) {
		plan.Probe = always(state.Report{Comment: "File " + path + " exists and has the correct times", Changes: value.MapOf("new", path), Current: true}, nil)
	}
	return plan, cmp.Or(errA, errM)
}

type renameArgs struct {
	target
	Source   string `arg:"source,required" help:"A path on this host."`
	Force    bool   `arg:"force" help:"Replace what is at name."`
	Makedirs bool   `arg:"makedirs" help:"Make the folders that lead to name."`
}

type copyArgs struct {
	renameArgs
	owner
	Mode     any  `arg:"mode" help:"The copy's mode; that of the source unless given."`
	DirMode  any  `arg:"dir_mode" help:"The mode of the folders that are made."`
	Preserve bool `arg:"preserve" help:"Give the copy the source's owner, group and mode."`
	Subdir   bool `arg:"subdir" help:"If name is a folder, copy into it."`
}

// Check implements [state.Checker].
func (a copyArgs) Check() error { return checkModes(a.Mode, a.DirMode) }

func notOverwritten(path string) state.Plan {
	return state.Settled(`The target file "%s" exists and will not be overwritten`, path)
}

// vacate removes what is at to, unless one step will replace it.
func vacate(from, to string) error {
	if hostfs.Within(filepath.Join(hostfs.Real(filepath.Dir(to)), filepath.Base(to)), filepath.Join(hostfs.Real(filepath.Dir(from)), filepath.Base(from))) {
		return fmt.Errorf("%s cannot be replaced by %s, which would be lost with it", to, from)
	}
	if hostfs.Kind(hostfs.Stat(from, false)) == "dir" || hostfs.Kind(hostfs.Stat(to, false)) == "dir" {
		return hostfs.Remove(to)
	}
	return nil
}

func moveOver(from, to string) error {
	if err := vacate(from, to); err != nil {
		return err
	}
	return hostfs.Move(from, to)
}

func planRename(c *state.Call, a renameArgs) (state.Plan, error) {
	a.Name = expandVariables(a.Name)
	from := expandVariables(hostfs.Expand(c.Ctx, a.Source))
	path, err := a.path(c)
	switch {
	case err != nil:
		return state.Plan{}, err
	case !hostfs.Taken(from):
		return state.Settled(`Source file "%s" has already been moved out of place`, from), nil
	case hostfs.Taken(path) && !a.Force:
		return notOverwritten(path), nil
	}
	p, _ := owner{}.perms(c, nil)
	return change(report(nil, `File "%s" is set to be moved to "%s"`, from, path), report(value.MapOf(path, from), `Moved "%s" to "%s"`, from, path), func() error {
		if err := makeParent(path, a.Makedirs, p, "The target directory "+filepath.Dir(path)+" is not present"); err != nil {
			return err
		}
		return moveOver(from, path)
	}), nil
}

// expandVariables replaces $NAME and ${NAME}, if all that a path names are set.
func expandVariables(path string) string {
	all := true
	expanded := os.Expand(path, func(name string) string {
		text, set := os.LookupEnv(name)
		all = all && set
		return text
	})
	if !all {
		return path
	}
	return expanded
}

func planCopy(c *state.Call, a copyArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	from := hostfs.Expand(c.Ctx, a.Source)
	info := hostfs.Stat(from, true)
	if info == nil {
		return state.Plan{}, state.Failf(`Source file "%s" is not present`, from)
	}
	done := report(&value.Map{}, `Copied "%s" to "%s"`, from, path)
	if a.Subdir && hostfs.IsDir(path) {
		path = filepath.Join(path, filepath.Base(from))
	}
	if hostfs.Taken(path) && !a.Force {
		return notOverwritten(path), nil
	}
	if same, _ := (source.Content{Path: from}).Equal(source.Content{Path: path}); same {
		done.Comment += " - files are identical but force flag is set"
	}
	p := hostfs.PermsOf(info)
	if !a.Preserve {
		given, _ := a.orOwn(c).perms(c, a.Mode)
		p = given.Over(hostfs.Perms{Mode: p.Mode})
	}
	return change(report(nil, `File "%s" is set to be copied to "%s"`, from, path), done, func() error {
		if err := p.Check(); err != nil {
			return err
		}
		dirMode, _ := hostfs.ParseMode(a.DirMode)
		if err := makeParent(path, a.Makedirs, p.With(cmp.Or(dirMode, p.Mode.Searchable())), "The target directory "+filepath.Dir(path)+" is not present"); err != nil {
			return err
		}
		if done.Changes.Set(path, from); !a.Preserve {
			done.Changes.Update(p.DiffNew(filepath.Dir(path), hostfs.ModeOf(info.Mode())))
		}
		return copyOver(from, path, p)
	}), nil
}

func copyOver(from, to string, p hostfs.Perms) error {
	if err := hostfs.Vet(from); err != nil {
		return err
	}
	from = hostfs.Real(from)
	if err := vacate(from, to); err != nil {
		return err
	}
	if !hostfs.IsDir(from) {
		return hostfs.CopyFile(from, to, p)
	}
	if err := hostfs.Copy(from, to, p.With("")); err != nil {
		return err
	}
	_, err := p.Set(to, false)
	return err
}

func planExists(c *state.Call, a target) (state.Plan, error) {
	path := hostfs.Expand(c.Ctx, a.Name)
	if !hostfs.Exists(path) {
		return state.Plan{}, state.Failf("Specified path %s does not exist", path)
	}
	return state.Settled("Path %s exists", path), nil
}

func planMissing(c *state.Call, a target) (state.Plan, error) {
	path := hostfs.Expand(c.Ctx, a.Name)
	if hostfs.Exists(path) {
		return state.Plan{}, state.Failf("Specified path %s exists", path)
	}
	return state.Settled("Path %s is missing", path), nil
}
