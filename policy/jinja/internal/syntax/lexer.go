package syntax

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Options are the settings of a Jinja environment that change how a template
// is read. An empty string means Jinja's default.
type Options struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	LineStatement, LineComment string
	// Newline is written for each line end in literal text.
	Newline                                       string
	TrimBlocks, LstripBlocks, KeepTrailingNewline bool
}

func (o Options) withDefaults() Options {
	o.BlockStart, o.BlockEnd = cmp.Or(o.BlockStart, "{%"), cmp.Or(o.BlockEnd, "%}")
	o.VariableStart, o.VariableEnd = cmp.Or(o.VariableStart, "{{"), cmp.Or(o.VariableEnd, "}}")
	o.CommentStart, o.CommentEnd = cmp.Or(o.CommentStart, "{#"), cmp.Or(o.CommentEnd, "#}")
	o.Newline = cmp.Or(o.Newline, "\n")
	return o
}

// Error is a syntax error.
type Error struct {
	Pos     Pos
	Message string
}

func (e *Error) Error() string { return e.Message }

// fail abandons the parse; [Parse] recovers.
func fail[P ~int | ~int32](at P, format string, args ...any) {
	panic(&Error{Pos(at), fmt.Sprintf(format, args...)})
}

type kind uint8

const (
	kindEOF kind = iota
	kindText
	kindPrintBegin
	kindPrintEnd
	kindTagBegin
	kindTagEnd
	kindName
	kindOperator
	kindString
	kindNumber
)

type token struct {
	kind kind
	pos  Pos
	text string
}

// opener is a delimiter that ends literal text.
type opener int

const (
	openBlock opener = iota
	openVariable
	openComment
	openLineStatement
	openLineComment
	openers
)

type lexer struct {
	Options
	src    string
	pos    int
	tokens []token
	// ahead is where each delimiter next occurs, so that none is searched for twice.
	ahead [openers]int
}

func lex(src string, o Options) []token {
	if !o.KeepTrailingNewline {
		src = strings.TrimSuffix(src, "\n")
	}
	l := lexer{Options: o.withDefaults(), src: src, ahead: [openers]int{-1, -1, -1, -1, -1}}
	for l.pos < len(src) {
		l.section()
	}
	return append(l.tokens, token{kindEOF, Pos(len(src)), ""})
}

func (l *lexer) emit(k kind, at int, text string) {
	if len(l.tokens) >= MaxTokens {
		fail(at, "the template has more than %d tokens; split it up", MaxTokens)
	}
	l.tokens = append(l.tokens, token{k, Pos(at), text})
}

func (l *lexer) take(prefix string) bool {
	found := strings.HasPrefix(l.src[l.pos:], prefix)
	if found {
		l.pos += len(prefix)
	}
	return found
}

func (l *lexer) skipSpace() {
	l.pos = len(l.src) - len(strings.TrimLeftFunc(l.src[l.pos:], value.IsSpace))
}

func (l *lexer) delimiter(o opener) string {
	return [...]string{l.BlockStart, l.VariableStart, l.CommentStart, l.LineStatement, l.LineComment}[o]
}

// find returns where a delimiter next occurs, or the end of the source. The
// prefix of a line statement or comment counts from the blanks before it.
func (l *lexer) find(o opener) int {
	delimiter := l.delimiter(o)
	for from := l.pos; l.ahead[o] < l.pos; {
		i := strings.Index(l.src[from:], delimiter)
		if i < 0 || delimiter == "" {
			l.ahead[o] = len(l.src)
			break
		}
		from += i
		before := l.src[:from]
		if o >= openLineStatement {
			before = strings.TrimRight(before, " \t\v")
		}
		if o != openLineStatement || endsLine(before) {
			l.ahead[o] = len(before)
		}
		from++
	}
	return l.ahead[o]
}

func endsLine(s string) bool { return s == "" || s[len(s)-1] == '\n' }

// section reads literal text and the tag that follows it.
func (l *lexer) section() {
	which, at := openBlock, l.find(openBlock)
	for o := openVariable; o < openers; o++ {
		if i := l.find(o); i < at || i == at && len(l.delimiter(o)) > len(l.delimiter(which)) {
			which, at = o, i
		}
	}
	from := l.pos
	if l.pos = at; at == len(l.src) {
		l.text(from, l.src[from:])
		return
	}
	l.pos += strings.Index(l.src[at:], l.delimiter(which)) + len(l.delimiter(which))
	l.text(from, l.trimBefore(from, at, which))
	switch which {
	case openComment:
		l.comment(at)
	case openLineComment:
		line, _, _ := strings.Cut(l.src[l.pos:], "\n")
		l.pos += len(line)
	case openVariable:
		l.tag(at, kindPrintBegin, kindPrintEnd, l.endVariable)
	case openLineStatement:
		l.tag(at, kindTagBegin, kindTagEnd, l.endLine)
	default:
		if !l.raw(at) {
			l.tag(at, kindTagBegin, kindTagEnd, l.endBlock)
		}
	}
}

// trimBefore reads a tag's sign, and returns what is left of the text before it.
func (l *lexer) trimBefore(from, to int, which opener) string {
	text := l.src[from:to]
	switch {
	case l.take("-"):
		return strings.TrimRightFunc(text, value.IsSpace)
	case l.take("+") || !l.LstripBlocks || which == openVariable || which >= openLineStatement:
		return text
	}
	trimmed := strings.TrimRightFunc(text, func(r rune) bool { return r != '\n' && value.IsSpace(r) })
	if endsLine(l.src[:from+len(trimmed)]) {
		return trimmed
	}
	return text
}

func (l *lexer) text(at int, text string) {
	if text != "" {
		l.emit(kindText, at, strings.ReplaceAll(text, "\n", l.Newline))
	}
}

// end reads the closing delimiter of a block or a comment, if it is next.
func (l *lexer) end(delimiter string) bool {
	from := l.pos
	strip := l.take("-")
	keep := !strip && l.take("+")
	switch {
	case !l.take(delimiter):
		l.pos = from
		return false
	case strip:
		l.skipSpace()
	case !keep && l.TrimBlocks:
		l.take("\n")
	}
	return true
}

func (l *lexer) endBlock() bool { return l.end(l.BlockEnd) }

func (l *lexer) endVariable() bool {
	return l.take(l.VariableEnd) || l.src[l.pos] == '-' && l.end(l.VariableEnd)
}

// endLine reads the end of a line statement, and the blank lines after it.
func (l *lexer) endLine() bool {
	from := l.pos
	if l.skipSpace(); l.pos == len(l.src) {
		return true
	}
	l.pos = from + strings.LastIndexByte(l.src[from:l.pos], '\n') + 1
	return l.pos > from
}

func (l *lexer) comment(at int) {
	i := strings.Index(l.src[l.pos:], l.CommentEnd)
	if i < 0 && strings.HasSuffix(l.src[:at], "$") {
		fail(at, "this opens a comment that is never closed%s", notJinja)
	} else if i < 0 {
		fail(at, "this comment is never closed; end it with %s", l.CommentEnd)
	}
	if l.pos += i; i > 0 && (l.src[l.pos-1] == '-' || l.src[l.pos-1] == '+') {
		l.pos--
	}
	if !l.end(l.CommentEnd) {
		fail(at, "this comment does not end in %s", l.CommentEnd)
	}
}

// word reads a tag that holds only name, up to its closing delimiter.
func (l *lexer) word(name string) bool {
	l.skipSpace()
	found := l.take(name)
	l.skipSpace()
	return found
}

// raw reads a raw block, if that is what the tag at the position opens.
func (l *lexer) raw(at int) bool {
	from := l.pos
	if !l.word("raw") || !l.take(l.BlockEnd) && !l.endBlock() {
		l.pos = from
		return false
	}
	from = l.pos
	for search := from; ; search++ {
		i := strings.Index(l.src[search:], l.BlockStart)
		if i < 0 {
			fail(at, "this raw block is never closed; end it with endraw")
		}
		search += i
		l.pos = search + len(l.BlockStart)
		if text := l.trimBefore(from, search, openBlock); l.word("endraw") && l.endBlock() {
			l.text(from, text)
			return true
		}
	}
}

// tag reads the tokens of one tag. Inside brackets, nothing ends it.
func (l *lexer) tag(at int, begin, end kind, closed func() bool) {
	l.emit(begin, at, "")
	var brackets []byte
	for l.pos < len(l.src) {
		from := l.pos
		if len(brackets) == 0 && closed() {
			l.emit(end, from, "")
			return
		}
		if l.skipSpace(); l.pos == from {
			brackets = l.token(brackets)
		}
	}
	if l.LineStatement == "" || !strings.HasPrefix(strings.TrimLeft(l.src[at:], " \t\v"), l.LineStatement) {
		fail(at, "this tag is never closed")
	}
	l.emit(end, l.pos, "")
}
