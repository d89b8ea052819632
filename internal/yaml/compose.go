package yaml

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	goyaml "go.yaml.in/yaml/v4"
)

type node = goyaml.Node

// maxRepairBytes is how much text may be parsed again after repairs.
const maxRepairBytes = 8 << 20

// compose returns the syntax tree of the only document in text, or nil.
func compose(text string) (*node, error) {
	if len(text) > MaxBytes {
		return nil, &Error{1, 1, fmt.Sprintf("the document is larger than %d MiB", MaxBytes>>20)}
	}
	if len(text) > MaxMarks && countMarks(text) > MaxMarks {
		return nil, &Error{1, 1, "the document has too many values; split it, or serve the data as a file"}
	}
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	var last *Error
	for spent := 0; ; spent += len(text) {
		root, err := composeOnce(text)
		bad, ok := errors.AsType[*Error](err)
		if !ok {
			return root, err
		}
		repaired, ok := repair(text, bad)
		if !ok || spent > maxRepairBytes {
			if last != nil && last.Line == bad.Line && last.Msg == bad.Msg {
				bad = last // the repair was in vain, and moved the column
			}
			return nil, explain(bad, text)
		}
		text, last = repaired, bad
	}
}

// countMarks tells, before any memory is spent, about how many values a text can hold at most.
func countMarks(text string) (marks int) {
	for i := range len(text) {
		switch text[i] {
		case ',', '[', '{':
			marks++
		case '-', ':', '?':
			if next, _ := utf8.DecodeRuneInString(text[i+1:]); unicode.IsSpace(next) {
				marks++
			}
		}
	}
	return marks
}

// checkCharacters finds what YAML forbids, for which the parser gives no position.
func checkCharacters(text string) error {
	at := Position{1, 0}
	for i, r := range text {
		at.Column++
		switch {
		case r == '\n':
			at = Position{at.Line + 1, 0}
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(r)):
			return &Error{at.Line, at.Column, fmt.Sprintf("the byte 0x%02x is not UTF-8; save the file as UTF-8", text[i])}
		case unicode.IsControl(r) && r != '\t' && !isBreak(r), r == 0xfffe, r == 0xffff:
			return &Error{at.Line, at.Column, fmt.Sprintf("the control character %U is not allowed; write it as %s in double quotes", r, escape(r))}
		}
	}
	return nil
}

func composeOnce(text string) (*node, error) {
	loader, err := goyaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, syntaxError(err, text)
	}
	var first, second node
	if err := loader.Load(&first); err != nil {
		return nil, syntaxError(err, text)
	}
	if err := loader.Load(&second); err != nil {
		return first.Content[0], syntaxError(err, text)
	}
	return nil, fail(&second, "expected a single document in the stream, but found another")
}

// syntaxError converts the parser's error; the end of the text is none.
func syntaxError(err error, text string) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	cause, ok := errors.AsType[*goyaml.LoadError](err)
	if !ok {
		return &Error{1, 1, err.Error()}
	}
	msg := cause.Message
	if cause.ContextMsg != "" {
		msg += " " + cause.ContextMsg
	}
	at := Position{max(cause.Mark.Line, 1), max(cause.Mark.Column, 1)}
	// The parser notices these far from where they can be mended.
	if isEnd(text, at) || cause.ContextMsg == "while scanning a simple key" {
		if start := cause.ContextMark; start.Line > 0 {
			at = Position{start.Line, max(start.Column, 1)}
		}
		if isEnd(text, at) {
			at = lastCharacter(text)
		}
	}
	return &Error{at.Line, at.Column, msg}
}

func isEnd(text string, at Position) bool {
	return strings.TrimSpace(text[offset(text, at.Line, at.Column):]) == ""
}

func lastCharacter(text string) Position {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	line := text[strings.LastIndexByte(text, '\n')+1:]
	return Position{strings.Count(text, "\n") + 1, max(utf8.RuneCountInString(line), 1)}
}

// explain adds the cure to the errors whose cause is plain from the text.
func explain(e *Error, text string) error {
	rest := text[offset(text, e.Line, e.Column):]
	switch line := misplacedSpace(text, e.Line); {
	case strings.HasPrefix(rest, "\t"):
		e.Msg += "; indent with spaces, not tabs"
	case line > 0:
		e.Msg += fmt.Sprintf("; line %d has a no-break space (U+00A0) in place of a plain one", line)
	case strings.HasPrefix(rest, "```"):
		e.Msg += "; remove the Markdown fence"
	case strings.HasPrefix(e.Msg, "mapping values are not allowed"):
		e.Msg += "; check the indentation, and quote text that holds ': '"
	case strings.HasSuffix(e.Msg, "end of stream while scanning a quoted scalar"):
		e.Msg += "; this quote is never closed"
	case strings.HasPrefix(e.Msg, "found unknown escape character"):
		e.Msg += "; double the backslash, or use single quotes"
	case strings.HasPrefix(e.Msg, "found character that cannot start"), strings.HasPrefix(e.Msg, "unknown anchor"),
		strings.Contains(e.Msg, "while scanning an alias"):
		e.Msg += "; quote text that starts with punctuation"
	}
	return e
}

// misplacedSpace returns the number of the given line or of the one before, if
// it has a no-break space where the syntax needs a space. Otherwise it returns 0.
func misplacedSpace(text string, near int) int {
	for number := max(near-1, 1); number <= near; number++ {
		line, _, _ := strings.Cut(text[offset(text, number, 1):], "\n")
		if strings.HasPrefix(strings.TrimLeft(line, " -"), NoBreakSpace) || strings.Contains(line, ":"+NoBreakSpace) {
			return number
		}
	}
	return 0
}

func fail(n *node, format string, args ...any) error {
	return &Error{n.Line, n.Column, fmt.Sprintf(format, args...)}
}
