package outputter

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// Plain replaces the characters that could command a terminal with "?". It
// keeps tabs and line ends.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
}

func plainData(data any) any {
	return mapLeaves(data, func(leaf any) any {
		switch leaf := leaf.(type) {
		case string:
			if strings.ContainsFunc(leaf, unicode.IsControl) {
				return Plain(leaf)
			}
		case []byte:
			if utf8.Valid(leaf) {
				return []byte(Plain(string(leaf)))
			}
		case value.Ext:
			return Plain(leaf.String())
		}
		return leaf
	}, 0)
}

// mapLeaves copies data, with change applied to its keys and scalars.
func mapLeaves(data any, change func(any) any, depth int) any {
	if depth > value.MaxDepth {
		return "..."
	}
	if m, ok := data.(*value.Map); ok {
		out := value.NewMap(m.Len())
		for key, item := range m.All() {
			out.Set(change(key), mapLeaves(item, change, depth+1))
		}
		return out
	}
	items, ok := value.Items(data)
	if !ok {
		return change(data)
	}
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = mapLeaves(item, change, depth+1)
	}
	if _, tuple := data.(value.Tuple); tuple {
		return value.Tuple(out)
	}
	return value.NewList(out...)
}

// strip is Salt's own guard against terminal escapes.
func (o Options) strip(text string) string {
	if o.KeepEscapes {
		return text
	}
	return strings.ReplaceAll(text, "\x1b", "?")
}

func isLineEnd(r rune) bool {
	return r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
}

// cutLine returns the first line of text as Python's splitlines sees it, and what follows its end.
func cutLine(text string) (line, rest string) {
	i := strings.IndexFunc(text, isLineEnd)
	if i < 0 {
		return text, ""
	}
	_, size := utf8.DecodeRuneInString(text[i:])
	if strings.HasPrefix(text[i:], "\r\n") {
		size = 2
	}
	return text[:i], text[i+size:]
}

func splitLines(text string) (lines []string) {
	for text != "" {
		var line string
		line, text = cutLine(text)
		lines = append(lines, line)
	}
	return lines
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

func width(text string) int { return utf8.RuneCountInString(text) }

// sortedKeys orders keys by value if all are numbers, and else by their text.
func sortedKeys(m *value.Map) []any {
	keys := m.Keys()
	if slices.ContainsFunc(keys, func(key any) bool { _, ok := value.Float(key); return !ok }) {
		slices.SortStableFunc(keys, func(a, b any) int { return strings.Compare(value.Str(a), value.Str(b)) })
	} else {
		slices.SortStableFunc(keys, compareNumbers)
	}
	return keys
}

func compareNumbers(a, b any) int {
	x, _ := value.Float(a)
	y, _ := value.Float(b)
	return cmp.Compare(x, y)
}

func lookup(m *value.Map, key any) any {
	v, _ := m.Lookup(key)
	return v
}

// fill is Python's textwrap.fill, for lines of the given width.
func fill(text string, room int) (lines []string) {
	chunks := splitChunks(text)
	blank := func(chunk []rune) bool { return strings.TrimSpace(string(chunk)) == "" }
	for len(chunks) > 0 {
		if len(lines) > 0 && blank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		used := 0
		for len(chunks) > 0 && used+len(chunks[0]) <= room {
			used += len(chunks[0])
			line, chunks = append(line, chunks[0]), chunks[1:]
		}
		if len(chunks) > 0 && len(chunks[0]) > room {
			end := breakAt(chunks[0], room-used)
			line, chunks[0] = append(line, chunks[0][:end]), chunks[0][end:]
		}
		if len(line) > 0 && blank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	return lines
}

// breakAt says where to cut a word that no line can hold: after its last hyphen that fits, if any.
func breakAt(word []rune, room int) int {
	for i := room - 1; i > 0; i-- {
		if word[i] == '-' && strings.Trim(string(word[:i]), "-") != "" {
			return i + 1
		}
	}
	return room
}

// splitChunks cuts text into runs of spaces and words, and words after their hyphens.
func splitChunks(text string) (chunks [][]rune) {
	var runes []rune
	column := 0
	for _, r := range text {
		switch column++; r {
		case '\t':
			runes = append(runes, ' ')
			for ; column%8 != 0; column++ {
				runes = append(runes, ' ')
			}
		case '\n', '\r':
			runes, column = append(runes, ' '), 0
		case '\v', '\f':
			runes = append(runes, ' ')
		default:
			runes = append(runes, r)
		}
	}
	start := 0
	for i := 1; i <= len(runes); i++ {
		if i == len(runes) || (runes[i] == ' ') != (runes[i-1] == ' ') || afterHyphen(runes, i) {
			chunks, start = append(chunks, runes[start:i]), i
		}
	}
	return chunks
}

// afterHyphen reports whether a hyphen before position i joins two words of two letters or more.
func afterHyphen(text []rune, i int) bool {
	letter := func(at int) bool { return at >= 0 && at < len(text) && (unicode.IsLetter(text[at]) || text[at] == '_') }
	hyphen := func(at int) bool { return at >= 0 && at < len(text) && text[at] == '-' }
	return hyphen(i-1) &&
		letter(i-2) && (letter(i-3) || hyphen(i-3) && letter(i-4)) &&
		letter(i) && (letter(i+1) || hyphen(i+1) && letter(i+2))
}
