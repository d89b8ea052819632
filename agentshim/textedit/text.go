// Package textedit makes the edits of Salt's file.replace, file.line,
// file.blockreplace, file.comment and their kin, from text to text. It touches no
// disk. The fields of its structs are those functions' arguments. [Replace.Edit] is
// a typical one.
package textedit

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// Newline is this system's end of a line.
func Newline() string {
	if runtime.GOOS == "windows" {
		return "\r\n"
	}
	return "\n"
}

// linesOf cuts text after each LF, CRLF or CR.
func linesOf(text string) []string { return split(text, "\n\r", true) }

// Rows is Python's splitlines: the lines without their ends, of which it knows many.
func Rows(text string) []string { return split(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029", false) }

func split(text, ends string, keep bool) (lines []string) {
	for text != "" {
		end := strings.IndexAny(text, ends)
		if end < 0 {
			return append(lines, text)
		}
		_, width := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			width = 2
		}
		next := end + width
		if keep {
			end = next
		}
		lines, text = append(lines, text[:end]), text[next:]
	}
	return lines
}

// Join ends each row with [Newline].
func Join(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return strings.Join(rows, Newline()) + Newline()
}

// Append adds rows to text, whose last line is ended first.
func Append(text string, rows ...string) string {
	if text != "" && !strings.HasSuffix(text, Newline()) {
		text += Newline()
	}
	return text + Join(rows)
}

// Holds reports whether text has the lines of chunk, however they are spaced.
func Holds(text, chunk string) (bool, error) {
	words := strings.Fields(Readable(chunk))
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	re, err := regexp.Compile(`(?m)^\s*` + strings.Join(words, `\s*`) + `\s*$`)
	return err == nil && re.MatchString(text), err
}

// isBinary judges a file by its first 512 bytes, as Salt does.
func isBinary(content string) bool {
	head := content[:min(len(content), 512)]
	isUTF8 := true
	for rest := head; isUTF8 && utf8.FullRuneInString(rest); {
		r, width := utf8.DecodeRuneInString(rest)
		isUTF8, rest = r != utf8.RuneError || width > 1, rest[width:]
	}
	odd := 0
	for _, b := range []byte(head) {
		if b < ' ' && !strings.ContainsRune("\n\r\t\f\b", rune(b)) || b == 0x7f || b == 0xff || b > 0x7f && !isUTF8 {
			odd++
		}
	}
	return strings.Contains(head, "\x00") || odd*10 > len(head)*3
}

// Readable returns text as it is if it is UTF-8, and else reads it as Latin-1.
func Readable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return widen(text)
}

// BinaryDiff is what Salt shows in place of a diff, or "" if both files are text.
func BinaryDiff(before, after string) string {
	switch was, is := isBinary(before), isBinary(after); {
	case was && is:
		return "Replace binary file"
	case was:
		return "Replace binary file with text file"
	case is:
		return "Replace text file with binary file"
	}
	return ""
}

// Diff is the unified diff of two texts.
func Diff(before, after string) string {
	return diffLines(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after)))
}

// diffLines is the unified diff of lines that have their ends.
func diffLines(before, after []string) string {
	lines := udiff.Lines(before, after, "", "")
	for i, line := range lines {
		lines[i] = Readable(line)
	}
	return strings.Join(lines, "")
}

// CheckText refuses to edit a file that is binary.
func CheckText(path, content string) error {
	if isBinary(content) {
		return state.Failf("Cannot perform string replacements on a binary file: %s", path)
	}
	return nil
}

// Suffix reads the argument backup: what to add to the name of the old file, or "" to keep none.
func Suffix(backup any) string {
	if !value.Truthy(backup) {
		return ""
	}
	return value.Str(backup)
}

// LineBackup is the layout of the time that file.line uses as a suffix.
const LineBackup = ".2006-01-02-15-04-05"

// Hidden stands in for a diff that is not to be shown.
const Hidden = "<show_changes=False>"
