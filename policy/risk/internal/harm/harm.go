// Package harm says how bad it is to stop, remove or overwrite a thing, whichever
// state, function or command does it. Each judge, such as [Deleting], gives a
// [Harm].
package harm

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/policy/jinja"
)

// Level is how much can go wrong. Stored jobs hold these numbers.
type Level uint8

// The levels, in rising order.
const (
	None   Level = iota
	Yellow       // risky but reversible, or not readable ahead
	Red          // cannot be undone
)

var levelNames = [...]string{"none", "yellow", "red"}

func (l Level) String() string { return levelNames[min(l, Red)] }

// MarshalText gives the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(text []byte) error {
	for i, name := range levelNames {
		if name == string(text) {
			*l = Level(i)
			return nil
		}
	}
	return fmt.Errorf("%.40q is no level of risk: there are none, yellow and red", text)
}

// Harm is a level with its reason. The zero Harm is none.
type Harm struct {
	Level  Level
	Reason string
}

// Unknown stands for text that only the node will know.
const Unknown = jinja.Unknown

// IsVague reports whether some of a text is unknown.
func IsVague(text string) bool { return strings.Contains(text, Unknown) }

// Of makes a harm whose reason ends with the thing that is harmed.
func Of(level Level, reason, thing string) Harm {
	thing = strings.Join(strings.Fields(strings.ReplaceAll(fmt.Sprintf("%.120s", thing), Unknown, "<unknown>")), " ")
	return Harm{level, reason + " " + strings.Map(printable, thing)}
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return '?'
}

// Unreadable is the harm of content that cannot be read ahead.
func Unreadable(what string) Harm { return Harm{Yellow, what + " cannot be read ahead"} }

// Among reports whether a name matches one of some globs, which spaces separate.
func Among(globs, name string) bool {
	for pattern := range strings.FieldsSeq(globs) {
		if pattern == name || strings.ContainsAny(pattern, "*?") && glob.Match(pattern, name) {
			return true
		}
	}
	return false
}
