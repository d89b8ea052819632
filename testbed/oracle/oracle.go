// Package oracle asks real Salt, and the Python that it runs on, what a function
// gives for many inputs at once, so that a test can hold ours to the same
// answers. [Data] generates such inputs.
package oracle

import (
	"bytes"
	_ "embed" // for the script
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
)

//go:embed oracle.py
var script string

// Answer is the repr of a result, or the exception that was raised instead.
type Answer struct{ Repr, Error string }

// Ask evaluates a Python expression under Salt 3008, once with each input as x,
// after importing the modules.
func Ask[T any](t testing.TB, expression string, inputs []T, modules ...string) []Answer {
	t.Helper()
	var lines, stderr bytes.Buffer
	for _, input := range inputs {
		lines.WriteString(value.Repr(value.From(input)) + "\n")
	}
	python := exec.CommandContext(t.Context(), filepath.Join(need.Salt(t, "3008"), "bin", "python"), "-c", script, expression)
	python.Args = append(python.Args, modules...)
	python.Env = append(os.Environ(), "PYTHONUTF8=1")
	python.Stdin, python.Stderr = &lines, &stderr
	out, err := python.Output()
	if err != nil {
		t.Fatalf("ask Salt: %v\n%s", err, &stderr)
	}
	answers := make([]Answer, len(inputs))
	decoder := json.NewDecoder(bytes.NewReader(out))
	for i := range answers {
		if err := decoder.Decode(&answers[i]); err != nil {
			t.Fatalf("read Salt's answer %d: %v", i, err)
		}
	}
	return answers
}

// Compare fails the test for each input on which ours and the expression differ,
// in their result or in whether they fail. It reports the first ten.
func Compare[T any](t testing.TB, ours func(T) (any, error), expression string, inputs []T, modules ...string) {
	t.Helper()
	differences := 0
	for i, want := range Ask(t, expression, inputs, modules...) {
		got, err := ours(inputs[i])
		if err != nil && want.Error != "" || err == nil && value.Repr(value.From(got)) == want.Repr {
			continue
		}
		if differences++; differences <= 10 {
			t.Errorf("x = %s\nours: %s (%v)\nSalt: %s%s", value.Repr(value.From(inputs[i])),
				value.Repr(value.From(got)), err, want.Repr, strings.ReplaceAll(want.Error, "\n", " "))
		}
	}
	if differences > 0 {
		t.Errorf("%s differs for %d of %d inputs", expression, differences, len(inputs))
	}
}
