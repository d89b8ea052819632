// Package pkgversion orders the versions of packages, as dpkg ([Deb]) and rpm
// ([RPM]) do, and matches them against conditions such as ">=1.2,<2".
package pkgversion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
)

// Order compares two versions, giving -1, 0 or 1.
type Order func(a, b string) int

// Deb is the order of dpkg.
func Deb(a, b string) int {
	x, y := split(a), split(b)
	return cmp.Or(compareNumbers(x.epoch, y.epoch), debPart(x.upstream, y.upstream), debPart(x.release, y.release))
}

// RPM is the order of rpm. Releases count only if both versions have one.
func RPM(a, b string) int {
	x, y := split(a), split(b)
	if x.release == "" || y.release == "" {
		x.release, y.release = "", ""
	}
	return cmp.Or(compareNumbers(x.epoch, y.epoch), rpmPart(x.upstream, y.upstream), rpmPart(x.release, y.release))
}

// WithoutEpoch drops the number before a colon.
func WithoutEpoch(version string) string {
	if _, rest, found := strings.Cut(version, ":"); found {
		return rest
	}
	return version
}

// Meets reports whether a version meets every one of some conditions, which
// commas separate. Where ignoreEpoch is nil, epochs count unless a condition
// asks for equality and names none.
func (order Order) Meets(version, conditions string, ignoreEpoch *bool) bool {
	for condition := range strings.SplitSeq(conditions, ",") {
		operator, wanted := Condition(condition)
		if operator == "=" && glob.Match(wanted, version) {
			continue
		}
		have := version
		bare := !strings.ContainsAny(operator, "<>") && !strings.Contains(wanted, ":")
		if ignoreEpoch == nil && bare || ignoreEpoch != nil && *ignoreEpoch {
			have, wanted = WithoutEpoch(have), WithoutEpoch(wanted)
		}
		if !slices.Contains(outcomes(operator), order(have, wanted)) {
			return false
		}
	}
	return true
}

// Condition splits ">= 1.2" into its operator and version. The operator is "=" unless given.
func Condition(text string) (operator, version string) {
	text = strings.TrimSpace(text)
	version = strings.TrimLeft(text, "<>=!")
	if operator = text[:len(text)-len(version)]; operator == "" || operator == "==" {
		operator = "="
	}
	return operator, strings.TrimSpace(version)
}

func outcomes(operator string) []int {
	return map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<<": {-1}, "<=": {-1, 0}, ">": {1}, ">>": {1}, ">=": {0, 1}}[operator]
}

type parts struct{ epoch, upstream, release string }

func split(version string) (p parts) {
	if epoch, rest := span(version, isDigit); strings.HasPrefix(rest, ":") {
		p.epoch, version = epoch, rest[1:]
	}
	if dash := strings.LastIndexByte(version, '-'); dash >= 0 {
		version, p.release = version[:dash], version[dash+1:]
	}
	p.upstream = version
	return p
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

// span cuts off the longest start of s whose bytes are all in a class.
func span(s string, in func(byte) bool) (start, rest string) {
	n := 0
	for n < len(s) && in(s[n]) {
		n++
	}
	return s[:n], s[n:]
}

// compareNumbers compares digits of any length.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func debPart(a, b string) int {
	notDigit := func(c byte) bool { return !isDigit(c) }
	for a != "" || b != "" {
		var textA, textB, numberA, numberB string
		textA, a = span(a, notDigit)
		textB, b = span(b, notDigit)
		numberA, a = span(a, isDigit)
		numberB, b = span(b, isDigit)
		if order := cmp.Or(slices.Compare(debWeights(textA), debWeights(textB)), compareNumbers(numberA, numberB)); order != 0 {
			return order
		}
	}
	return 0
}

// debWeights puts a tilde before the end of a text, and letters before signs.
func debWeights(text string) []int {
	weights := make([]int, len(text)+1)
	for i, c := range []byte(text) {
		switch {
		case c == '~':
			weights[i] = -1
		case isLetter(c):
			weights[i] = int(c)
		default:
			weights[i] = int(c) + 256
		}
	}
	return weights
}

// The kinds of piece in an rpm version, in rising order.
const (
	tilde = iota
	end
	caret
	letters
	digits
)

func rpmPart(a, b string) int {
	for {
		kindA, x, restA := rpmPiece(a)
		kindB, y, restB := rpmPiece(b)
		order := cmp.Compare(x, y)
		if kindA == digits {
			order = compareNumbers(x, y)
		}
		if order = cmp.Or(cmp.Compare(kindA, kindB), order); order != 0 || kindA == end {
			return order
		}
		a, b = restA, restB
	}
}

func rpmPiece(s string) (kind int, piece, rest string) {
	_, s = span(s, func(c byte) bool { return !isDigit(c) && !isLetter(c) && c != '~' && c != '^' })
	switch {
	case s == "":
		return end, "", ""
	case s[0] == '~':
		return tilde, "", s[1:]
	case s[0] == '^':
		return caret, "", s[1:]
	case isDigit(s[0]):
		piece, rest = span(s, isDigit)
		return digits, piece, rest
	}
	piece, rest = span(s, isLetter)
	return letters, piece, rest
}
