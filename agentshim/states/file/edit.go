package file

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

const noChanges = "No changes needed to be made"

func readText(path string) (string, error) {
	text, err := hostfs.Read(path)
	if err == nil {
		err = textedit.CheckText(path, text)
	}
	return text, err
}

// rewriting holds the arguments of states that edit a file and keep the old one.
type rewriting struct {
	Backup      any  `arg:"backup" default:".bak" help:"Keep the old file under its name and this suffix; False keeps none."`
	ShowChanges bool `arg:"show_changes" default:"true" help:"With False, report no diff."`
}

func (r rewriting) plan(path, after, diff, preview string) state.Plan {
	if diff == "" {
		return state.Settled(noChanges)
	}
	changes := value.MapOf("diff", diff)
	if !r.ShowChanges {
		changes.Set("diff", true)
	}
	return change(state.Report{Comment: preview, Changes: changes}, report(changes, "Changes were made"),
		func() error { return hostfs.Rewrite(path, after, textedit.Suffix(r.Backup)) })
}

type replaceArgs struct {
	target
	textedit.Replace
	rewriting
	IgnoreMissing bool `arg:"ignore_if_missing" help:"Succeed if there is no such file."`
}

func planReplace(c *state.Call, a replaceArgs) (state.Plan, error) {
	path, err := a.existing(c)
	if err != nil {
		if a.IgnoreMissing && path != "" {
			err = nil
		}
		return state.Settled(noChanges), err
	}
	read := readText
	if a.Encoding != "" {
		read = hostfs.Read
	}
	before, err := read(path)
	if err != nil {
		return state.Plan{}, err
	}
	after, diff, err := a.Edit(before)
	return a.plan(path, after, diff, "Changes would have been made"), err
}

type blockArgs struct {
	target
	textedit.Block
	snippets
	rewriting
}

func planBlock(c *state.Call, a blockArgs) (state.Plan, error) {
	path, err := a.existing(c)
	if err != nil {
		return state.Plan{}, err
	}
	for _, texts := range accumulatorsOf(c).texts(path, c.Chunk.ID).All() {
		for _, text := range value.Strings(texts) {
			if a.Content != "" {
				a.Content += "\n"
			}
			a.Content += text
		}
	}
	texts, err := a.texts(c)
	if err != nil {
		return state.Plan{}, err
	}
	a.Content += strings.Join(texts, "")
	before, err := readText(path)
	after, editErr := a.Edit(before)
	if err = cmp.Or(err, editErr); err != nil {
		return state.Plan{}, state.Failf("Encountered error managing block: %w. See the log for details.", err)
	}
	return a.plan(path, after, textedit.Diff(before, after), "Changes would be made"), nil
}

type lineArgs struct {
	target
	textedit.Line
	owner
	FileMode    any  `arg:"file_mode" help:"The file's mode, in octal."`
	Create      bool `arg:"create" help:"Make the file if there is none."`
	Backup      bool `arg:"backup" help:"Keep the old file, under its name and the time."`
	ShowChanges bool `arg:"show_changes" default:"true" help:"With False, report no diff."`
	Quiet       bool `arg:"quiet" help:"Succeed if name is not a regular file."`
}

func planLine(c *state.Call, a lineArgs) (state.Plan, error) {
	path, err := a.existing(c)
	creates := err != nil && path != "" && a.Create
	if err != nil && !creates {
		return state.Plan{}, err
	}
	before := ""
	if !creates {
		if a.Quiet && !hostfs.IsFile(path) {
			return state.Settled(noChanges), nil
		}
		if before, err = hostfs.Read(path); err != nil {
			return state.Plan{}, err
		}
	}
	after, editErr := a.Edit(before)
	p, err := a.perms(c, a.FileMode)
	if err = cmp.Or(editErr, err); err != nil {
		return state.Plan{}, err
	}
	r := rewriting{ShowChanges: a.ShowChanges}
	if a.Backup {
		r.Backup = time.Now().Format(textedit.LineBackup)
	}
	edit := r.plan(path, after, textedit.Diff(before, after), "Changes would be made")
	if !creates && p.Diff(hostfs.Stat(path, true)).Len() == 0 {
		return edit, nil
	}
	// As in Salt, the owner and mode are set without a word, and a preview needs the file.
	probe := always(preview(edit))
	if creates {
		probe = always(state.Report{}, state.Failf("%s: file not found", path))
	}
	return state.Plan{Probe: probe, Apply: func() (_ state.Report, err error) {
		if creates {
			err = hostfs.Write(path, strings.NewReader(""), p)
		} else {
			_, err = p.Set(path, true)
		}
		if err != nil {
			return state.Report{}, err
		}
		return apply(edit)
	}}, nil
}

type keyValueArgs struct {
	target
	Key   any        `arg:"key" help:"The key to set."`
	Value any        `arg:"value" help:"Its value."`
	Pairs *value.Map `arg:"key_values" help:"Several keys and their values."`
	textedit.KeyValue
	ShowChanges   bool `arg:"show_changes" default:"true" help:"With False, report no changes."`
	IgnoreMissing bool `arg:"ignore_if_missing" help:"Succeed if there is no such file."`
	CreateMissing bool `arg:"create_if_missing" help:"Make the file if there is none."`
	SearchOnly    bool `arg:"search_only" help:"Makes no difference, as in Salt."`
}

func planKeyValue(c *state.Call, a keyValueArgs) (state.Plan, error) {
	switch single := a.Key != nil && a.Value != nil; {
	case single && a.Pairs != nil:
		return state.Plan{}, errors.New("file.keyvalue can not combine key_values with key and value")
	case single:
		a.Pairs = value.MapOf(value.Str(a.Key), a.Value)
	case a.Pairs.Len() == 0:
		return state.Plan{}, errors.New("file.keyvalue key and value not supplied and key_values is empty")
	}
	path := hostfs.Expand(c.Ctx, a.Name)
	before, err := hostfs.Read(path)
	switch missing := !hostfs.Exists(path); {
	case missing && a.CreateMissing:
		a.Append = true
	case missing && a.IgnoreMissing:
		return state.Settled("unable to open %s", path), nil
	case missing:
		return state.Plan{}, fmt.Errorf("unable to open %s", path)
	case err != nil:
		return state.Plan{}, err
	}
	out := a.Edit(before, a.Pairs)
	if out.Changed+out.Deleted == 0 {
		return state.Plan{}, nil
	}
	preview := report(nil, "File %s is set to be changed (%d lines modified, %d deleted)", path, out.Changed, out.Deleted)
	if a.ShowChanges {
		preview.Changes = value.MapOf("diff", strings.Join(out.Diff, ""))
		preview.Comment += "\nPredicted diff:\n\r\t\t" + strings.Join(out.Diff, "\r\t\t")
	}
	p, _ := owner{}.perms(c, nil)
	return change(preview, report(preview.Changes, "Changed %d, deleted %d lines", out.Changed, out.Deleted),
		func() error { return hostfs.Write(path, strings.NewReader(out.Text), p) }), nil
}

type uncommentArgs struct {
	target
	Regex  string `arg:"regex,required" help:"A regular expression for the start of the lines, without the comment mark."`
	Char   string `arg:"char" default:"#" help:"The comment mark."`
	Backup any    `arg:"backup" default:".bak" help:"Keep the old file under its name and this suffix; False keeps none."`
}

type commentArgs struct {
	uncommentArgs
	IgnoreMissing bool `arg:"ignore_missing" help:"Succeed if no line matches."`
}

// A toggle comments or uncomments lines. Its patterns find lines as they are
// before and after.
type toggle struct {
	before, after, verb string
	edit                func(text, regex, char string) (string, error)
	missing             error
}

var anchors = lazy.Regexp(`^(?:\(\?[iLmsux]\))?\^?(.*?)\$?$`)

func planComment(c *state.Call, a commentArgs) (state.Plan, error) {
	bare := anchors().ReplaceAllString(a.Regex, "$1")
	t := toggle{`^(?!\s*` + a.Char + `)\s*` + bare, a.Char + bare, "Commented", textedit.Comment, state.Failf("%s: Pattern not found", bare)}
	plan, err := a.plan(c, t)
	if a.IgnoreMissing && errors.Is(err, t.missing) {
		return state.Settled("Pattern not found and ignore_missing set to True"), nil
	}
	return plan, err
}

func planUncomment(c *state.Call, a uncommentArgs) (state.Plan, error) {
	bare := "[ \t]*" + strings.TrimLeft(a.Regex, "^")
	return a.plan(c, toggle{a.Char + bare, "^" + bare, "Uncommented", textedit.Uncomment, state.Failf("%s: Pattern not found", a.Regex)})
}

func (a uncommentArgs) plan(c *state.Call, t toggle) (state.Plan, error) {
	path, err := a.existing(c)
	if err != nil {
		return state.Plan{}, err
	}
	before, err := readText(path)
	due, errDue := textedit.Search(before, t.before, pyre.Multiline)
	after, errEdit := t.edit(before, a.Regex, a.Char)
	done, errDone := textedit.Search(after, t.after, pyre.Multiline)
	switch err = cmp.Or(err, errDue, errEdit, errDone); {
	case err != nil:
		return state.Plan{}, err
	case !due && done:
		return state.Settled("Pattern already %s", strings.ToLower(t.verb)), nil
	case !due:
		return state.Plan{}, t.missing
	}
	return state.Plan{Report: report(value.MapOf(path, "updated"), "File %s is set to be updated", path), Apply: func() (state.Report, error) {
		r := report(nil, "%s lines successfully", t.verb)
		if after != before {
			if err := hostfs.Rewrite(path, after, textedit.Suffix(a.Backup)); err != nil {
				return r, err
			}
			r.Changes = value.MapOf("diff", textedit.Diff(before, after))
		}
		if !done {
			return r, state.Failf("Expected %s lines not found", strings.ToLower(t.verb))
		}
		return r, nil
	}}, nil
}
