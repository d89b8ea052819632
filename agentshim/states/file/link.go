package file

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type symlinkArgs struct {
	target
	Target string `arg:"target,required" help:"What the link points to."`
	owner
	Inherit    bool   `arg:"inherit_user_and_group" help:"Leave the owner and group of a link that exists, unless given."`
	Makedirs   bool   `arg:"makedirs" help:"Make the folders that lead to it."`
	Mode       any    `arg:"mode" help:"The mode of those folders."`
	Force      bool   `arg:"force" help:"Replace a file that is in the way, and an older backup."`
	Atomic     bool   `arg:"atomic" help:"Replace a file that is in the way. A link is always put in place in one step."`
	Backupname string `arg:"backupname" help:"Move a file or folder that is in the way to this path or name."`
	NoCopy     bool   `arg:"disallow_copy_and_unlink" help:"Fail if that would take a copy to another file system."`
	Follow     bool   `arg:"follow_symlinks" default:"true" help:"Makes no difference."`
}

// Check implements [state.Checker].
func (a symlinkArgs) Check() error { return checkModes(a.Mode) }

// linkPerms gives a link's owner, and reports what Salt checks before all else.
func linkPerms(c *state.Call, o owner, mode any, faults ...error) (hostfs.Perms, error) {
	p, err := o.orOwn(c).perms(c, mode)
	var texts []string
	if p.User.Missing() {
		texts = append(texts, "User "+p.User.String()+" does not exist")
	}
	if p.Group.Missing() {
		texts = append(texts, "Group "+p.Group.String()+" does not exist")
	}
	for _, fault := range faults {
		if fault != nil {
			texts = append(texts, fault.Error())
		}
	}
	if len(texts) > 1 {
		texts[len(texts)-1] += "."
	}
	if texts != nil {
		err = state.Failf("%s", strings.Join(texts, ". "))
	}
	return p, err
}

func planSymlink(c *state.Call, a symlinkArgs) (state.Plan, error) {
	path, err := a.path(c)
	info, had := hostfs.Stat(path, false), ""
	if hostfs.Kind(info) == "link" {
		user, group := hostfs.Names(c.Ctx, info)
		if had = user.String() + ":" + group.String(); a.Inherit {
			kept := hostfs.Perms{User: hostfs.Account{Given: a.User}, Group: hostfs.Account{Given: a.Group}}.Over(hostfs.Perms{User: user, Group: group})
			a.User, a.Group = kept.User.Given, kept.Group.Given
		}
	}
	p, err := linkPerms(c, a.owner, a.Mode, err)
	if err != nil {
		return state.Plan{}, err
	}
	wants := p.User.String() + ":" + p.Group.String()
	plan := change(report(value.MapOf("new", path), "Symlink %s to %s is set for creation", path, a.Target),
		report(value.MapOf("new", path), "Created new symlink %s -> %s", path, a.Target), func() error { return a.create(path, p) })
	switch old, _ := os.Readlink(path); {
	case info == nil && hostfs.IsDir(filepath.Dir(path)):
	case info == nil && a.Makedirs:
		plan.Comment += "\n" + filepath.Dir(path) + " will be created"
	case info == nil:
		plan.Comment += "\nDirectory " + filepath.Dir(path) + " for symlink is not present"
	case had == "" && (a.Force || a.Atomic || a.Backupname != ""):
		plan.Report = report(nil, "The file or directory %s is set for removal to make way for a new symlink targeting %s", path, a.Target)
	case had == "":
		plan.Probe = always(state.Report{}, state.Failf("File or directory exists where the symlink %s should be. Did you mean to use force?", path))
	case filepath.Clean(old) != filepath.Clean(a.Target):
		plan.Report = report(value.MapOf("change", path), "Link %s target is set to be changed to %s", path, a.Target)
	case p.Diff(info).Len() == 0:
		plan = settled("The symlink "+path+" is present", "Symlink "+path+" is present and owned by "+wants)
	default:
		plan = change(report(value.MapOf("ownership", had), "The symlink %s is present, but the ownership of the symlink would be changed from %s to %s", path, had, wants),
			report(value.MapOf("ownership", wants), "Set ownership of symlink %s to %s", path, wants), func() error {
				_, err := p.Set(path, false)
				return err
			})
	}
	return plan, nil
}

func (a symlinkArgs) create(path string, p hostfs.Perms) error {
	if err := makeParent(path, a.Makedirs, p, "Directory "+filepath.Dir(path)+" for symlink is not present"); err != nil {
		return err
	}
	if hostfs.Taken(path) && !hostfs.IsLink(path) {
		if err := a.makeWay(path); err != nil {
			return err
		}
	}
	if err := hostfs.Symlink(a.Target, path, p); err != nil {
		return state.Failf("Unable to create new symlink %s -> %s: %w", path, a.Target, err)
	}
	return nil
}

func (a symlinkArgs) makeWay(path string) error {
	backup := a.Backupname
	switch {
	case backup == "" && hostfs.IsDir(path) && (a.Force || a.Atomic):
		return state.Failf("Unable to create new symlink %s -> %s: a folder is in the way; move it with backupname, or remove it with file.absent", path, a.Target)
	case backup == "" && (a.Force || a.Atomic):
		return nil
	case backup == "" && hostfs.IsDir(path):
		return state.Failf("Directory exists where the symlink %s should be", path)
	case backup == "":
		return state.Failf("File exists where the symlink %s should be", path)
	case filepath.IsAbs(backup):
	case backup == filepath.Base(backup):
		backup = filepath.Join(filepath.Dir(filepath.Clean(path)), backup)
	default:
		return state.Failf("Backupname must be an absolute path or a file name: %s", backup)
	}
	if hostfs.Taken(backup) && !a.Force {
		return state.Failf("Symlink & backup dest exists and Force not set. %s -> %s - backup: %s", path, a.Target, backup)
	}
	if !a.NoCopy {
		return moveOver(path, backup)
	}
	if err := vacate(path, backup); err != nil {
		return err
	}
	return hostfs.Rename(path, backup)
}

type hardlinkArgs struct {
	target
	Target string `arg:"target,required" help:"The file to link to."`
	owner
	Makedirs bool `arg:"makedirs" help:"Make the folders that lead to it, for user and group."`
	DirMode  any  `arg:"dir_mode" help:"The mode of those folders."`
	Force    bool `arg:"force" help:"Replace a file that is in the way."`
}

func planHardlink(c *state.Call, a hardlinkArgs) (state.Plan, error) {
	path, err := a.path(c)
	var relative error
	if !filepath.IsAbs(a.Target) {
		relative = state.Failf("Specified target %s is not an absolute path", a.Target)
	}
	p, err := linkPerms(c, a.owner, a.DirMode, err, relative)
	switch {
	case err != nil:
		return state.Plan{}, err
	case !hostfs.Exists(a.Target):
		return state.Plan{}, state.Failf("Target %s for hard link does not exist", a.Target)
	case hostfs.IsDir(a.Target):
		return state.Plan{}, state.Failf("Unable to hard link from directory %s", a.Target)
	case hostfs.IsDir(path):
		return state.Plan{}, state.Failf("Unable to hard link to directory %s", path)
	}
	preview := report(value.MapOf("new", path), "Hard link %s to %s is set for creation", path, a.Target)
	done := report(value.MapOf("new", path), "Created new hard link %s -> %s", path, a.Target)
	switch details, _ := hostfs.Inspect(path); {
	case !hostfs.Taken(path):
	case os.SameFile(hostfs.Stat(path, false), hostfs.Stat(a.Target, true)):
		return settled(fmt.Sprintf("The hard link %s is presently targetting %s", path, a.Target), //nolint:misspell // Salt's words
			fmt.Sprintf("Target of hard link %s is already pointing to %s", path, a.Target)), nil
	case details.Links > 1:
		preview = report(value.MapOf("change", path), "Link %s target is set to be changed to %s", path, a.Target)
		done.Comment = "Set target of hard link " + path + " -> " + a.Target
	case a.Force:
		preview = report(nil, "The file or directory %s is set for removal to make way for a new hard link targeting %s", path, a.Target)
		done.Changes.Set("forced", "File for hard link was forcibly replaced")
	default:
		return state.Plan{}, state.Failf("File exists where the hard link %s should be", path)
	}
	return change(preview, done, func() error {
		if err := makeParent(path, a.Makedirs, p, "Directory "+filepath.Dir(path)+" for hard link is not present"); err != nil {
			return err
		}
		return hostfs.Link(a.Target, path)
	}), nil
}

type mknodArgs struct {
	target
	Type  string `arg:"ntype,required" help:"One of c (character device), b (block device) and p (pipe)."`
	Major int    `arg:"major" help:"The device's major number."`
	Minor int    `arg:"minor" help:"Its minor number."`
	owner
	Mode any `arg:"mode" default:"600" help:"The mode in octal."`
}

func planMknod(c *state.Call, a mknodArgs) (state.Plan, error) {
	names, known := map[string][2]string{"c": {"char", "Character device"}, "b": {"block", "Block device"}, "p": {"pipe", "Fifo pipe"}}[a.Type]
	if !known {
		return state.Plan{}, state.Failf("Node type unavailable: '%s'. Available node types are character ('c'), block ('b'), and pipe ('p')", a.Type)
	}
	kind, title := names[0], names[1]
	path, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	p, err := a.perms(c, a.Mode)
	info := hostfs.Stat(path, true)
	switch details, _ := hostfs.Inspect(hostfs.Real(path)); {
	case err != nil:
		return state.Plan{}, err
	case info == nil:
		return change(report(nil, "%s %s is set to be created", title, path), state.Report{Changes: value.MapOf("new", title+" "+path+" created.")}, func() error {
			if err := hostfs.MkdirAll(filepath.Dir(path), p.With("")); err != nil {
				return err
			}
			return hostfs.Mknod(path, kind, a.Major, a.Minor, p)
		}), nil
	case hostfs.Kind(info) != kind:
		return state.Plan{}, state.Failf("File %s exists and is not a %s. Refusing to continue", path, strings.ToLower(title))
	case kind != "pipe" && (details.Major != a.Major || details.Minor != a.Minor):
		return state.Plan{}, state.Failf("%s %s exists and has a different major/minor %d/%d. Refusing to continue", title, path, details.Major, details.Minor)
	case p.Diff(info).Len() == 0:
		return state.Settled("%s %s is in the correct state", title, path), nil
	}
	changed := state.Report{Changes: p.Diff(info)}
	return change(changed, changed, func() error {
		_, err := p.Set(path, true)
		return err
	}), nil
}
