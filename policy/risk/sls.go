package risk

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/risk/internal/command"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
	"github.com/brinemesh/brine/policy/risk/internal/outline"
)

// readSLS makes the notes of one SLS. With a job's own pillar they are not kept.
func (a *analysis) readSLS(f file, pillar *value.Map) *notes {
	kept := &a.sls
	if pillar != nil {
		kept = nil
	}
	return a.apart(kept, f, func(a *analysis) {
		a.pillar = cmp.Or(pillar, a.pillar)
		text, found := a.read(f)
		if !found {
			a.add(harm.Unreadable("the SLS"), jinja.Position{File: f.path})
		}
		a.unparsable = a.source(f.path, text, func(o *outline.Outline) { a.declare(o, f.path) })
		a.link(a.laid)
		for _, list := range [][]declared{a.states, a.extends} {
			for i := range list { // so as not to keep every rendering
				at := list[i].Locate("name", "")
				list[i].Locate = func(string, string) jinja.Position { return at }
			}
		}
	})
}

// renderers returns the names in a file's pipeline.
func (a *analysis) renderers(text string) []string {
	line, _, _ := strings.Cut(text, "\n")
	pipeline, ok := strings.CutPrefix(line, "#!")
	if !ok || strings.HasPrefix(pipeline, "/") {
		pipeline = cmp.Or(a.options.Opts.Text("renderer"), "jinja|yaml")
	}
	return slices.DeleteFunc(strings.FieldsFunc(pipeline, func(c rune) bool { return strings.ContainsRune("|_ \t", c) }),
		func(word string) bool { return word[0] == '-' })
}

// source outlines each rendering of an SLS or a top file, and returns why it
// cannot be parsed, if none can.
func (a *analysis) source(path, text string, use func(*outline.Outline)) (unparsable string) {
	whole, renderers := jinja.Position{File: path}, a.renderers(text)
	foreign := slices.IndexFunc(renderers, func(name string) bool { return !harm.Among("jinja yaml yamlex json gpg", name) })
	if foreign >= 0 {
		a.early(func() {
			a.script(command.Script{Text: text, Interpreter: "the renderer " + renderers[foreign]}, linesOf(path))
		})
		if !slices.Contains(renderers, "yaml") {
			return ""
		}
	}
	var fault error
	parsed := foreign >= 0
	read := func(out *jinja.Output) {
		if !parsed {
			err := syntaxFault(out, slices.Contains(renderers, "json"))
			// Branches that no node takes together may well clash.
			parsed = err == nil || fault != nil && (placeOf(err, whole) != placeOf(fault, whole) || strings.Contains(err.Error(), "conflicting ID"))
			fault = err
		}
		if slices.Contains(renderers, "json") {
			out.Text = strings.ReplaceAll(out.Text, "\t", " ") // which makes it YAML
		}
		o := outline.Read(out)
		for _, at := range o.Unread {
			a.add(harm.Unreadable("this part of the SLS"), cmp.Or(at, whole))
		}
		use(o)
	}
	if !slices.Contains(renderers, "jinja") {
		read(jinja.Verbatim(jinja.File{Name: path, Text: text}))
	} else if err := a.explore(render.Input{SLS: slsName(path), Path: path, Source: []byte(text)}, read); err != nil {
		fault, parsed = err, false
	}
	if parsed || fault == nil {
		return ""
	}
	if len(a.findings) == 0 {
		a.add(harm.Unreadable("the SLS"), placeOf(fault, whole))
	}
	unparsable, _, _ = strings.Cut(fault.Error(), "\n")
	return unparsable
}

func slsName(path string) string { return append(funcs.StateNames([]string{path}), "template")[0] }

// syntaxFault tells why text is no SLS, unless that may be for what is unknown in it.
func syntaxFault(out *jinja.Output, isJSON bool) error {
	if harm.IsVague(out.Text) {
		return nil
	}
	if isJSON {
		_, body, _ := strings.Cut(out.Text, "\n")
		if _, err := pyjson.Load(body); err == nil {
			return nil
		}
	}
	data, err := yaml.Load(out.Text)
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		return out.Blame(out.Offset(fault.Line, fault.Column), errors.New("YAML: "+fault.Msg))
	}
	if _, ok := data.(*value.Map); !ok && value.Truthy(data) {
		return out.Blame(0, errors.New("it does not render to a dictionary"))
	}
	return nil
}

// declare rates the states of an outline, and notes what they need from other SLS.
func (a *analysis) declare(o *outline.Outline, path string) {
	for _, include := range o.Includes {
		name := absolute(include.Name, path)
		if name == harm.Unknown {
			a.add(harm.Unreadable("the name of an included SLS"), include.At)
		} else if a.once("include", include.Env, name) {
			a.applies = append(a.applies, application{env: cmp.Or(include.Env, a.env), sls: name, inherits: true})
		}
	}
	for _, s := range o.States {
		if a.once("state", s.ID, s.Module, s.Function, s.Args) {
			a.states = append(a.states, declared{s, a.env})
			a.state(s)
		}
	}
	for _, s := range o.Extends {
		if a.once("extend", s.ID, s.Module, s.Function, s.Args) {
			a.extends = append(a.extends, declared{s, a.env})
			s.Function = ""
			a.state(s) // for its conditions and sources, which need no base
		}
	}
}

// absolute resolves a relative include.
func absolute(name, from string) string {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name
	}
	parts := strings.Split(from, "/")
	return strings.Join(append(parts[:max(len(parts)-(len(name)-len(rest)), 0)], rest), ".")
}

// readTop notes every SLS that a top file names, for whichever node.
func (a *analysis) readTop(f file) *notes {
	return a.apart(&a.tops, f, func(a *analysis) {
		text, _ := a.read(f)
		a.source(f.path, text, func(o *outline.Outline) {
			envs, _ := o.Data.(*value.Map)
			for env, body := range envs.All() {
				targets, _ := body.(*value.Map)
				for _, listed := range targets.All() {
					a.assigned(outline.KeyText(env), listed, f)
				}
			}
		})
	})
}

func (a *analysis) assigned(env string, listed any, top file) {
	if harm.IsVague(env) {
		env = top.env
	}
	items, ok := value.Items(listed)
	if !ok {
		items = []any{listed}
	}
	for _, item := range items {
		if sls, ok := item.(string); ok && a.once(env, sls) { // an unknown one may be any
			a.applies = append(a.applies, application{env: env, sls: sls, inherits: true})
		}
	}
}
