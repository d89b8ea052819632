package outputter

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/value"
)

const cellWidth = 50

// table draws each list in the data as a grid. Like Salt's, it shows no scalars.
type table struct {
	strings.Builder
	colors *palette
}

func formatTable(data any, o Options) (string, bool) {
	t := table{colors: o.palette()}
	ok := t.show(data, 0)
	return t.String(), ok
}

func (t *table) line(indent int, color, text, suffix string) {
	t.WriteString(spaces(indent) + color + text + t.colors.end + suffix + "\n")
}

func (t *table) show(data any, indent int) bool {
	if items, ok := value.Items(data); ok {
		rows, ok := tableRows(items)
		t.grid(rows, indent+4)
		return ok
	}
	m, ok := data.(*value.Map)
	if !ok || indent > 4*value.MaxDepth {
		return true
	}
	for _, key := range sortedKeys(m) {
		t.line(indent, t.colors.darkGray, value.Str(key), ":")
		t.line(indent, t.colors.darkGray, "----------", "")
		item, inner := lookup(m, key), indent
		if _, ok := item.(*value.Map); ok {
			inner += 4
		}
		if !t.show(item, inner) {
			return false
		}
	}
	return true
}

// tableRows turns a list of maps, lists or strings into cells. A mixed list has none.
func tableRows(items []any) (rows [][]string, ok bool) {
	if slices.ContainsFunc(items, func(item any) bool { return value.TypeName(item) != value.TypeName(items[0]) }) {
		return nil, true
	}
	for i, item := range items {
		var row, labels []string
		switch item := item.(type) {
		case *value.Map:
			for _, key := range sortedKeys(item) {
				labels = append(labels, title(value.Str(key)))
				row = append(row, value.Str(lookup(item, key)))
			}
		case string:
			row = []string{item}
		default:
			row = value.Strings(item)
		}
		if len(row) == 0 {
			return nil, false
		}
		if i == 0 && labels != nil {
			rows = append(rows, labels)
		}
		rows = append(rows, row)
	}
	return rows, true
}

func title(key string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		was := inWord
		switch inWord = unicode.IsLetter(r); {
		case r == '_':
			return ' '
		case was:
			return unicode.ToLower(r)
		}
		return unicode.ToTitle(r)
	}, key)
}

func (t *table) grid(rows [][]string, indent int) {
	if len(rows) == 0 {
		return
	}
	widths := make([]int, len(slices.MinFunc(rows, func(a, b []string) int { return len(a) - len(b) })))
	wrapped := make([][][]string, len(rows)) // by row, column and line
	for i, row := range rows {
		for column := range widths {
			lines := wrapCell(row[column])
			wrapped[i] = append(wrapped[i], lines)
			for _, line := range lines {
				widths[column] = max(widths[column], width(line))
			}
		}
	}
	total := 1
	for _, w := range widths {
		total += w + 3
	}
	rule := strings.Repeat("-", total)
	t.line(indent, t.colors.gray, rule, "")
	for _, row := range wrapped {
		for n := range len(slices.MaxFunc(row, func(a, b []string) int { return len(a) - len(b) })) {
			cells := make([]string, len(row))
			for column, lines := range row {
				if n < len(lines) {
					cells[column] = lines[n]
				}
				cells[column] = center(cells[column], widths[column])
			}
			t.line(indent, t.colors.white, "| "+strings.Join(cells, " | ")+" |", "")
		}
		t.line(indent, t.colors.gray, rule, "")
	}
}

func wrapCell(text string) (lines []string) {
	for paragraph := range strings.SplitSeq(text, "\n") {
		words := strings.Split(paragraph, " ")
		line := words[0]
		for _, word := range words[1:] {
			if width(line)+width(word) >= cellWidth {
				lines, line = append(lines, line), word
			} else {
				line += " " + word
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// center is Python's str.center.
func center(text string, size int) string {
	spare := size - width(text)
	left := spare/2 + spare&size&1
	return spaces(left) + text + spaces(spare-left)
}
