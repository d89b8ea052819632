package textedit

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Lenience says which changes of a file are too slight to trigger other states.
// As in Salt, each of its arguments also ignores the order of lines.
type Lenience struct {
	IgnoreOrdering   bool `arg:"ignore_ordering" help:"A new order of the lines triggers neither watch nor onchanges."`
	IgnoreWhitespace bool `arg:"ignore_whitespace" help:"Nor does white space round a line."`
	CommentMarks     any  `arg:"ignore_comment_characters" help:"Nor does what follows this mark, or one of a list."`
}

// Lenient reports whether anything is ignored.
func (l Lenience) Lenient() bool {
	return l.IgnoreOrdering || l.IgnoreWhitespace || value.Truthy(l.CommentMarks)
}

// Alike reports whether two texts differ only in what is ignored.
func (l Lenience) Alike(a, b string) bool { return slices.Equal(l.essence(a), l.essence(b)) }

func (l Lenience) essence(text string) (lines []string) {
	for line := range strings.Lines(text) {
		for _, mark := range value.Listed(l.CommentMarks) {
			line, _, _ = strings.Cut(line, value.Str(mark))
		}
		if l.IgnoreWhitespace {
			line = strings.TrimSpace(line)
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}
