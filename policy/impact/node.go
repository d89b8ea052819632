package impact

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/lint"
	"github.com/brinemesh/brine/policy/render"
)

// node is a [Node] that is being worked for.
type node struct {
	*Change
	id      string
	facts   facts // never changed
	digests map[input]digest
	// scratch is the copy of facts that templates get; nil until one is rendered.
	scratch *funcs.Node
	// alone is set once a template has changed its inputs. Nothing is shared then.
	alone bool
	trace *trace // of the work in progress
	// calling is set inside a function that may read keys which the template does not name.
	calling bool
}

func (c *Change) newNode(given Node) *node {
	grains, pillar, opts := given.Grains.Clone(), given.Pillar.Clone(), c.Opts.Clone()
	opts.Update(value.MapOf("id", given.ID, "grains", grains, "pillar", pillar))
	if given.Saltenv != "" {
		opts.Set("saltenv", given.Saltenv)
	}
	return &node{Change: c, id: given.ID, facts: facts{grains, pillar, opts}, digests: map[input]digest{}, trace: newTrace()}
}

func (n *node) digestOf(inputs []input) digest {
	all := make([]byte, 0, len(inputs)*sha256.Size)
	for _, i := range inputs {
		d, known := n.digests[i]
		if !known {
			d = n.facts.digest(i)
			n.digests[i] = d
		}
		all = append(all, d[:]...)
	}
	return sha256.Sum256(all)
}

// traced does some work, and returns what it depended on. That also counts for any work around it.
func (n *node) traced(work func()) *trace {
	outer, inner := n.trace, newTrace()
	n.trace = inner
	work()
	n.trace = outer
	outer.add(inner)
	return inner
}

// plain returns the node as functions see it. It has no machine, and its chance is the same each time.
func (n *node) plain(t *tree.Tree) *funcs.Node {
	return &funcs.Node{
		ID: n.id, Grains: n.facts[inGrains], Pillar: n.facts[inPillar], Opts: n.facts[inOpts],
		Table: n.table, Files: tracedFiles{n, t}, Mine: lint.NoMine{},
		Engine: render.Renderer{
			Host:  jinja.Host{Now: func() time.Time { return n.Now }, Random: rand.NewChaCha8([32]byte{})},
			Cache: n.templates, Decrypt: func(data any) (any, error) { return data, nil },
		},
	}
}

// compiler returns one for a tree. It shows each render to see.
func (n *node) compiler(t *tree.Tree, see func(render.Input, rendered)) *compile.Compiler {
	subject := n.plain(t)
	var own *render.Renderer
	if n.alone {
		subject = subject.Copy()
		own = n.rendererOf(subject).Detached()
	}
	c := compile.New(subject.NewCall(n.ctx))
	c.Render = func(_ context.Context, in render.Input) (*render.Result, error) {
		var r rendered
		if own != nil {
			r = n.renderWith(own, in)
		} else {
			r = n.render(t, in)
		}
		see(in, r)
		return r.result, r.err
	}
	return c
}

// renderKey names a render. Its tree is nil if it serves both.
type renderKey struct {
	place
	sls  string
	tree *tree.Tree
}

type rendered struct {
	result *render.Result
	err    error
	trace  *trace
}

// render takes a result that fits the node, or makes one.
func (n *node) render(t *tree.Tree, in render.Input) rendered {
	key := renderKey{place: place{in.Saltenv, in.Path}, sls: in.SLS}
	r, ok := n.renders.get(key, n)
	if key.tree = t; !ok {
		r, ok = n.renders.get(key, n)
	}
	if ok {
		n.trace.add(r.trace)
		return r
	}
	subject := n.plain(t)
	if n.scratch == nil {
		n.scratch = subject.Copy()
	}
	subject.Grains, subject.Pillar, subject.Opts = n.scratch.Grains, n.scratch.Pillar, n.scratch.Opts
	copies := facts{subject.Grains, subject.Pillar, subject.Opts}
	n.watch(copies, true)
	r = n.renderWith(n.rendererOf(subject), in)
	n.watch(copies, false)
	for i := range r.trace.inputs {
		was, had := n.facts.lookup(i)
		if is, has := copies.lookup(i); had != has || !value.Equal(was, is) {
			r.trace.mutates, n.trace.mutates, n.scratch = true, true, nil
		}
	}
	if !r.trace.touched() {
		key.tree = nil
	}
	n.renders.put(key, n, r.trace.inputs, r)
	return r
}

func (n *node) watch(copies facts, on bool) {
	for in, m := range copies {
		if m.Watch(nil); on {
			m.Watch(func(key any) {
				text, isText := key.(string)
				i := input{in, text, !isText}
				n.trace.inputs[i] = n.trace.inputs[i] || n.calling
			})
		}
	}
}

func (n *node) rendererOf(subject *funcs.Node) *render.Renderer {
	r := subject.NewCall(n.ctx).Renderer()
	r.Functions = tracedFunctions{r.Functions, n}
	return r
}

func (n *node) renderWith(renderer *render.Renderer, in render.Input) (r rendered) {
	r.trace = n.traced(func() {
		if r.result, r.err = renderer.Render(n.ctx, in); r.err == nil {
			for _, path := range n.servedBy(in.Saltenv, r.result.Data) {
				n.trace.changed[path] = true
			}
		}
		for i, shaping := range n.trace.inputs {
			n.trace.inputs[i] = shaping || i.whole || r.err != nil || !n.onlyPrinted(i.key, n.trace.sources)
		}
	})
	return r
}

// tracedFunctions notes what functions depend on besides the three maps and the files.
type tracedFunctions struct {
	jinja.Functions
	n *node
}

func (f tracedFunctions) Has(name string) bool {
	has := f.Functions.Has(name)
	f.n.trace.needsNode = f.n.trace.needsNode || !has && strings.Contains(name, ".")
	return has
}

func (f tracedFunctions) Call(name string, args []any, kwargs *value.Map) (any, error) {
	// These read the node's id, or render a template that may call those which do.
	module, _, _ := strings.Cut(name, ".")
	if slices.Contains([]string{"match", "random", "jinja"}, module) || name == "slsutil.renderer" {
		f.n.trace.inputs[input{in: inOpts, key: "id"}] = true
	}
	f.n.trace.needsNode = f.n.trace.needsNode || module == "mine"
	defer func(was bool) { f.n.calling = was }(f.n.calling)
	f.n.calling = f.n.calling || !slices.Contains([]string{"grains.get", "pillar.get", "config.get"}, name)
	return f.Functions.Call(name, args, kwargs)
}

// tracedFiles is one of the two trees.
type tracedFiles struct {
	n    *node
	tree *tree.Tree
}

func (f tracedFiles) Envs(context.Context) ([]string, error) {
	f.n.trace.relisted = f.n.trace.relisted || !slices.Equal(f.n.Before.Envs(), f.n.After.Envs())
	return f.tree.Envs(), nil
}

func (f tracedFiles) List(_ context.Context, env string) ([]string, error) {
	f.n.trace.relisted = f.n.trace.relisted || f.n.relisted && env == f.n.Env
	return f.tree.List(env, "").Files, nil
}

func (f tracedFiles) Read(ctx context.Context, env, path string) ([]byte, error) {
	if p := (place{env, clean(path)}); f.n.differs(p) {
		f.n.trace.changed[p.path] = true
	}
	data, err := f.tree.ReadFile(ctx, env, path)
	if info, ok := f.tree.Stat(env, path); ok {
		f.n.words.offer(info.Hash, data)
		f.n.trace.sources[source{info.Hash, len(f.n.trace.sources) > 0}] = data
	} else {
		f.n.trace.missing = path
	}
	return data, err
}
