package risk

import (
	"cmp"
	"maps"
	"path"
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
	for _, place := range selfStarting {
		if harm.Among(place.paths, f.path) {
			a.written(f, func(text string, at lines) {
				if text != harm.Unknown {
					text = place.commands(text)
				}
				a.script(command.Script{Text: text}, at)
			})
		}
	}
	f.by = pinned(c.kwargs, c.at("contents text source", ""))
	a.laid = append(a.laid, f)
}

// selfStarting are the files that a system runs by itself, with how to get their commands.
var selfStarting = [...]struct {
	paths    string
	commands func(text string) string
}{
	{"/etc/crontab /etc/cron.d/*", func(text string) string { return command.Crontab(text, true) }},
	{"/var/spool/cron/*", func(text string) string { return command.Crontab(text, false) }},
	{"/etc/cron.*ly/* /etc/rc.local /etc/rc.d/rc.local /etc/profile.d/*", func(text string) string { return text }},
	{"*/systemd/system/*.service */systemd/system/*.conf", unitCommands},
}

// unitCommands makes a script of what a systemd unit starts, line for line.
func unitCommands(text string) string {
	all := strings.Split(text, "\n")
	continued := false
	for i, line := range all {
		key, start, _ := strings.Cut(strings.TrimSpace(line), "=")
		if all[i] = ""; continued {
			all[i] = line
		} else if strings.HasPrefix(key, "ExecStart") {
			all[i] = strings.TrimLeft(start, " -@+!:")
		}
		continued = strings.HasSuffix(all[i], `\`)
	}
	return strings.Join(all, "\n")
}
