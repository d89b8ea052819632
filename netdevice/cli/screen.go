package cli

import "bytes"

// screen turns what a terminal is sent into the text that it would show, and
// leaves out the echo of what was typed.
type screen struct {
	text []byte
	line int // where the last line starts in text

	// echo is what remains to be seen of the typed text. Line editors add to an
	// echo as they wrap and scroll, so other bytes may come between these.
	echo     []byte
	escape   escapeState
	returned bool // the cursor is at the start of the last line
}

type escapeState int

const (
	plainText escapeState = iota
	afterEscape
	inSequence // ESC [ up to a letter
	inTitle    // ESC ] up to a bell
)

// expectEcho hides everything up to the end of the line on which typed is echoed.
func (s *screen) expectEcho(typed string) {
	for _, b := range []byte(typed) {
		if b > ' ' && b < 0x7f {
			s.echo = append(s.echo, b)
		}
	}
	s.echo = append(s.echo, '\n')
}

func (s *screen) write(data []byte) {
	for _, b := range data {
		switch {
		case s.escape != plainText:
			s.escape = s.escape.next(b)
		case b == 0x1b:
			s.escape = afterEscape
		case len(s.echo) > 0:
			if b == s.echo[0] {
				s.echo = s.echo[1:]
			}
		case b == '\n':
			s.text = append(s.text, b)
			s.line, s.returned = len(s.text), false
		case b == '\r':
			s.returned = true
		case b == '\b':
			s.text = s.text[:max(s.line, len(s.text)-1)]
		case b >= ' ' || b == '\t':
			if s.returned {
				s.eraseLine()
			}
			s.text = append(s.text, b)
		case b == 0x03: // IOS ends a banner with it
			s.text = append(s.text, "^C"...)
		}
	}
}

func (e escapeState) next(b byte) escapeState {
	switch {
	case e == afterEscape && b == '[', e == inSequence && b >= ' ' && b < '@':
		return inSequence
	case e == afterEscape && b == ']', e == inTitle && b >= ' ':
		return inTitle
	case e == afterEscape && b >= ' ' && b < '0', e == inTitle && b == 0x1b:
		return afterEscape
	}
	return plainText
}

func (s *screen) eraseLine() { s.text, s.returned = s.text[:s.line], false }

// maxPrompt is the longest line that is taken for a prompt or a question.
const maxPrompt = 256

// lastLine is the line that the cursor is on, unless it is too long to be a prompt.
func (s *screen) lastLine() string {
	if len(s.text)-s.line > maxPrompt {
		return ""
	}
	return string(bytes.TrimSpace(s.text[s.line:]))
}

// tail is the last line, and the one before if it is short, since some prompts have two.
func (s *screen) tail() string {
	start := bytes.LastIndexByte(s.text[:max(s.line-1, 0)], '\n') + 1
	if s.line-start > maxPrompt {
		start = s.line
	}
	return string(s.text[start:])
}
