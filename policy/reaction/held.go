package reaction

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/jinja"
)

// A part that is held back leaves this word behind, with its number and an x.
const stub = "brineheldvalue"

// held keeps what a template printed out of the text that is parsed.
type held struct {
	source string // the template
	parts  []part
}

type part struct {
	text   string
	plain  bool // it was a string, and not a dict, a list or the result of a filter such as json
	quoted bool // the template has it in quotes or in a block
}

// isWord reports whether text is a single name to YAML and to every kind of target.
func isWord(text string) bool {
	for i, c := range text {
		if !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' && (i == 0 || c != '-' && c != '.') {
			return false
		}
	}
	return true
}

// filter replaces all that is printed, except words and the template's own strings.
func (h *held) filter(out *jinja.Output) *jinja.Output {
	return out.Rewrite(func(start, end int, plain bool) string {
		text, before := out.Text[start:end], out.Text[:start]
		if isWord(text) && !strings.Contains(text, stub) || plain && h.wrote(text) {
			return text
		}
		h.parts = append(h.parts, part{text: dedent(text, before), plain: plain && !indentsYAML(out, start), quoted: opensText(before)})
		return stub + strconv.Itoa(len(h.parts)-1) + "x"
	})
}

// wrote reports whether the template's author put text in quotes there. What lies
// between two strings looks quoted too, so it must have nothing that ends a value.
func (h *held) wrote(text string) bool {
	return !strings.ContainsAny(text, "\r\n'\"{}#") && !strings.Contains(text, ": ") && strings.Trim(text, ", :") == text &&
		(strings.Contains(h.source, "'"+text+"'") || strings.Contains(h.source, `"`+text+`"`))
}

// indentsYAML reports whether a string at the start of a line was printed as in {{ x | yaml(False) | indent(6) }}.
func indentsYAML(out *jinja.Output, start int) bool {
	before := strings.TrimRight(out.Text[:start], " ")
	if !strings.HasSuffix(before, ":\n") {
		return false
	}
	expression, _, _ := strings.Cut(out.Blame(start, nil).Source, "}}")
	filters := strings.Split(strings.ReplaceAll(expression, " ", ""), "|")
	n := len(filters)
	return n > 2 && strings.HasPrefix(filters[n-1], "indent") && (filters[n-2] == "yaml" || strings.HasPrefix(filters[n-2], "yaml("))
}

func opensText(before string) bool {
	trimmed := strings.TrimRight(before, " \n")
	return strings.HasSuffix(before, `"`) || strings.HasSuffix(before, "'") || strings.HasSuffix(trimmed, "|-") || strings.HasSuffix(trimmed, ">-")
}

// dedent undoes the filter indent, as YAML would have in a block.
func dedent(text, before string) string {
	indent := before[strings.LastIndexByte(before, '\n')+1:]
	if strings.Trim(indent, " ") != "" || strings.Count(text, "\n"+indent) < strings.Count(strings.TrimRight(text, "\n"), "\n") {
		return text
	}
	return strings.ReplaceAll(text, "\n"+indent, "\n")
}

// cut finds the first stub in text.
func (h *held) cut(text string) (before string, p part, after string, found bool) {
	before, rest, _ := strings.Cut(text, stub)
	digits, after, closed := strings.Cut(rest, "x")
	n, err := strconv.Atoi(digits)
	if !closed || err != nil || n < 0 || n >= len(h.parts) {
		return text, part{}, "", false
	}
	return before, h.parts[n], after, true
}

// value is what a part means where it is a whole value. A string stays one, unless it is a number or in quotes.
func (p part) value() any {
	if p.quoted {
		return p.text
	}
	loaded, err := yaml.Load(p.text)
	switch loaded.(type) {
	case int64, float64:
		if !p.plain || value.Str(loaded) == p.text {
			return loaded
		}
	case string:
		if last := len(p.text) - 1; !p.plain || p.text[0] == p.text[last] && strings.ContainsAny(p.text[:1], `'"`) {
			return loaded
		}
	default:
		if err == nil && !p.plain {
			return loaded
		}
	}
	return p.text
}

// text puts the parts back into a string.
func (h *held) text(text string) string {
	var whole strings.Builder
	for {
		before, p, after, found := h.cut(text)
		if whole.WriteString(before + p.text); !found {
			return whole.String()
		}
		text = after
	}
}

// whole gives the part that v stands for, if it is nothing else.
func (h *held) whole(v any) (part, bool) {
	text, _ := v.(string)
	before, p, after, found := h.cut(text)
	return p, found && before+after == ""
}

// fill returns a copy of v with the parts put back.
func (h *held) fill(v any) any {
	if p, ok := h.whole(v); ok {
		return p.value()
	}
	switch v := v.(type) {
	case string:
		return h.text(v)
	case *value.List:
		filled := value.NewList()
		for _, item := range v.Items {
			filled.Items = append(filled.Items, h.fill(item))
		}
		return filled
	case *value.Map:
		filled := value.NewMap(v.Len())
		for key, item := range v.All() {
			if name, ok := key.(string); ok {
				key = h.text(name)
			}
			filled.Set(key, h.fill(item))
		}
		return filled
	}
	return v
}

// positional fills a list of arguments. It moves those that the template wrote as
// name=value to kwargs, and refuses one that only its data makes a keyword.
func (h *held) positional(list any, kwargs *value.Map) (args []any, err error) {
	items, isList := value.Items(list)
	if _, printed := h.whole(list); printed {
		items, isList = value.Items(h.fill(list))
		return items, checkPositional(items, isList, list)
	} else if !isList && list != nil {
		return nil, checkPositional(nil, false, list)
	}
	for _, item := range items {
		word, _ := item.(string)
		name, text, isKeyword := saltargs.Keyword(word)
		switch filled := h.fill(item); {
		case !strings.Contains(word, stub):
			args = append(args, filled)
		case isKeyword && !strings.Contains(name, stub):
			kwargs.Set(name, h.fill(saltargs.Value(text)))
		default:
			if err := checkPositional([]any{filled}, true, nil); err != nil {
				return nil, err
			}
			args = append(args, filled)
		}
	}
	return args, nil
}

func checkPositional(items []any, isList bool, given any) error {
	if !isList {
		return fmt.Errorf("the arguments must be a list, not %s", value.TypeName(given))
	}
	if args, _ := saltargs.Split(items); len(args) < len(items) {
		return fmt.Errorf("the event's data, %.80s, would be read as a keyword argument; pass it by name", value.Repr(value.NewList(items...)))
	}
	return nil
}

// checkNames refuses a target or a match of keys to which the data adds more than names.
func (h *held) checkNames(v any, listed bool) error {
	var printed []any
	switch p, isWhole := h.whole(v); {
	case isWhole:
		if printed = []any{p.value()}; listed && !p.plain {
			if items, ok := value.Items(printed[0]); ok {
				printed = items
			}
		}
	default:
		for _, p, rest, found := h.cut(value.Repr(v)); found; _, p, rest, found = h.cut(rest) {
			printed = append(printed, p.text)
		}
	}
	for _, name := range printed {
		if !isWord(value.Str(name)) {
			return fmt.Errorf("a node's event gave %.80s, which is more than a name, and its data may not widen a target", value.Repr(name))
		}
	}
	return nil
}
