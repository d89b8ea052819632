package fakemaster

import (
	"io"
	"strings"
	"testing"
)

// Tool is the main function of a command.
type Tool func(args []string, stdin io.Reader, stdout, stderr io.Writer) int

// Step is a command line and what it must give.
type Step struct {
	Args  string // split at spaces
	Stdin string
	Out   string // all of standard output; "..." stands for any text
	Err   string // part of standard error, which must be empty if this is
	Code  int
}

// Check runs the steps in order.
func (tool Tool) Check(t *testing.T, steps ...Step) {
	t.Helper()
	for _, step := range steps {
		var stdout, stderr strings.Builder
		code := tool(strings.Fields(step.Args), strings.NewReader(step.Stdin), &stdout, &stderr)
		if code != step.Code || !fits(step.Out, stdout.String()) || !strings.Contains(stderr.String(), step.Err) || step.Err == "" && stderr.Len() > 0 {
			t.Errorf("%s\n got exit code %d, output %q, errors %q\nwant exit code %d, output %q, errors with %q",
				step.Args, code, stdout.String(), stderr.String(), step.Code, step.Out, step.Err)
		}
	}
}

func fits(pattern, text string) bool {
	head, rest, gap := strings.Cut(pattern, "...")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !gap {
		return ok && text == ""
	}
	for skip := range len(text) + 1 {
		if fits(rest, text[skip:]) {
			return true
		}
	}
	return false
}
