package filters

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func textFilters() []*py.Builtin {
	// mapped declares a filter on the text of any value, under which markup stays markup.
	mapped := func(signature string, fn func(py.Call, string) string) *py.Builtin {
		return py.Def(signature, func(c py.Call) any { return py.Like(c.Args[0], c.Made(fn(c, c.String(0)))) })
	}
	return []*py.Builtin{
		mapped("upper(s)", func(_ py.Call, s string) string { return py.Upper(s) }),
		mapped("lower(s)", func(_ py.Call, s string) string { return strings.ToLower(s) }),
		mapped("capitalize(s)", func(_ py.Call, s string) string { return py.Capitalize(s) }),
		mapped("center(value, width=80)", func(c py.Call, s string) string { return c.Center(s, c.Int(1), " ") }),
		py.Def("trim(value, chars=None)", func(c py.Call) any { return py.Like(c.Args[0], c.Strip(c.String(0), 1, strings.TrimFunc)) }),
		py.Def("string(s)", func(c py.Call) any { return softString(c, 0) }),
		py.Def("skip(data)", func(py.Call) any { return "" }),
		py.Def("replace(s, old, new, count=None)", replace),
		py.Def("format(value, *args, **kwargs)", format),
		py.Def("indent(s, width=4, first=False, blank=False)", indent),
		py.Def("quote(txt)", shellQuote),
		py.Def("path_join(*parts, **kwargs)", joinPath),
		py.Def("contains_whitespace(text)", func(c py.Call) any { return strings.ContainsFunc(c.Text(0), value.IsSpace) }),
		py.Def("to_bytes(s, encoding=None, errors='strict')", func(c py.Call) any {
			if c.Args[1] == nil || is[[]byte](c.Args[0]) {
				return bytesOf(c, 0)
			}
			return c.Encode(c.Text(0), c.Text(1), c.Text(2))
		}),
		py.Def("mysql_to_dict(data, key)", tableToDict),
	}
}

// softString is str, except that markup stays markup.
func softString(c py.Call, i int) any { return py.Like(c.Args[i], c.String(i)) }

func replace(c py.Call) any {
	count := -1
	if c.Args[3] != nil {
		count = c.Int(3)
	}
	if c.Autoescape && slices.ContainsFunc(c.Args[:3], is[py.Markup]) {
		return py.Markup(c.Replace(string(c.Escape(c.Args[0])), c.String(1), string(c.Escape(c.Args[2])), count))
	}
	return c.Replace(c.String(0), c.String(1), c.String(2), count)
}

func format(c py.Call) any {
	if c.Keywords().Len() == 0 {
		return c.Arithmetic("%", softString(c, 0), value.Tuple(c.Rest()))
	} else if len(c.Rest()) > 0 {
		panic(py.Errorf("format() takes positional or keyword arguments, but not both"))
	}
	return c.Arithmetic("%", softString(c, 0), c.Keywords())
}

func indent(c py.Call) any {
	margin, ok := py.Text(c.Args[1])
	if !ok {
		margin = c.Repeat(" ", c.Int(1))
	}
	lines := c.Lines(c.Text(0)+"\n", false)
	c.Reserve(len(c.Text(0)) + py.Times(len(margin), len(lines)))
	first, blank := c.Bool(2), c.Bool(3)
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteByte('\n')
		}
		if i == 0 && first || i > 0 && (blank || line != "") {
			b.WriteString(margin)
		}
		b.WriteString(line)
	}
	return py.Like(c.Args[0], b.String())
}

func shellQuote(c py.Call) any {
	if !c.Bool(0) {
		return "''"
	}
	s := c.Text(0)
	safe := func(r rune) bool { return r < utf8.RuneSelf && (inWord(r) || strings.ContainsRune("@%+=:,./-", r)) }
	if strings.TrimLeftFunc(s, safe) == "" {
		return c.Args[0]
	}
	return "'" + c.Replace(s, "'", `'"'"'`, -1) + "'"
}

// joinPath differs from os.path.join in that an absolute part does not start afresh.
func joinPath(c py.Call) any {
	onlyKeyword(c, "use_posixpath", nil)
	parts := make([]string, len(c.Rest()))
	for i, part := range c.Rest() {
		parts[i] = path.Clean(text(c, part))
	}
	return path.Clean(c.Join(parts, "/"))
}

// tableToDict reads a table as the mysql client prints one.
func tableToDict(c py.Call) any {
	rows := c.Dict(0)
	var headers []string
	for _, item := range c.All(0) {
		if !py.Truthy(item) || strings.HasPrefix(text(c, item), "+") {
			continue
		}
		cells := strings.Split(text(c, item), "|")
		if len(headers) < 2 {
			headers = cells
			continue
		}
		row := c.Dict(0)
		for i := 1; i < min(len(headers)-1, len(cells)); i++ {
			c.Put(row, strings.TrimSpace(headers[i]), toNumber(strings.TrimSpace(cells[i])))
		}
		key, ok := c.Subscript(row, c.Args[1])
		if !ok {
			panic(py.Errorf("mysql_to_dict(): a row has no column %s", py.Brief(c.Args[1])))
		}
		c.Put(rows, key, row)
	}
	return rows
}
