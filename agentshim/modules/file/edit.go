package file

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type linesArgs struct {
	pathArgs
	Lines []any `arg:"lines,rest" help:"The lines."`
	Args  any   `arg:"args" help:"The lines as a list, for those that hold an equals sign."`
}

type editOptions struct {
	Backup      any  `arg:"backup" default:".bak" help:"Keep the old file under its name and this suffix; False keeps none."`
	DryRun      bool `arg:"dry_run" help:"Only report."`
	ShowChanges bool `arg:"show_changes,keyword" default:"true" help:"With False, return whether anything changed, and no diff."`
}

type replaceArgs struct {
	pathArgs
	textedit.Replace
	editOptions
	SearchOnly    bool `arg:"search_only,keyword" help:"Only tell whether the pattern matches."`
	IgnoreMissing bool `arg:"ignore_if_missing,keyword" help:"Return False if there is no such file."`
}

type blockArgs struct {
	pathArgs
	textedit.Block
	editOptions
}

type lineArgs struct {
	pathArgs
	textedit.Line
	ShowChanges bool `arg:"show_changes" default:"true" help:"With False, return whether anything changed, and no diff."`
	Backup      bool `arg:"backup" help:"Keep the old file, under its name and the time."`
	Quiet       bool `arg:"quiet" help:"Return False if there is no such file."`
}

type commentTarget struct {
	pathArgs
	Regex string `arg:"regex,required" help:"A regular expression for the start of the lines, without the comment mark."`
	Char  string `arg:"char" default:"#" help:"The comment mark."`
}

type commentArgs struct {
	commentTarget
	Backup any `arg:"backup" default:".bak" help:"Keep the old file under its name and this suffix; False keeps none."`
}

type commentLineArgs struct {
	commentTarget
	Comment bool `arg:"cmnt" default:"true" help:"With False, uncomment."`
	Backup  any  `arg:"backup" default:".bak" help:"Keep the old file under its name and this suffix; False keeps none."`
}

type truncateArgs struct {
	pathArgs
	Length int `arg:"length,required" help:"The new size, in bytes."`
}

type seekReadArgs struct {
	pathArgs
	Size   int `arg:"size,required" help:"How many bytes to read."`
	Offset int `arg:"offset,required" help:"Where to start."`
}

type seekWriteArgs struct {
	pathArgs
	Data   string `arg:"data,required" help:"What to write."`
	Offset int    `arg:"offset,required" help:"Where to start."`
}

func editFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("file.write", "Replace a file's content with lines.", func(c *funcs.Call, a linesArgs) (any, error) {
			return a.put(c, "Wrote", textedit.Join(a.rows()), nil)
		}),
		funcs.Define("file.append", "Add lines to the end of a file.", func(c *funcs.Call, a linesArgs) (any, error) {
			text, err := hostfs.Read(a.expanded(c.Ctx))
			return a.put(c, "Wrote", textedit.Append(text, a.rows()...), err)
		}),
		funcs.Define("file.prepend", "Add lines to the start of a file.", func(c *funcs.Call, a linesArgs) (any, error) {
			text, err := hostfs.Read(a.expanded(c.Ctx))
			if errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
			return a.put(c, "Prepended", textedit.Join(a.rows())+text, err)
		}),
		funcs.Define("file.replace", "Replace what a pattern matches in a file; return the diff.", replace),
		funcs.Define("file.blockreplace", "Replace the text between two markers in a file; return the diff.", replaceBlock),
		funcs.Define("file.line", "Insert, replace or delete a line of a file; return the diff, or False.", editLine),
		funcs.Define("file.comment_line", "Comment or uncomment the lines that match; return their diff, or False.", commentLines),
		funcs.Define("file.comment", "Comment out the lines that match; return their diff, or False.", func(c *funcs.Call, a commentArgs) (any, error) {
			return commentLines(c, commentLineArgs{a.commentTarget, true, a.Backup})
		}),
		funcs.Define("file.uncomment", "Uncomment the lines that match; return their diff, or False.", func(c *funcs.Call, a commentArgs) (any, error) {
			return commentLines(c, commentLineArgs{a.commentTarget, false, a.Backup})
		}),
		funcs.Define("file.truncate", "Cut or extend a file, in place.", func(c *funcs.Call, a truncateArgs) (any, error) {
			return nil, hostfs.Update(a.expanded(c.Ctx), func(f *os.File) error { return f.Truncate(int64(a.Length)) })
		}),
		funcs.Define("file.seek_read", "Return part of a file.", seekRead),
		funcs.Define("file.seek_write", "Overwrite part of a file, in place; return the number of bytes.", func(c *funcs.Call, a seekWriteArgs) (any, error) {
			return len(a.Data), hostfs.Update(a.expanded(c.Ctx), func(f *os.File) error {
				_, err := f.WriteAt([]byte(a.Data), int64(a.Offset))
				return errors.Join(err, f.Sync())
			})
		}),
	}
}

func (a linesArgs) rows() []string {
	if a.Args != nil {
		a.Lines = value.Listed(a.Args)
	}
	return value.StrEach(a.Lines)
}

// put writes text, unless there was an error in making it.
func (a linesArgs) put(c *funcs.Call, verb, text string, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	path := a.expanded(c.Ctx)
	return fmt.Sprintf(`%s %d lines to "%s"`, verb, len(a.rows()), path), hostfs.WriteText(path, text)
}

func (o editOptions) save(path, after, diff string) (any, error) {
	var err error
	if diff != "" && !o.DryRun {
		err = hostfs.Rewrite(path, after, textedit.Suffix(o.Backup))
	}
	if !o.ShowChanges {
		return diff != "", err
	}
	return diff, err
}

func replace(c *funcs.Call, a replaceArgs) (any, error) {
	path := a.expanded(c.Ctx)
	if a.SearchOnly {
		return search(c, searchArgs{pathArgs: a.pathArgs, Pattern: a.Pattern, Flags: a.Flags, IgnoreMissing: a.IgnoreMissing})
	}
	if a.IgnoreMissing && !hostfs.Exists(path) {
		return false, nil
	}
	before, err := hostfs.Read(path)
	if err == nil && a.Encoding == "" {
		err = textedit.CheckText(path, before)
	}
	if err != nil {
		return nil, err
	}
	after, diff, err := a.Edit(before)
	if err != nil {
		return nil, err
	}
	return a.save(path, after, diff)
}

func replaceBlock(c *funcs.Call, a blockArgs) (any, error) {
	path := a.expanded(c.Ctx)
	before, err := hostfs.Read(path)
	a.AppendNewline = value.Truthy(a.AppendNewline) // unlike the state's, it is off unless given
	after, errEdit := a.Edit(before)
	if err = cmp.Or(err, textedit.CheckText(path, before), errEdit); err != nil {
		return nil, err
	}
	return a.save(path, after, textedit.Diff(before, after))
}

func editLine(c *funcs.Call, a lineArgs) (any, error) {
	path := a.expanded(c.Ctx)
	if a.Quiet && !hostfs.IsFile(path) {
		return false, nil
	}
	before, err := hostfs.Read(path)
	after, errEdit := a.Edit(before)
	if err = cmp.Or(err, errEdit); err != nil || after == before {
		return false, err
	}
	o := editOptions{ShowChanges: a.ShowChanges, DryRun: value.Truthy(c.Opts.Get("test"))}
	if a.Backup {
		o.Backup = time.Now().Format(textedit.LineBackup)
	}
	return o.save(path, after, textedit.Diff(before, after))
}

func commentLines(c *funcs.Call, a commentLineArgs) (any, error) {
	path, edit := a.expanded(c.Ctx), textedit.Uncomment
	if a.Comment {
		edit = textedit.Comment
	}
	before, err := hostfs.Read(path)
	after, errEdit := edit(before, a.Regex, a.Char)
	if err = cmp.Or(err, textedit.CheckText(path, before), errEdit); err != nil || after == before {
		return false, err
	}
	// Salt's diff is of the lines that change, without the others.
	var old, changed []string
	others := slices.Collect(strings.Lines(after))
	for i, line := range slices.Collect(strings.Lines(before)) {
		if i < len(others) && line != others[i] {
			old, changed = append(old, line), append(changed, others[i])
		}
	}
	return strings.Join(udiff.Lines(old, changed, "", ""), ""), hostfs.Rewrite(path, after, textedit.Suffix(a.Backup))
}

func seekRead(c *funcs.Call, a seekReadArgs) (any, error) {
	if a.Size > hostfs.MaxRead || min(a.Size, a.Offset) < 0 {
		return nil, fmt.Errorf("size and offset must not be negative, and size at most %d MiB", hostfs.MaxRead>>20)
	}
	f, err := hostfs.Open(a.expanded(c.Ctx))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.NewSectionReader(f, int64(a.Offset), int64(a.Size)))
	return textOrBytes(string(data)), err
}
