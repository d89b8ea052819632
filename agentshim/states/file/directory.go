package file

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type directoryArgs struct {
	target
	owner
	DirMode        any    `arg:"dir_mode" help:"The mode of folders, in octal."`
	Mode           any    `arg:"mode" help:"Another name for dir_mode."`
	FileMode       any    `arg:"file_mode" help:"The mode of files, with recurse; dir_mode unless given."`
	Recurse        any    `arg:"recurse" help:"A list of user, group and mode to set below it too; also ignore_files, ignore_dirs and silent."`
	MaxDepth       int    `arg:"max_depth" default:"-1" help:"How many levels recurse goes down."`
	ChildrenOnly   bool   `arg:"children_only" help:"Leave the folder's own owner and mode."`
	FollowSymlinks bool   `arg:"follow_symlinks" help:"Change what links lead to, and not the links."`
	Makedirs       bool   `arg:"makedirs" help:"Make the folders that lead to it."`
	Clean          bool   `arg:"clean" help:"Remove all in it but what the file states that this one requires manage."`
	ExcludePat     any    `arg:"exclude_pat" help:"What clean spares: globs, or E@ and a regular expression."`
	Force          bool   `arg:"force" help:"Replace a file or link that is in the way."`
	Backupname     string `arg:"backupname" help:"Move such a file here."`
	AllowSymlink   bool   `arg:"allow_symlink" default:"true" help:"With False, a link to a folder is in the way too."`
}

// Check implements [state.Checker].
func (a directoryArgs) Check() error { return checkModes(a.DirMode, a.Mode, a.FileMode) }

// folder is a file.directory at work.
type folder struct {
	directoryArgs
	c       *state.Call
	path    string
	own     hostfs.Perms
	recurse []string
	below   []hostfs.Entry
	strays  []string
}

func planDirectory(c *state.Call, a directoryArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	d := folder{directoryArgs: a, c: c, path: cmp.Or(strings.TrimRight(path, "/"), "/"), recurse: value.Strings(a.Recurse)}
	if !value.Truthy(a.DirMode) {
		d.DirMode = a.Mode
	}
	if d.own, err = a.perms(c, d.DirMode); err == nil {
		err = d.checkRecurse()
	}
	if err != nil {
		return state.Plan{}, err
	}
	if link := hostfs.IsLink(d.path); hostfs.IsFile(d.path) || link && (a.Force || !a.AllowSymlink) {
		return d.planReplacement()
	}
	if !hostfs.IsDir(d.path) {
		changes := d.made()
		return change(listed(changes), state.Report{Changes: changes}, d.make), nil
	}
	changes, err := d.survey()
	if err != nil || changes.Len() == 0 {
		return state.Settled("The directory %s is in the correct state", d.path), err
	}
	return state.Plan{Report: listed(changes), Apply: func() (state.Report, error) { return d.repair(changes.Clone()) }}, nil
}

func (d *folder) checkRecurse() error {
	_, isList := value.Items(d.Recurse)
	known := []string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}
	switch {
	case d.MaxDepth >= 0 && d.Clean:
		return state.Failf("Cannot specify both max_depth and clean")
	case value.Truthy(d.Recurse) && !isList:
		return errors.New(`"recurse" must be formed as a list of strings`)
	case slices.ContainsFunc(d.recurse, func(word string) bool { return !slices.Contains(known, word) }):
		return state.Failf(`Types for "recurse" limited to "%s".`, strings.Join(known, `", "`))
	case d.does("ignore_files") && d.does("ignore_dirs"):
		return state.Failf(`Must not specify "recurse" options "ignore_files" and "ignore_dirs" at the same time.`)
	}
	return nil
}

func (d *folder) does(word string) bool { return slices.Contains(d.recurse, word) }

func (d *folder) made() *value.Map { return value.MapOf(d.path, value.MapOf("directory", "new")) }

func (d *folder) make() error {
	if err := d.own.Check(); err != nil {
		return err
	}
	if err := makeParent(d.path, d.Makedirs, d.own, "No directory to create "+d.path+" in"); err != nil {
		return err
	}
	return hostfs.MkdirAll(d.path, d.own)
}

// listed is the preview of changes to several paths.
func listed(changes *value.Map) state.Report {
	var text strings.Builder
	for path, some := range changes.All() {
		settings, _ := some.(*value.Map)
		for key, v := range settings.All() {
			fmt.Fprintf(&text, "%s: %s - %s\n", path, key, value.Str(v))
		}
	}
	return report(changes, "The following files will be changed:\n%s", text.String())
}

// planReplacement is for a file or a link in the folder's place.
func (d *folder) planReplacement() (state.Plan, error) {
	kind := "Symlink"
	if hostfs.IsFile(d.path) {
		kind = "File"
	}
	preview, done := listed(d.made()), state.Report{Changes: d.made()}
	vacate := func() error { return hostfs.Remove(d.path) }
	switch {
	case d.Backupname != "":
		preview.Comment = d.path + " would be backed up and replaced with a new directory"
		preview.Changes.Set("backup", d.path+" would be renamed to "+d.Backupname)
		if hostfs.Taken(d.Backupname) {
			if !d.Force {
				return state.Plan{}, state.Failf("File exists where the backup target %s should go", d.Backupname)
			}
			preview.Changes.Set("forced", "Existing file at backup path "+d.Backupname+" would be removed")
		}
		vacate = func() error { return moveOver(d.path, d.Backupname) }
	case d.Force:
		preview.Changes.Set("forced", kind+" would be forcibly replaced")
		done.Changes.Set("forced", kind+" was forcibly replaced")
	default:
		return state.Plan{}, state.Failf("Specified location %s exists and is a %s", d.path, strings.ToLower(kind))
	}
	return change(preview, done, func() error {
		if err := d.own.Check(); err != nil {
			return err
		}
		if err := vacate(); err != nil {
			return err
		}
		return d.make()
	}), nil
}

// inherited is the part of the folder's owner and mode that recurse passes down.
func (d *folder) inherited(toFolder bool) (p hostfs.Perms) {
	if d.does("user") {
		p.User = d.own.User
	}
	if d.does("group") {
		p.Group = d.own.Group
	}
	if d.does("mode") {
		if !toFolder {
			p.Mode, _ = hostfs.ParseMode(d.FileMode)
		}
		p.Mode = cmp.Or(p.Mode, d.own.Mode)
	}
	return p
}

// survey lists what differs, by path.
func (d *folder) survey() (*value.Map, error) {
	changes := &value.Map{}
	compare := func(path string, p hostfs.Perms) bool {
		info := hostfs.Stat(path, d.FollowSymlinks)
		if info == nil {
			return false
		}
		diff := p.Diff(info)
		if diff.Len() > 0 {
			changes.Set(path, diff)
		}
		return diff.Len() > 0
	}
	own := d.own
	if len(d.recurse) > 0 {
		own = d.inherited(true) // as in Salt, the rest is repaired only beside other changes
		all, err := hostfs.Walk(d.path, d.MaxDepth)
		if err != nil {
			return nil, err
		}
		for _, entry := range all {
			ignored := entry.Dir && d.does("ignore_dirs") || !entry.Dir && d.does("ignore_files")
			if !ignored && compare(entry.Path, d.inherited(entry.Dir)) {
				d.below = append(d.below, entry)
			}
		}
	}
	if !d.ChildrenOnly {
		compare(d.path, own)
	}
	var err error
	if d.Clean {
		d.strays, err = findStrays(d.c, d.path, nil, d.ExcludePat)
	}
	for _, path := range d.strays {
		changes.Set(path, value.MapOf("removed", "Removed due to clean"))
	}
	return changes, err
}

func (d *folder) repair(changes *value.Map) (state.Report, error) {
	if err := d.own.Check(); err != nil {
		return state.Report{}, err
	}
	if !d.ChildrenOnly {
		changed, err := d.own.Set(d.path, d.FollowSymlinks)
		if err != nil {
			return state.Report{}, err
		}
		changes.Update(changed)
	}
	if d.does("silent") {
		changes = value.MapOf("recursion", "Changes silenced")
	}
	var failures []error
	for _, entry := range d.below {
		changed, err := d.inherited(entry.Dir).Set(entry.Path, d.FollowSymlinks)
		if changes.Update(changed); err != nil && hostfs.Taken(entry.Path) {
			failures = append(failures, err)
		}
	}
	for i, account := range []hostfs.Account{d.own.User, d.own.Group} {
		if word := []string{"user", "group"}[i]; d.does(word) && account.Given == nil {
			failures = append(failures, fmt.Errorf("%s not specified, but configured as a target for recursive ownership management", word))
		}
	}
	done := report(changes, "Directory %s updated", d.path)
	if d.ChildrenOnly {
		done.Comment = "Directory " + d.path + "/* updated"
	}
	removed, err := removeAll(d.strays)
	if len(removed) > 0 {
		done.Comment = "Files cleaned from directory " + d.path
		changes.Set("removed", value.From(removed))
	}
	return done, errors.Join(append(failures, err)...)
}
