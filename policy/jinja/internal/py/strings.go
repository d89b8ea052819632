package py

import (
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

func stringMethods() []*Builtin {
	return []*Builtin{
		Def("strip(self, chars=None)", func(c Call) any { return c.Strip(c.Text(0), 1, strings.TrimFunc) }),
		Def("lstrip(self, chars=None)", func(c Call) any { return c.Strip(c.Text(0), 1, strings.TrimLeftFunc) }),
		Def("rstrip(self, chars=None)", func(c Call) any { return c.Strip(c.Text(0), 1, strings.TrimRightFunc) }),
		Def("removeprefix(self, prefix)", func(c Call) any { return strings.TrimPrefix(c.Text(0), c.Text(1)) }),
		Def("removesuffix(self, suffix)", func(c Call) any { return strings.TrimSuffix(c.Text(0), c.Text(1)) }),
		Def("startswith(self, prefix, start=None, end=None)", affix(strings.HasPrefix)),
		Def("endswith(self, suffix, start=None, end=None)", affix(strings.HasSuffix)),
		Def("find(self, sub, start=None, end=None)", find(strings.Index, false)),
		Def("rfind(self, sub, start=None, end=None)", find(strings.LastIndex, false)),
		Def("index(self, sub, start=None, end=None)", find(strings.Index, true)),
		Def("rindex(self, sub, start=None, end=None)", find(strings.LastIndex, true)),
		Def("count(self, sub, start=None, end=None)", func(c Call) any {
			if s, _, ok := window(c); ok {
				return int64(strings.Count(s, c.Text(1)))
			}
			return int64(0)
		}),
		Def("replace(self, old, new, count=-1)", func(c Call) any { return c.Replace(c.Text(0), c.Text(1), c.Text(2), c.Int(3)) }),
		Def("join(self, iterable)", join),
		Def("format(self, *args, **kwargs)", func(c Call) any { return format(c, c.Rest(), c.Keywords()) }),
		Def("format_map(self, mapping)", func(c Call) any { return format(c, nil, c.Map(1)) }),
		Def("ljust(self, width, fillchar=' ')", func(c Call) any { return c.pad("", c.Text(0), justify(c, '<')) }),
		Def("rjust(self, width, fillchar=' ')", func(c Call) any { return c.pad("", c.Text(0), justify(c, '>')) }),
		Def("center(self, width, fillchar=' ')", func(c Call) any { return c.Center(c.Text(0), c.Int(1), justify(c, '^').fill) }),
		Def("zfill(self, width)", func(c Call) any {
			s := scanner{c.Text(0)}
			sign := strings.Trim(string(s.oneOf("+-")), "\x00")
			return c.pad(sign, s.rest, spec{fill: "0", align: '=', width: c.Int(1)})
		}),
		Def("expandtabs(self, tabsize=8)", expandTabs),
		Def("encode(self, encoding='utf-8', errors='strict')", func(c Call) any { return c.Encode(c.Text(0), c.Text(1), c.Text(2)) }),
		Def("maketrans(self, x, y=None, z='')", makeTranslation),
		Def("translate(self, table)", translate),
	}
}

// Strip trims from s the characters of argument i, or whitespace if that is None.
func (c Call) Strip(s string, i int, trim func(string, func(rune) bool) string) string {
	if c.Args[i] == nil {
		return trim(s, value.IsSpace)
	}
	chars := c.Text(i)
	return trim(s, func(r rune) bool {
		c.Scan(len(chars))
		return strings.ContainsRune(chars, r)
	})
}

// window returns self[start:end] and where it starts, unless that is past its end.
func window(c Call) (s string, offset int, ok bool) {
	s = c.Text(0)
	if c.Args[2] == nil && c.Args[3] == nil {
		return s, 0, true
	}
	from, to := sliceBounds(c.Len(s), c.Args[2], c.Args[3], 1)
	return c.Slice(s, c.Args[2], c.Args[3], nil).(string), from, max(from, bound(c.Args[2], 0)) <= to
}

func affix(has func(s, affix string) bool) func(Call) any {
	return func(c Call) any {
		s, _, ok := window(c)
		choices, several := c.Args[1].(value.Tuple)
		if !several {
			return has(s, c.Text(1)) && ok
		}
		for _, choice := range c.Items(choices) {
			text, isText := Text(choice)
			if !isText {
				panic(TypeError(c.Name()+"() needs a tuple of strings, not of %s", choice))
			} else if has(s, text) {
				return ok
			}
		}
		return false
	}
}

func find(index func(s, part string) int, must bool) func(Call) any {
	return func(c Call) any {
		s, offset, ok := window(c)
		if i := index(s, c.Text(1)); ok && i >= 0 {
			return int64(offset + utf8.RuneCountInString(s[:i]))
		}
		if must {
			panic(Errorf("substring not found"))
		}
		return int64(-1)
	}
}

func join(c Call) any {
	_, escape := c.Args[0].(Markup)
	items := c.All(1)
	parts := make([]string, len(items))
	for i, item := range items {
		if escape {
			item = c.Escape(item)
		}
		var ok bool
		if parts[i], ok = Text(item); !ok {
			panic(TypeError("join() needs strings, but found %s; the join filter takes any type", item))
		}
	}
	return c.Join(parts, c.Text(0))
}

func format(c Call, args []any, kwargs *value.Map) string {
	_, escape := c.Args[0].(Markup)
	f := braceFormat{run: c.Run, args: args, kwargs: kwargs, escape: escape}
	return f.expand(c.Text(0), 0)
}

func justify(c Call, align byte) spec {
	if c.Len(c.Text(2)) != 1 {
		panic(Errorf("the fill character must be exactly one character long"))
	}
	return spec{fill: c.Text(2), align: align, width: c.Int(1)}
}

// Center is str.center.
func (r *Run) Center(s string, width int, fill string) string {
	gap := max(width-r.Len(s), 0)
	left := gap/2 + gap&width&1
	return r.Repeat(fill, left) + s + r.Repeat(fill, gap-left)
}

func expandTabs(c Call) any {
	var b strings.Builder
	size, column := c.Int(1), 0
	for _, r := range c.Text(0) {
		if r != '\t' {
			if column++; r == '\n' || r == '\r' {
				column = 0
			}
			b.WriteRune(r)
		} else if size > 0 {
			b.WriteString(c.Repeat(" ", size-column%size))
			c.FitText(b.Len())
			column = 0
		}
	}
	return c.Made(b.String())
}

func makeTranslation(c Call) any {
	table := c.Dict(0)
	if c.Args[2] == nil {
		for key, v := range c.Map(1).All() {
			if s, ok := key.(string); ok && c.Len(s) == 1 {
				key = int64([]rune(s)[0])
			}
			c.Put(table, key, v)
		}
		return table
	}
	from, to := []rune(c.Text(1)), []rune(c.Text(2))
	if len(from) != len(to) {
		panic(Errorf("the first two maketrans arguments must have equal length"))
	}
	for i := range from {
		c.Put(table, int64(from[i]), int64(to[i]))
	}
	for _, r := range c.Text(3) {
		c.Put(table, int64(r), nil)
	}
	return table
}

func translate(c Call) any {
	var b strings.Builder
	for _, r := range c.Text(0) {
		to, found := c.Subscript(c.Args[1], int64(r))
		if code, ok := to.(int64); ok {
			b.WriteRune(rune(code))
		} else if !found {
			b.WriteRune(r)
		} else if to != nil {
			b.WriteString(c.Str(to))
		}
		c.Step(1)
		c.FitText(b.Len())
	}
	return c.Made(b.String())
}
