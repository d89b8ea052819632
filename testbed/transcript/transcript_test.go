package transcript

import (
	"reflect"
	"strings"
	"testing"
)

const sample = `@fleet
-- /etc/a --
# text, not a comment

=== first
@stock
-- /srv/empty --
$ one
> two
| a
|
|   b
? 2

=== second
$ true
`

func TestParse(t *testing.T) {
	want := &Suite{
		Common: Case{Notes: []string{"@fleet"}, Files: []File{{"/etc/a", "# text, not a comment\n\n"}}},
		Cases: []*Case{
			{Name: "first", Notes: []string{"@stock"}, Files: []File{{Path: "/srv/empty"}}, Steps: []Step{{8, "one\ntwo", "a\n\n  b\n", 2}}},
			{Name: "second", Steps: []Step{{Line: 16, Command: "true"}}},
		},
	}
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(strings.TrimSpace(sample), "\n", "\r\n")} {
		if got, err := Parse("a", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if got := want.String(); got != sample {
		t.Errorf("written as\n%s", got)
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"=== a\n$ x\n-- /f --": "f:3: files come before a case's commands",
		"=== a\n| early":       `f:2: cannot read "| early"`,
		"=== a\n$ x\n? many":   `f:3: cannot read "? many"`,
		"=== a\n$ x\noutput":   `f:3: cannot read "output"`,
		"=== a\n=== b\n$ x":    `f: case "a" needs a name and a command`,
	} {
		if _, err := Parse("f", []byte(text)); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestNormalise(t *testing.T) {
	for output, want := range map[string]string{
		" \n":              "",
		"\na  \r\n\nb\n\n": "\na\n\nb\n",
		`{"b": [{"pid": 1, "é": 1.0}],"a":NaN} [1e2]`: `{"a": NaN, "b": [{"é": 1.0}]}` + "\n[100.0]\n",
		`{"b":1,"a":2} 3`:                         `{"b":1,"a":2} 3` + "\n",
		`["20260102030405123456"]`:                `["<jid>"]` + "\n",
		"Started: 03:04:05.6\n Duration:  1.5 ms": "Started: <time>\n Duration: <duration>\n",
		"k: " + strings.Repeat("0a:", 31) + "ff":  "k: <fingerprint>\n",
		"caf\xe9":                                 "caf\ufffd\n",
	} {
		if got := Normalise(output); got != want {
			t.Errorf("Normalise(%q) = %q, want %q", output, got, want)
		}
	}
}
