package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
)

// maxBannerWidth keeps a slip of the finger from building a huge text.
const maxBannerWidth = 1000

type rendererArgs struct {
	Path     string     `arg:"path" help:"File to render: a salt:// address or, on a host, a path."`
	String   string     `arg:"string" help:"Text to render instead."`
	Pipeline string     `arg:"default_renderer" default:"jinja|yaml" help:"Renderers for a text without a #! line."`
	Saltenv  string     `arg:"saltenv,keyword" default:"base" help:"Environment of the file and its imports."`
	Context  *value.Map `arg:"kwargs,kwargs" help:"More variables for the template."`
}

type treePathArgs struct {
	Path    string `arg:"path,required" help:"Path in the state tree."`
	Saltenv string `arg:"saltenv" default:"base" help:"Environment to look in."`
}

type findupArgs struct {
	Start   string `arg:"startpath,required" help:"Folder in the state tree to start from."`
	Names   any    `arg:"filenames,required" help:"A name, or a list of names."`
	Saltenv string `arg:"saltenv" default:"base" help:"Environment to look in."`
}

type boolstrArgs struct {
	Value bool   `arg:"value,required" help:"Value to test."`
	True  string `arg:"true" default:"true" help:"What to return if it is true."`
	False string `arg:"false" default:"false" help:"What to return if it is false."`
}

type bannerArgs struct {
	Width      int    `arg:"width" default:"72" help:"Characters to a line."`
	Comment    string `arg:"commentchar" default:"#" help:"What starts a comment."`
	Border     string `arg:"borderchar" default:"#" help:"Character of the top and bottom lines."`
	BlockStart any    `arg:"blockstart" help:"Line to put before."`
	BlockEnd   any    `arg:"blockend" help:"Line to put after."`
	Title      string `arg:"title" default:"THIS FILE IS MANAGED BY SALT - DO NOT EDIT" help:"Centred heading."`
	Text       any    `arg:"text" help:"Text under the heading."`
	Newline    bool   `arg:"newline" help:"End with a newline."`
}

func slsutilFuncs() []*funcs.Func {
	exists := func(name, doc string, list func([]string) []string) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a treePathArgs) (any, error) {
			files, err := listFiles(c, a.Saltenv)
			return slices.Contains(list(files), a.Path), err
		})
	}
	return []*funcs.Func{
		funcs.Define("slsutil.renderer", "Render a file or a text, and return the data or text that results.", renderer),
		exists("slsutil.file_exists", "Tell whether the state tree has a file.", slices.Clone),
		exists("slsutil.dir_exists", "Tell whether the state tree has a folder.", folders),
		exists("slsutil.path_exists", "Tell whether the state tree has a file or folder.", withFolders),
		funcs.Define("slsutil.findup", "Find the nearest file of a name in a folder of the state tree, or above it.", findup),
		funcs.Define("slsutil.banner", "Return a comment that warns against editing a file.", banner),
		funcs.Define("slsutil.boolstr", "Return one of two words for a truth value.", func(_ *funcs.Call, a boolstrArgs) (any, error) {
			if a.Value {
				return a.True, nil
			}
			return a.False, nil
		}),
	}
}

func withFolders(files []string) []string { return slices.Concat(files, folders(files)) }

func renderer(c *funcs.Call, a rendererArgs) (any, error) {
	if (a.Path == "") == (a.String == "") {
		return nil, errors.New("pass either path or string")
	}
	in := render.Input{Saltenv: a.Saltenv, Path: "<string>", Source: []byte(a.String), Pipeline: a.Pipeline, Context: a.Context}
	if extra := a.Context.Map("context"); extra != nil {
		in.Context.Delete("context")
		in.Context.Update(extra)
	}
	result, err := a.render(c, in)
	switch {
	case render.IsMissing(err):
		c.Logger().Error("Template does not exist", "path", a.Path)
		return &value.Map{}, nil // as in Salt, and formulas rely on it
	case err != nil:
		return nil, err
	}
	return result.Data, nil
}

func (a rendererArgs) render(c *funcs.Call, in render.Input) (*render.Result, error) {
	if name, env, served := ParseSource(a.Path, a.Saltenv); served {
		in.Path, in.Saltenv, in.Source = name, env, nil
	} else if a.Path != "" {
		text, err := ReadSource(c, a.Path, a.Saltenv)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", a.Path, err)
		}
		in.Path, in.Source = a.Path, append([]byte{}, text...)
	}
	return c.Renderer().Detached().Render(c.Ctx, in)
}

func findup(c *funcs.Call, a findupArgs) (any, error) {
	files, err := listFiles(c, a.Saltenv)
	if err != nil {
		return nil, err
	}
	known, dir := withFolders(files), path.Clean(a.Start)
	if dir != "." && !slices.Contains(known, dir) {
		return nil, fmt.Errorf("starting path not found in the state tree: %s", dir)
	}
	for names := funcs.Words(a.Names); ; dir = path.Dir(dir) {
		for _, name := range names {
			if found := path.Join(dir, name); slices.Contains(known, found) {
				return found, nil
			}
		}
		if dir == "." {
			return nil, fmt.Errorf("no %s in %s or above it", strings.Join(names, " or "), cmp.Or(a.Start, "the root"))
		}
	}
}

func banner(_ *funcs.Call, a bannerArgs) (any, error) {
	size := utf8.RuneCountInString
	fill := func(with string, n int) string { return strings.Repeat(with, max(0, n)) }
	left, right := strings.TrimRight(a.Comment, " "), strings.TrimSpace(a.Comment)
	room := a.Width - size(left) - size(right) - 2
	if room <= 0 || a.Width > maxBannerWidth {
		return nil, fmt.Errorf("width must leave room for text, and be at most %d", maxBannerWidth)
	}
	if a.Text == nil {
		a.Text = "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning."
	}
	rule := a.Comment + fill(fmt.Sprintf("%.1s", a.Border), room+2) + right
	gap := a.Comment + fill(" ", a.Width-2*size(a.Comment)) + a.Comment
	row := func(text string) string { return left + " " + text + fill(" ", room-size(text)) + " " + right }
	lines := []string{rule, gap}
	for _, line := range wrap(a.Title, room) {
		spare := room - size(line)
		lines = append(lines, row(fill(" ", spare/2+spare&room&1)+line)) // as Python's center rounds
	}
	lines = append(lines, gap)
	for _, line := range wrap(value.Str(a.Text), room) {
		lines = append(lines, row(line))
	}
	lines = append(lines, rule)
	if a.BlockStart != nil {
		lines = slices.Insert(lines, 0, value.Str(a.BlockStart))
	}
	if a.BlockEnd != nil {
		lines = append(lines, value.Str(a.BlockEnd))
	}
	if a.Newline {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), nil
}

// wrap fills lines with words, and cuts a word that is longer than a line.
func wrap(text string, width int) []string {
	var lines []string
	for field := range strings.FieldsSeq(text) {
		for word := range slices.Chunk([]rune(field), width) {
			if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last])+1+len(word) <= width {
				lines[last] += " " + string(word)
			} else {
				lines = append(lines, string(word))
			}
		}
	}
	return lines
}
