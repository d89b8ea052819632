package jinja

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Position is a place in a source file. Lines and columns count characters,
// from 1; they are 0 where the whole file is meant.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is a failure at a place in a source file.
type Error struct {
	Position
	Err error
	// Source is the line at Position.
	Source string
	// Rendered is what that line became, if the fault is in the result.
	Rendered string
	// Via lists the imports and macro calls that led here, the nearest first.
	Via []Position
}

// Bounds on what a message shows: characters of a line, and entries of Via.
const (
	shownWidth = 160
	shownCalls = 8
)

// Error gives the place and the cause, and then shows the line.
func (e *Error) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%v: %v", e.Position, e.Err)
	if strings.TrimSpace(e.Source) != "" {
		line, column := excerpt(e.Source, e.Column)
		fmt.Fprintf(&b, "\n    %s\n    %*s", line, column, "^")
	}
	if e.Rendered != "" {
		line, _ := excerpt(e.Rendered, 1)
		fmt.Fprintf(&b, "\n  which rendered as\n    %s", line)
	}
	for _, at := range e.Via {
		fmt.Fprintf(&b, "\n  reached from %v", at)
	}
	return b.String()
}

func (e *Error) Unwrap() error { return e.Err }

// excerpt returns the part of a line around a column, and the column in that part.
func excerpt(line string, column int) (string, int) {
	chars := []rune(strings.ReplaceAll(line, "\t", " "))
	from := max(0, min(column-shownWidth/2, len(chars)-shownWidth))
	return string(chars[from:min(from+shownWidth, len(chars))]), column - from
}

// place is a byte offset in a file.
type place struct {
	file   *File
	offset int
}

// resolve returns the position, and the text of its line.
func (p place) resolve() (Position, string) {
	if p.file == nil {
		return Position{}, ""
	}
	before := p.file.Text[:min(p.offset, len(p.file.Text))]
	start := strings.LastIndexByte(before, '\n') + 1
	at := Position{p.file.Name, strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[start:]) + 1}
	if p.file.Header > 0 && at.Line >= p.file.Header {
		at.Line++
	}
	line, _, _ := strings.Cut(p.file.Text[start:], "\n")
	return at, line
}

func (p place) blame(cause error) *Error {
	at, line := p.resolve()
	return &Error{Position: at, Err: cause, Source: line}
}
