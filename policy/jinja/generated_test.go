package jinja_test

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/testbed/oracle"
)

// grammar maps a character to what may replace it. The first alternatives of
// each, up to an empty one, lead nowhere further.
type grammar map[rune][]string

func (g grammar) generator(start string, depth int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string { return g.expand(t, start, depth) })
}

func (g grammar) expand(t *rapid.T, text string, depth int) string {
	var b strings.Builder
	for _, c := range text {
		choices, ok := g[c]
		if !ok {
			b.WriteRune(c)
			continue
		}
		if end := slices.Index(choices, ""); end >= 0 && depth <= 0 {
			choices = choices[:end]
		} else if end >= 0 {
			choices = slices.Concat(choices[:end], choices[end+1:])
		}
		// Hashing evens out rapid's liking for the first choices.
		pick := rapid.Uint64().Draw(t, "choice") * 0x9e3779b97f4a7c15 >> 33
		b.WriteString(g.expand(t, choices[pick%uint64(len(choices))], depth-1))
	}
	return b.String()
}

// expressions are mostly well typed: Ⓝ is a number, Ⓣ text, Ⓛ a list, Ⓓ a dict and Ⓐ anything.
var expressions = grammar{
	'Ⓐ': {"Ⓝ", "Ⓣ", "Ⓛ", "Ⓓ", "none", "true", "", "(Ⓐ, Ⓐ)", "Ⓐ == Ⓐ", "Ⓝ <= Ⓝ", "Ⓣ < Ⓣ", "Ⓐ in Ⓛ", "Ⓣ not in Ⓣ", "(not Ⓐ)",
		"Ⓐ and Ⓐ", "Ⓐ or Ⓐ", "(Ⓐ if Ⓐ else Ⓐ)", "Ⓛ[Ⓘ] | d", "Ⓓ.get(Ⓣ)", "Ⓣ.startswith(Ⓣ)", "Ⓝ is odd", "(Ⓐ) | to_bool"},
	'Ⓘ': {"0", "1", "2", "-1", "5"},
	'Ⓝ': {"g", "Ⓘ", "2.5", "0.1", "4294967296", "", "Ⓝ + Ⓝ", "Ⓝ - Ⓝ", "Ⓝ * Ⓝ", "Ⓝ / Ⓝ", "Ⓝ // Ⓝ", "Ⓝ % Ⓝ", "(Ⓝ + g) ** 2", "(-Ⓝ)",
		"Ⓝ | round(Ⓘ)", "Ⓝ | abs", "Ⓣ | int", "Ⓣ | float", "Ⓛ | length", "Ⓣ.find(Ⓣ)", "Ⓣ.count(Ⓣ)", "Ⓣ | wordcount"},
	'Ⓣ': {"''", "'a'", "' a b-C '", "'é<\\'\\n'", "'12'", "'yes'", "", "(Ⓣ ~ Ⓝ)", "(Ⓣ + Ⓣ)", "(Ⓣ * Ⓘ)", "(Ⓣ)[Ⓘ:]", "(Ⓣ)[::-1]", "(Ⓣ | title)",
		"Ⓣ.title()", "Ⓣ.strip()", "Ⓣ.replace(Ⓣ, Ⓣ)", "Ⓣ.center(9)", "Ⓣ.zfill(5)", "(Ⓛ | join(Ⓣ))", "((Ⓐ) | string)", "((Ⓐ) | tojson)",
		"((Ⓐ) | yaml ~ '')", "(Ⓣ | indent(2, true))", "(Ⓣ | wordwrap(3))", "(Ⓣ | yaml_dquote)", "('%s=%5.1f' % (Ⓐ, Ⓝ))", "'{!r:>9}{:+}'.format(Ⓐ, Ⓝ)"},
	'Ⓛ': {"[]", "[3, 1, 2]", "['b', 'A']", "", "[Ⓐ, Ⓐ]", "(Ⓛ + Ⓛ)", "Ⓛ[:Ⓘ]", "Ⓣ.split()", "Ⓣ.rsplit(' ', Ⓘ)", "(Ⓛ | unique)", "(Ⓛ | sort)",
		"(Ⓛ | select | list)", "(Ⓛ | map('string') | list)", "(Ⓛ | reverse | list)", "(Ⓛ | difference(Ⓛ))", "(Ⓓ | dictsort)", "(Ⓓ.items() | list)"},
	'Ⓓ': {"{}", "{'b': 1, 'a': [2]}", "", "{Ⓣ: Ⓐ, Ⓣ: Ⓐ}", "dict(Ⓓ, k=Ⓐ)", "(Ⓓ | json | load_json)"},
}

// statements set and show a few variables in every kind of scope.
var statements = grammar{
	'Ⓥ': {"a", "b", "g"},
	'Ⓔ': {"1", "2", "0", "Ⓥ | d(9)", "Ⓥ | d(9) ~ 'x'"},
	'Ⓑ': {"Ⓢ", "ⓈⓈ", "ⓈⓈⓈ"},
	'Ⓢ': {"{{ Ⓥ | d('-') }}", "{{ a | d('-') }}{{ b | d('-') }}", "{% set Ⓥ = Ⓔ %}", "{% set Ⓥ = Ⓔ %}", "{% include 'peek.j2' %}", "",
		"{% if Ⓔ %}Ⓑ{% endif %}", "{% if Ⓔ %}Ⓑ{% elif Ⓔ %}Ⓑ{% else %}Ⓑ{% endif %}",
		"{% for Ⓥ in [3, 4] %}Ⓑ{{ loop.last }}{% endfor %}", "{% for Ⓥ in [0, 5] if Ⓔ %}Ⓑ{% else %}Ⓑ{% endfor %}",
		"{% for i in [0, 1, 2] %}Ⓑ{% if i %}{% break %}{% endif %}Ⓑ{% endfor %}",
		"{% for i in [[[]]] recursive %}Ⓑ{{ loop(i) }}Ⓑ{% endfor %}",
		"{% with Ⓥ = Ⓔ %}Ⓑ{% endwith %}", "{% set Ⓥ %}Ⓑ{% endset %}", "{% filter upper %}Ⓑ{% endfilter %}",
		"{% macro m(Ⓥ=8) %}Ⓑ{% endmacro %}Ⓑ{{ m() }}",
		"{% macro c() %}Ⓑ{{ caller(6) }}{% endmacro %}{% call(Ⓥ) c() %}Ⓑ{% endcall %}"},
}

// whitespace puts every kind of tag, with every sign, among spaces and line ends.
var whitespace = grammar{
	'Ⓦ': {" ", "\n", "\n  ", " \n", "x", "\t", "\n\n", "\nx "},
	'Ⓢ': {" ", " ", "- ", "+ "},
	'Ⓔ': {" ", " ", " -", " +"},
	'Ⓑ': {"Ⓦ", "Ⓦ{{Ⓢ1 }}Ⓦ", "Ⓦ{{ 1 -}}Ⓦ", "Ⓦ{#ⓈcⒺ#}Ⓦ", "Ⓦ{%ⓈdoⓌ1Ⓔ%}", "Ⓦ{%Ⓢraw %}Ⓦ{%ⓈendrawⒺ%}Ⓦ", "Ⓦ## c\n", "",
		"ⒷⒷ", "Ⓦ{%Ⓢif gⒺ%}Ⓑ{%ⓈendifⒺ%}Ⓑ", "Ⓦ\n  @ if g:\nⒷ\n@ endif\nⒷ"},
}

var formats = grammar{
	'Ⓥ': {"0", "-42", "1234567", "true", "2.5", "-0.0", "1e-7", "123456.789", "1e22", "'é'", "'text'", "none"},
	'Ⓕ': {" ", "-", "+", "0", "#", "#0", "+0", "1"},
	'Ⓦ': {"1", "8", "12", ".0", ".2", "9.3"},
	'Ⓐ': {"<", "*^", "0=", ">+", "0", "#", " ", "+0"},
	'Ⓖ': {"Ⓦ", "Ⓦ", "11,", "9_", ",.2"},
	'Ⓣ': {"s", "d", "x", "X", "o", "e", "f", "g", "G"},
	'Ⓒ': {"'%ⒻⓌⓉ' % Ⓥ", "'%Ⓣ' % Ⓥ", "'{:ⒶⒼⓉ}'.format(Ⓥ)", "'{:ⒶⒼ}'.format(Ⓥ)", "'{:Ⓖ%}'.format(Ⓥ)"},
}

var examples = flag.Int("examples", 400, "how many templates of each kind to compare with Salt")

func TestGeneratedTemplatesAgainstSalt(t *testing.T) {
	if testing.Short() {
		t.Skip("runs Salt")
	}
	var trials [][]any
	for _, g := range []*rapid.Generator[string]{
		expressions.generator("{{ Ⓐ }}", 4), statements.generator("ⒷⒷ", 4), formats.generator("{{ Ⓒ }}", 4),
	} {
		for _, text := range oracle.Examples(g, *examples) {
			trials = append(trials, trial(text))
		}
	}
	for i, text := range oracle.Examples(whitespace.generator("ⒷⒷ", 3), *examples) {
		options := []any{"trim_blocks", i&1 != 0, "lstrip_blocks", i&2 != 0}
		if i&4 != 0 {
			options = append(options, "line_statement_prefix", "@", "line_comment_prefix", "##")
		}
		trials = append(trials, trial(text, options...))
	}
	rendered := 0
	oracle.Compare(t, func(x []any) (any, error) {
		text, err := inBrine(x)
		if err == nil {
			rendered++
		}
		return text, err
	}, inSalt, trials, saltModules...)
	if rendered < len(trials)*3/4 {
		t.Errorf("only %d of %d templates render, so the comparison says little", rendered, len(trials))
	}
}

// Whatever is written, each byte of literal text leads back to the same byte
// of the source.
func TestLiteralTextIsTracedToItsSource(t *testing.T) {
	for _, body := range oracle.Examples(statements.generator("ⒷⒷ", 4), 300) {
		text := strings.NewReplacer("{% include 'peek.j2' %}", "", "{% filter upper", "{% filter string",
			"{% set a %}", "{% set z %}", "{% set b %}", "{% set z %}", "{% set g %}", "{% set z %}").Replace(body)
		text = strings.ReplaceAll(text, "%}{", "%}\n§{")
		out, err := new(jinja.Env).Render(t.Context(), jinja.File{Text: text})
		if err != nil && strings.Contains(err.Error(), "recursion") {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(text, "\n")
		for offset, c := range out.Text {
			if at := out.Origin(offset); c == '§' && []rune(lines[at.Line-1])[at.Column-1] != c {
				t.Fatalf("%q: offset %d of %q is traced to %v", text, offset, out.Text, at)
			}
		}
	}
}

// A render never panics, names a place for each failure, and is the same when
// its template comes from the cache.
func FuzzRender(f *testing.F) {
	for _, file := range recordings {
		trials, _ := recorded(f, file)
		for _, x := range trials {
			f.Add(x[0].(string))
		}
	}
	cache := jinja.NewCache()
	f.Fuzz(func(t *testing.T, text string) {
		var results [2]string
		for i := range results {
			env := jinja.Env{Cache: cache, Limits: jinja.Limits{Steps: 200_000, Memory: 8 << 20}, Host: jinja.Host{Random: zeros{}}}
			env.Load = loader(map[string]string{"self": text})
			out, err := env.Render(t.Context(), jinja.File{Name: "self", Text: text})
			if fault, ok := errors.AsType[*jinja.Error](err); isBug(err) || err != nil && (!ok || fault.Line < 1) {
				t.Fatal(err)
			} else if err != nil {
				return
			}
			results[i] = out.Text
		}
		if results[0] != results[1] {
			t.Errorf("gave %q, and then %q", results[0], results[1])
		}
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
