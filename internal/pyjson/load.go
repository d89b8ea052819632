// Package pyjson reads and writes JSON as Python's json module does: keys keep
// their order, integers have any size, NaN and Infinity are numbers, and the
// text that [Dump] writes is the same byte for byte.
package pyjson

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// maxDigits is Python's limit on the length of an integer's text.
const maxDigits = 4300

// Error is a syntax error. Lines and columns count characters, from 1.
type Error struct {
	Line, Column int
	Msg          string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: line %d column %d", e.Msg, e.Line, e.Column)
}

// Load is json.loads. Its error is an [*Error].
func Load(text string) (any, error) {
	r := reader{text: text}
	v, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if r.peek(); r.pos < len(text) {
		return nil, r.fail("Extra data")
	}
	return v, nil
}

// LoadFirst reads the first of several values, and returns the text after it.
func LoadFirst(text string) (v any, rest string, err error) {
	r := reader{text: text}
	if v, err = r.value(0); err != nil {
		return nil, text, err
	}
	return v, text[r.pos:], nil
}

type reader struct {
	text   string
	pos    int
	values int
}

func (r *reader) fail(msg string) error {
	before := r.text[:r.pos]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Msg: msg}
}

// peek skips white space and returns the next byte, or 0 at the end.
func (r *reader) peek() byte {
	for ; r.pos < len(r.text); r.pos++ {
		if c := r.text[r.pos]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// accept consumes the next token if it is word.
func (r *reader) accept(word string) bool {
	if r.peek() != word[0] || !strings.HasPrefix(r.text[r.pos:], word) {
		return false
	}
	r.pos += len(word)
	return true
}

func (r *reader) value(depth int) (any, error) {
	switch r.values++; {
	case r.values > value.MaxElements:
		return nil, r.fail(fmt.Sprintf("more than %d values; split the data", value.MaxElements))
	case depth > value.MaxDepth:
		return nil, r.fail(value.ErrTooDeep.Error())
	case r.peek() == '"':
		return r.string()
	case r.accept("{"):
		return r.object(depth)
	case r.accept("["):
		return r.array(depth)
	case r.accept("true"):
		return true, nil
	case r.accept("false"):
		return false, nil
	case r.accept("null"):
		return nil, nil
	case r.accept("NaN"):
		return math.NaN(), nil
	case r.accept("Infinity"):
		return math.Inf(1), nil
	case r.accept("-Infinity"):
		return math.Inf(-1), nil
	}
	return r.number()
}

func (r *reader) object(depth int) (any, error) {
	m := &value.Map{}
	for first := true; !r.accept("}"); first = false {
		if !first && !r.accept(",") {
			return nil, r.fail("Expecting ',' delimiter")
		}
		if r.peek() != '"' {
			return nil, r.fail("Expecting property name enclosed in double quotes")
		}
		key, err := r.string()
		if err != nil {
			return nil, err
		}
		if !r.accept(":") {
			return nil, r.fail("Expecting ':' delimiter")
		}
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		m.Set(key, item)
	}
	return m, nil
}

func (r *reader) array(depth int) (any, error) {
	l := &value.List{}
	for !r.accept("]") {
		if len(l.Items) > 0 && !r.accept(",") {
			return nil, r.fail("Expecting ',' delimiter")
		}
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		l.Items = append(l.Items, item)
	}
	return l, nil
}

// digitsEnd returns the end of the run of digits that starts at i.
func (r *reader) digitsEnd(i int) int {
	for i < len(r.text) && '0' <= r.text[i] && r.text[i] <= '9' {
		i++
	}
	return i
}

// skipOne returns i+1 if the byte at i is in set, and else i.
func (r *reader) skipOne(i int, set string) int {
	if i < len(r.text) && strings.IndexByte(set, r.text[i]) >= 0 {
		return i + 1
	}
	return i
}

func (r *reader) number() (any, error) {
	first := r.skipOne(r.pos, "-")
	whole := r.skipOne(first, "0")
	if whole == first {
		whole = r.digitsEnd(first)
	}
	if whole == first {
		return nil, r.fail("Expecting value")
	}
	end := whole
	if i := r.skipOne(end, "."); i > end && r.digitsEnd(i) > i {
		end = r.digitsEnd(i)
	}
	if i := r.skipOne(end, "eE"); i > end {
		if i = r.skipOne(i, "+-"); r.digitsEnd(i) > i {
			end = r.digitsEnd(i)
		}
	}
	if end == whole && whole-first > maxDigits {
		return nil, r.fail(fmt.Sprintf("Integer has more than %d digits", maxDigits))
	}
	text := r.text[r.pos:end]
	r.pos = end
	if end > whole {
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinite, as in Python
		return f, nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	n, _ := new(big.Int).SetString(text, 10)
	return n, nil
}

func (r *reader) string() (string, error) {
	start := r.pos
	var decoded []byte // the text up to from, once there has been an escape
	from := start + 1
	for r.pos = from; r.pos < len(r.text); {
		switch c := r.text[r.pos]; {
		case c == '"':
			rest := r.text[from:r.pos]
			r.pos++
			if decoded == nil {
				return rest, nil
			}
			return string(append(decoded, rest...)), nil
		case c < ' ':
			return "", r.fail("Invalid control character at")
		case c == '\\' && r.pos+1 < len(r.text):
			decoded = append(decoded, r.text[from:r.pos]...)
			char, err := r.escape()
			if err != nil {
				return "", err
			}
			decoded, from = utf8.AppendRune(decoded, char), r.pos
		default:
			r.pos++
		}
	}
	r.pos = start
	return "", r.fail("Unterminated string starting at")
}

// escape reads one escape, or a surrogate pair of them. Half a pair becomes U+FFFD.
func (r *reader) escape() (rune, error) {
	if i := strings.IndexByte(`"\/bfnrt`, r.text[r.pos+1]); i >= 0 {
		r.pos += 2
		return rune("\"\\/\b\f\n\r\t"[i]), nil
	}
	if r.text[r.pos+1] != 'u' {
		return 0, r.fail(`Invalid \escape`)
	}
	char, ok := r.codeUnit()
	if !ok {
		r.pos++
		return 0, r.fail(`Invalid \uXXXX escape`)
	}
	r.pos += len(`\uXXXX`)
	if low, ok := r.codeUnit(); ok {
		if pair := utf16.DecodeRune(char, low); pair != utf8.RuneError {
			r.pos += len(`\uXXXX`)
			return pair, nil
		}
	}
	return char, nil
}

func (r *reader) codeUnit() (rune, bool) {
	digits, ok := strings.CutPrefix(r.text[r.pos:], `\u`)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(n), err == nil
}
