package render

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/yaml"
)

// blameYAML traces a fault to its place or, if a value of several lines broke
// out of its indentation, to the {{ }} that wrote the value.
func (j *job) blameYAML(fault *yaml.Error) error {
	text, offset := j.text.Text, j.text.Offset(fault.Line, fault.Column)
	from, to, indent := 0, 0, 0
	for start, end := range j.text.Printed() {
		if start > offset {
			break
		}
		if n := spill(text, start, end); n > 0 {
			from, to, indent = start, end, n
		}
	}
	if indent > 0 {
		// It is the cause if the parser gets further once the value is one word.
		_, err := yaml.Load(text[:from] + "x" + strings.Repeat("\n", strings.Count(text[from:to], "\n")) + text[to:])
		if next, ok := errors.AsType[*yaml.Error](err); !ok || next.Line > fault.Line {
			return j.blame(from, fmt.Errorf(
				"YAML: this value has several lines, and only the first is indented; add | indent(%d), or write it with | json", indent))
		}
	}
	return j.blame(offset, errors.New("YAML: "+fault.Msg))
}

// spill returns the indent of the line in which text[start:end] begins, if a
// later line of that part has less. Otherwise it returns 0.
func spill(text string, start, end int) int {
	_, rest, several := strings.Cut(text[start:end], "\n")
	if !several {
		return 0
	}
	indent := indentOf(text[strings.LastIndexByte(text[:start], '\n')+1 : start])
	for line := range strings.Lines(rest) {
		if strings.TrimSpace(line) != "" && indentOf(line) < indent {
			return indent
		}
	}
	return 0
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
