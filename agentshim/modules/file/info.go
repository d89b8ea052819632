package file

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type grepArgs struct {
	pathArgs
	Pattern string `arg:"pattern,required" help:"What grep looks for."`
	Options []any  `arg:"opts,rest" help:"Options of grep, one word each."`
}

type containsGlobArgs struct {
	pathArgs
	Glob string `arg:"glob_expr,required" help:"A glob for the whole content."`
}

type diffArgs struct {
	First       string `arg:"file1,required" help:"A salt:// address, a URL or a path."`
	Second      string `arg:"file2,required" help:"Another."`
	Saltenv     string `arg:"saltenv" default:"base" help:"Environment to look in."`
	ShowNames   bool   `arg:"show_filenames" default:"true" help:"Name the files above the diff."`
	ShowChanges bool   `arg:"show_changes" default:"true" help:"With False, only tell that they differ."`
}

type sourceSumArgs struct {
	Name     string `arg:"file_name" help:"The path that the source is for."`
	Source   string `arg:"source" help:"The source's address."`
	Hash     string `arg:"source_hash,required" help:"A hash, or the address of a list of hashes."`
	HashName string `arg:"source_hash_name" help:"The name to look for in that list."`
	Saltenv  string `arg:"saltenv" default:"base" help:"Environment to look in."`
}

type listBackupsArgs struct {
	pathArgs
	Limit int `arg:"limit" help:"List only so many."`
}

type backupArgs struct {
	pathArgs
	ID int `arg:"backup_id,required" help:"The backup's number in file.list_backups."`
}

func infoFuncs() []*funcs.Func {
	list := funcs.Define("file.list_backups", "List the older versions of a managed file, the newest first.", listBackups)
	drop := funcs.Define("file.delete_backup", "Remove an older version of a managed file.", func(c *funcs.Call, a backupArgs) (any, error) {
		return a.with(c, func(_, backup string) (string, error) { return "Successfully removed " + backup, hostfs.Remove(backup) })
	})
	return []*funcs.Func{
		funcs.Define("file.lstat", "Describe a file, or a link itself, as stat does.", lstat),
		funcs.Define("file.is_hardlink", "Tell whether a file has more than one name.", func(c *funcs.Call, a pathArgs) (any, error) {
			details, _ := hostfs.Inspect(a.expanded(c.Ctx))
			return details.Links > 1, nil
		}),
		funcs.Define("file.diskusage", "Return the size of a file, or of all files in a folder.", sizeOfAll),
		funcs.Define("file.contains_glob", "Tell whether a file exists and matches a glob.", func(c *funcs.Call, a containsGlobArgs) (any, error) {
			text, err := hostfs.Read(a.expanded(c.Ctx))
			return err == nil && glob.Match(a.Glob, text), unlessUnreadable(err)
		}),
		funcs.Define("file.grep", "Run grep on the files that a glob matches; return its pid, retcode, stdout and stderr.", grep),
		funcs.Define("file.get_diff", "Return the diff of two files.", diffFiles),
		funcs.Define("file.get_source_sum", "Return the hash that a source_hash stands for, and its type.", func(c *funcs.Call, a sourceSumArgs) (any, error) {
			sum, err := source.Ref{URL: a.Source, Env: a.Saltenv, Trust: source.Trust{Hash: a.Hash, HashName: a.HashName}}.Expected(c, a.Name)
			return value.MapOf("hash_type", sum.Kind, "hsum", sum.Hex), err
		}),
		list, list.Alias("file.list_backup"), drop, drop.Alias("file.remove_backup"),
		funcs.Define("file.restore_backup", "Put an older version of a managed file back, and keep the present one.", restoreBackup),
	}
}

func lstat(c *funcs.Call, a pathArgs) (any, error) {
	path, err := a.absolute(c.Ctx)
	info := hostfs.Stat(path, false)
	if err != nil || info == nil {
		return &value.Map{}, err
	}
	details, err := hostfs.Inspect(path)
	uid, gid := hostfs.Owner(info)
	at := func(t time.Time) float64 { return float64(t.UnixNano()) / 1e9 }
	return value.MapOf("st_atime", at(details.Accessed), "st_ctime", at(details.Changed), "st_gid", gid, "st_mode", details.Mode,
		"st_mtime", at(details.Modified), "st_nlink", details.Links, "st_size", info.Size(), "st_uid", uid), err
}

func sizeOfAll(c *funcs.Call, a pathArgs) (any, error) {
	path := a.expanded(c.Ctx)
	all, err := hostfs.Walk(path, -1)
	total, seen := int64(0), map[uint64]bool{}
	for _, entry := range append(all, hostfs.Entry{Path: path}) {
		info := hostfs.Stat(entry.Path, true)
		if details, _ := hostfs.Inspect(hostfs.Real(entry.Path)); hostfs.Kind(info) == "file" && !seen[details.Inode] {
			total, seen[details.Inode] = total+info.Size(), details.Inode != 0
		}
	}
	return total, err
}

func grep(c *funcs.Call, a grepArgs) (any, error) {
	paths, _ := filepath.Glob(a.expanded(c.Ctx))
	if paths == nil {
		paths = []string{a.expanded(c.Ctx)}
	}
	argv := []string{"grep"}
	for _, option := range a.Options {
		argv = append(argv, strings.TrimSpace(value.Str(option)))
	}
	return c.Invoke("cmd.run_all", []any{value.From(slices.Concat(argv, []string{"-e", a.Pattern, "--"}, paths))}, value.MapOf("python_shell", false))
}

func diffFiles(c *funcs.Call, a diffArgs) (any, error) {
	first, errFirst := source.Ref{URL: a.First, Env: a.Saltenv}.Cache(c)
	second, errSecond := source.Ref{URL: a.Second, Env: a.Saltenv}.Cache(c)
	if err := cmp.Or(errFirst, errSecond); err != nil {
		return nil, err
	}
	diff, err := source.Content{Path: first}.Diff(source.Content{Path: second})
	if diff != "" && !a.ShowChanges {
		return textedit.Hidden, err
	}
	if hunks, ok := strings.CutPrefix(diff, "--- \n+++ \n"); ok && a.ShowNames {
		diff = "--- " + first + "\n+++ " + second + "\n" + hunks
	}
	return diff, err
}

func listBackups(c *funcs.Call, a listBackupsArgs) (any, error) {
	found := &value.Map{}
	for i, backup := range source.Backups(c).Of(a.expanded(c.Ctx)) {
		if info := hostfs.Stat(backup.Path, true); info != nil && (a.Limit <= 0 || i < a.Limit) {
			found.Set(int64(i), value.MapOf("Backup Time", backup.Taken.Format("Mon Jan 02 2006 15:04:05.000000"), "Size", info.Size(), "Location", backup.Path))
		}
	}
	return found, nil
}

func (a backupArgs) with(c *funcs.Call, do func(path, backup string) (string, error)) (any, error) {
	path := a.expanded(c.Ctx)
	all := source.Backups(c).Of(path)
	if a.ID < 0 || a.ID >= len(all) {
		return value.MapOf("result", false, "comment", fmt.Sprintf("backup_id '%d' does not exist for %s", a.ID, path)), nil
	}
	comment, err := do(path, all[a.ID].Path)
	return value.MapOf("result", true, "comment", comment), err
}

func restoreBackup(c *funcs.Call, a backupArgs) (any, error) {
	return a.with(c, func(path, backup string) (string, error) {
		p := hostfs.PermsOf(hostfs.Stat(backup, true))
		if hostfs.IsFile(path) {
			if err := source.Backups(c).Add(path); err != nil {
				return "", err
			}
			p = hostfs.Perms{}
		}
		return "Successfully restored " + backup + " to " + path, source.Content{Path: backup}.Put(hostfs.Write, path, p)
	})
}
