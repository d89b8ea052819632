package file

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/agentshim/unpack"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type listArchiveArgs struct {
	Name    string `arg:"name,required" help:"A salt:// address, a URL or a path."`
	Format  string `arg:"archive_format" help:"Either tar or zip; told from the name unless given."`
	Strip   int    `arg:"strip_components,keyword" help:"How many steps to drop from the start of each name."`
	Verbose bool   `arg:"verbose,keyword" help:"List folders, files and links apart."`
	Saltenv string `arg:"saltenv,keyword" default:"base" help:"Environment to look in."`
}

type unzipArgs struct {
	Path     string `arg:"zip_file,required" help:"The archive."`
	Dest     string `arg:"dest,required" help:"The folder to extract into."`
	Excludes any    `arg:"excludes" help:"Names to leave out, as a list or between commas."`
	Password string `arg:"password,keyword" help:"The archive's password."`
	Perms    bool   `arg:"extract_perms,keyword" default:"true" help:"With False, leave out the modes."`
}

type archiveTool struct {
	Cwd   string `arg:"cwd,keyword" help:"Folder to run in."`
	RunAs string `arg:"runas,keyword" help:"User to run as."`
}

type tarArgs struct {
	Options string `arg:"options,required" help:"Options of tar, ending in f."`
	Path    string `arg:"tarfile,required" help:"The archive."`
	Sources any    `arg:"sources" help:"Paths or globs, as a list or between commas."`
	Dest    string `arg:"dest" help:"The folder to extract into."`
	archiveTool
}

type zipArgs struct {
	Path    string `arg:"zip_file,required" help:"The archive."`
	Sources any    `arg:"sources,required" help:"Paths or globs, as a list or between commas."`
	archiveTool
}

type gzipArgs struct {
	Path    string `arg:"sourcefile,required" help:"The file to replace."`
	Options string `arg:"options,keyword" help:"Options of the command."`
	archiveTool
}

func archiveFuncs() []*funcs.Func {
	gzip := func(program, doc string) *funcs.Func {
		return funcs.Define("archive."+program, doc, func(c *funcs.Call, a gzipArgs) (any, error) {
			return a.run(c, []string{program}, strings.Fields(a.Options), []string{"--", a.Path})
		})
	}
	return []*funcs.Func{
		funcs.Define("archive.list", "List what a tar or zip archive holds.", listArchive),
		funcs.Define("archive.unzip", "Extract a zip archive; return its names.", unzip),
		funcs.Define("archive.tar", "Run tar; return the lines of its output.", func(c *funcs.Call, a tarArgs) (any, error) {
			return a.run(c, []string{"tar"}, strings.Fields(a.Options), []string{a.Path}, hostcmd.Option("-C", a.Dest), []string{"--"}, expandGlobs(a.Sources))
		}),
		funcs.Define("archive.cmd_zip", "Run zip; return the lines of its output.", func(c *funcs.Call, a zipArgs) (any, error) {
			return a.run(c, []string{"zip", "-r", a.Path, "--"}, expandGlobs(a.Sources))
		}),
		gzip("gzip", "Compress a file; return the lines of gzip's output."),
		gzip("gunzip", "Decompress a file; return the lines of gunzip's output."),
	}
}

func (t archiveTool) run(c *funcs.Call, words ...[]string) (any, error) {
	output, err := c.Invoke("cmd.run", []any{value.From(slices.Concat(words...))}, value.MapOf("cwd", t.Cwd, "runas", t.RunAs, "python_shell", false))
	return textedit.Rows(value.Str(output)), err
}

func expandGlobs(patterns any) (paths []string) {
	for _, pattern := range funcs.Words(patterns) {
		matches, _ := filepath.Glob(pattern)
		if matches == nil {
			matches = []string{pattern}
		}
		paths = append(paths, matches...)
	}
	return paths
}

func listArchive(c *funcs.Call, a listArchiveArgs) (any, error) {
	content, err := source.Ref{URL: a.Name, Env: a.Saltenv}.Fetch(c)
	if err == nil && a.Strip < 0 {
		err = errors.New("strip_components must not be negative")
	}
	if err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(a.Name, "?")
	all, err := unpack.Archive{Path: content.Path, Format: cmp.Or(a.Format, unpack.Format(name)), Strip: a.Strip}.List(c.Ctx)
	if !a.Verbose {
		return all.All(), err
	}
	top := all.Top()
	return value.MapOf("dirs", all.Dirs, "files", all.Files, "links", all.Links, "top_level_dirs", top.Dirs, "top_level_files", top.Files, "top_level_links", top.Links), err
}

func unzip(c *funcs.Call, a unzipArgs) (any, error) {
	archive := unpack.Archive{Path: a.Path, Format: "zip", Password: a.Password}
	_, err := archive.List(c.Ctx)
	if err == nil {
		err = hostfs.MkdirAll(a.Dest, hostfs.Perms{})
	}
	if err != nil {
		return nil, err
	}
	return archive.Extract(c.Ctx, a.Dest, unpack.Options{NoModes: !a.Perms, Exclude: funcs.Words(a.Excludes)})
}
