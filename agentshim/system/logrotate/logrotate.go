// Package logrotate reads and sets directives in logrotate's configuration: Salt's
// module and state of that name. An edit changes one line, and leaves the rest as it is.
package logrotate

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// directive is one line of a configuration. A block's closing brace is one too.
type directive struct {
	file  string
	line  int
	logs  []string // those of the block that it is in
	words []string
}

// read also follows the includes of the first file.
func read(file string, includes bool) (all []directive, _ error) {
	lines, err := linefile.Read(file)
	var logs []string
	inScript := false
	for i, line := range lines {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0][0] == '#':
		case inScript:
			inScript = words[0] != "endscript"
		case strings.HasSuffix(words[len(words)-1], "{") || strings.ContainsAny(words[0][:1], `/~"'`):
			logs = append(logs, strings.Fields(strings.TrimSuffix(strings.TrimSpace(line), "{"))...)
		default:
			all = append(all, directive{file, i, logs, words})
			inScript = slices.Contains(strings.Fields("prerotate postrotate firstaction lastaction preremove"), words[0])
			if words[0] == "}" {
				logs = nil
			} else if words[0] == "include" && len(words) == 2 && includes {
				all = append(all, readIncluded(words[1])...)
			}
		}
	}
	return all, err
}

func readIncluded(path string) (all []directive) {
	files, _ := filepath.Glob(filepath.Join(path, "*"))
	for _, file := range append(files, path) {
		more, _ := read(file, false) // logrotate too passes over what is no file
		all = append(all, more...)
	}
	return all
}

func typed(v any) any {
	if n, err := strconv.ParseInt(value.Str(v), 10, 64); err == nil {
		return n
	}
	return v
}

// setting is False for a directive that is not there, and True for one without words.
func (d directive) setting() any {
	if len(d.words) < 2 {
		return d.words != nil
	}
	return typed(strings.Join(d.words[1:], " "))
}

// place names a directive: a global one, or one in the block of a log.
type place struct{ file, log, name string }

func (p place) find(name string) (directive, error) {
	all, err := read(p.file, true)
	for _, d := range all {
		if d.words[0] == name && (p.log == "" && d.logs == nil || slices.Contains(d.logs, p.log)) {
			return d, err
		}
	}
	return directive{}, err
}

// set gives the directive a setting; with True none, and with False it goes.
func (p place) set(setting any) error {
	old, err := p.find(p.name)
	end, _ := p.find("}")
	file := cmp.Or(old.file, end.file, p.file)
	lines, unread := linefile.Read(file)
	text := strings.TrimSuffix(p.name+" "+value.Str(setting), " True")
	if err = cmp.Or(err, unread, hostcmd.CheckLines(p.log, text)); err != nil {
		return err
	}
	if p.log != "" {
		text = "    " + text
	}
	switch {
	case setting == false && old.words == nil:
	case setting == false:
		lines = slices.Delete(lines, old.line, old.line+1)
	case old.words != nil:
		lines[old.line] = text
	case p.log == "":
		lines = slices.Insert(lines, 0, text)
	case end.words != nil:
		lines = slices.Insert(lines, end.line, text)
	default:
		lines = append(lines, p.log+" {", text, "}")
	}
	return linefile.Write(file, lines)
}

type fileArgs struct {
	File string `arg:"conf_file" default:"/etc/logrotate.conf" help:"The configuration."`
}

type getArgs struct {
	Key  string `arg:"key,required" help:"A global directive or, with value, a log."`
	Name string `arg:"value" help:"A directive in that log's block."`
	fileArgs
}

type setArgs struct {
	Key     string `arg:"key,required" help:"A global directive or, with setting, a log."`
	Value   any    `arg:"value,required" help:"Its setting or, with setting, a directive in that log's block."`
	Setting any    `arg:"setting" help:"The setting of that; True for none, and False to remove it."`
	fileArgs
}

func (a setArgs) parts() (place, any) {
	if a.Setting == nil {
		return place{a.File, "", a.Key}, typed(a.Value)
	}
	return place{a.File, a.Key, value.Str(a.Value)}, typed(a.Setting)
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("logrotate.get", "Return the setting of a directive, or False.", func(_ *funcs.Call, a getArgs) (any, error) {
			p := place{a.File, a.Key, a.Name}
			if a.Name == "" {
				p = place{a.File, "", a.Key}
			}
			d, err := p.find(p.name)
			return d.setting(), err
		}),
		funcs.Define("logrotate.set", "Set a directive.", func(_ *funcs.Call, a setArgs) (any, error) {
			p, setting := a.parts()
			return true, p.set(setting)
		}),
	}
}

type stateArgs struct {
	Name string `arg:"name" help:"Not used."`
	setArgs
}

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{state.Define("logrotate.set", "Keep a directive's setting.", func(_ *state.Call, a stateArgs) (state.Plan, error) {
		p, want := a.parts()
		old, err := p.find(p.name)
		if !hostfs.IsFile(a.File) {
			err = state.Failf("%s: file not found", a.File)
		}
		if err != nil || value.Equal(old.setting(), want) {
			return state.Settled("Command '%s' already has value: %s", p.name, value.Str(want)), err
		}
		plan := state.Simple("Command '"+p.name+"' will be set to value: "+value.Str(want), "Set command '"+p.name+"' value: "+value.Str(want),
			value.MapOf("old", old.setting(), "new", want), func() error { return p.set(want) })
		plan.Changes = value.MapOf("old", old.setting(), "new", want)
		return plan, nil
	})}
}
