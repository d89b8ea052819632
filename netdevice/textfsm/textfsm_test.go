package textfsm

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
)

func rows(template, text string) string {
	t, err := Parse(template)
	if err != nil {
		return err.Error()
	}
	list, err := t.Rows(text)
	if err != nil {
		return err.Error()
	}
	return value.Repr(list)
}

const ports = `# Ports by slot
Value Filldown SLOT (\d+)
Value Required,Key PORT ((?!lo)\w+)
Value List VLANS (\d+)
Value Fillup SITE (\w+)

Start
  ^(slot|port) -> Continue.Record
  ^slot ${SLOT}$$
  ^port $PORT
  ^\s+vlan ${VLANS}
  ^site ${SITE}
  ^stop -> End
  ^bad -> Error "no good"
`

func TestRows(t *testing.T) {
	for _, c := range [][3]string{
		{ports, "slot 1\r\nport a\n vlan 1\n vlan 2\nport lo\nport b\nsite x\n",
			"[{'slot': '1', 'port': 'a', 'vlans': ['1', '2'], 'site': 'x'}, {'slot': '1', 'port': 'b', 'vlans': [], 'site': 'x'}]"},
		{strings.ReplaceAll(ports, "\n", "\r\n"), "port a\nstop\nport b", "[]"},
		{ports + "\nEOF\n", "port a", "[]"},
		{ports, "bad line", `line 14 of the template rejects "bad line": "no good"`},
		{"Value List P ((?P<k>\\w)=(?P<v>\\d))\n\nStart\n ^- -> Body\n\nBody\n ^${P}", "a=0\n-\nb=1", "[{'p': [{'k': 'b', 'v': '1'}]}]"},
		{"Value A (x)\n\nStart\n ^${B}", "", "line 4 of the template: ${B} is not a declared Value"},
		{"Value A (x)\n\nStart\n ^x -> Gone", "", "line 4 of the template: there is no state Gone"},
		{"Value Odd A (x)", "", `line 1 of the template: unknown option "Odd"`},
		{"Value A (x)", "", "the template has no state Start"},
	} {
		if got := rows(c[0], c[1]); got != c[2] {
			t.Errorf("%q on %q gives %s", c[0], c[1], got)
		}
	}
}

func TestEveryPrintedRowIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var want []string
		for _, port := range rapid.SliceOf(rapid.StringMatching(`e\w{0,5}`)).Draw(t, "ports") {
			text += "port " + port + "\n"
			want = append(want, fmt.Sprintf("{'slot': '', 'port': '%s', 'vlans': [], 'site': ''}", port))
		}
		if got := rows(ports, text); got != "["+strings.Join(want, ", ")+"]" {
			t.Fatal(got)
		}
	})
}

func TestLookup(t *testing.T) {
	const index = "# a comment\nTemplate, Hostname, Platform, Command\n\na:b, .*, cisco_ios, sh[[ow]] ver[[sion]]\nc, .*, .*, sh[[ow]] v\n"
	for query, want := range map[[2]string]string{{"cisco_ios", "sho vers"}: "a b", {"eos", "show version"}: "c", {"eos", "ping"}: ""} {
		if got, err := Lookup(index, query[0], query[1]); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, %v", query, got, err)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add(ports, "slot 1\nport a\n vlan 1")
	f.Fuzz(func(t *testing.T, template, text string) {
		if rows(template, text) == "" {
			t.Error("neither rows nor an error")
		}
	})
}
