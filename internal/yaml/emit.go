package yaml

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// maxSimpleKey is the length in bytes above which a key is written after "?".
const maxSimpleKey = 128

// emitter lays elements out by libyaml's rules.
type emitter struct {
	Options
	out       strings.Builder
	column    int
	margin    int  // the indentation of the current collection; -1 outside any
	flowDepth int  // the number of open brackets
	spaced    bool // the next token needs no space before it
	indenting bool // the line holds only indentation and block indicators so far
}

// role is what an element is to its parent.
type role int

const (
	roleItem      role = iota // also the root
	roleMember                // a map's value, or its key after "?"
	roleSimpleKey             // must stay on one line
)

func emit(root *element, o Options) (string, error) {
	if o.Indent < 2 || o.Indent > 9 {
		o.Indent = 2
	}
	if o.Width < 0 {
		o.Width = math.MaxInt
	} else if o.Width <= 2*o.Indent {
		o.Width = 80
	}
	e := emitter{Options: o, margin: -1, spaced: true, indenting: true}
	if o.ExplicitStart {
		e.token("---")
	}
	e.element(root, roleItem)
	e.margin = 0
	e.indent()
	if o.ExplicitEnd {
		e.out.WriteString("...\n")
	}
	if e.full() {
		return "", fmt.Errorf("YAML text is larger than %d MiB", value.MaxText>>20)
	}
	return e.out.String(), nil
}

func (e *emitter) full() bool { return e.out.Len() > value.MaxText }

// attach writes ASCII text straight after what came before.
func (e *emitter) attach(text string) {
	e.out.WriteString(text)
	e.column += len(text)
	e.spaced, e.indenting = false, false
}

// token writes ASCII text, after a space unless there is one.
func (e *emitter) token(text string) {
	if !e.spaced {
		e.attach(" ")
	}
	e.attach(text)
}

// blockIndicator starts a line with "-", "?" or ":", which count as indentation.
func (e *emitter) blockIndicator(mark string) {
	e.indent()
	e.token(mark)
	e.indenting = true
}

func (e *emitter) newline() {
	e.out.WriteByte('\n')
	e.column = 0
}

// indent moves to the margin, on a new line unless this one is still empty.
func (e *emitter) indent() {
	if !e.indenting || e.column > e.margin || e.column == e.margin && !e.spaced {
		e.newline()
	}
	for ; e.column < e.margin && !e.full(); e.column++ {
		e.out.WriteByte(' ')
	}
	e.spaced, e.indenting = true, true
}

func (e *emitter) element(el *element, r role) {
	if e.full() {
		return
	}
	if el.written {
		e.token("*" + el.anchor)
		return
	}
	if el.anchor != "" {
		e.token("&" + el.anchor)
		el.written = true
	}
	outer := e.margin
	inner := max(outer, 0) + e.Indent
	switch {
	case el.shape == shapeScalar:
		e.margin = inner
		e.scalar(el, r == roleSimpleKey)
	case el.flow || e.flowDepth > 0 || len(el.children) == 0:
		e.margin = inner
		e.flowCollection(el)
	default:
		if outer < 0 {
			e.margin = 0
		} else if el.shape == shapeMap || r != roleMember || e.indenting {
			e.margin = inner // a list under a key stays level with it
		}
		e.blockCollection(el)
	}
	e.margin = outer
}

func (e *emitter) flowCollection(el *element) {
	begin, end, step := "[", "]", 1
	if el.shape == shapeMap {
		begin, end, step = "{", "}", 2
	}
	e.token(begin)
	e.spaced = true
	e.flowDepth++
	for i := 0; i < len(el.children); i += step {
		if i > 0 {
			e.attach(",")
		}
		e.foldIfLong()
		if el.shape == shapeMap {
			e.flowKey(el.children[i])
		}
		e.element(el.children[i+step-1], roleItem)
	}
	e.flowDepth--
	e.attach(end)
}

func (e *emitter) foldIfLong() {
	if e.column > e.Width {
		e.indent()
	}
}

func (e *emitter) flowKey(key *element) {
	if isSimpleKey(key) {
		e.element(key, roleSimpleKey)
		e.attach(":")
		return
	}
	e.token("?")
	e.element(key, roleMember)
	e.foldIfLong()
	e.token(":")
}

func (e *emitter) blockCollection(el *element) {
	if el.shape == shapeList {
		for _, item := range el.children {
			e.blockIndicator("-")
			e.element(item, roleItem)
		}
		return
	}
	for pair := range slices.Chunk(el.children, 2) {
		if isSimpleKey(pair[0]) {
			e.indent()
			e.element(pair[0], roleSimpleKey)
			e.attach(":")
		} else {
			e.blockIndicator("?")
			e.element(pair[0], roleMember)
			e.blockIndicator(":")
		}
		e.element(pair[1], roleMember)
	}
}

func isSimpleKey(key *element) bool {
	return len(key.children) == 0 && len(key.text) <= maxSimpleKey && !strings.ContainsFunc(key.text, isBreak)
}
