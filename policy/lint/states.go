package lint

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/render"
)

// stateCheck checks one environment.
type stateCheck struct {
	*Report
	scope
	compiler *compile.Compiler
	files    []string // all of the environment's, sorted

	chunks   []*compile.Chunk
	declared *compile.Index
	assigned map[compile.Name]bool // the faulty SLS of the node's highstate; nil without a top file
	partial  bool                  // some SLS did not load, so declared may lack states
}

// CheckStates compiles each SLS of an environment on its own, and the
// node's highstate. The error is a failure to read the tree.
func (r *Report) CheckStates(c *compile.Compiler, env string) (err error) {
	call := c.Call()
	s := &stateCheck{Report: r, scope: scope{"states", env}, compiler: c}
	if s.files, err = call.Files.List(call.Ctx, env); err != nil {
		return err
	}
	if r.States == nil {
		r.States = map[string]*SLS{}
	}
	available, err := c.States(env)
	if err != nil {
		return err
	}
	top := c.TopFile(env)
	var files []*compile.File
	for _, sls := range available {
		// An SLS with a dot in its path is listed, but cannot be reached.
		if f := c.File(compile.Name{Env: env, SLS: sls}); f != nil && (top == nil || f.Path != top.Path) {
			files = append(files, f)
			s.declare(f)
		}
	}
	s.declared = compile.NewIndex(s.chunks)
	if top != nil {
		s.checkTop(top, available)
	}
	for _, f := range files {
		s.compile(f)
	}
	for _, chunk := range s.chunks {
		s.checkSources(chunk)
		s.checkTemplates(chunk)
		s.checkLooseRequisites(chunk)
		s.checkSpelling(chunk)
	}
	if r.Agent != nil {
		s.checkForAgent()
	}
	return call.Ctx.Err()
}

// declare notes the states of a file, and the traps in it.
func (s *stateCheck) declare(f *compile.File) {
	if f.Err != nil {
		s.partial = s.partial || !s.skips(f.Path)
		return
	}
	s.warn(f)
	high, _ := s.compiler.Load([]compile.Name{f.Name}) // compile reports the problems
	for _, chunk := range high.Chunks() {
		if chunk.SLS == f.SLS && chunk.Env == f.Env {
			s.chunks = append(s.chunks, chunk)
		}
	}
}

func (s *stateCheck) warn(f *compile.File) {
	if !s.skips(f.Path) {
		call := s.compiler.Call()
		source, _ := call.Files.Read(call.Ctx, s.env, f.Path) // it has just been rendered
		s.warnOfTraps(s.scope, f.Path, source, f.Result, f.Line)
	}
}

func (s *stateCheck) compile(f *compile.File) {
	if s.skips(f.Path) {
		return
	}
	names := []compile.Name{f.Name}
	high, err := s.compiler.Load(names)
	sls := &SLS{File: f.Path, Status: OK, Count: len(high.Chunks())}
	if s.env == "base" {
		s.States[f.SLS] = sls
	} else {
		s.States[f.String()] = sls
	}
	problems := slices.Concat(compile.ProblemsIn(err), compile.ProblemsIn(high.Verify()))
	if len(problems) == 0 {
		_, err = high.Plan()
		problems = slices.DeleteFunc(compile.ProblemsIn(err), s.isElsewhere)
	}
	if len(problems) == 0 && err != nil { // what it extends is elsewhere, but its own requisites may be faulty
		high, _ = s.compiler.Load(names)
		_, err = high.PlanAsDeclared()
		problems = slices.DeleteFunc(compile.ProblemsIn(err), s.isElsewhere)
	}
	for _, p := range problems {
		if status := s.report(p); sls.Status != Failed {
			sls.Status = status
		}
	}
}

// isElsewhere reports whether a problem is only that a state is in another SLS,
// which a top file or an includer may well bring along.
func (s *stateCheck) isElsewhere(p *compile.Problem) bool {
	if p.Missing == nil {
		return false
	}
	if p.Missing.Module == "sls" {
		return s.compiler.File(compile.Name{Env: s.env, SLS: p.Missing.Name}) != nil
	}
	return len(s.declared.Find(*p.Missing)) > 0
}

func (s *stateCheck) report(p *compile.Problem) Status {
	detail := p.Located()
	switch {
	case p.Cause != nil && s.assigned != nil && !s.assigned[p.SLS()] && lacksData(detail):
		return s.unchecked(s.scope, detail, "it is not in this node's highstate, and with this node's data "+detail.Err.Error())
	case p.Cause != nil:
		return s.failed(s.scope, detail, s.compiler.Call().Table)
	case p.Missing != nil && s.partial:
		return s.unchecked(s.scope, detail, fmt.Sprintf("no state is '%s', unless in an SLS that did not render", p.Missing))
	}
	s.add(s.scope, Error, KindCompile, detail)
	return Failed
}

func (s *stateCheck) warnAt(c *compile.Chunk, at render.Position, kind, message string) {
	line := s.compiler.File(compile.Name{Env: c.Env, SLS: c.SLS}).Line(at)
	s.add(s.scope, Warning, kind, &render.Error{Position: at, Source: line, Err: errors.New(message)})
}

// checkSources warns if none of a state's salt:// sources exists.
func (s *stateCheck) checkSources(c *compile.Chunk) {
	if sources := sourcesOf(c); len(sources) > 0 && !c.Low.Has("saltenv") && !slices.ContainsFunc(sources, s.mayExist) {
		message := sources[0] + " is not in the tree" + suggest.Hint(strings.TrimPrefix(sources[0], "salt://"), s.files)
		s.warnAt(c, c.PositionOf("source"), KindMissingFile, message)
	}
}

func sourcesOf(c *compile.Chunk) []string {
	if one, ok := c.Low.Get("source").(string); ok {
		return []string{one}
	}
	return value.Strings(c.Low.Get("source"))
}

// checkTemplates parses the Jinja sources of a state, which only a run renders.
func (s *stateCheck) checkTemplates(c *compile.Chunk) {
	if c.Low.Get("template") != "jinja" || c.Low.Has("saltenv") {
		return
	}
	call := s.compiler.Call()
	for _, source := range sourcesOf(c) {
		name, served := strings.CutPrefix(source, "salt://")
		name = path.Clean("/" + name)[1:]
		if _, isFile := slices.BinarySearch(s.files, name); !served || !isFile || s.skips(name) {
			continue
		}
		if err := call.Renderer().Check(call.Ctx, render.Input{Saltenv: s.env, Path: name}); err != nil {
			s.add(s.scope, Error, KindRender, located(err, name))
		}
	}
}

// checkSpelling looks for arguments that were meant as requisites or conditions.
// Most states take any argument, and would run without them.
func (s *stateCheck) checkSpelling(c *compile.Chunk) {
	for key, v := range c.Low.All() {
		name := value.Str(key)
		_, isSwitch := v.(bool) // as in "required: true"
		if meant := meantFor(name); meant != "" && meant != name && !isSwitch {
			s.warnAt(c, c.PositionOf(name), KindMisspelt, fmt.Sprintf("'%s' is no requisite or condition; did you mean '%s'?", name, meant))
		}
	}
}

// meantFor returns the requisite or condition that an argument spells, but for
// its separators and its endings.
func meantFor(argument string) string {
	match := sourcePatterns().requisite.FindStringSubmatch(strings.NewReplacer("_", "", "-", "", " ", "").Replace(argument))
	if match == nil {
		return ""
	}
	stem := strings.Replace(match[1], "onchange", "onchanges", 1)
	if match[2] != "" {
		return stem + "_" + match[2]
	}
	return stem
}

func (s *stateCheck) mayExist(source string) bool {
	name, served := strings.CutPrefix(source, "salt://")
	if !served || strings.Contains(name, "?") {
		return true
	}
	name = path.Clean("/" + name)[1:]
	_, isFile := slices.BinarySearch(s.files, name)
	next, _ := slices.BinarySearch(s.files, name+"/")
	return isFile || next < len(s.files) && strings.HasPrefix(s.files[next], name+"/")
}

// checkLooseRequisites looks at those that compile although they name nothing.
func (s *stateCheck) checkLooseRequisites(c *compile.Chunk) {
	for _, key := range []string{"listen", "listen_in", "use", "use_in", "require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in"} {
		items, _ := value.Items(c.Low.Get(key))
		for i, item := range items {
			ref, ok := compile.ParseRef(item)
			verified := strings.HasSuffix(key, "_in") && key != "listen_in" && key != "use_in" && ref.Module != "id"
			if ok && !verified && !s.partial && ref.Module != "sls" && len(s.declared.Find(ref)) == 0 {
				s.warnAt(c, c.PositionOf(key, i), KindNoEffect, fmt.Sprintf("this %s cannot work: the tree has no state '%s'", key, ref))
			}
		}
	}
}
