package lint

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/run"
	"github.com/brinemesh/brine/policy/state/basic"
)

// Agent is what a node can run.
type Agent struct {
	Runner    *run.Runner
	Functions *funcs.Table
	// KindOf tells of what kind of extension a file is part, if of any, and whether it would run.
	KindOf func(file string) (kind string, runs bool)
}

// agentCheck looks for what an agent lacks.
type agentCheck struct {
	*stateCheck
	own map[string]bool // the tree's own modules, as KIND/NAME
}

// mastersModules are those of orchestrations and reactors, which no node runs.
var mastersModules = []string{"salt", "local", "runner", "wheel", "caller"}

func (s *stateCheck) checkForAgent() {
	a := agentCheck{s, map[string]bool{}}
	a.checkExtensions()
	var templates []string
	for _, chunk := range s.chunks {
		if !s.skips(chunk.PositionOf("").File) {
			a.checkState(chunk)
		}
		if chunk.Low.Has("template") {
			templates = append(templates, sourcesOf(chunk)...)
		}
	}
	call := regexp.MustCompile(`\bsalt(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+))\s*\(`)
	for _, file := range s.files {
		if !s.skips(file) && (slices.Contains([]string{".sls", ".jinja", ".j2"}, path.Ext(file)) || slices.Contains(templates, "salt://"+file)) {
			a.checkCalls(file, call)
		}
	}
}

func (a agentCheck) text(file string) string {
	call := a.compiler.Call()
	source, _ := call.Files.Read(call.Ctx, a.env, file) // an unreadable SLS has been reported
	return textfile.Clean(source)
}

// checkExtensions reads their names, but runs none.
func (a agentCheck) checkExtensions() {
	virtual := regexp.MustCompile(`(?m)^__virtualname__\s*=\s*['"](\w+)`)
	for _, file := range a.files {
		kind, runs := a.Agent.KindOf(file)
		if kind == "" {
			continue
		}
		name, _, _ := strings.Cut(strings.Split(file, "/")[1], ".")
		if match := virtual.FindStringSubmatch(a.text(file)); match != nil {
			name = match[1]
		}
		a.own[kind+"/"+name] = true
		message := "the agent does not run this kind of extension"
		if runs {
			message = "not checked: the agent runs this extension if the host has what it needs, such as python3"
		}
		a.add(a.scope, Warning, KindExtension, &render.Error{Position: render.Position{File: file}, Err: errors.New(message)})
	}
}

func (a agentCheck) has(function string) bool {
	module, _, _ := strings.Cut(function, ".")
	_, ok := a.Agent.Functions.Lookup(function)
	return ok || a.own["modules/"+module]
}

func (a agentCheck) checkState(c *compile.Chunk) {
	if a.own["states/"+c.Module] || slices.Contains(mastersModules, c.Module) {
		return
	}
	problems := compile.ProblemsIn(a.Agent.Runner.Check(a.has, []*compile.Step{{Chunk: c}}))
	if c.Module == "module" {
		for _, function := range slices.DeleteFunc(basic.Called(c.Low), a.has) {
			problems = append(problems, c.Problem("", fmt.Sprintf("State '%s' calls %s, which the agent lacks", c.ID, function)))
		}
	}
	for _, p := range problems {
		a.add(a.scope, Error, KindAgent, p.Located())
	}
}

// checkCalls reads a template as text, and so sees the branches of every node.
func (a agentCheck) checkCalls(file string, call *regexp.Regexp) {
	text := regexp.MustCompile(`(?s)\{#.*?#\}`).ReplaceAllStringFunc(a.text(file), func(comment string) string {
		return strings.Repeat("\n", strings.Count(comment, "\n"))
	})
	for i, line := range strings.Split(text, "\n") {
		for _, match := range call.FindAllStringSubmatch(line, -1) {
			if function := cmp.Or(match[1], match[2]); !a.has(function) {
				at := render.Position{File: file, Line: i + 1, Column: strings.Index(line, match[0]) + 1}
				a.add(a.scope, Error, KindAgent, &render.Error{Position: at, Source: line, Err: fmt.Errorf("the agent lacks the function %s", function)})
			}
		}
	}
}
