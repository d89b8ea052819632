package risk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/risk/internal/command"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// laidFile is a file that a state or a command writes.
type laidFile struct {
	path, env string
	anywhere  bool // only the base name is known
	by        call
}

// startedFile is a program that a command starts.
type startedFile struct {
	command.Run
	env       string
	at        jinja.Position
	inPreview bool
}

func (f laidFile) is(run startedFile) bool {
	name := harm.Clean(run.Name)
	switch {
	case harm.IsVague(path.Base(name)):
		return false
	case !strings.Contains(name, "/") && run.Interpreter == "":
		return harm.Among("*bin", path.Dir(f.path))
	}
	return f.anywhere || name == f.path || !path.IsAbs(name) && !harm.HasDrive(name) || harm.IsVague(f.path)
}

// link rates the files that are laid down and then run, and keeps the other runs.
func (a *analysis) link(laid []laidFile) {
	if len(laid) == 0 {
		return
	}
	byName := map[string][]laidFile{}
	for _, f := range laid {
		byName[command.BaseName(f.path)] = append(byName[command.BaseName(f.path)], f)
	}
	var rest []startedFile
	for i := 0; i < len(a.runs); i++ { // which grows
		run := a.runs[i]
		files := slices.DeleteFunc(slices.Clone(byName[command.BaseName(run.Name)]), func(f laidFile) bool { return !f.is(run) })
		if len(files) == 0 {
			rest = append(rest, run)
		}
		a.inPreview = run.inPreview
		for _, f := range files {
			a.written(f, func(text string, at lines) {
				if strings.Contains(text, command.Fetched) {
					at = func(int) jinja.Position { return run.at }
				}
				a.script(command.Script{Text: text, Interpreter: cmp.Or(run.Interpreter, command.InterpreterFor(f.path)), Args: run.Args}, at)
			})
		}
	}
	a.runs, a.inPreview = rest, false
}

// written hands on each content that a file may get.
func (a *analysis) written(f laidFile, use func(string, lines)) {
	const keys = "contents text content"
	c, isTemplate := f.by, value.Truthy(f.by.arg("template"))
	a.nested(c.here, func() {
		a.in(f.env, func() {
			if c.arg(keys) != nil {
				a.inline(c, keys, strings.Join(texts(c.arg(keys)), "\n"), isTemplate, use)
			} else if !a.content(c, "source sources", isTemplate, func(_, text string, at lines) { use(text, at) }) && c.arg("source contents_pillar contents_grains") != nil {
				use(harm.Unknown, c.linesIn("source contents_pillar contents_grains", ""))
			}
		})
	})
}

// lay notes a file, and rates it if the system runs what lies there.
func (a *analysis) lay(destination string, c call) {
	f := laidFile{path: harm.Clean(destination), env: a.env, by: c}
	if commands := command.StartedFrom(f.path); commands != nil {
		a.written(f, func(text string, at lines) {
			if !strings.HasPrefix(text, harm.Unknown) {
				text = commands(text)
			}
			a.script(command.Script{Text: text}, at)
		})
	}
	f.by = pinned(c.kwargs, c.at("contents text source", ""))
	a.laid = append(a.laid, f)
}
