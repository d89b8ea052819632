package outputter

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

const prettyWidth = 80

// pretty is Python's pprint. In its methods, indent is the column that the
// data starts at, and after is the room to leave for closing brackets.
type pretty struct {
	strings.Builder
	step int
}

func formatPretty(data any, o Options) string {
	p := pretty{step: 1}
	if o.Indent != nil && *o.Indent >= 0 {
		p.step = min(*o.Indent, maxIndent)
	}
	p.show(sortMaps(mapLeaves(data, func(leaf any) any { return leaf }, 0)), 0, 0, true)
	return p.String()
}

// sortMaps orders the keys of every map in data, which it owns. Keys of
// different types go by the types' names, as in pprint.
func sortMaps(data any) any {
	items, _ := value.Items(data)
	for i, item := range items {
		items[i] = sortMaps(item)
	}
	m, ok := data.(*value.Map)
	if !ok {
		return data
	}
	keys := m.Keys()
	slices.SortStableFunc(keys, func(a, b any) int {
		_, aNumber := value.Float(a)
		_, bNumber := value.Float(b)
		if aNumber && bNumber {
			return compareNumbers(a, b)
		}
		return strings.Compare(value.TypeName(a)+" "+value.Str(a), value.TypeName(b)+" "+value.Str(b))
	})
	sorted := value.NewMap(len(keys))
	for _, key := range keys {
		sorted.Set(key, sortMaps(lookup(m, key)))
	}
	return sorted
}

func (p *pretty) show(data any, indent, after int, top bool) {
	short := value.Repr(data)
	if width(short) <= prettyWidth-indent-after || !value.Truthy(data) {
		p.WriteString(short)
		return
	}
	switch data := data.(type) {
	case *value.Map:
		p.group("{", "}", data.Len(), indent, after, func(i, indent, after int) {
			key, item := data.At(i)
			label := value.Repr(key) + ": "
			p.WriteString(label)
			p.show(item, indent+width(label), after, false)
		})
	case *value.List:
		p.group("[", "]", len(data.Items), indent, after, func(i, indent, after int) { p.show(data.Items[i], indent, after, false) })
	case value.Tuple:
		end := ")"
		if len(data) == 1 {
			end = ",)"
		}
		p.group("(", end, len(data), indent, after, func(i, indent, after int) { p.show(data[i], indent, after, false) })
	case string:
		p.text(data, indent, after, top)
	default:
		p.WriteString(short)
	}
}

func (p *pretty) group(begin, end string, n, indent, after int, item func(i, indent, after int)) {
	indent += p.step
	p.WriteString(begin + spaces(p.step-1))
	for i := range n - 1 {
		item(i, indent, 1)
		p.WriteString(",\n" + spaces(indent))
	}
	item(n-1, indent, after+len(end))
	p.WriteString(end)
}

// text breaks a long string at line ends and then after spaces.
func (p *pretty) text(text string, indent, after int, top bool) {
	if top {
		indent, after = indent+1, after+1
	}
	fits := func(piece string, last bool) bool {
		if last {
			return width(value.Repr(piece)) <= prettyWidth-indent-after
		}
		return width(value.Repr(piece)) <= prettyWidth-indent
	}
	var pieces []string
	for text != "" {
		_, rest := cutLine(text)
		line, piece := text[:len(text)-len(rest)], ""
		if text = rest; fits(line, text == "") {
			piece, line = line, ""
		}
		for line != "" {
			rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line, func(r rune) bool { return !value.IsSpace(r) }), value.IsSpace)
			word := line[:len(line)-len(rest)]
			if line = rest; piece != "" && !fits(piece+word, text == "" && line == "") {
				pieces, piece = append(pieces, value.Repr(piece)), ""
			}
			piece += word
		}
		pieces = append(pieces, value.Repr(piece))
	}
	joined := strings.Join(pieces, "\n"+spaces(indent))
	if top && len(pieces) > 1 {
		joined = "(" + joined + ")"
	}
	p.WriteString(joined)
}
