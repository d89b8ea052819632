package jinja_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/testbed/oracle"
)

var record = flag.Bool("record", false, "rewrite testdata/recorded with the answers of real Salt")

// A trial is a template and Jinja's options for it. It sees the variable g, and
// can import the files in testdata/lib.
func trial(template string, options ...any) []any {
	return []any{template, value.MapOf(options...), "testdata/lib/main"}
}

const inSalt = `salt.utils.templates.render_jinja_tmpl(x[0], {"opts": {"jinja_env": x[1]}, "saltenv": None, "g": 7}, x[2])`

// saltModules are those that define Salt's filters.
var saltModules = strings.Fields(`salt.utils.templates salt.utils.dateutils salt.utils.dictupdate
	salt.utils.hashutils salt.utils.network salt.utils.yamlencoding`)

func inBrine(x []any) (any, error) {
	text, options := x[0].(string), x[1].(*value.Map)
	env := jinja.Env{
		Globals: value.MapOf("g", 7),
		Syntax: jinja.Syntax{
			TrimBlocks: options.Get("trim_blocks") == true, LstripBlocks: options.Get("lstrip_blocks") == true,
			LineStatement: options.Text("line_statement_prefix"), LineComment: options.Text("line_comment_prefix"),
		},
		Load: func(name string) (string, error) {
			data, err := os.ReadFile("testdata/lib/" + name)
			return string(data), err
		},
	}
	out, err := env.Render(context.Background(), jinja.File{Text: text})
	if isBug(err) {
		panic(err)
	} else if err != nil {
		return nil, err
	}
	return out.Text + text[len(strings.TrimSuffix(text, "\n")):], nil
}

func isBug(err error) bool {
	_, ok := errors.AsType[runtime.Error](err)
	return ok
}

// recorded reads a file in which each template is followed by a line with what
// Salt made of it: the repr of the text, or "fails".
func recorded(t testing.TB, file string) (trials [][]any, answers []string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(strings.Split(strings.TrimSpace(string(data)), "\n"), 2) {
		trials, answers = append(trials, trial(pair[0])), append(answers, strings.TrimSpace(pair[1]))
	}
	return trials, answers
}

func rewrite(t *testing.T, file string) {
	var text strings.Builder
	trials, _ := recorded(t, file)
	for i, answer := range oracle.Ask(t, inSalt, trials, saltModules...) {
		fmt.Fprintf(&text, "%s\n\t%s\n", trials[i][0], cmp.Or(answer.Repr, "fails"))
	}
	if err := os.WriteFile(file, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

var recordings = []string{"testdata/recorded/tags.txt", "testdata/recorded/values.txt", "testdata/recorded/filters.txt"}

func TestRecorded(t *testing.T) {
	for _, file := range recordings {
		if *record {
			rewrite(t, file)
		}
		trials, answers := recorded(t, file)
		for i, x := range trials {
			text, err := inBrine(x)
			got := value.Repr(text)
			if err != nil {
				got = "fails"
			}
			if got != answers[i] {
				t.Errorf("%s:%d: %s\nours: %s (%v)\nSalt: %s", file, 2*i+1, x[0], got, errors.Unwrap(err), answers[i])
			}
		}
	}
}
