package yaml

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
)

// samples map documents to the repr of what Salt reads from them.
var samples = map[string]string{
	"":                                            "None",
	"---\n# nothing\n":                            "None",
	"[yes, No, y, tRue, 'on', ~, None]":           "[True, False, 'y', 'tRue', 'on', None, 'None']",
	"[0644, 000, 089, 0o7, -010, 0x1f]":           "[644, 0, '089', '0o7', -8, 31]",
	"[22:22, 80:80, 01:30, 1:30.5, 1_0]":          "[1342, '80:80', '01:30', 90.5, 10]",
	"[3.10, .5, 1e3, 1.0e+3, -.inf]":              "[3.1, 0.5, '1e3', 1000.0, -inf]",
	"[2021-03-04, 99999999999999999999]":          "['2021-03-04', 99999999999999999999]",
	"{z: 1, 10: 2, on: 3, '20': 4}":               "{'z': 1, 10: 2, True: 3, '20': 4}",
	"a:\n- b:\n  - c\n  d: e\n-\n- - f":           "{'a': [{'b': ['c'], 'd': 'e'}, None, ['f']]}",
	"a: |\n  x\n   y\n\nb: >-\n  x\n  y\n\n  z\n": `{'a': 'x\n y\n', 'b': 'x y\nz'}`,
	"a: one\n  two\nb: \"\\u00e9\\t\"\r\n":        `{'a': 'one two', 'b': 'é\t'}`,
	"[!!str 1, !!int '2', !!float 3, !!bool On, !!null x, !!binary YQ]": "['1', 2, 3.0, True, None, b'a']",
	"- !\n- ! 1\n- ! '2'\n- ! [a]":                                      "['', 1, 2, ['a']]",
	"!!pairs [a: 1, a: 2]":                                              "[('a', 1), ('a', 2)]",
	"- &a {x: 1, y: 2}\n- {z: 0, <<: *a, y: 3}":                         "[{'x': 1, 'y': 2}, {'x': 1, 'z': 0, 'y': 3}]",
	"{<<: [{a: 1}, {b: 2}], <<: {c: 3}, '<<': 4, =: 5}":                 "{'b': 2, 'a': 1, 'c': 3, '<<': 4, '=': 5}",

	// What libyaml takes and YAML 1.2 does not.
	"a: &x 'b'#c\nd: [e]#f\ng: |#h\n  i\n":           `{'a': 'b', 'd': ['e'], 'g': 'i\n'}`,
	"[-, {a: -}]":                                    "['-', {'a': '-'}]",
	"a:\n  - b:\n      c: &x {d: 1,\n  e: 2,\nf: 3}": "{'a': [{'b': {'c': {'d': 1, 'e': 2, 'f': 3}}}]}",
}

func TestLoad(t *testing.T) {
	for text, want := range samples {
		for _, load := range []func(string) (any, error){Load, loadFull} {
			if got, err := load(text); err != nil || value.Repr(got) != want {
				t.Errorf("%q: got %s, %v; want %s", text, value.Repr(got), err, want)
			}
		}
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	return text
}

func TestErrors(t *testing.T) {
	deep := func(inner string) string { return strings.Repeat("[", 150) + inner + strings.Repeat("]", 150) }
	for text, want := range map[string]string{
		"a: 1\nb:\n  é: 1\n  é: 2":               "line 4, column 3: found conflicting ID 'é'",
		"1: a\n1.0: b":                           "line 2, column 1: found conflicting ID",
		"<<: [{a: 1}, {a: 2}]":                   "found conflicting ID 'a' in two merged mappings",
		"<<: text":                               "expected a mapping or list of mappings",
		"a:\n\tb: 1":                             "line 2, column 1: found character that cannot start any token while scanning for the next token; indent with spaces",
		"a: b: c":                                "line 1, column 5: mapping values are not allowed",
		"a:\n    b: 1\nc: d\n e: f":              "line 4, column 3: mapping values are not allowed",
		"a: 1\nb:\u00a02\nc: 3":                  "line 2 has a no-break space",
		"a:\u00a01\nb: 2":                        "line 1 has a no-break space",
		"```yaml\na: 1\n```":                     "remove the Markdown fence",
		"a: {{ b }}":                             "line 1, column 5: found unacceptable key",
		"a: 1\n: 2":                              "line 2, column",
		"a: !secret b":                           "line 1, column 4: could not determine a constructor for the tag '!secret'",
		"a: !!python/object/apply:f []":          "could not determine a constructor",
		"a: \"b\nc: 1\nd: 2\n":                   "line 1, column 4: found unexpected end of stream while scanning a quoted scalar; this quote is never closed",
		"a: [1,\n\n":                             "line 1, column 6: did not find expected node content",
		"a: [1,\n  2\n":                          "line 1, column 4: did not find expected ',' or ']'",
		"a: 1\nb\n\n# c\nd: 2":                   "line 2, column 1: could not find expected ':'",
		"a: *.conf":                              "quote text that starts with punctuation",
		`a: "C:\data"`:                           "double the backslash",
		"a: =":                                   "put it in quotes",
		"[::1]":                                  "cannot start with ':'",
		"a: 1\n---\nb: 2":                        "line 2, column 1: expected a single document",
		"a: *b":                                  "unknown anchor 'b'",
		"&a [*a]":                                "inside its own anchor",
		"&a {<<: *a}":                            "inside its own anchor",
		aliasBomb():                              "aliases stand for more than",
		deep(deep("")):                           "nested more than",
		"- &a " + deep("") + "\n- " + deep("*a"): "nested more than",
		strings.Repeat("9", maxDigits+1):         "more than 4300 digits",
		strings.Repeat("#", MaxBytes+1):          "larger than 32 MiB",
		"a: 1\nb: \x1b":                          "line 2, column 4: ",
		"a: 1\nb: caf\xe9 au lait\n":             "line 2, column 7: ",
	} {
		_, err := Load(text)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestAliasSharesItsAnchor(t *testing.T) {
	v, err := Load("a: &x [1]\nb: *x")
	if m, _ := v.(*value.Map); err != nil || m.Get("a") != m.Get("b") {
		t.Errorf("got %s, %v; want one list twice", value.Repr(v), err)
	}
}

func TestPositions(t *testing.T) {
	doc, err := Parse("base: &b\n  user: www\nsite:\n  <<: *b\n  80:\n    - a\n    - {é: 1, b: 2}\n")
	if err != nil {
		t.Fatal(err)
	}
	doc.Value.(*value.Map).Clear()
	for _, c := range []struct {
		path  []any
		at    Position
		found bool
	}{
		{[]any{"site"}, Position{3, 1}, true},
		{[]any{"site", "user"}, Position{2, 3}, true},
		{[]any{"site", 80, 0}, Position{6, 7}, true},
		{[]any{"site", 80, 1, "b"}, Position{7, 14}, true},
		{[]any{"site", 80, 2}, Position{5, 3}, false},
		{[]any{"base", "user", "deeper"}, Position{2, 3}, false},
	} {
		if at, found := doc.At(c.path...); at != c.at || found != c.found {
			t.Errorf("At%v = %v, %v; want %v, %v", c.path, at, found, c.at, c.found)
		}
	}
}

func TestTraps(t *testing.T) {
	doc, err := Parse("[16:10, 0644, 3.10, NO,\n '16:10', 644, 3.0, 0.5, 0, 0x10, true, 80:80, a\u00a0b,\na:\u00a0b]")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, trap := range doc.Traps {
		got = append(got, fmt.Sprint(trap.Column, " ", trap.Kind, " ", trap))
	}
	const want = `2 base-60 16:10 is read as 970; write '16:10' if it is meant as text
9 leading-zero 0644 is read as 644; write '0644' if it is meant as text
15 float 3.10 is read as 3.1; write '3.10' if it is meant as text
21 boolean NO is read as False; write 'NO' if it is meant as text
1 no-break-space "a:\u00a0b" has a no-break space, which is read as text; type a plain space, or quote the text`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}
