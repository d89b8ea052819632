package pyre

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errResultSize = fmt.Errorf("replaced text is longer than %d MiB", MaxResult>>20)

// piece is a part of a replacement: text, and then a group unless that is -1.
type piece struct {
	text  string
	group int
}

// Sub is re.subn: it returns the new text and the number of replacements. The
// template may hold \1, \g<name> and escapes. A count above zero is a limit.
func (re *Regexp) Sub(template, text string, count int) (string, int, error) {
	pieces, err := re.parseTemplate(template)
	if err != nil {
		return "", 0, err
	}
	return re.SubFunc(func(m *Match) (string, error) { return m.expand(pieces) }, text, count)
}

// SubFunc is [Regexp.Sub] with each replacement computed.
func (re *Regexp) SubFunc(replace func(*Match) (string, error), text string, count int) (string, int, error) {
	var b strings.Builder
	from, n := 0, 0
	err := re.each(text, count, func(m *Match) error {
		with, err := replace(m)
		start, end := m.Span(0)
		b.WriteString(text[from:start])
		b.WriteString(with)
		from = end
		n++
		if b.Len() > MaxResult {
			return errResultSize
		}
		return err
	})
	if err != nil {
		return "", 0, err
	}
	return b.String() + text[from:], n, nil
}

func (m *Match) expand(pieces []piece) (string, error) {
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.text)
		if p.group >= 0 {
			s, _ := m.Group(p.group)
			b.WriteString(s)
		}
		if b.Len() > MaxResult {
			return "", errResultSize
		}
	}
	return b.String(), nil
}

func (re *Regexp) parseTemplate(template string) ([]piece, error) {
	var pieces []piece
	for rest := template; ; {
		text, after, found := strings.Cut(rest, `\`)
		pieces = append(pieces, piece{text, -1})
		if !found {
			return pieces, nil
		}
		p, size, err := re.templateEscape(after)
		if err == nil && p.group > re.groups {
			err = fmt.Errorf("invalid group reference %d", p.group)
		}
		if err != nil {
			return nil, fmt.Errorf("bad replacement %q: %w", template, err)
		}
		pieces, rest = append(pieces, p), after[size:]
	}
}

// templateEscape reads what follows a backslash, and returns its length too.
func (re *Regexp) templateEscape(s string) (piece, int, error) {
	if s == "" {
		return piece{}, 0, errors.New("it ends in a backslash")
	}
	if r, size := octal(s, false); size > 0 {
		return piece{string(r), -1}, size, nil
	}
	if size := span(s, digits, 2); size > 0 {
		group, err := strconv.Atoi(s[:size])
		return piece{"", group}, size, err
	}
	if name, _, closed := strings.Cut(s, ">"); closed && strings.HasPrefix(s, "g<") {
		group, err := groupNumber(re.names, name[2:])
		return piece{"", group}, len(name) + 1, err
	}
	if i := strings.IndexByte(`abfnrtv\`, s[0]); i >= 0 {
		return piece{"\a\b\f\n\r\t\v\\"[i : i+1], -1}, 1, nil
	}
	if isLetter(rune(s[0])) {
		return piece{}, 0, fmt.Errorf(`bad escape \%c`, s[0])
	}
	return piece{`\`, -1}, 0, nil
}

func groupNumber(names map[string]int, name string) (int, error) {
	if n, ok := names[name]; ok {
		return n, nil
	}
	if n, err := strconv.ParseUint(name, 10, 16); err == nil {
		return int(n), nil
	}
	return 0, fmt.Errorf("unknown group name %q", name)
}
