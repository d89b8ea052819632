package py

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// percentFormat is one use of the % operator on a string.
type percentFormat struct {
	scanner
	run     *Run
	operand any
	args    []any
	escape  bool
}

func (r *Run) percent(format string, operand any, escape bool) string {
	p := percentFormat{scanner{format}, r, operand, []any{operand}, escape}
	if TypeName(operand) == "tuple" {
		p.args = r.Items(operand)
	}
	var b strings.Builder
	for more := true; more; {
		var text string
		text, p.rest, more = strings.Cut(p.rest, "%")
		if b.WriteString(text); more {
			b.WriteString(p.conversion())
		}
		r.Step(1)
		r.FitText(b.Len())
	}
	switch operand.(type) {
	case *value.Map, *value.List, *Undefined: // Python takes these for mappings, which may go unused
	default:
		if len(p.args) > 0 {
			panic(Errorf("not all arguments converted during string formatting"))
		}
	}
	return r.Made(b.String())
}

func (p *percentFormat) next() any {
	if len(p.args) == 0 {
		panic(Errorf("not enough arguments for format string"))
	}
	v := p.args[0]
	p.args = p.args[1:]
	return v
}

func (p *percentFormat) size() int {
	if p.oneOf("*") == 0 {
		return p.count()
	}
	return bound(p.next(), 0)
}

func (p *percentFormat) named() {
	var name string
	name, p.rest, _ = strings.Cut(p.rest, ")")
	v, ok := p.run.Subscript(p.operand, name)
	if !ok {
		panic(Errorf("the format needs a dict with the key %s", Brief(name)))
	}
	p.args = []any{v}
}

func (p *percentFormat) conversion() string {
	if p.oneOf("%") != 0 {
		return "%"
	}
	if p.oneOf("(") != 0 {
		p.named()
	}
	flags := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "#0- +"))]
	p.rest = p.rest[len(flags):]
	has := func(flag byte) bool { return strings.IndexByte(flags, flag) >= 0 }
	f := spec{align: '>', alternate: has('#'), width: p.size(), precision: -1}
	if p.oneOf(".") != 0 {
		f.precision = max(p.size(), 0)
	}
	p.oneOf("hlL")
	if f.verb = p.oneOf("sracdiuoxXeEfFgG"); f.verb == 0 {
		panic(Errorf("unsupported or incomplete format after %%; write %%%% for a percent sign"))
	}
	if has('+') {
		f.sign = '+'
	} else if has(' ') {
		f.sign = ' '
	}
	if has('-') || f.width < 0 {
		f.align, f.width = '<', max(f.width, -f.width)
	} else if has('0') && strings.IndexByte("srac", f.verb) < 0 {
		f.align, f.fill = '=', "0"
	}
	return p.apply(p.next(), f)
}

func (p *percentFormat) apply(v any, f spec) string {
	r := p.run
	switch f.verb {
	case 's', 'r', 'a':
		text := r.convert(v, f.verb)
		if _, safe := v.(Markup); p.escape && !safe {
			text = string(r.Escape(text))
		}
		return r.formatText(text, f)
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return r.formatFloat(Float(v), f)
	case 'c':
		if s, ok := Text(v); ok && r.Len(s) == 1 {
			return r.pad("", s, f)
		}
	case 'd', 'i', 'u':
		if _, ok := v.(float64); ok {
			v, _ = ToInt(v)
		}
	}
	n := BigInt(v)
	if n == nil {
		panic(TypeError("%%"+string(f.verb)+" format: an integer is required, not %s", v))
	}
	return r.formatInt(n, f)
}

// braceFormat is one call of str.format.
type braceFormat struct {
	run      *Run
	args     []any
	kwargs   *value.Map
	escape   bool
	auto     int // the next automatic index
	numbered bool
}

func (f *braceFormat) expand(format string, depth int) string {
	var b strings.Builder
	for {
		i := strings.IndexAny(format, "{}")
		if i < 0 {
			return f.run.Made(b.String() + format)
		}
		b.WriteString(format[:i])
		if format = format[i:]; len(format) > 1 && format[0] == format[1] {
			b.WriteByte(format[0])
			format = format[2:]
			continue
		}
		end := closingBrace(format)
		if end < 0 || depth > 1 {
			panic(Errorf("unmatched '%c' in format string; double it to write a brace", format[0]))
		}
		b.WriteString(f.field(format[1:end], depth))
		format = format[end+1:]
		f.run.Step(1)
		f.run.FitText(b.Len())
	}
}

func closingBrace(s string) int {
	open := 0
	for i := 0; i < len(s) && s[0] == '{'; i++ {
		switch s[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

// field formats name.attr[key]!r:spec.
func (f *braceFormat) field(text string, depth int) string {
	s := scanner{text}
	v := f.argument(s.until(".[!:"))
	for step := s.oneOf(".["); step != 0; step = s.oneOf(".[") {
		if step == '.' {
			v = NewSelector(s.until(".[!:")).Get(f.run, v)
		} else {
			v = f.run.Item(v, DigitsOrText(s.until("]")))
			s.oneOf("]")
		}
	}
	if s.oneOf("!") != 0 {
		how := s.oneOf("sra")
		if how == 0 {
			panic(Errorf("unknown conversion in {%s}; use !s, !r or !a", text))
		}
		v = f.run.convert(v, how)
	}
	if s.oneOf(":") == 0 && s.rest != "" {
		panic(Errorf("malformed field {%s} in format string", text))
	}
	formatted := f.run.Format(v, f.expand(s.rest, depth+1))
	if _, safe := v.(Markup); f.escape && !safe {
		return string(f.run.Escape(formatted))
	}
	return formatted
}

func (s *scanner) until(set string) string {
	i := strings.IndexAny(s.rest, set)
	if i < 0 {
		i = len(s.rest)
	}
	text := s.rest[:i]
	s.rest = s.rest[i:]
	return text
}

// DigitsOrText returns a step of a path as an index, if it is made of digits.
func DigitsOrText(s string) any {
	if n, err := strconv.ParseUint(s, 10, 31); err == nil {
		return int64(n)
	}
	return s
}

func (f *braceFormat) argument(name string) any {
	key := DigitsOrText(name)
	index, positional := key.(int64)
	if f.numbered = f.numbered || positional; name == "" {
		index, positional = int64(f.auto), true
		f.auto++
	}
	switch v, named := f.kwargs.Lookup(key); {
	case f.numbered && f.auto > 0:
		panic(Errorf("cannot mix {} and numbered fields in a format string"))
	case positional && int(index) < len(f.args):
		return f.args[index]
	case named && !positional:
		return v
	}
	panic(Errorf("format() has no argument for the field {%s}", name))
}
