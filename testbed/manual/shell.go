package manual

import (
	"path"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Calls returns the words of each call of these programs in a shell script, which
// is not run. A word that the shell would have to work out is given as "1".
func Calls(t *testing.T, script string, programs ...string) (calls [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Errorf("a shell cannot read this: %v\n%s", err, script)
		return nil
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || !slices.Contains(programs, path.Base(call.Args[0].Lit())) {
			continue
		}
		words := []string{path.Base(call.Args[0].Lit())}
		for _, word := range call.Args[1:] {
			text, err := expand.Literal(&expand.Config{NoUnset: true}, word)
			if err != nil {
				text = "1"
			}
			words = append(words, text)
		}
		calls = append(calls, words)
	}
	return calls
}
