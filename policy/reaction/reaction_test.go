package reaction_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/reaction"
	"github.com/brinemesh/brine/policy/render"
)

func sent(x any) reaction.Event {
	return reaction.Event{Tag: "shop/north", Node: "web1", Data: value.MapOf("id", "web1", "x", x)}
}

func compile(t testing.TB, source string, e reaction.Event) ([]reaction.Action, error) {
	return reaction.Compile(t.Context(), &render.Renderer{}, render.Input{Path: "r.sls", Source: []byte(source)}, e)
}

func describe(actions []reaction.Action, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, a := range actions {
		lines = append(lines, fmt.Sprintf("%s %s %s %s %s", a.Client, a.Function, a.Target, value.Repr(value.NewList(a.Args...)), value.Repr(a.Kwargs)))
	}
	return strings.Join(lines, "; ")
}

const onSender = "a:\n  local.f.g:\n    - tgt: {{ data.id }}\n"

func TestSaltsForms(t *testing.T) {
	for _, c := range []struct {
		source string
		x      any
		want   string
	}{
		{"{% if false %}a: b{% endif %}", nil, ""},
		{"a: runner.manage.up", nil, "runner manage.up  [] {}"},
		{"a:\n  cmd.f.g:\n    - tgt: [b, c]\n    - tgt_type: list\n    - arg: [1, k=2]\n    - kwarg: {l: 3}", nil, "local f.g b,c [1, 'k=2'] {'l': 3}"},
		{"a:\n  local:\n    - f.g\n    - tgt: b", nil, "local f.g b [] {}"},
		{"a:\n  wheel.key.delete:\n    - match: {{ data.id }}", nil, "wheel key.delete  [] {'match': 'web1'}"},
		{"a:\n  caller.f.g:\n    - args: [1, 2]", nil, "caller f.g  [1, 2] {}"},
		{"a: runner.a.a\nb:\n  runner.b.b: [order: 1]", nil, "runner b.b  [] {}; runner a.a  [] {}"},
		{"{% set t = 'web*' %}a:\n  local.f.g:\n    - tgt: {{ t }}", nil, "local f.g web* [] {}"},
		{"a:\n  local.f.g:\n    - tgt: {{ data.x }}\n    - tgt_type: list", []string{"b", "c"}, "local f.g b,c [] {}"},
		{"a:\n  local.f.g:\n    - tgt: {{ data.id | json }}", nil, "local f.g web1 [] {}"},
		{onSender + "    - args:\n      - n: {{ data.x }}\n      - t: {{ tag }}", -5, "local f.g web1 [] {'n': -5, 't': 'shop/north'}"},
		{onSender + "    - args:\n      - p: {{ data.x | json }}\n      - q: {{ data.x }}\n      - r: {{ data.x | yaml }}\n      - s: '{{ data.x | tojson }}'", value.MapOf("a", 1),
			`local f.g web1 [] {'p': {'a': 1}, 'q': {'a': 1}, 'r': {'a': 1}, 's': '{"a": 1}'}`},
		{onSender + "    - kwarg:\n        {{ data.x | yaml(False) | indent(8) }}\n", value.MapOf("a", 1, "b", []string{"c"}), "local f.g web1 [] {'a': 1, 'b': ['c']}"},
		{onSender + "    - args:\n      - k:\n          {{ data.x | indent(10) }}\n", "a: 1\nb: 2", `local f.g web1 [] {'k': 'a: 1\nb: 2'}`},
		{onSender + "    - kwarg: {p: {{ data.x | tojson }}, q: {{ data.x.a }}}", value.MapOf("a", "[1]"), "local f.g web1 [] {'p': {'a': '[1]'}, 'q': '[1]'}"},
		{onSender + "    - kwarg:\n        {{ data.x | tojson(2) | indent(8) }}\n", value.MapOf("a", "80"), "local f.g web1 [] {'a': '80'}"},
		{"a:\n  local.f.g:\n    - tgt: {{ data.x | tojson }}\n    - tgt_type: list", []string{"b", "c"}, "local f.g b,c [] {}"},
		{onSender + "    - kwarg: {{ data.x | json }}", value.MapOf("a", 1), "local f.g web1 [] {'a': 1}"},
		{onSender + "    - arg: [{{ data.x | yaml_encode }}, {{ data.x | yaml_squote }}]", "a: b", "local f.g web1 ['a: b', 'a: b'] {}"},
		{onSender + "    - arg:\n      - |\n        {{ data.x | indent(8) }}\n", "a\nb", `local f.g web1 ['a\nb\n'] {}`},
		{onSender + "    - arg:\n      - 'pillar={\"k\": \"{{ data.x }}\"}'", `a", "admin": "1`, `local f.g web1 [] {'pillar': {'k': 'a", "admin": "1'}}`},
	} {
		if got := describe(compile(t, c.source, sent(c.x))); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.source, got, c.want)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for _, c := range []struct {
		source string
		x      any
		want   string
	}{
		{"a: 1\nb: {{ nope }}", nil, "r.sls:2:7: 'nope' is undefined"},
		{"\na:\n  pkg.installed: []", nil, "r.sls:3:3: a: 'pkg.installed' must begin with local"},
		{"a:\n  local.f.g: []", nil, "needs tgt"},
		{"- a", nil, "must give a dict"},
		{onSender + "    - saltenv: dev", nil, "'saltenv' is not a setting"},
		{onSender + "    - args: [motd]", nil, "each of args"},
		{"{% for i in range(1001) %}\na{{ i }}: runner.a.b\n{% endfor %}", nil, "1000 actions"},
		{"a:\n  local.f.g:\n    - tgt: {{ data.x }}", "*", "may not widen a target"},
		{"a:\n  local.f.g:\n    - tgt: 'G@role:db and {{ data.x }}'", "a or b", "may not widen a target"},
		{"a:\n  local.f.g:\n    - tgt: {{ data.x }}\n    - tgt_type: list", "a,b", "may not widen a target"},
		{"a:\n  local.f.g:\n    - tgt: [b, {{ data.x }}]\n    - tgt_type: list", []string{"c", "d"}, "may not widen a target"},
		{"a:\n  wheel.key.delete:\n    - args:\n      - match: {{ data.x }}", "*", "may not widen a target"},
		{onSender + "    - arg: [{{ data.x }}]", "runas=root", "keyword argument"},
		{onSender + "    - arg: [{{ data.x }}]", value.MapOf("__kwarg__", true, "runas", "root"), "keyword argument"},
		{onSender + "    - args:\n      - {{ data.x }}", value.MapOf("runas", "root"), "each of args"},
		{onSender + "    - {{ data.x }}", "tgt: db1", "is no setting"},
		{"a:\n  local.{{ data.x }}:\n    - tgt: b", "a.b,c.d", "must name one function"},
	} {
		if got := describe(compile(t, c.source, sent(c.x))); !strings.HasPrefix(got, "error: r.sls") || !strings.Contains(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.source, got, c.want)
		}
	}
}

func TestTheMastersOwnEventsMayGivePatterns(t *testing.T) {
	e := reaction.Event{Tag: "salt/netapi/hook/deploy", Data: value.MapOf("x", "web*")}
	if got := describe(compile(t, "a:\n  local.f.g:\n    - tgt: {{ data.x }}", e)); got != "local f.g web* [] {}" {
		t.Error(got)
	}
}

// checkStaysData prints x in each kind of place, and expects it back as it was.
func checkStaysData(t testing.TB, x string) error {
	const source = "{% macro m(v) %}<{{ v }}>{% endmacro %}" + onSender + `    - args:
      - plain: say {{ data.x }} twice
      - single: '<{{ data.x }}>'
      - double: "<{{ data.x }}>"
      - flow: {k: <{{ data.x }}>}
      - macro: {{ m(data.x) }}
      - block: |
          <{{ data.x }}>
`
	in := "<" + x + ">"
	want := value.MapOf("plain", "say "+x+" twice", "single", in, "double", in, "flow", value.MapOf("k", in), "macro", in, "block", in+"\n")
	actions, err := compile(t, source, sent(x))
	if err != nil || len(actions) != 1 || actions[0].Target != "web1" || !value.Equal(actions[0].Kwargs, want) {
		return fmt.Errorf("%q gave %s", x, describe(actions, err))
	}
	return nil
}

func TestDataStaysData(t *testing.T) {
	pieces := []string{"\n", "    - tgt: '*'", "b:", "'", `"`, "}", ", ", ": ", " #", "{{ 1 }}", `\`, "brineheldvalue0x", "web", "*a", "\u2028", "\r", " "}
	rapid.Check(t, func(r *rapid.T) {
		if err := checkStaysData(t, strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(r, "x"), "")); err != nil {
			r.Fatal(err)
		}
	})
}

func FuzzDataStaysData(f *testing.F) {
	f.Add("a\n    - tgt: '*'")
	f.Fuzz(func(t *testing.T, x string) {
		if err := checkStaysData(t, strings.ToValidUTF8(x, "?")); err != nil {
			t.Fatal(err)
		}
	})
}

func TestWords(t *testing.T) {
	words := []string{"motd", "test=True", "note={{ data.x }}", "pillar={who: {{ data.x }}}", "{{ data.id }}"}
	args, kwargs, err := reaction.Words(t.Context(), &render.Renderer{}, words, sent("a, b: c"))
	if got := fmt.Sprint(args, value.Repr(kwargs), err); got != "[motd web1]{'test': True, 'note': 'a, b: c', 'pillar': {'who': 'a, b: c'}}<nil>" {
		t.Error(got)
	}
	if _, _, err := reaction.Words(t.Context(), &render.Renderer{}, []string{"{{ data.x }}"}, sent("runas=root")); err == nil {
		t.Error("data became a keyword argument")
	}
}

func TestRule(t *testing.T) {
	e := sent(value.MapOf("level", 3))
	for rule, want := range map[*reaction.Rule]bool{
		{Tag: "shop/*"}: true, {Tag: "shop"}: false,
		{Tag: "*", Where: map[string]string{"x:level": "[3-5]"}}: true,
		{Tag: "*", Where: map[string]string{"x:level": "4"}}:     false,
		{Tag: "*", Where: map[string]string{"y": "*"}}:           false,
	} {
		if rule.Matches(e) != want {
			t.Errorf("%v: want %v", *rule, want)
		}
	}
	if forged := (reaction.Event{Node: "web1", Data: value.MapOf("id", "db1")}); forged.Subject() != "web1" {
		t.Error("a node spoke for another")
	}
}
