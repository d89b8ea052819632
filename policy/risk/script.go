package risk

import (
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/risk/internal/command"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// lines gives the place of a line of some text.
type lines func(number int) jinja.Position

func linesOf(path string) lines {
	return func(number int) jinja.Position { return jinja.Position{File: path, Line: number} }
}

// linesIn finds the lines of an argument in the SLS.
func (c call) linesIn(keys, text string) lines {
	return func(number int) jinja.Position {
		all := strings.SplitN(text, "\n", number+1)
		return c.at(keys, strings.TrimSpace(all[min(number, len(all))-1]))
	}
}

// script rates a script, and notes the files that it starts and writes.
func (a *analysis) script(s command.Script, at lines) {
	if strings.HasPrefix(s.Text, "-----BEGIN PGP") {
		s.Text = harm.Unknown
	}
	effects := command.Read(s)
	a.work += effects.Steps
	for _, h := range effects.Harms {
		a.add(h.Harm, at(h.Line))
	}
	for _, c := range effects.Calls {
		args, kwargs := saltargs.Parse(c.Args)
		a.call(call{function: c.Name, args: args, kwargs: kwargs, locate: func(string, string) jinja.Position { return at(c.Line) }})
	}
	for _, run := range effects.Runs {
		if a.once("run", run.Name, run.Interpreter, value.From(run.Args)) {
			a.runs = append(a.runs, startedFile{run, a.env, at(run.Line), a.inPreview})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(effects.Files)) {
		a.laid = append(a.laid, laidFile{path: name, env: a.env, anywhere: true, by: pinned(value.MapOf("contents", effects.Files[name]), at(1))})
	}
}

func pinned(kwargs *value.Map, at jinja.Position) call {
	return call{kwargs: kwargs, locate: func(string, string) jinja.Position { return at }}
}

// setting reads the arguments that cmd's functions share.
func (c call) setting(interpreter string) command.Script {
	s := command.Script{Interpreter: interpreter, Dir: c.text("cwd"), Stdin: strings.ReplaceAll(c.text("stdin"), `\n`, "\n"), Env: map[string]string{}}
	_, env := split(c.arg("env"))
	for name, v := range env.All() {
		s.Env[value.Str(name)] = value.Str(v)
	}
	return s
}

// command rates a command line in one of c's arguments.
func (a *analysis) command(c call, keys, text, interpreter string) {
	if harm.Among("*/nologin */false", interpreter) || c.isState && !strings.HasPrefix(c.function, "cmd.") && keys != "name" {
		interpreter = "" // the shell of a user, say
	}
	a.inline(c, keys, text, c.function == "cmd.run" && value.Truthy(c.arg("template")), func(text string, at lines) {
		s := c.setting(interpreter)
		s.Text = text
		a.script(s, at)
	})
}

// inline hands on the text of an argument, or each rendering of it.
func (a *analysis) inline(c call, keys, text string, isTemplate bool, use func(string, lines)) {
	if !isTemplate {
		use(text, c.linesIn(keys, text))
		return
	}
	_ = a.explore(render.Input{Path: c.at(keys, "").File, Source: []byte(text), Context: c.context()}, func(out *jinja.Output) { // a fault is a finding
		use(out.Text, c.linesIn(keys, out.Text))
	})
}

func (c call) context() *value.Map {
	context := c.kwargs.Map("defaults").Clone()
	context.Update(c.kwargs.Map("context"))
	return context
}

// content hands on each text that the sources in an argument may have. It
// reports whether there is any.
func (a *analysis) content(c call, keys string, isTemplate bool, use func(name, text string, at lines)) (found bool) {
	for _, source := range texts(c.arg(keys)) {
		if strings.Contains(source, "://") && !harm.Among("salt://* file://*", source) {
			found = true
			use(source, command.Fetched, c.linesIn(keys, ""))
		}
		for _, f := range a.served(source) {
			text, ok := a.read(f)
			if found = found || ok; !isTemplate {
				a.in(f.env, func() { use(f.path, text, linesOf(f.path)) })
				continue
			}
			a.in(f.env, func() {
				_ = a.explore(render.Input{Path: f.path, Source: []byte(text), Context: c.context()}, func(out *jinja.Output) { // a fault is a finding
					use(f.path, out.Text, func(number int) jinja.Position { return out.Origin(out.Offset(number, 1)) })
				})
			})
		}
	}
	return found
}

// runsScript rates cmd.script, whose name may hold the source and the arguments.
func runsScript(a *analysis, c call) {
	keys := "0 source"
	args, _ := proc.Split(strings.Join(texts(c.arg("1 args")), " "))
	if words, _ := proc.Split(c.text("name")); c.isState && len(words) > 0 {
		if len(args) == 0 {
			args = words[1:]
		}
		if c.arg(keys) == nil {
			c.kwargs, keys = c.kwargs.Clone(), "name"
			c.kwargs.Set("name", words[0])
		}
	}
	found := a.content(c, keys, value.Truthy(c.arg("template")), func(name, text string, at lines) {
		s := c.setting(command.InterpreterFor(name))
		if shell := c.text("shell"); s.Interpreter == "" && !strings.HasPrefix(text, "#!") {
			s.Interpreter = shell
		}
		s.Text, s.Args = text, args
		a.script(s, at)
	})
	if !found {
		a.add(harm.Unreadable("a script that is not in the tree"), c.at(keys, ""))
	}
}
