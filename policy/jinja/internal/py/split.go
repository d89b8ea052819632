package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

func splitMethods() []*Builtin {
	return []*Builtin{
		Def("split(self, sep=None, maxsplit=-1)", func(c Call) any { return value.NewList(split(c, cutFirst)...) }),
		Def("rsplit(self, sep=None, maxsplit=-1)", func(c Call) any {
			parts := split(c, cutLast)
			slices.Reverse(parts)
			return value.NewList(parts...)
		}),
		Def("partition(self, sep)", func(c Call) any {
			if part, rest, found := cutFirst(c.Text(0), separator(c)); found {
				return value.Tuple{part, c.Text(1), rest}
			}
			return value.Tuple{c.Text(0), "", ""}
		}),
		Def("rpartition(self, sep)", func(c Call) any {
			if part, rest, found := cutLast(c.Text(0), separator(c)); found {
				return value.Tuple{rest, c.Text(1), part}
			}
			return value.Tuple{"", "", c.Text(0)}
		}),
		Def("splitlines(self, keepends=False)", func(c Call) any { return c.Strings(c.Lines(c.Text(0), c.Bool(1))) }),
	}
}

func separator(c Call) string {
	if c.Text(1) == "" {
		panic(Errorf("empty separator"))
	}
	return c.Text(1)
}

// cutFirst takes the first part off s. An empty separator stands for whitespace.
func cutFirst(s, separator string) (part, rest string, found bool) {
	if separator != "" {
		return strings.Cut(s, separator)
	}
	if i := strings.IndexFunc(s, value.IsSpace); i >= 0 {
		return s[:i], strings.TrimLeftFunc(s[i:], value.IsSpace), true
	}
	return s, "", false
}

// cutLast is cutFirst from the other end.
func cutLast(s, separator string) (part, rest string, found bool) {
	if separator == "" {
		rest = strings.TrimRightFunc(s, func(r rune) bool { return !value.IsSpace(r) })
		return s[len(rest):], strings.TrimRightFunc(rest, value.IsSpace), rest != ""
	}
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[i+len(separator):], s[:i], true
	}
	return s, "", false
}

func split(c Call, cut func(s, separator string) (string, string, bool)) (parts []any) {
	s, sep, most := c.Text(0), "", c.Int(2)
	if c.Args[1] != nil {
		sep = separator(c)
	} else if part, rest, _ := cut(s, ""); part == "" {
		s = rest
	}
	for len(parts) != most {
		part, rest, found := cut(s, sep)
		if !found {
			break
		}
		parts, s = c.Append(parts, part), rest
	}
	if sep == "" && s == "" {
		return parts
	}
	return c.Append(parts, s)
}

// Lines is str.splitlines.
func (r *Run) Lines(s string, keepEnds bool) (lines []string) {
	for s != "" {
		r.Grow(1, len(lines))
		end := strings.IndexFunc(s, func(c rune) bool {
			return '\n' <= c && c <= '\r' || 0x1c <= c && c <= 0x1e || c == 0x85 || c == 0x2028 || c == 0x2029
		})
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		if keepEnds {
			end, size = end+size, 0
		}
		lines, s = append(lines, s[:end]), s[end+size:]
	}
	return lines
}
