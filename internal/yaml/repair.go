package yaml

import (
	"strings"
	"unicode/utf8"
)

// repair rewrites the spot at which the parser stopped, if libyaml would have
// gone on there. The text keeps its meaning and its lines.
func repair(text string, e *Error) (string, bool) {
	i := offset(text, e.Line, e.Column)
	before, after := text[:i], text[i:]
	switch {
	case strings.HasPrefix(after, "#") && strings.HasPrefix(e.Msg, "found a comment without preceding whitespace"):
		return before + " " + after, true // 'a'#b
	case len(after) > 1 && after[0] == '-' && isFlowIndicator(after[1]) && strings.HasPrefix(e.Msg, "found character that cannot start"):
		return before + "'-'" + after[1:], true // [-]
	case strings.HasPrefix(after, ":") && strings.HasPrefix(e.Msg, "mapping values are not allowed"):
		// A colon in brackets must be right of the block around them, which is
		// not so in the lines that the yaml filter folds.
		if short := deepestIndent(before) + 2 - e.Column; short > 0 {
			return before + strings.Repeat(" ", short) + after, true
		}
	}
	return "", false
}

func offset(text string, line, column int) int {
	rest := text
	for range line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	for range column - 1 {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return len(text) - len(rest)
}

// deepestIndent is the greatest indentation of a whole line, dashes included.
func deepestIndent(text string) int {
	deepest := 0
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		deepest = max(deepest, len(line)-len(strings.TrimLeft(line, " -")))
	}
	return deepest
}
