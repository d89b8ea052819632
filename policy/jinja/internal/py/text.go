package py

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// Str is Python's str.
func (r *Run) Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case *Undefined:
		v.use()
		return ""
	case fmt.Stringer:
		s := v.String()
		r.Scan(len(s))
		return s
	}
	return r.Repr(v)
}

// Repr is Python's repr.
func (r *Run) Repr(v any) string {
	p := printer{run: r}
	p.repr(v)
	return r.Made(p.String())
}

// Display is the text of {{ v }}. It is str, except that Salt makes dicts fit to
// be loaded: all are in braces, and their strings of several lines have YAML's escapes.
func (r *Run) Display(v any) string {
	switch v.(type) {
	case *value.Map, *value.List, value.Tuple:
		p := printer{run: r, forYAML: true}
		p.repr(v)
		return r.Made(p.String())
	}
	return r.Str(v)
}

type printer struct {
	strings.Builder
	run     *Run
	forYAML bool
	open    []any // the collections being printed
}

func (p *printer) repr(v any) {
	p.run.FitText(p.Len())
	switch v := v.(type) {
	case *value.List:
		p.group(v, "[", "]", v.Items)
	case value.Tuple:
		if len(v) == 1 {
			p.group(nil, "(", ",)", v)
		} else {
			p.group(nil, "(", ")", v)
		}
	case *value.Map:
		p.dict(v)
	case *Set:
		if v.members.Len() == 0 {
			p.WriteString("set()")
		} else {
			p.group(v, "{", "}", v.items(p.run))
		}
	case *View:
		p.view(v)
	case *Namespace:
		p.group(v, "<Namespace ", ">", []any{v.Attrs})
	case interface{ Repr() string }:
		p.WriteString(v.Repr())
	case *Generator, Object, Callable:
		p.WriteString("<" + TypeName(v) + " object>")
	default:
		text := value.Repr(v)
		p.run.Step(len(text) / 16)
		p.WriteString(text)
	}
}

func (p *printer) dict(m *value.Map) {
	switch {
	case !m.Ordered || p.forYAML:
		p.nested(m, "{", "}", m.Len(), func(i int) { p.member(m.At(i)) })
	case m.Len() == 0:
		p.WriteString("OrderedDict()")
	default:
		p.group(m, "OrderedDict([", "])", p.run.Pairs(m))
	}
}

func (p *printer) view(v *View) {
	switch {
	case v.Kind == "tuple":
		p.repr(value.Tuple(v.Items))
	case v.Kind != "range":
		p.group(v, v.Kind+"([", "])", v.items(p.run))
	case v.bounds[2] == 1:
		fmt.Fprintf(p, "range(%d, %d)", v.bounds[0], v.bounds[1])
	default:
		fmt.Fprintf(p, "range(%d, %d, %d)", v.bounds[0], v.bounds[1], v.bounds[2])
	}
}

func (p *printer) member(key, v any) {
	p.repr(key)
	p.WriteString(": ")
	if u, ok := v.(*Undefined); ok && p.forYAML && len(p.open) == 1 {
		u.use()
	} else if s, ok := v.(string); ok && p.forYAML && strings.ContainsAny(s, "\n\r\t") {
		p.WriteString(strings.TrimSuffix(Must(yaml.Dump(s, yaml.Options{Quote: '"', Width: -1})), "\n"))
	} else {
		p.repr(v)
	}
}

func (p *printer) group(self any, begin, end string, items []any) {
	p.nested(self, begin, end, len(items), func(i int) { p.repr(items[i]) })
}

func (p *printer) nested(self any, begin, end string, n int, item func(int)) {
	p.WriteString(begin)
	if self != nil && slices.Contains(p.open, self) {
		p.WriteString("..." + end)
		return
	}
	p.open = append(p.open, self)
	for i := range n {
		if p.run.descend(len(p.open)); i > 0 {
			p.WriteString(", ")
		}
		item(i)
	}
	p.open = p.open[:len(p.open)-1]
	p.WriteString(end)
}

// convert applies the !s, !r or !a of a format.
func (r *Run) convert(v any, how byte) string {
	if how == 's' {
		return r.Str(v)
	}
	text := r.Repr(v)
	if how == 'r' {
		return text
	}
	var b strings.Builder
	for _, c := range text {
		b.WriteString(asciiEscape(c))
	}
	return r.Made(b.String())
}

func asciiEscape(c rune) string {
	switch {
	case c < 0x80:
		return string(c)
	case c < 0x100:
		return fmt.Sprintf(`\x%02x`, c)
	case c < 0x10000:
		return fmt.Sprintf(`\u%04x`, c)
	}
	return fmt.Sprintf(`\U%08x`, c)
}

// Replace is str.replace; a negative count means all.
func (r *Run) Replace(s, old, with string, count int) string {
	r.Scan(len(s))
	found := strings.Count(s, old)
	if count >= 0 {
		found = min(found, count)
	}
	if found == 0 {
		return s
	}
	r.Step(found / 4)
	r.Reserve(len(s) - found*len(old) + Times(len(with), found))
	return strings.Replace(s, old, with, found)
}

// Join is strings.Join, counted.
func (r *Run) Join(parts []string, separator string) string {
	size := Times(len(separator), len(parts)-1)
	for _, part := range parts {
		size += len(part)
	}
	r.Reserve(size)
	return strings.Join(parts, separator)
}
