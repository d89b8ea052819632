package syntax

import (
	"errors"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/oracle"
)

func TestErrors(t *testing.T) {
	// A § marks where the error is.
	for marked, want := range map[string]string{
		"a §{{ b":                                "never closed",
		"§{# a":                                  "never closed",
		"§{% raw %}{% endra %}":                  "never closed",
		"{% §if a %}{% else %}":                  "end it with endif",
		"{% for a in b %}{% §endif %}":           "the open 'for' block expects else or endfor",
		"{% §nope %}":                            "unknown tag 'nope'",
		"{{ §'a }}":                              "string is never closed",
		`{{ §'\x4' }}`:                           "truncated",
		"{{ [1§) }}":                             "expected ']'",
		"{{ 1 + §}}":                             "expected an expression",
		"{{ a §b }}":                             "got 'b'",
		"{{ a §? }}":                             "unexpected character",
		"{% if §{{ a.b }} == 1 %}":               "leave the braces out",
		"{{ f(§{{ a }}) }}":                      "leave the braces out",
		"ps --format {{§.Names}}":                "{% raw %}",
		"{{ §$labels.job }}":                     "{% raw %}",
		"echo $§{#list[@]}":                      "{% raw %}",
		"{{ a[§“b”] }}":                          "straight quotes",
		"{% if a §&& b %}":                       "and, or and not",
		"{{ §0644 }}":                            "write '0644' in quotes",
		"{{ f(a=1, §2) }}":                       "out of order",
		"{% set §1 = 2 %}":                       "cannot assign",
		"{% set a§['b'] = 2 %}":                  "d.update",
		"{% macro m(a=1, §b) %}":                 "without a default",
		"{% macro m(a, §a) %}":                   "repeated",
		"{% from 'a' import §_b %}":              "underscore",
		"{% §call 1 %}{% endcall %}":             "expected a call",
		"{% block a required %}§x{% endblock %}": "only comments",
	} {
		_, err := Parse(strings.Replace(marked, "§", "", 1), Options{})
		fault, ok := errors.AsType[*Error](err)
		if !ok || int(fault.Pos) != strings.Index(marked, "§") || !strings.Contains(fault.Message, want) {
			t.Errorf("%s: got %#v, want %q", marked, err, want)
		}
	}
}

// Parsing never panics, an error lies within the source, and literal text is
// found in the source where its node says.
func checkParse(t *testing.T, src string, lineStatements bool) {
	var o Options
	if lineStatements {
		o = Options{LineStatement: "@", LineComment: "##", TrimBlocks: true, LstripBlocks: true}
	}
	body, err := Parse(src, o)
	if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.Pos < 0 || int(fault.Pos) > len(src)) {
		t.Fatalf("%q: %#v", src, err)
	}
	for _, node := range body {
		if text, ok := node.(*Text); ok && !strings.HasPrefix(src[text.Pos:], text.Text) {
			t.Fatalf("%q: %q is not at %d", src, text.Text, text.Pos)
		}
	}
}

func TestAnySoupOfTokens(t *testing.T) {
	pieces := append(strings.Fields(`{{ }} {% %} {# #} - + @ ## ( ) [ ] { } , . : | ~ = * ** ' " \ a 0 1e 0x é
		if else endif for in endfor set endset raw endraw is not macro call block`), " ", "\n", "{{ a }}", "{% set a ")
	for i, src := range oracle.Examples(oracle.Soup(12, pieces...), 5000) {
		checkParse(t, src, i%2 == 0)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a {%- for k, v in d.items() if k is not in [1, 'x\\n'] -%} {{ v[1:] | f(*a, b=0x1f) }}{# c #}{% endfor %}", false)
	f.Add("@ if a:\n  {% raw %}{{{% endraw %} ## note\n@ endif", true)
	f.Fuzz(checkParse)
}
