package jinja

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// execute writes a template, and then each that it extends in turn.
func (r *run) execute(t *template, context *environment) {
	defer r.escaping(r.escaping(false))
	context.addBlocks(r, t)
	r.executeTop(t, context)
}

func (r *run) executeTop(t *template, context *environment) {
	t.top.run(r.newFrame(t.top, t.file, context))
	if parent := context.extends; parent != nil {
		context.extends = nil
		r.Enter()
		r.executeTop(parent, context)
		r.Leave()
	}
}

func (s *scope) extend(n *syntax.Extends) statement {
	if s.extends = true; !s.topLevel {
		s.fail(n.Pos, "extends must be at the top level of a template")
	}
	name := s.expression(n.Template)
	return always(func(f *frame) {
		v := name(f)
		if f.at(n.Pos); f.context.extends != nil {
			panic(py.Errorf("a template can extend only one other"))
		}
		f.context.extends = py.Must(f.load(v))
		f.context.addBlocks(f.run, f.context.extends)
	})
}

// blockCode is a compiled block. It sees the context, but no scope around it.
type blockCode struct {
	scope *scope
	super *variable
}

type block struct {
	*blockCode
	file *File
}

func (e *environment) addBlocks(r *run, t *template) {
	r.Grow(len(t.blocks), 0)
	for name, code := range t.blocks {
		if e.blocks == nil {
			e.blocks = map[string][]block{}
		}
		e.blocks[name] = append(e.blocks[name], block{code, t.file})
	}
}

func (s *scope) namedBlock(n *syntax.Block) statement {
	if s.blocks[n.Name] != nil {
		s.fail(n.Pos, "the block '%s' is defined twice", n.Name)
	}
	inner := &scope{compiler: s.compiler, function: &function{}}
	s.blocks[n.Name] = &blockCode{inner, inner.declareImplicit("super")}
	inner.later(func() { inner.compileBody(n.Body) })
	if n.Scoped {
		s.read("loop")
	}
	return always(func(f *frame) {
		ref := &blockRef{f.run, f.context, f.context.blocks[n.Name]}
		if f.at(n.Pos); n.Required && len(ref.versions) == 1 {
			panic(py.Errorf("the required block '%s' was not found", n.Name))
		}
		if n.Scoped {
			ref.context = s.snapshot(f)
			ref.context.blocks = f.context.blocks
		}
		ref.write()
	})
}

// blockRef is a block as a value, as super and self.name give it.
type blockRef struct {
	run      *run
	context  *environment
	versions []block // this one, and those that it replaces
}

func (b *blockRef) write() {
	r, this := b.run, b.versions[0]
	defer r.escaping(r.escaping(false))
	r.descend()
	f := r.newFrame(this.scope, this.file, b.context)
	f.slots[this.super.slot], _ = b.Attr(r.Run, "super")
	this.scope.run(f)
	r.ascend()
}

func (*blockRef) TypeName() string { return "BlockReference" }

func (b *blockRef) Attr(r *py.Run, name string) (any, bool) {
	if len(b.versions) == 1 {
		return r.Undefined("the block has no parent block"), name == "super"
	}
	return &blockRef{b.run, b.context, b.versions[1:]}, name == "super"
}

func (b *blockRef) Call(_ *py.Run, args []any, kwargs *value.Map) any {
	if len(args) > 0 || kwargs != nil {
		panic(py.Errorf("a block takes no arguments"))
	}
	return b.run.captureValue(b.write)
}

// templateRef is the variable self.
type templateRef struct{ frame *frame }

func (*templateRef) TypeName() string { return "TemplateReference" }

func (t *templateRef) Attr(_ *py.Run, name string) (any, bool) {
	versions, ok := t.frame.context.blocks[name]
	return &blockRef{t.frame.run, t.frame.context, versions}, ok
}
