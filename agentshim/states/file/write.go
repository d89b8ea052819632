package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// writing holds the arguments of every state that writes whole files.
type writing struct {
	owner
	Attrs       any  `arg:"attrs" help:"The letters of chattr that the file has, and no others."`
	Backup      any  `arg:"backup" help:"With minion, keep the old file in the cache; the option backup_mode unless given."`
	ShowChanges bool `arg:"show_changes" default:"true" help:"With False, report no diff."`
	ShowDiff    bool `arg:"show_diff" default:"true" help:"An older name for show_changes."`
	NewFileDiff bool `arg:"new_file_diff" help:"Report a new file's lines too."`
	textedit.Lenience
	Encoding       string `arg:"encoding" help:"The encoding in which contents or data are written."`
	EncodingErrors string `arg:"encoding_errors" default:"strict" help:"What becomes of characters that it lacks: strict, ignore or replace."`
	CheckCmd       string `arg:"check_cmd" help:"A command that must accept the new file, whose path is added to it."`
	TmpDir         string `arg:"tmp_dir" help:"The folder of the file that check_cmd gets."`
	TmpExt         string `arg:"tmp_ext" help:"The end of that file's name."`
}

func (w writing) check() error {
	_, err := textedit.FindEncoding(w.Encoding)
	return err
}

func (w writing) encode(text string) (source.Content, error) {
	encoding, err := textedit.FindEncoding(w.Encoding)
	if err == nil {
		text, err = encoding.Encode(text, w.EncodingErrors)
	}
	return source.Content{Text: text}, err
}

type creating struct {
	Create   bool `arg:"create" default:"true" help:"With False, manage the file only if it exists."`
	Makedirs bool `arg:"makedirs" help:"Make the folders that lead to it."`
}

// wanted is a file as it should be.
type wanted struct {
	writing
	c                *state.Call
	path             string
	perms            hostfs.Perms
	dirMode          hostfs.Mode
	makedirs, follow bool
	content          source.Content
	sourced, blank   bool         // the content is a source's; none was given
	verify           func() error // of the content, before it is written; may be nil
}

// open starts to describe a file. It returns none if the state is over.
func (cr creating) open(c *state.Call, t target, w writing, mode any) (*wanted, state.Plan, error) {
	if path := hostfs.Expand(c.Ctx, t.Name); !cr.Create && !hostfs.IsFile(path) {
		return nil, state.Settled("File %s is not present and is not set for creation", path), nil
	}
	w.ShowChanges = w.ShowChanges && w.ShowDiff
	f := &wanted{writing: w, c: c, makedirs: cr.Makedirs, follow: true}
	var err error
	if f.path, err = t.path(c); err != nil {
		return nil, state.Plan{}, err
	}
	if hostfs.IsDir(f.path) {
		return nil, state.Plan{}, state.Failf("Specified target %s is a directory", f.path)
	}
	if f.perms, err = w.perms(c, mode); err != nil {
		return nil, state.Plan{}, err
	}
	return f, state.Plan{}, nil
}

// planPerms leaves the content alone.
func (f *wanted) planPerms() (state.Plan, error) {
	info := hostfs.Stat(f.path, f.follow)
	changes := f.perms.Diff(info)
	attrs, err := f.compareAttrs()
	if err != nil {
		return state.Plan{}, err
	}
	attrs.note(changes)
	preview := report(changes, "File %s not updated", f.path)
	if changes.Len() == 0 {
		return settled(preview.Comment, "File "+f.path+" exists with proper permissions. No changes made."), nil
	}
	if changes.Has("mode") {
		preview = report(changes, "File %s will be updated with permissions %s from its current state of %s", f.path, f.perms.Mode, hostfs.ModeOf(info.Mode()))
	}
	return change(preview, state.Report{Changes: changes}, func() error {
		if _, err := f.perms.Set(f.path, f.follow); err != nil {
			return err
		}
		return attrs.set()
	}), nil
}

func (f *wanted) pending(changes *value.Map) state.Report {
	return report(changes, "The file %s is set to be changed\nNote: No changes made, actual changes may\nbe different due to other states.", f.path)
}

// diff shows what the content changes in old.
func (f *wanted) diff(old source.Content) (string, error) {
	obfuscated := value.Truthy(f.c.Opts.Get("obfuscate_templates"))
	if f.ShowChanges && !obfuscated {
		return old.Diff(f.content)
	}
	if same, err := old.Equal(f.content); same || err != nil {
		return "", err
	}
	if obfuscated {
		return "<Obfuscated Template>", nil
	}
	return textedit.Hidden, nil
}

func (f *wanted) plan() (state.Plan, error) {
	info := hostfs.Stat(f.path, true)
	if info == nil {
		return f.planNew()
	}
	diff, err := f.diff(source.Content{Path: f.path})
	if err != nil {
		return state.Plan{}, state.Failf("Unable to manage file: %w", err)
	}
	if !f.follow && hostfs.IsLink(f.path) {
		diff = cmp.Or(diff, "Replace symbolic link with regular file")
	}
	changes := &value.Map{}
	if diff != "" {
		changes.Set("diff", diff)
	}
	changes.Update(f.perms.Diff(info))
	attrs, err := f.compareAttrs()
	if err != nil {
		return state.Plan{}, err
	}
	preview := changes.Clone()
	if attrs.note(changes) {
		preview.Set("attrs", f.Attrs)
	}
	if changes.Len() == 0 {
		return settled("The file "+f.path+" is in the correct state", "File "+f.path+" is in the correct state"), nil
	}
	pending, done := f.pending(preview), report(changes, "File %s updated", f.path)
	if f.Lenient() {
		before, errBefore := hostfs.Read(f.path)
		after, errAfter := f.content.Read()
		done.Cosmetic = errBefore == nil && errAfter == nil && f.Alike(before, after)
		pending.Cosmetic = done.Cosmetic
	}
	return change(pending, done, func() (err error) {
		p := f.perms.Over(hostfs.PermsOf(info))
		if diff == "" {
			_, err = p.Set(f.path, true)
		} else if err = f.approve(p); err == nil {
			err = f.replace(p)
		}
		if err != nil || f.Attrs == nil {
			return err
		}
		return f.setAttrs(&value.Map{})
	}), nil
}

func (f *wanted) planNew() (state.Plan, error) {
	preview, done := value.MapOf("newfile", f.path), report(value.MapOf("diff", "New file"), "File %s updated", f.path)
	if f.blank {
		done = report(value.MapOf("new", "file "+f.path+" created"), "Empty file")
	} else if f.NewFileDiff {
		diff, err := f.diff(source.Content{})
		if err != nil {
			return state.Plan{}, err
		}
		preview, done.Changes = value.MapOf("diff", diff), value.MapOf("diff", diff)
	}
	return change(f.pending(preview), done, func() error {
		p := f.perms
		if f.sourced {
			p.Mode = p.NewMode(0o666)
		}
		if err := f.approve(p); err != nil {
			return err
		}
		if err := makeParent(f.path, f.makedirs, p.With(cmp.Or(f.dirMode, f.perms.Mode.Searchable())), "Parent directory not present"); err != nil {
			return err
		}
		// Salt starts from a private file, and reports what it changes of that.
		done.Changes.Update(p.DiffNew(filepath.Dir(f.path), "0600"))
		if err := f.replace(p); err != nil {
			return err
		}
		return f.setAttrs(done.Changes)
	}), nil
}

// approve makes every check that can stop the content from being written.
func (f *wanted) approve(p hostfs.Perms) error {
	err := p.Check()
	if err == nil && f.verify != nil {
		err = f.verify()
	}
	if err != nil || f.CheckCmd == "" {
		return err
	}
	argv, err := proc.Split(f.CheckCmd)
	if err != nil {
		return state.Failf("Unable to check_cmd file: %w", err)
	}
	trial, err := os.CreateTemp(f.TmpDir, "brine-*"+f.TmpExt)
	if err != nil {
		return state.Failf("Unable to check_cmd file: %w", err)
	}
	defer os.Remove(trial.Name())
	if err := errors.Join(trial.Close(), f.content.Put(hostfs.Replace, trial.Name(), p)); err != nil {
		return state.Failf("Unable to check_cmd file: %w", err)
	}
	returned, err := f.c.Apart().Invoke("cmd.run_all", []any{value.From(append(argv, trial.Name()))}, value.MapOf("python_shell", false, "ignore_retcode", true))
	outcome, _ := returned.(*value.Map)
	if err != nil {
		return fmt.Errorf("check_cmd execution failed\n%w", err)
	}
	if value.Truthy(outcome.Get("retcode")) {
		return errors.New(strings.TrimSpace("check_cmd execution failed\n" + strings.TrimSpace(outcome.Text("stdout")+"\n"+outcome.Text("stderr"))))
	}
	return nil
}

func (f *wanted) replace(p hostfs.Perms) error {
	backup := f.Backup
	if !value.Truthy(backup) {
		backup = f.c.Opts.Get("backup_mode")
	}
	if (backup == "minion" || backup == "both") && hostfs.IsFile(f.path) {
		if err := source.Backups(f.c.Call).Add(f.path); err != nil {
			return state.Failf("Failed to back up the file: %w", err)
		}
	}
	write := hostfs.Replace
	if f.follow {
		write = hostfs.Write
	}
	if err := f.content.Put(write, f.path, p); err != nil {
		return state.Failf("Failed to commit change: %w", err)
	}
	return nil
}
