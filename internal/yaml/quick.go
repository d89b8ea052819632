package yaml

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// quick reads the plain YAML that nearly all states and pillar are written in
// straight into values, without tokens or a syntax tree. It gives up on any
// error, and on anchors, tags, "?" keys and scalars folded over several lines,
// all of which are left to the full parser. Tests hold the two to the same results.
type quick struct {
	text   string
	pos    int
	line   int   // where the current line starts
	stack  []any // the members of the collections being read
	depth  int
	values int
	failed bool
}

// loadQuick returns the data of text, or false if that takes the full parser.
func loadQuick(text string) (any, bool) {
	if len(text) > MaxBytes || !isOrdinary(text) {
		return nil, false
	}
	q := quick{text: text}
	q.skipBlank()
	if q.column() == 0 && strings.HasPrefix(text[q.pos:], "---\n") {
		q.pos += len("---")
		q.skipBlank()
	}
	v := q.block(-1)
	return v, !q.failed && q.pos == len(text)
}

// isOrdinary reports whether text is free of the characters that YAML forbids,
// and of every line break but LF.
func isOrdinary(text string) bool {
	for _, r := range text {
		if r >= ' ' && r <= '~' || r == '\n' || r == '\t' {
			continue
		}
		if r < 0xa0 || isBreak(r) || r == 0xfeff || r >= utf8.RuneError && r <= 0xffff {
			return false
		}
	}
	return true
}

// giveUp moves to the end of the text, where every loop stops.
func (q *quick) giveUp() { q.failed, q.pos = true, len(q.text) }

// at returns the byte at i. The end of the text reads as the end of a line.
func (q *quick) at(i int) byte {
	if i < len(q.text) {
		return q.text[i]
	}
	return '\n'
}

func (q *quick) blankAt(i int) bool { return q.at(i) == ' ' || q.at(i) == '\n' }

// atIndicator reports whether mark comes next, standing alone.
func (q *quick) atIndicator(mark byte) bool { return q.at(q.pos) == mark && q.blankAt(q.pos+1) }

// column counts from 0, and is -1 at the end of the text.
func (q *quick) column() int {
	if q.pos >= len(q.text) {
		return -1
	}
	return q.pos - q.line
}

func (q *quick) skipSpaces() {
	for q.at(q.pos) == ' ' {
		q.pos++
	}
}

// atLineEnd skips spaces and a comment, and reports whether the line ends there.
func (q *quick) atLineEnd() bool {
	if q.skipSpaces(); q.at(q.pos) == '#' {
		line, _, _ := strings.Cut(q.text[q.pos:], "\n")
		q.pos += len(line)
	}
	return q.at(q.pos) == '\n'
}

// skipBlank moves to the next token.
func (q *quick) skipBlank() {
	for q.atLineEnd() && q.pos < len(q.text) {
		q.pos++
		q.line = q.pos
	}
}

// block reads a value that starts a line or follows a dash, and is null unless
// it is indented further than its parent. It stops at the next token.
func (q *quick) block(parent int) any {
	indent, start := q.column(), q.pos
	switch {
	case indent <= parent:
		return nil
	case q.atIndicator('-'):
		return q.blockList(indent)
	case strings.IndexByte("[{|>", q.text[start]) >= 0:
		return q.inline(parent)
	}
	text, plain := q.scalar(false)
	if q.skipSpaces(); !q.atIndicator(':') {
		q.endLine()
		return q.resolve(text, plain)
	}
	q.pos = start
	return q.blockMap(indent)
}

// inline reads a value that may stand on its key's line. It stops at the next token.
func (q *quick) inline(parent int) any {
	if c := q.at(q.pos); c == '|' || c == '>' {
		text := q.blockScalar(parent)
		q.skipBlank()
		return text
	}
	v := q.flowValue(false)
	q.endLine()
	return v
}

func (q *quick) endLine() {
	if !q.atLineEnd() {
		q.giveUp()
	}
	q.skipBlank()
}

func (q *quick) blockList(indent int) any {
	base := q.open()
	for q.column() == indent && q.atIndicator('-') {
		q.pos++
		q.skipBlank()
		q.push(q.block(indent))
	}
	if q.column() > indent {
		q.giveUp()
	}
	return q.closeList(base)
}

func (q *quick) blockMap(indent int) any {
	base := q.open()
	for q.column() == indent {
		q.push(q.key(false))
		if !q.atLineEnd() {
			q.push(q.inline(indent))
		} else if q.skipBlank(); q.column() == indent && q.atIndicator('-') {
			q.push(q.blockList(indent))
		} else {
			q.push(q.block(indent))
		}
	}
	if q.column() > indent {
		q.giveUp()
	}
	return q.closeMap(base)
}

// key reads a key and its colon.
func (q *quick) key(inFlow bool) any {
	const longest = 1000 // parsers look no further than 1024 characters for the colon
	start := q.pos
	key := q.resolve(q.scalar(inFlow))
	q.skipSpaces()
	if q.at(q.pos) != ':' || !inFlow && !q.blankAt(q.pos+1) || q.pos-start > longest {
		q.giveUp()
	} else {
		q.pos++
	}
	return key
}

func (q *quick) flowValue(inFlow bool) any {
	switch q.at(q.pos) {
	case '[':
		return q.closeList(q.flowMembers(']'))
	case '{':
		return q.closeMap(q.flowMembers('}'))
	}
	return q.resolve(q.scalar(inFlow))
}

func (q *quick) flowMembers(end byte) (base int) {
	q.pos++
	base = q.open()
	for q.skipBlank(); !q.failed; q.skipBlank() {
		if q.at(q.pos) == end {
			q.pos++
			break
		}
		if end == '}' {
			q.push(q.key(true))
			q.skipBlank()
		}
		q.push(q.flowValue(true))
		if q.skipBlank(); q.at(q.pos) == ',' {
			q.pos++
		} else if q.at(q.pos) != end {
			q.giveUp()
		}
	}
	return base
}

func (q *quick) resolve(text string, plain bool) any {
	if !plain {
		return text
	}
	v, err := plainScalar(text)
	if err != nil {
		q.giveUp()
	}
	return v
}

// open begins a collection, and returns where its members will start.
func (q *quick) open() int {
	if q.depth++; q.depth > value.MaxDepth {
		q.giveUp()
	}
	return len(q.stack)
}

func (q *quick) push(v any) {
	if q.values++; q.values > value.MaxElements {
		q.giveUp() // and the full parser refuses it
	}
	q.stack = append(q.stack, v)
}

func (q *quick) pop(base int) []any {
	members := q.stack[base:]
	q.stack = q.stack[:base]
	q.depth--
	return members
}

func (q *quick) closeList(base int) any { return value.NewList(slices.Clone(q.pop(base))...) }

func (q *quick) closeMap(base int) any {
	members := q.pop(base)
	m := value.NewMap(len(members) / 2)
	for i := 0; i < len(members); i += 2 {
		m.Set(members[i], members[i+1])
	}
	if 2*m.Len() < len(members) {
		q.giveUp() // a key is repeated
	}
	return m
}
