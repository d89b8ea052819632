// Package harm says how bad it is to stop, remove or overwrite a thing, whichever
// state, function or command does it.
package harm

import "fmt"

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
