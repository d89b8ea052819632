package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

type notFoundError struct{ name, path string }

func (e *notFoundError) Error() string {
	if e.path != e.name {
		return fmt.Sprintf("template '%s' was not found; it would be at '%s'", e.name, e.path)
	}
	return fmt.Sprintf("template '%s' was not found", e.name)
}

// load finds a template as Salt does. A name is looked up once in a render, and
// each lookup changes tpldir for the files that are imported without context. A
// relative name starts at that tpldir, and so not always beside its importer.
func (r *run) load(v any) (*template, error) {
	name, ok := py.Text(v)
	if !ok {
		panic(py.TypeError("a template's name must be a string, not %s", v))
	}
	if t := r.templates[name]; t != nil {
		return t, nil
	}
	const stepsPerLoad = 256
	r.Step(stepsPerLoad)
	full, dir := path.Clean(name), path.Dir(name)
	if first, _, _ := strings.Cut(name, "/"); first == "." || first == ".." {
		dir, _ = r.resolve(r.latest, "tpldir").(string)
		full = path.Join(dir, name)
	}
	if r.env.Load == nil || !fs.ValidPath(full) || full == "." {
		return nil, &notFoundError{name, name}
	}
	r.latest = &environment{vars: *value.MapOf("tplfile", name, "tpldir", dir, "tpldot", strings.ReplaceAll(strings.Trim(dir, "."), "/", "."))}
	text, err := r.env.Load(full)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &notFoundError{name, full}
	} else if err != nil {
		panic(py.Errorf("read %s: %w", full, err))
	}
	if r.templates == nil {
		r.templates = map[string]*template{}
	}
	r.templates[name] = r.compile(&File{Name: full, Text: text})
	return r.templates[name], nil
}

// loadFirst is load for a name, or for the first of several that exists.
func (r *run) loadFirst(v any) (*template, error) {
	names, several := value.Items(v)
	if !several {
		return r.load(v)
	}
	for _, name := range slices.DeleteFunc(slices.Clone(names), py.IsUndefined) {
		if t, err := r.load(name); err == nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("none of the templates %s was found", r.Repr(v))
}

// module is a template that has run: its output, and the names that it exports.
type module struct {
	name    string
	run     *run
	output  Output
	context *environment
}

func (r *run) newModule(t *template, outer *environment) *module {
	m := &module{name: t.file.Name, run: r, context: &environment{outer: outer}}
	r.Grow(t.top.function.slots+1, 0)
	r.descend()
	m.output = r.capture(func() { r.execute(t, m.context) })
	r.ascend()
	return m
}

// sharedModule returns a template's module without context, which runs only once.
func (r *run) sharedModule(t *template) *module {
	if t.module == nil {
		t.module = r.newModule(t, r.latest)
	}
	return t.module
}

func (*module) TypeName() string { return "TemplateModule" }

func (m *module) Attr(_ *py.Run, name string) (any, bool) {
	v, ok := m.context.vars.Lookup(name)
	return v, ok && !strings.HasPrefix(name, "_") && !m.context.imported[name]
}

// String is the module's output. Whoever asks for it is about to print or load
// it, so it becomes the capture to trace.
func (m *module) String() string {
	m.run.captured = m.output
	return m.output.Text
}

func (s *scope) include(n *syntax.Include) statement {
	name := s.expression(n.Template)
	return always(func(f *frame) {
		v := name(f)
		f.at(n.Pos)
		switch t, err := f.loadFirst(v); {
		case err != nil && n.IgnoreMissing:
		case err != nil:
			panic(&py.Error{Err: err})
		case n.WithContext:
			f.descend()
			f.execute(t, &environment{outer: s.snapshot(f)})
			f.ascend()
		default:
			f.splice(f.sharedModule(t).output)
		}
	})
}

func (s *scope) importing(n *syntax.Import) statement {
	name, bind := s.expression(n.Template), s.bindImports(n)
	return always(func(f *frame) {
		v := name(f)
		f.at(n.Pos)
		t := py.Must(f.load(v))
		if !n.WithContext {
			bind(f, f.sharedModule(t))
			return
		}
		seen := s.snapshot(f)
		f.Grow(seen.vars.Len(), 0)
		bind(f, f.newModule(t, seen))
	})
}

func (s *scope) bindImports(n *syntax.Import) func(*frame, *module) {
	if n.As != "" {
		set := s.name(n.As, true)
		return func(f *frame, m *module) { set(f, m) }
	}
	setters := each(n.Aliases, func(alias string) setter { return s.name(alias, true) })
	return func(f *frame, m *module) {
		for i, name := range n.Names {
			v, ok := m.Attr(f.Run, name)
			if !ok {
				v = f.Undefined(fmt.Sprintf("the template '%s' does not export '%s'", m.name, name))
			}
			setters[i](f, v)
		}
	}
}

// showFullContext returns Salt's function that lists what a template was given
// and has set. Values that are not data appear as their repr.
func (f *frame) showFullContext() any {
	return py.Def("show_full_context()", func(c py.Call) any {
		all := f.Dict(0)
		add := func(vars *value.Map) {
			for name, v := range vars.All() {
				if !all.Has(name) {
					f.Put(all, name, v)
				}
			}
		}
		for e := f.context; e != nil; e = e.outer {
			add(&e.vars)
		}
		add(f.env.Globals)
		return c.Rebuild(all, func(leaf any) any {
			if _, isText := py.Text(leaf); isText || leaf == nil || py.IsNumber(leaf) {
				return leaf
			}
			return c.Repr(leaf)
		})
	})
}
