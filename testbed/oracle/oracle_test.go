package oracle

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// complaints collects a test's errors.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format+"\n", args...) }

func TestCompareFindsEachKindOfDifference(t *testing.T) {
	answers := map[any]any{0: errors.New("agreed"), 1: 6, 2: "wrong", 3: errors.New("only ours"), "a": "only theirs"}
	ours := func(x any) (any, error) {
		err, _ := answers[x].(error)
		return answers[x], err
	}
	c := complaints{TB: t}
	Compare(&c, ours, "6 // x", []any{0, 1, 2, 3, "a"})
	for _, want := range []string{"x = 2\nours: 'wrong' (<nil>)\nSalt: 3\n", "x = 3\n", "Salt: TypeError", "differs for 3 of 5 inputs"} {
		if !strings.Contains(c.text, want) {
			t.Errorf("%q is not in\n%s", want, c.text)
		}
	}
}
