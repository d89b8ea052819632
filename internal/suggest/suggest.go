// Package suggest finds what someone who mistyped a name probably meant.
package suggest

import (
	"cmp"
	"strings"
)

// maxLength is the longest word, in bytes, that is taken for a typing mistake.
const maxLength = 256

// Closest returns the candidate nearest to word, or "" if none is near. Near
// is one edit for every three characters, from one up to three, and case is
// free. Failing that, a short host name finds its full one. The first of
// equally near candidates wins.
func Closest(word string, candidates []string) string {
	if word == "" || len(word) > maxLength {
		return ""
	}
	typed := []rune(strings.ToLower(word))
	best, limit := "", min(max(len(typed)/3, 1), 3, len(typed)-1)
	for _, candidate := range candidates {
		other := []rune(strings.ToLower(candidate))
		if max(len(other)-len(typed), len(typed)-len(other)) > limit {
			continue
		}
		if d := distance(typed, other); d <= limit {
			best, limit = candidate, d-1
		}
	}
	for i := 0; best == "" && i < len(candidates); i++ {
		if strings.HasPrefix(candidates[i], word+".") {
			best = candidates[i]
		}
	}
	return best
}

// Hint is "; did you mean 'x'?" for the [Closest] candidate, or "" if there is
// none: the end of an error message.
func Hint(word string, candidates []string) string {
	if near := Closest(word, candidates); near != "" {
		return "; did you mean '" + near + "'?"
	}
	return ""
}

// Or is [Hint] with a cure in its place when no candidate is near.
func Or(word string, candidates []string, cure string) string {
	return cmp.Or(Hint(word, candidates), "; "+cure)
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, old, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			d := old[j]
			if a[i] != b[j] {
				d = 1 + min(old[j], old[j+1], row[j])
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				d = min(d, older[j-1]+1)
			}
			row[j+1] = d
		}
	}
	return row[len(b)]
}
