package outputter

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// maxIndent bounds [Options.Indent].
const maxIndent = 64

// formatText puts the key before every line of its value.
func formatText(data any) string {
	switch data := data.(type) {
	case string:
		return data
	case *value.Map:
		var b strings.Builder
		for key, item := range data.All() {
			lines := []string{value.Str(item)}
			if text, ok := item.(string); ok {
				lines = splitLines(text)
			}
			for _, line := range lines {
				b.WriteString(value.Str(key) + ": " + line + "\n")
			}
		}
		return b.String()
	}
	return formatPretty(data, Options{})
}

// formatValues drops the keys, and gives each value, or each item of one that is a list, a line.
func formatValues(data any) (string, bool) {
	m, ok := data.(*value.Map)
	var lines []string
	for _, item := range m.All() {
		if list, ok := item.(*value.List); ok {
			lines = append(lines, value.Strings(list)...)
		} else {
			lines = append(lines, value.Str(item))
		}
	}
	return strings.Join(lines, "\n"), ok
}

func formatJSON(data any, o Options) (string, error) {
	style := pyjson.Options{Indent: "    ", Default: func(v any) (any, error) { return value.Str(v), nil }}
	if o.Indent != nil {
		style.Indent, style.Multiline = spaces(min(*o.Indent, maxIndent)), *o.Indent >= 0
	}
	return pyjson.Dump(data, style)
}

func formatYAML(data any, o Options) (string, error) {
	style := yaml.Options{Flow: yaml.FlowNever, SortKeys: true, NoAliases: true}
	if o.Indent != nil {
		if style.Indent = *o.Indent; style.Indent < 0 {
			style.Flow = yaml.FlowAlways
		}
	}
	return yaml.Dump(data, style)
}

// formatNoReturn shows, in red, why nodes gave no result.
func formatNoReturn(data any, indent int, c *palette) string {
	var b strings.Builder
	switch data := data.(type) {
	case string:
		for line := range strings.SplitSeq(data, "\n") {
			b.WriteString(c.red + spaces(indent) + line + c.end + "\n")
		}
	case *value.Map:
		if indent > 4*value.MaxDepth {
			break
		}
		for _, key := range sortedKeys(data) {
			b.WriteString(c.cyan + spaces(indent) + value.Str(key) + c.end + ":\n")
			b.WriteString(formatNoReturn(lookup(data, key), indent+4, c))
		}
	}
	return b.String()
}

// formatKeys shows salt-key's sections, each a list of ids or a map from id to key or fingerprint.
func formatKeys(data any, o Options) (string, bool) {
	sections, ok := data.(*value.Map)
	if !ok {
		return "", false
	}
	c := o.palette()
	styles := map[string]struct{ title, titleColor, color string }{
		"local":            {"Local Keys:", c.boldMagenta, c.magenta},
		"minions":          {"Accepted Keys:", c.boldGreen, c.green},
		"minions_denied":   {"Denied Keys:", c.boldMagenta, c.magenta},
		"minions_pre":      {"Unaccepted Keys:", c.boldRed, c.red},
		"minions_rejected": {"Rejected Keys:", c.boldBlue, c.blue},
	}
	var b strings.Builder
	for _, name := range sortedKeys(sections) {
		style, ok := styles[value.Str(name)]
		if !ok {
			return "", false
		}
		b.WriteString(style.titleColor + style.title + c.end + "\n")
		if details, ok := lookup(sections, name).(*value.Map); ok {
			for _, id := range sortedKeys(details) {
				b.WriteString(style.color + o.strip(value.Str(id)) + ":  " + value.Str(lookup(details, id)) + c.end + "\n")
			}
		}
		for _, id := range slices.Sorted(slices.Values(value.Strings(lookup(sections, name)))) {
			b.WriteString(style.color + o.strip(id) + c.end + "\n")
		}
	}
	return b.String(), true
}
