package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// MaxText is the length at which [Repr] stops descending and writes "...".
// Shared references can make a small value's text exponentially long.
const MaxText = 64 << 20

const dateCode = 78

// Str is Python's str(v). Other packages' types take part as a fmt.Stringer.
func Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case fmt.Stringer:
		return v.String()
	}
	return Repr(v)
}

// Text is [Str], except that None is "".
func Text(v any) string {
	if v == nil {
		return ""
	}
	return Str(v)
}

// String gives a date as Python prints one, and other extensions as they came.
func (e Ext) String() string {
	t, err := time.Parse("20060102T15:04:05.000000", e.Data)
	switch {
	case e.Code != dateCode || err != nil:
		return e.Data
	case t.Nanosecond() == 0:
		return t.Format(time.DateTime)
	}
	return t.Format(time.DateTime + ".000000")
}

// Repr is Python's repr(v). Other packages' types take part through a method
// Repr() string.
func Repr(v any) string {
	var p printer
	p.repr(v)
	return p.String()
}

type printer struct {
	strings.Builder
	open []any // the lists and maps being printed
}

func (p *printer) repr(v any) {
	switch v := v.(type) {
	case nil:
		p.WriteString("None")
	case bool:
		if v {
			p.WriteString("True")
		} else {
			p.WriteString("False")
		}
	case int64:
		p.WriteString(strconv.FormatInt(v, 10))
	case float64:
		p.WriteString(FormatFloat(v))
	case string:
		p.quote(v, false)
	case []byte:
		p.WriteByte('b')
		p.quote(string(v), true)
	case *List:
		p.group(v, "[", "]", len(v.Items), func(i int) { p.repr(v.Items[i]) })
	case Tuple:
		end := ")"
		if len(v) == 1 {
			end = ",)"
		}
		p.group(nil, "(", end, len(v), func(i int) { p.repr(v[i]) })
	case *Map:
		p.group(v, "{", "}", v.Len(), func(i int) {
			p.repr(v.entries[i].key)
			p.WriteString(": ")
			p.repr(v.entries[i].value)
		})
	case interface{ Repr() string }:
		p.WriteString(v.Repr())
	default:
		fmt.Fprint(p, v)
	}
}

func (p *printer) group(self any, begin, end string, n int, item func(int)) {
	p.WriteString(begin)
	defer p.WriteString(end)
	if len(p.open) >= MaxDepth || self != nil && slices.Contains(p.open, self) {
		p.WriteString("...")
		return
	}
	p.open = append(p.open, self)
	for i := range n {
		if i > 0 {
			p.WriteString(", ")
		}
		if p.Len() > MaxText {
			p.WriteString("...")
			break
		}
		item(i)
	}
	p.open = p.open[:len(p.open)-1]
}

func (p *printer) quote(s string, raw bool) {
	mark := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		mark = '"'
	}
	p.WriteRune(mark)
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if s[0] >= utf8.RuneSelf && (raw || size == 1) {
			fmt.Fprintf(p, `\x%02x`, s[0])
			s = s[1:]
			continue
		}
		s = s[size:]
		p.escape(r, mark)
	}
	p.WriteRune(mark)
}

func (p *printer) escape(r, mark rune) {
	switch {
	case r == mark || r == '\\':
		p.WriteByte('\\')
		p.WriteRune(r)
	case r == '\n':
		p.WriteString(`\n`)
	case r == '\r':
		p.WriteString(`\r`)
	case r == '\t':
		p.WriteString(`\t`)
	case unicode.IsPrint(r):
		p.WriteRune(r)
	case r < 0x100:
		fmt.Fprintf(p, `\x%02x`, r)
	case r < 0x10000:
		fmt.Fprintf(p, `\u%04x`, r)
	default:
		fmt.Fprintf(p, `\U%08x`, r)
	}
}

// FormatFloat is Python's repr of a float.
func FormatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// IsSpace is Python's str.isspace, which has four separators more than Go's.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }
