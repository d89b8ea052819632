package netfuncs

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/render"
)

var errLineBreak = errors.New("nothing was sent: a line break in this value would start another command; remove it, or add `| safe` if that is meant")

// renderLines renders a template, and refuses a value that would turn one command into several.
func renderLines(c *funcs.Call, in render.Input) (string, error) {
	output, err := c.Renderer().Output(c.Ctx, in)
	if err != nil {
		return "", err
	}
	text := output.Text
	if strings.HasPrefix(strings.TrimSpace(text), "<") { // in XML, a line break is text
		return text, nil
	}
	for start, end := range output.Interpolations() {
		printed := text[start:end]
		_, more, broken := strings.Cut(printed, "\n")
		if !broken || strings.TrimSpace(printed) == "" {
			continue
		}
		before := text[strings.LastIndexByte(text[:start], '\n')+1 : start]
		after, _, _ := strings.Cut(text[end:], "\n")
		if strings.TrimSpace(more+after) == "" || takesLines(before, printed, c.Grains.Text("os")) {
			continue
		}
		if fault := output.Blame(start, errLineBreak); !writesBreaks(fault) {
			fault.Rendered = "" // the value may be a secret
			return "", fault
		}
	}
	return text, nil
}

// takesLines reports whether several lines may follow this beginning of a line.
func takesLines(before, printed, os string) bool {
	words := strings.Fields(before)
	switch {
	case len(words) == 0: // a block of configuration
		return true
	case words[0] == "banner" && len(words) > 2:
		return !strings.Contains(printed, words[2][:1])
	}
	return os == "junos" && strings.Count(before, `"`)%2 == 1 && !strings.Contains(printed, `"`)
}

// writesBreaks reports whether the expression spells out a line break, as join('\n ') does.
func writesBreaks(at *jinja.Error) bool {
	line := []rune(at.Source)
	expression, _, _ := strings.Cut(string(line[min(max(at.Column-1, 0), len(line)):]), "}}")
	return strings.Contains(expression, `\n`)
}
