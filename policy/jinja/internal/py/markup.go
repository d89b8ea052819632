package py

import (
	"html"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// markupMethods wraps the methods of strings so that their results are markup
// too, and the text that they add is escaped.
func markupMethods(ofText []*Builtin) []*Builtin {
	wrapped := []*Builtin{
		Def("unescape(self)", func(c Call) any { return c.Made(html.UnescapeString(c.Text(0))) }),
		Def("striptags(self)", func(c Call) any { return c.Made(StripTags(c.Text(0))) }),
	}
	for _, method := range ofText {
		b := *method
		b.fn = func(c Call) any {
			if slices.Contains([]string{"replace", "ljust", "rjust", "center"}, b.Name) {
				c.Args[2] = c.Escape(c.Args[2])
			}
			return asMarkup(method.fn(c))
		}
		wrapped = append(wrapped, &b)
	}
	return wrapped
}

// SafeIfEscaping marks text as safe where autoescape would otherwise escape it.
func (r *Run) SafeIfEscaping(s string) any {
	if r.Autoescape {
		return Markup(s)
	}
	return s
}

// JoinMarkup joins values as autoescape does: if one is markup, so is the
// result, and the others are escaped.
func (r *Run) JoinMarkup(items []any, separator any) any {
	isMarkup := func(v any) bool { _, ok := v.(Markup); return ok }
	escape := isMarkup(separator) || slices.ContainsFunc(items, isMarkup)
	text := r.Str
	if escape {
		text = func(v any) string { return string(r.Escape(v)) }
	}
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	if escape {
		return Markup(r.Join(parts, text(separator)))
	}
	return r.Join(parts, text(separator))
}

func asMarkup(v any) any {
	if s, ok := v.(string); ok {
		return Markup(s)
	}
	parts, _ := value.Items(v)
	for i := range parts {
		parts[i] = asMarkup(parts[i])
	}
	return v
}

// StripTags drops HTML's comments and tags, joins whitespace, and decodes entities.
func StripTags(s string) string {
	for _, ends := range [...][2]string{{"<!--", "-->"}, {"<", ">"}} {
		var b strings.Builder
		for {
			before, inside, _ := strings.Cut(s, ends[0])
			_, after, closed := strings.Cut(inside, ends[1])
			if !closed {
				break
			}
			b.WriteString(before)
			s = after
		}
		s = b.String() + s
	}
	return html.UnescapeString(strings.Join(strings.FieldsFunc(s, value.IsSpace), " "))
}
