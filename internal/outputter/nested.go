package outputter

import (
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// nested writes Salt's default form: one line to a key, a scalar or a line of text.
type nested struct {
	strings.Builder
	Options
	colors *palette
}

func formatNested(data any, indent int, o Options) string {
	n := nested{Options: o, colors: o.palette()}
	n.show(data, indent, "", 0)
	return n.String()
}

func (n *nested) line(indent int, color, prefix, text, suffix string) {
	for _, part := range [...]string{spaces(indent), color, prefix, text, n.colors.end, suffix, "\n"} {
		n.WriteString(part)
	}
}

// frame is the colour of keys and rules.
func (n *nested) frame(usual string) string {
	if n.Failed {
		return n.colors.red
	}
	return usual
}

func (n *nested) show(data any, indent int, prefix string, depth int) {
	if depth > value.MaxDepth || n.Len() > 4*value.MaxPacked {
		return
	}
	switch data := data.(type) {
	case string:
		n.text(data, indent, prefix)
	case []byte:
		if utf8.Valid(data) {
			n.text(string(data), indent, prefix)
		}
	case value.Ext:
		n.text(data.String(), indent, prefix)
	case *value.List:
		n.list(data.Items, indent, depth)
	case value.Tuple:
		n.list(data, indent, depth)
	case *value.Map:
		color := n.frame(n.colors.cyan)
		if indent > 0 {
			n.line(indent, color, "", "----------", "")
		}
		for _, key := range sortedKeys(data) {
			n.line(indent, color, prefix, value.Str(key), ":")
			n.show(lookup(data, key), indent+4, "", depth+1)
		}
	default:
		n.line(indent, n.colors.boldYellow, prefix, value.Repr(data), "")
	}
}

func (n *nested) text(text string, indent int, prefix string) {
	for text != "" {
		var line string
		line, text = cutLine(text)
		n.line(indent, n.colors.green, prefix, n.strip(line), "")
		prefix = spaces(len(prefix))
	}
}

func (n *nested) list(items []any, indent, depth int) {
	for _, item := range items {
		switch item.(type) {
		case *value.Map, *value.List, value.Tuple:
			n.line(indent, n.frame(n.colors.green), "", "|_", "")
			n.show(item, indent+2, "", depth+1)
		default:
			n.show(item, indent, "- ", depth+1)
		}
	}
}
