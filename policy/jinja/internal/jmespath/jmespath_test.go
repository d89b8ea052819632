package jmespath

import (
	"context"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/testbed/oracle"
)

const document = `{"a": {"b": 1, "a": [1.5, "x"]}, "n": [3, 0, -2.5], "s": "text", "t": true, "e": [],
	"b": [{"a": 2, "s": "y", "n": [[1], [2, [3]]]}, {"a": 1, "s": "x", "b": {"a": null}}, {"a": 2, "s": "12"}]}`

func search(expression string) (result any, err error) {
	defer func() {
		if raised := recover(); raised != nil {
			err = raised.(*py.Error).Err
		}
	}()
	return Search(py.NewRun(context.Background(), py.Limits{Steps: 100_000}), expression, py.Must(pyjson.Load(document))), nil
}

func TestSearch(t *testing.T) {
	for expression, want := range map[string]string{
		"a.*":                               "[1, [1.5, 'x']]",
		"b[?a == `2`].s | [-1]":             "'12'",
		"b[].n[][]":                         "[1, 2, [3]]",
		"sort_by(b, &s)[:2].{z: s, y: a}":   "[{'z': '12', 'y': 2}, {'z': 'x', 'y': 1}]",
		"nothing || n[1] && 'zero is true'": "'zero is true'",
		"b[":                                "the JMESPath query ends too soon",
		"length(t)":                         "the JMESPath function length() takes (string|array|object)",
		strings.Repeat("a.", 999) + "a":     "recursion is deeper than the limit of 250; look for a macro or import that never ends",
	} {
		result, err := search(expression)
		got := value.Repr(result)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.40s: got %s, want %s", expression, got, want)
		}
	}
}

func queries(depth int) *rapid.Generator[string] {
	start := rapid.SampledFrom([]string{"a", "b", "b", "n", "s", "t", "e", `"b"`, "@", "*", "`1`", "'x'"})
	if depth == 0 {
		return start
	}
	inner := queries(depth - 1)
	shapes := strings.Fields(`$.a $.s $.n $.* $[0] $[-1] $[*] $[] $[1:] $[::-1] $[?$] $[?$==$] $[?a>$] $|$ $||$ $&&$ !$ ($) $!=$
		[$,$] {x:$,y:$} $.[$] $.{k:$} length($) keys($) values($) sort($) sort_by(b,&s) max_by(b,&a) min($) sum($) avg($) abs($)
		ceil($) floor($) map(&$,$) merge(a,a) not_null($,$) to_array($) to_string($) to_number($) type($) reverse($) join(',',$)
		contains($,$) starts_with($,'t') ends_with(s,$)`)
	return rapid.Custom(func(t *rapid.T) string {
		shape := rapid.SampledFrom(shapes).Draw(t, "shape")
		for strings.Contains(shape, "$") {
			shape = strings.Replace(shape, "$", rapid.OneOf(inner, inner, start).Draw(t, "part"), 1)
		}
		return shape
	})
}

func TestAgainstPython(t *testing.T) {
	if testing.Short() {
		t.Skip("runs Python")
	}
	oracle.Compare(t, search, "jmespath.search(x, json.loads("+value.Repr(document)+"))", oracle.Examples(queries(3), 5000), "jmespath", "json")
}

func FuzzSearch(f *testing.F) {
	f.Add("sort_by(b[?a >= `1`], &s)[::-1].{k: \"s\", v: [n[], 'x']} | [0].*")
	f.Fuzz(func(t *testing.T, expression string) {
		first, firstErr := search(expression)
		again, againErr := search(expression)
		if value.Repr(first) != value.Repr(again) || (firstErr == nil) != (againErr == nil) {
			t.Errorf("gave %v (%v), and then %v (%v)", first, firstErr, again, againErr)
		}
	})
}
