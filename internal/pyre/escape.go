package pyre

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const digits = "0123456789"

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// span counts the leading bytes of s that are in set, up to most.
func span(s, set string, most int) int {
	return min(len(s)-len(strings.TrimLeft(s, set)), most)
}

// literal spells r so that it means itself, inside a class or outside.
func literal(r rune) string {
	if r > unicode.MaxASCII || isLetter(r) {
		return string(r)
	}
	return fmt.Sprintf(`\x%02x`, r)
}

// octal reads an octal escape. Outside a class, \1 and \12 are references.
func octal(s string, inClass bool) (rune, int) {
	size := span(s, "01234567", 3)
	if size == 0 || !inClass && size < 3 && s[0] != '0' {
		return 0, 0
	}
	n, _ := strconv.ParseUint(s[:size], 8, 16)
	return rune(n), size
}

// category spells \d, \s, \w and their opposites for use inside a class.
func (t *translator) category() (string, bool) {
	i := strings.IndexByte("dswDSW", t.rest[0])
	if i < 0 {
		return "", false
	}
	letter := t.next()
	if t.flags&ASCII == 0 {
		return `\` + string(letter), true
	}
	const toEnd = "-\U0010FFFF"
	return [...]string{
		`0-9`, `\t-\r\x20`, `0-9A-Z_a-z`,
		`\x00-/:` + toEnd, `\x00-\x08\x0e-\x1f!` + toEnd, `\x00-/:-@\x5b-\x5e\x60{` + toEnd,
	}[i], true
}

func (t *translator) escape() error {
	if t.rest == "" {
		return errors.New("it ends in a backslash")
	}
	if class, ok := t.category(); ok {
		t.item("[" + class + "]")
		return nil
	}
	if i := strings.IndexByte("AZbB", t.rest[0]); i >= 0 {
		t.next()
		t.mark([...]string{`\A`, `\z`, `\b`, `\B`}[i])
		return nil
	}
	if _, size := octal(t.rest, false); size == 0 && span(t.rest, digits, 1) > 0 {
		size = span(t.rest, digits, 2)
		n, _ := strconv.Atoi(t.rest[:size])
		if t.rest = t.rest[size:]; n > t.groups {
			return fmt.Errorf("invalid group reference %d", n)
		}
		t.item(fmt.Sprintf(`\k<%d>`, n))
		return nil
	}
	r, err := t.escapedChar()
	t.item(literal(r))
	return err
}

func (t *translator) escapedChar() (rune, error) {
	if r, size := octal(t.rest, true); size > 0 {
		t.rest = t.rest[size:]
		return r, nil
	}
	r := t.next()
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i]), nil
	}
	if i := strings.IndexRune("xuU", r); i >= 0 {
		size := 2 << i
		n, err := strconv.ParseUint(t.rest[:min(size, len(t.rest))], 16, 32)
		if err != nil || size > len(t.rest) || n > unicode.MaxRune {
			return 0, fmt.Errorf(`incomplete escape \%c`, r)
		}
		t.rest = t.rest[size:]
		return rune(n), nil
	}
	if isLetter(r) {
		return 0, fmt.Errorf(`bad escape \%c`, r)
	}
	return r, nil
}

func (t *translator) class() error {
	var b strings.Builder
	b.WriteByte('[')
	if t.take("^") {
		b.WriteByte('^')
	}
	for first := true; first || !t.take("]"); first = false {
		text, low, err := t.classMember()
		if err != nil {
			return err
		}
		b.WriteString(text)
		if strings.HasPrefix(t.rest, "-]") || !t.take("-") {
			continue
		}
		text, high, err := t.classMember()
		if err != nil {
			return err
		}
		if low < 0 || high < low {
			return errors.New("bad character range")
		}
		b.WriteString("-" + text)
	}
	t.item(b.String() + "]")
	return nil
}

// classMember reads a character, or a category, for which the rune is -1.
func (t *translator) classMember() (string, rune, error) {
	escaped := t.take(`\`)
	if t.rest == "" {
		return "", 0, errors.New("unterminated character set")
	}
	if !escaped {
		r := t.next()
		return literal(r), r, nil
	}
	if class, ok := t.category(); ok {
		return class, -1, nil
	}
	r, err := t.escapedChar()
	return literal(r), r, err
}
