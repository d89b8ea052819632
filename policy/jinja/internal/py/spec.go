package py

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// spec is a parsed format specification, of str.format or of the % operator.
type spec struct {
	fill             string
	align, sign      byte
	alternate, zero  bool
	width, precision int // precision is -1 if absent
	grouping, verb   byte
}

// scanner reads a format from left to right.
type scanner struct{ rest string }

// oneOf takes and returns the next byte if it is in set, and otherwise 0.
func (s *scanner) oneOf(set string) byte {
	if s.rest == "" || strings.IndexByte(set, s.rest[0]) < 0 {
		return 0
	}
	c := s.rest[0]
	s.rest = s.rest[1:]
	return c
}

func (s *scanner) count() int {
	n := 0
	for c := s.oneOf("0123456789"); c != 0; c = s.oneOf("0123456789") {
		n = Times(n, 10) + int(c-'0')
	}
	return n
}

func parseSpec(text string) spec {
	f, s := spec{precision: -1}, scanner{text}
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte("<>=^", text[size]) >= 0 {
		f.fill, s.rest = text[:size], text[size:]
	}
	f.align, f.sign = s.oneOf("<>=^"), s.oneOf("+- ")
	f.alternate, f.zero = s.oneOf("#") != 0, s.oneOf("0") != 0
	f.width, f.grouping = s.count(), s.oneOf(",_")
	if s.oneOf(".") != 0 {
		f.precision = s.count()
	}
	if f.verb = s.oneOf("bcdeEfFgGnosxX%"); s.rest != "" || f.grouping == ',' && strings.IndexByte("bcnoxX", f.verb) >= 0 {
		panic(Errorf("invalid format specifier %s", Brief(text)))
	}
	if f.zero && f.fill == "" {
		f.fill = "0"
	}
	return f
}

// Format is Python's format(v, text).
func (r *Run) Format(v any, text string) string {
	if text == "" {
		return r.Str(v)
	}
	f := parseSpec(text)
	s, isText := Text(v)
	n := BigInt(v)
	switch {
	case isText && (f.verb == 0 || f.verb == 's') && f.sign == 0 && f.grouping == 0 && !f.alternate && f.align != '=':
		return r.formatText(s, f)
	case n != nil && strings.IndexByte("\x00bcdnoxX", f.verb) >= 0 && f.precision < 0:
		return r.formatInt(n, f)
	case IsNumber(v) && strings.IndexByte("\x00eEfFgGn%", f.verb) >= 0 && (n == nil || f.verb != 0):
		return r.formatFloat(Float(v), f)
	}
	panic(TypeError("the format specifier '"+strings.ReplaceAll(text, "%", "%%")+"' does not suit a %s", v))
}

func (r *Run) formatText(s string, f spec) string {
	if f.precision >= 0 {
		s = r.Slice(s, nil, int64(f.precision), nil).(string)
	}
	if f.align == 0 {
		f.align = '<'
	}
	return r.pad("", s, f)
}

func (r *Run) pad(prefix, body string, f spec) string {
	gap := f.width - len(prefix) - utf8.RuneCountInString(body)
	if f.fill == "" {
		f.fill = " "
	}
	switch {
	case gap <= 0:
		return prefix + body
	case f.align == '<':
		return prefix + body + r.Repeat(f.fill, gap)
	case f.align == '^':
		return r.Repeat(f.fill, gap/2) + prefix + body + r.Repeat(f.fill, gap-gap/2)
	case f.align == '=':
		return prefix + r.Repeat(f.fill, gap) + body
	}
	return r.Repeat(f.fill, gap) + prefix + body
}

// formatNumber signs, groups and pads the digits and the tail that follows them.
func (r *Run) formatNumber(negative bool, prefix, digits, tail string, f spec) string {
	if negative {
		prefix = "-" + prefix
	} else if f.sign == '+' || f.sign == ' ' {
		prefix = string(f.sign) + prefix
	}
	if f.zero && f.align == 0 {
		f.align = '='
	}
	if f.grouping != 0 && digits != "" {
		size := 3
		if strings.IndexByte("boxX", f.verb) >= 0 {
			size = 4
		}
		if room := f.width - len(prefix) - len(tail); f.fill == "0" && f.align == '=' {
			digits = r.Repeat("0", room-(room-1)/(size+1)-len(digits)) + digits
		}
		digits = group(digits, size, f.grouping)
	}
	return r.pad(prefix, digits+tail, f)
}

func group(digits string, size int, separator byte) string {
	var b strings.Builder
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%size == 0 {
			b.WriteByte(separator)
		}
		b.WriteByte(digits[i])
	}
	return b.String()
}

func (r *Run) formatInt(n *big.Int, f spec) string {
	if f.verb == 'c' {
		if n.Sign() < 0 || n.Cmp(big.NewInt(utf8.MaxRune)) > 0 {
			panic(Errorf("no character has the code %v", n))
		}
		return r.pad("", string(rune(n.Int64())), f)
	}
	base, prefix := 10, ""
	if i := strings.IndexByte("boxX", f.verb); i >= 0 {
		if base = [...]int{2, 8, 16, 16}[i]; f.alternate {
			prefix = "0" + string(f.verb)
		}
	}
	digits := strings.TrimPrefix(n.Text(base), "-")
	if r.Step(len(digits) / 4); f.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return r.formatNumber(n.Sign() < 0, prefix, r.Repeat("0", f.precision-len(digits))+digits, "", f)
}

func (r *Run) formatFloat(x float64, f spec) string {
	r.Reserve(max(f.precision, 0))
	size, suffix := math.Abs(x), ""
	if f.verb == '%' {
		size, suffix, f.verb = size*100, "%", 'f'
	}
	text := floatText(size, f) + suffix
	if 'A' <= f.verb && f.verb <= 'Z' {
		text = strings.ToUpper(text)
	}
	tail := strings.TrimLeft(text, "0123456789")
	return r.formatNumber(math.Signbit(x) && !math.IsNaN(x), "", text[:len(text)-len(tail)], tail, f)
}

func floatText(x float64, f spec) string {
	if math.IsNaN(x) || math.IsInf(x, 0) || f.verb == 0 && f.precision < 0 {
		text := value.FormatFloat(x)
		if f.alternate && !strings.Contains(text, ".") {
			text = strings.Replace(text, "e", ".e", 1)
		}
		return text
	}
	precision, verb := f.precision, f.verb|0x20 // lower case
	if precision < 0 {
		precision = 6
	}
	general := verb != 'e' && verb != 'f'
	if general {
		verb, precision = generalForm(x, max(precision, 1), f.verb == 0)
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, verb, precision, 64), "e")
	switch {
	case f.alternate && precision == 0:
		digits += "."
	case general && !f.alternate && precision > 0:
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	switch {
	case exponent != "":
		return digits + "e" + exponent
	case f.verb == 0 && !strings.Contains(digits, "."):
		return digits + ".0"
	}
	return digits
}

// generalForm chooses how the g format shows x with so many significant digits.
func generalForm(x float64, significant int, needsPoint bool) (verb byte, precision int) {
	_, text, _ := strings.Cut(strconv.FormatFloat(x, 'e', significant-1, 64), "e")
	exponent, _ := strconv.Atoi(text)
	if exponent < -4 || exponent >= significant || needsPoint && exponent == significant-1 {
		return 'e', significant - 1
	}
	return 'f', significant - 1 - exponent
}
