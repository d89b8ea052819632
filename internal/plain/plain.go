// Package plain turns names and values into the plain forms that other tools' formats take.
package plain

import (
	"encoding/json"
	"strings"
)

// Identifier replaces with _ all but the letters and digits of ASCII.
func Identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

// Text gives a JSON string without its quotes, null as nothing, and any other value as it is written.
func Text(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
