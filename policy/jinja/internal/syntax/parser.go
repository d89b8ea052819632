package syntax

import (
	"slices"
	"strings"
)

// Limits on a template: its bytes, its tokens, and the depth of its tree.
const (
	MaxSource = 16 << 20
	MaxTokens = 1 << 20
	MaxDepth  = 250
)

// Parse reads src, whose lines must end in "\n" alone. A failure is an [*Error].
func Parse(src string, options Options) (body []Node, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	if len(src) > MaxSource {
		fail(0, "the template is larger than %d MiB", MaxSource>>20)
	}
	p := parser{tokens: lex(src, options)}
	p.token = p.tokens[0]
	return p.statements(token{}), nil
}

type parser struct {
	token  // the current one
	tokens []token
	index  int
	depth  int
}

func (p *parser) peek() token { return p.tokens[min(p.index+1, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.token
	p.token = p.peek()
	p.index++
	return t
}

// is reports whether the token is the given name or operator.
func (t token) is(text string) bool {
	return t.text == text && (t.kind == kindName || t.kind == kindOperator)
}

func (t token) isAny(texts ...string) bool { return slices.ContainsFunc(texts, t.is) }

func (t token) String() string {
	switch t.kind {
	case kindEOF:
		return "the end of the template"
	case kindPrintEnd, kindTagEnd:
		return "the end of the tag"
	case kindString:
		return "a string"
	}
	return "'" + t.text + "'"
}

func (p *parser) skip(text string) bool {
	found := p.is(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.skip(text) {
		fail(p.pos, "expected '%s', got %v", text, p.token)
	}
}

func (p *parser) expectKind(k kind, what string) token {
	if p.kind != k {
		fail(p.pos, "expected %s, got %v", what, p.token)
	}
	return p.next()
}

func (p *parser) name() token { return p.expectKind(kindName, "a name") }

// deepen counts one more level of the tree, and returns the depth before.
func (p *parser) deepen() int {
	if p.depth++; p.depth > MaxDepth {
		fail(p.pos, "the template is nested more than %d levels deep", MaxDepth)
	}
	return p.depth - 1
}

func (p *parser) restore(depth int) { p.depth = depth }

// body ends the tag that opened, and reads up to the name of one of the ends.
func (p *parser) body(opened token, ends ...string) []Node {
	p.skip(":")
	p.expectKind(kindTagEnd, "the end of the tag")
	return p.statements(opened, ends...)
}

// closedBody is body for a tag with one end, whose name it reads too.
func (p *parser) closedBody(opened token, end string) []Node {
	body := p.body(opened, end)
	p.next()
	return body
}

func (p *parser) statements(opened token, ends ...string) []Node {
	defer p.restore(p.deepen())
	var body []Node
	for {
		switch t := p.next(); t.kind {
		case kindText:
			body = append(body, &Text{t.pos, t.text})
		case kindPrintBegin:
			body = append(body, &Print{Pos: t.pos, X: p.tuple(p.expression, false)})
			p.expectKind(kindPrintEnd, "the end of the print statement")
		case kindTagBegin:
			if p.isAny(ends...) {
				return body
			}
			tag := p.expectKind(kindName, "the name of a tag")
			nodes, known := p.tag(tag)
			if !known && len(ends) > 0 {
				fail(tag.pos, "unknown tag %v; the open %v block expects %s", tag, opened, strings.Join(ends, " or "))
			} else if !known {
				fail(tag.pos, "unknown tag %v", tag)
			}
			body = append(body, nodes...)
			p.expectKind(kindTagEnd, "the end of the tag")
		default:
			if len(ends) > 0 {
				fail(opened.pos, "this %v block is never closed; end it with %s", opened, ends[len(ends)-1])
			}
			return body
		}
	}
}
