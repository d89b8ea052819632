package jinja

import (
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// Unknown stands for a value that only a real node has. It is text, so it shows
// in whatever is built from it.
const Unknown = "__unknown__"

// Guide steers a render that is for no node in particular, to learn all that a
// template can write. What grains, pillar and opts lack is then [Unknown], and
// so is any expression that fails.
type Guide interface {
	// Start is called as a render begins.
	Start(Progress)
	// Branch decides a condition, whose value holds unless it is not certain.
	Branch(at Site, holds, certain bool) bool
	// Pick chooses one of n.
	Pick(at Site, n int) int
	// Failed is told of a template that could not be imported or included.
	Failed(*Error)
}

// Progress tells how far a guided render has come.
type Progress interface {
	Position() Position
	Site() Site
	Steps() int
}

// Site names a place in a template more cheaply than a [Position].
type Site struct {
	File   string
	Offset int
}

// Default returns what a lookup in a node's data gives, if it has a default.
// Text is either the default or unknown, as the guide picks once for all.
func Default(g Guide, fallback any) any {
	if _, isText := fallback.(string); fallback == nil || isText && g.Pick(Site{}, 2) == 1 {
		return Unknown
	}
	return fallback
}

func (r *run) Position() Position {
	at, _ := r.place.resolve()
	return at
}

func (r *run) Site() Site { return Site{r.place.file.Name, r.place.offset} }

// guidedDepth is the depth of calls past which nothing is guessed, so that
// recursion over unknown data ends.
const guidedDepth = 12

func isUnknown(v any) bool {
	text, ok := v.(string)
	return ok && text == Unknown
}

// isVague reports whether v is short text with an unknown part.
func isVague(v any) bool {
	text, ok := v.(string)
	return ok && len(text) < 256 && strings.Contains(text, Unknown)
}

// isOpen reports whether a node's own data may have more keys than m.
func (r *run) isOpen(m *value.Map) bool {
	globals := r.env.Globals
	return m.Len() == 0 || m == globals.Map("pillar") || m == globals.Map("grains") || m == globals.Map("opts")
}

// attempt runs code and returns what it raised, unless that was for a limit.
func (r *run) attempt(code func()) (raised *py.Error) {
	stack, calls, depth, out, spans := len(r.Stack), len(r.calls), r.Depth(), len(r.out), len(r.spans)
	defer func() {
		caught := recover()
		if raised, _ = caught.(*py.Error); caught != nil && (raised == nil || r.Exhausted()) {
			panic(caught)
		} else if caught != nil {
			r.Stack, r.calls, r.out, r.spans = r.Stack[:stack], r.calls[:calls], r.out[:out], r.spans[:spans]
			r.Unwind(depth)
		}
	}()
	code()
	return nil
}

// statement compiles a node. In a guided render, one that fails is passed over.
func (s *scope) statement(node syntax.Node) statement {
	plain := s.plainStatement(node)
	if !s.guided {
		return plain
	}
	return func(f *frame) (how flow) {
		raised := f.attempt(func() { how = plain(f) })
		if raised == nil {
			return how
		}
		switch n := node.(type) {
		case *syntax.Print:
			f.write(Unknown, n.Pos, stringSpan)
		case *syntax.Import, *syntax.Include, *syntax.Extends:
			f.env.Guide.Failed(f.place.blame(raised.Err))
		}
		return onward
	}
}

// condition compiles the test of an if, which a guide may overrule.
func (s *scope) condition(node syntax.Node) func(*frame) bool {
	if !s.guided {
		return s.truth(node)
	}
	x := s.subject(node)
	return func(f *frame) bool {
		before := f.doubts
		v := x(f)
		f.at(node.At())
		holds := !py.IsUndefined(v) && !isUnknown(v) && py.Truthy(v)
		if len(f.calls) > guidedDepth {
			return holds
		}
		return f.env.Guide.Branch(f.Site(), holds, f.doubts == before)
	}
}

// turns returns what a guided loop goes over. Data that is unknown, or that may
// be empty only here, gets one turn.
func (f *frame) turns(over any, hasElse bool) any {
	var items []any
	unknown := isVague(over) || f.attempt(func() { items = f.Items(over) }) != nil
	switch {
	case len(f.calls) > guidedDepth:
	case (hasElse || !unknown && len(items) == 0) && !f.env.Guide.Branch(f.Site(), len(items) > 0, !unknown):
		items = nil
	case len(items) == 0:
		items = []any{Unknown}
	}
	return value.Tuple(items)
}

// unpack splits a value among n targets.
func (f *frame) unpack(v any, n int) []any {
	if f.env.Guide == nil || !isUnknown(v) {
		return f.Unpack(v, n)
	}
	return each(make([]any, n), func(any) any { return Unknown })
}
