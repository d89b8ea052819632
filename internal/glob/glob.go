// Package glob matches names against shell patterns as Python's fnmatch does.
//
// "*" matches any text, slashes and leading dots included, "?" one character,
// and "[a-z]" or "[!a-z]" one of a set. There is no escape character and no bad
// pattern: a "[" that is never closed stands for itself. Case counts.
package glob

import (
	"strings"
	"unicode/utf8"
)

// IsLiteral reports whether pattern has no wildcard, and so matches only itself.
func IsLiteral(pattern string) bool { return !strings.ContainsAny(pattern, "*?[") }

// MatchAny reports whether name matches one of the patterns, which have spaces between.
func MatchAny(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if Match(pattern, name) {
			return true
		}
	}
	return false
}

// Filter returns the names that match pattern, in their order.
func Filter(pattern string, names []string) []string {
	var matched []string
	for _, name := range names {
		if Match(pattern, name) {
			matched = append(matched, name)
		}
	}
	return matched
}

// Match reports whether the whole of name matches pattern. It allocates
// nothing, and backtracks only to the latest star.
func Match(pattern, name string) bool {
	var afterStar, retry string
	starred := false
	for name != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			if rest == "" {
				return true
			}
			pattern, afterStar, retry, starred = rest, rest, name, true
			continue
		}
		_, size := utf8.DecodeRuneInString(name)
		if rest, ok := matchOne(pattern, name[:size]); ok {
			pattern, name = rest, name[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(retry)
		retry = retry[size:]
		pattern, name = afterStar, retry
	}
	return strings.Trim(pattern, "*") == ""
}

// matchOne matches one character against the first element of pattern.
func matchOne(pattern, char string) (rest string, ok bool) {
	if rest, ok := strings.CutPrefix(pattern, "?"); ok {
		return rest, true
	}
	if body, ok := strings.CutPrefix(pattern, "["); ok {
		body, negated := strings.CutPrefix(body, "!")
		// A set's first character is a member even if it is "]".
		if end := strings.IndexByte(body[min(1, len(body)):], ']') + 1; end > 0 {
			r, _ := utf8.DecodeRuneInString(char)
			return body[end+1:], inSet(body[:end], r) != negated
		}
	}
	return strings.CutPrefix(pattern, char)
}

func inSet(set string, r rune) bool {
	for set != "" {
		low, size := utf8.DecodeRuneInString(set)
		high := low
		if set = set[size:]; len(set) > 1 && set[0] == '-' {
			high, size = utf8.DecodeRuneInString(set[1:])
			set = set[1+size:]
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}
