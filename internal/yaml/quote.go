package yaml

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029
}

// printable reports whether r may be written without an escape.
func (e *emitter) printable(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '\n' || ' ' <= r && r <= '~'
	}
	return !e.EscapeUnicode && 0xa0 <= r && r <= 0xfffd && r != 0xfeff
}

func (e *emitter) scalar(el *element, simpleKey bool) {
	s, fold := el.text, !simpleKey
	switch {
	case el.binary:
		e.token("!!binary")
		if e.flowDepth > 0 || s == "" {
			e.doubleQuoted(s, fold)
		} else {
			e.literal(s)
		}
	case e.Quote == 0 && (el.kind != kindString || e.mayBePlain(s)):
		e.token("")
		e.folded(s, fold)
	default:
		if el.kind != kindString {
			e.token("!")
		}
		if e.Quote == '"' || !e.mayBeSingleQuoted(s) {
			e.doubleQuoted(s, fold)
			return
		}
		e.token("'")
		e.folded(strings.ReplaceAll(s, "'", "''"), fold)
		e.attach("'")
	}
}

func (e *emitter) mayBePlain(s string) bool {
	if ambiguous(s) || strings.HasPrefix(s, "---") || strings.HasPrefix(s, "...") {
		return false
	}
	if strings.IndexByte(" #,[]{}&*!|>'\"%@`", s[0]) >= 0 || strings.IndexByte(" :", s[len(s)-1]) >= 0 {
		return false
	}
	if (s[0] == '-' || s[0] == '?') && (len(s) == 1 || s[1] == ' ') {
		return false
	}
	if e.flowDepth > 0 && strings.ContainsAny(s, ",?[]{}:") {
		return false
	}
	return !strings.Contains(s, ": ") && !strings.Contains(s, " #") &&
		!strings.ContainsFunc(s, func(r rune) bool { return isBreak(r) || !e.printable(r) })
}

// mayBeSingleQuoted is false for text that needs an escape. A space next to a
// line break does, as it would be lost in folding.
func (e *emitter) mayBeSingleQuoted(s string) bool {
	var last rune
	for _, r := range s {
		if !e.printable(r) || r == ' ' && isBreak(last) || last == ' ' && isBreak(r) {
			return false
		}
		last = r
	}
	return true
}

func (e *emitter) char(r rune) {
	e.out.WriteRune(r)
	e.column++
	e.indenting = false
}

// foldsAt reports whether the line is to be broken at the space s[i].
func (e *emitter) foldsAt(s string, i int) bool {
	return e.column > e.Width && i > 0 && i < len(s)-1 && s[i-1] != ' '
}

// folded writes the text of a plain or single-quoted scalar.
func (e *emitter) folded(s string, fold bool) {
	afterBreak := false
	for i, r := range s {
		switch {
		case r == ' ' && fold && e.foldsAt(s, i) && s[i+1] != ' ':
			e.indent()
		case isBreak(r):
			if r == '\n' && !afterBreak {
				e.newline() // a single break would be read as a space
			}
			e.out.WriteRune(r)
			e.column, e.indenting = 0, true
		default:
			if afterBreak {
				e.indent()
			}
			e.char(r)
		}
		afterBreak = isBreak(r)
	}
	if afterBreak {
		e.indent()
	}
	e.spaced = false
}

func (e *emitter) doubleQuoted(s string, fold bool) {
	e.token(`"`)
	for i, r := range s {
		switch {
		case !e.printable(r) || isBreak(r) || r == '"' || r == '\\':
			e.attach(escape(r))
		case r == ' ' && fold && e.foldsAt(s, i):
			e.indent()
			if s[i+1] == ' ' {
				e.attach(`\`)
			}
		default:
			e.char(r)
		}
	}
	e.attach(`"`)
}

func escape(r rune) string {
	const (
		chars = "\x00\a\b\t\n\v\f\r\x1b\"\\"
		names = `0abtnvfre"\`
	)
	switch i := strings.IndexRune(chars, r); {
	case i >= 0:
		return `\` + names[i:i+1]
	case r == 0x85:
		return `\N`
	case r == 0xa0:
		return `\_`
	case r == 0x2028:
		return `\L`
	case r == 0x2029:
		return `\P`
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}

// literal writes lines of base64 as a block.
func (e *emitter) literal(s string) {
	e.token("|")
	for line := range strings.Lines(s) {
		e.indent()
		e.attach(strings.TrimSuffix(line, "\n"))
	}
	e.newline()
	e.spaced, e.indenting = true, true
}
