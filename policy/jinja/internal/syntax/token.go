package syntax

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

const decimal = "0123456789"

// maxDigits is Python's limit on the length of an integer's text.
const maxDigits = 4300

// token reads one token inside a tag, and returns the closing brackets now due.
func (l *lexer) token(brackets []byte) []byte {
	at := l.pos
	r, _ := utf8.DecodeRuneInString(l.src[at:])
	switch {
	case '0' <= r && r <= '9':
		l.number()
		l.emit(kindNumber, at, l.src[at:l.pos])
	case r == '_' || unicode.IsLetter(r):
		l.pos = len(l.src) - len(strings.TrimLeftFunc(l.src[at:], inName))
		l.emit(kindName, at, l.src[at:l.pos])
	case r == '"' || r == '\'':
		l.emit(kindString, at, l.quoted())
	case l.take("//") || l.take("**") || l.take("==") || l.take("!=") || l.take(">=") || l.take("<="):
		l.emit(kindOperator, at, l.src[at:l.pos])
	case strings.ContainsRune("+-/*%~[](){}><=.:|,;", r):
		l.pos++
		l.emit(kindOperator, at, l.src[at:l.pos])
		return balance(brackets, byte(r), at)
	case r == '$':
		fail(at, "unexpected character %q%s", r, notJinja)
	case strings.ContainsRune("“”‘’", r):
		fail(at, "unexpected character %q; use straight quotes", r)
	case strings.ContainsRune("&!", r):
		fail(at, "unexpected character %q; Jinja's operators are and, or and not", r)
	default:
		fail(at, "unexpected character %q", r)
	}
	return brackets
}

func inName(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

func balance(due []byte, c byte, at int) []byte {
	if i := strings.IndexByte("([{", c); i >= 0 {
		return append(due, ")]}"[i])
	}
	switch {
	case strings.IndexByte(")]}", c) < 0:
		return due
	case len(due) == 0:
		fail(at, "unexpected '%c'", c)
	case due[len(due)-1] != c:
		fail(at, "unexpected '%c', expected '%c'", c, due[len(due)-1])
	}
	return due[:len(due)-1]
}

// digits reads a prefix and then digits with single underscores between them,
// or else nothing.
func (l *lexer) digits(prefixSize int, set string) bool {
	in := func(i int) bool { return i < len(l.src) && strings.IndexByte(set, l.src[i]) >= 0 }
	i := l.pos + prefixSize
	if !in(i) {
		return false
	}
	for in(i) || in(i+1) && l.src[i] == '_' {
		i++
	}
	l.pos = i
	return true
}

func (l *lexer) peekLower(offset int) byte {
	if l.pos+offset >= len(l.src) {
		return 0
	}
	return byte(unicode.ToLower(rune(l.src[l.pos+offset])))
}

func (l *lexer) number() {
	at := l.pos
	if i := strings.IndexByte("box", l.peekLower(1)); i >= 0 && l.src[at] == '0' &&
		l.digits(2, [...]string{"01", "01234567", decimal + "abcdefABCDEF"}[i]) {
		return
	}
	l.digits(0, decimal)
	whole := l.pos
	if l.src[at-1] != '.' { // x.0.1 is two subscripts
		if l.peekLower(0) == '.' {
			l.digits(1, decimal)
		}
		if sign := l.peekLower(1); l.peekLower(0) == 'e' && !l.digits(1, decimal) && (sign == '+' || sign == '-') {
			l.digits(2, decimal)
		}
	}
	if text := l.src[at:l.pos]; l.pos == whole && text[0] == '0' && strings.Trim(text, "0_") != "" {
		fail(at, "a number cannot start with 0; write '%s' in quotes", text)
	}
}

func numberValue(t token) any {
	if len(t.text) > maxDigits {
		fail(t.pos, "a number has more than %d digits", maxDigits)
	}
	text := strings.ReplaceAll(t.text, "_", "")
	if n, ok := new(big.Int).SetString(text, 0); ok {
		return value.Int(n)
	}
	f, _ := strconv.ParseFloat(text, 64) // too large a one is infinite, as in Python
	return f
}

// quoted reads a string literal, and returns its value.
func (l *lexer) quoted() string {
	at := l.pos
	for l.pos++; l.pos < len(l.src); l.pos++ {
		switch l.src[l.pos] {
		case '\\':
			l.pos++
		case l.src[at]:
			l.pos++
			return unescape(strings.ReplaceAll(l.src[at+1:l.pos-1], "\n", l.Newline), at)
		}
	}
	fail(at, "this string is never closed")
	return ""
}

// unescape applies Python's escapes. An unknown one keeps its backslash.
func unescape(s string, at int) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for {
		text, rest, found := strings.Cut(s, `\`)
		if b.WriteString(text); !found {
			return b.String()
		}
		text, size := escape(rest, at)
		b.WriteString(text)
		s = rest[size:]
	}
}

func escape(s string, at int) (text string, size int) {
	if i := strings.IndexByte(`abfnrtv\'"`, s[0]); i >= 0 {
		return "\a\b\f\n\r\t\v\\'\""[i : i+1], 1
	}
	if i := strings.IndexByte("xuU", s[0]); i >= 0 {
		size = 1 + 2<<i
		n, err := strconv.ParseUint(s[1:min(size, len(s))], 16, 32)
		if err != nil || size > len(s) || n > unicode.MaxRune {
			fail(at, `truncated \%c escape; write \\ for a backslash`, s[0])
		}
		return string(rune(n)), size
	}
	head := s[:min(3, len(s))]
	if size = len(head) - len(strings.TrimLeft(head, "01234567")); size > 0 {
		n, _ := strconv.ParseUint(s[:size], 8, 16)
		return string(rune(n)), size
	}
	switch s[0] {
	case '\n':
		return "", 1
	case 'N':
		fail(at, `the \N escape is not supported; write \u and the code, or \\ for a backslash`)
	}
	return `\`, 0
}
