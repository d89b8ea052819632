package risk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/risk/internal/branches"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// explore renders a template down all its branches, and hands each different
// result to use. It returns the syntax error of the template, if it has one.
func (a *analysis) explore(in render.Input, use func(*jinja.Output)) (syntax error) {
	in.Saltenv = a.env
	if text := string(in.Source); !strings.Contains(text, "{") && !strings.Contains(text, "#jinja2:") && a.jinjaOptions().Len() == 0 {
		use(jinja.Verbatim(jinja.File{Name: in.Path, Text: text}))
		return nil
	}
	whole, context := jinja.Position{File: in.Path}, in.Context
	defer func(was bool) { a.doubtful = was }(a.doubtful)
	var guide branches.Explorer
	seen := map[string]bool{}
	for guide.Next() && a.work < maxWork && a.failure() == nil {
		host := &templateHost{analysis: a, guide: &guide, path: in.Path, pillar: value.Copy(a.pillar.Clone()).(*value.Map)}
		renderer := render.Renderer{Files: host, Functions: host, Guide: &guide, Cache: a.options.Cache, Opts: a.jinjaOptions(), Pillar: host.pillar,
			Limits: jinja.Limits{Steps: 2_000_000, Depth: 60, Text: 8 << 20, Memory: 128 << 20}}
		in.Context = value.Copy(context.Clone()).(*value.Map)
		out, err := renderer.Output(a.ctx, in)
		if guide.Progress != nil {
			a.work += guide.Steps()
		}
		a.doubtful = host.isDoubtful()
		for _, fault := range guide.Faults {
			a.add(harm.Unreadable("a template that this imports"), fault.Position)
		}
		if err != nil {
			a.doubtful = false
			a.early(func() { a.add(harm.Unreadable("the template"), placeOf(err, whole)) })
			return renderer.Check(a.ctx, in)
		}
		if !seen[out.Text] {
			seen[out.Text] = !a.doubtful
			a.work += len(out.Text) / 4
			use(out)
		}
	}
	if a.doubtful = false; !guide.Complete() {
		a.add(harm.Unreadable("a template with so many branches"), whole)
	}
	return nil
}

func placeOf(err error, fallback jinja.Position) jinja.Position {
	if located, ok := errors.AsType[*jinja.Error](err); ok {
		return located.Position
	}
	return fallback
}

// jinjaOptions returns the options that change Jinja's syntax. All others are unknown.
func (a *analysis) jinjaOptions() *value.Map {
	opts := &value.Map{}
	for _, name := range []string{"jinja_env", "jinja_sls_env", "jinja_trim_blocks", "jinja_lstrip_blocks"} {
		if v := a.options.Opts.Get(name); value.Truthy(v) {
			opts.Set(name, value.Copy(v))
		}
	}
	return opts
}

// template notes what the template of a managed file imports and calls.
func (a *analysis) template(f file) {
	n := a.apart(&a.templates, f, func(a *analysis) {
		text, _ := a.read(f)
		if !strings.Contains(text, "salt") && !strings.Contains(text, "import") && !strings.Contains(text, "include") && !strings.Contains(text, "extends") {
			return
		}
		_ = a.explore(render.Input{Path: f.path, Source: []byte(text)}, func(*jinja.Output) {}) // a faulty one does nothing
		maps.DeleteFunc(a.findings, func(f Finding, _ bool) bool { return strings.Contains(f.Reason, "template") })
	})
	a.take(n, false)
	a.applies = append(a.applies, n.applies...)
}

// templateHost is the files and the functions of one render.
type templateHost struct {
	*analysis
	guide  *branches.Explorer
	path   string
	pillar *value.Map
}

// isDoubtful reports whether a library's logic has been overruled. What is
// unknown may then be so only because the library broke.
func (h *templateHost) isDoubtful() bool {
	return slices.ContainsFunc(h.guide.Contrary, func(path string) bool { return path != h.path })
}

func (h *templateHost) Envs(ctx context.Context) ([]string, error) { return h.files.Envs(ctx) }

func (h *templateHost) List(_ context.Context, env string) ([]string, error) {
	h.open = true
	return slices.Clone(h.list(env).paths), nil
}

// Read gives, for a partly unknown path, each file that it may be.
func (h *templateHost) Read(_ context.Context, env, path string) ([]byte, error) {
	paths := h.matching(env, path)
	if len(paths) > 1 {
		paths = paths[h.guide.Pick(jinja.Site{File: path}, len(paths)):]
	}
	found := len(paths) > 0 && h.list(env).has(paths[0])
	if h.open = h.open || !found || harm.IsVague(path); found {
		text, _ := h.read(file{env, paths[0]})
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

func (*templateHost) Has(string) bool { return true }
func (*templateHost) Names() []string { return nil }

// pureFunctions are answered as on a node, because they only work on data.
const pureFunctions = `defaults.* slsutil.merge* slsutil.update slsutil.*serialize slsutil.boolstr slsutil.*_exists slsutil.findup
	hashutil.base64_*string hashutil.base64_b64* file.basename file.dirname file.join file.normpath cp.get_file_str cp.list_master cp.list_states`

var builtins = sync.OnceValue(func() *funcs.Table { return funcs.NewTable(builtin.All()) })

// Call answers a template from what is known, and rates what it would run.
func (h *templateHost) Call(name string, args []any, kwargs *value.Map) (any, error) {
	c := call{function: name, args: args, kwargs: kwargs, locate: func(string, string) jinja.Position { return h.guide.Position() }}
	switch {
	case harm.Among("pillar.get pillar.fetch config.get config.option grains.get grains.fetch environ.get", name):
		return h.lookup(c), nil
	case harm.Among("grains.filter_by pillar.filter_by match.filter_by", name):
		return h.filterBy(c), nil
	case harm.Among(pureFunctions, name):
		return h.pure(c), nil
	case strings.HasPrefix(name, "log."):
	default:
		h.doubtful = h.isDoubtful()
		h.early(func() { h.call(c) })
	}
	return harm.Unknown, nil
}

func (h *templateHost) lookup(c call) any {
	fallback := c.arg("1 default")
	found, ok := value.Traverse(h.pillar, c.text("0 key"), cmp.Or(c.text("delimiter"), ":"))
	if !ok || strings.HasPrefix(c.function, "grains.") || strings.HasPrefix(c.function, "environ.") {
		return jinja.Default(h.guide, fallback)
	}
	if value.Truthy(c.arg("2 merge")) {
		return overlaid(fallback, found)
	}
	return found
}

// overlaid merges two dicts into a copy. Of anything else it keeps the dict, or the upper.
func overlaid(under, over any) any {
	below, isMap := under.(*value.Map)
	above, bothAre := over.(*value.Map)
	switch {
	case isMap && bothAre:
		return merge.Update(value.Copy(below).(*value.Map), above, false)
	case over == nil || over == harm.Unknown && under != nil || isMap:
		return under
	}
	return over
}

func (h *templateHost) filterBy(c call) any {
	choices, _ := c.arg("0 lookup_dict lookup").(*value.Map)
	var chosen any
	if choices.Len() > 0 {
		_, chosen = choices.At(h.guide.Pick(h.guide.Site(), choices.Len()))
	}
	base, _ := choices.Lookup(c.text("4 base"))
	if chosen = overlaid(overlaid(base, chosen), c.arg("2 merge")); chosen == nil {
		return harm.Unknown
	}
	return chosen
}

func (h *templateHost) pure(c call) any {
	isMerge := harm.Among("*.merge *.update", c.function)
	for i, arg := range c.args {
		if text, ok := arg.(string); ok && isMerge && i < 2 && text == harm.Unknown {
			c.args[i] = &value.Map{}
		} else if ok && harm.IsVague(text) && !isMerge {
			return harm.Unknown
		}
	}
	for key, v := range c.kwargs.Clone().All() {
		if v == harm.Unknown {
			c.kwargs.Delete(key)
		}
	}
	node := funcs.Node{Table: builtins(), Files: h, Opts: &value.Map{}}
	result, err := node.NewCall(h.ctx).Invoke(c.function, c.args, c.kwargs)
	if err != nil && isMerge {
		return overlaid(c.arg("0"), c.arg("1"))
	} else if err != nil {
		return harm.Unknown
	}
	return result
}
