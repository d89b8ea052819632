package render_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/render"
)

type files map[string]string

func (f files) Read(_ context.Context, saltenv, path string) ([]byte, error) {
	if text, ok := f[path]; ok && saltenv == "base" {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

// renderSLS renders the SLS app.web, whose file is main, among other files.
func renderSLS(t *testing.T, main string, others files, opts ...any) (*render.Result, error) {
	t.Helper()
	tree := files{"app/web.sls": main}
	maps.Copy(tree, others)
	r := render.Renderer{Files: tree, Opts: value.MapOf(opts...), Grains: value.MapOf("id", "web1")}
	return r.Render(t.Context(), render.Input{Saltenv: "base", SLS: "app.web", Path: "app/web.sls"})
}

func TestPipelines(t *testing.T) {
	trim := value.MapOf("trim_blocks", true)
	const loop = "a: |\n{% for n in [1, 2] %}\n  {{ n }}\n{% endfor %}\n"
	for _, c := range []struct {
		name, source, want string
		opts               []any
	}{
		{"default", "id: {{ grains.id }}\n", `{'id': 'web1'}`, nil},
		{"blank", " \n", `{}`, nil},
		{"renders to nothing", "{# no #}\n", `{}`, nil},
		{"yaml alone", "#!yaml\na: '{{ b }}'\n", `{'a': '{{ b }}'}`, nil},
		{"json", "#!jinja | json\n{\"a\": {{ 1 + 1 }}}", `{'a': 2}`, nil},
		{"old spelling", "#!json_jinja\n[{{ 1 }}]", `[1]`, nil},
		{"text", "#!jinja\n{{ 1 }}\n", `'#!jinja\n1\n'`, nil},
		{"twice", "#!jinja|jinja|yaml\na: {{ '{{ 2 }}' }}\n", `{'a': 2}`, nil},
		{"a script's shebang", "#!/bin/sh\na: {{ 1 }}\n", `{'a': 1}`, nil},
		{"configured", "a: '{{'\n", `{'a': '{{'}`, []any{"renderer", "yaml"}},
		{"blacklist", "a: '{{'\n", `{'a': '{{'}`, []any{"renderer_blacklist", []string{"jinja"}}},
		{"whitelist", "a: '{{'\n", `{'a': '{{'}`, []any{"renderer_whitelist", []string{"yaml"}}},
		{"allow_undefined", "a: x{{ b }}\n", `{'a': 'x'}`, []any{"allow_undefined", true}},
		{"sls options", loop, `{'a': '1\n2\n'}`, []any{"jinja_sls_env", trim}},
		{"options for other files", loop, `{'a': '\n1\n\n2\n'}`, []any{"jinja_env", trim}},
		{"old option", loop, `{'a': '1\n2\n'}`, []any{"jinja_trim_blocks", true}},
		{"header", "#!jinja|yaml\n#jinja2: {\"variable_start_string\": \"<<\", \"variable_end_string\": \">>\"}\na: '{{<< 1 >>'\n", `{'a': '{{1'}`, nil},
		{"paths", "- {{ [sls, slspath, tpldir, tplfile, saltenv] | join(' ') }}\n", `['app.web app app app/web.sls base']`, nil},
	} {
		result, err := renderSLS(t, c.source, nil, c.opts...)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := value.Repr(result.Data); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestHowAFileWasSavedDoesNotMatter(t *testing.T) {
	const want = `{'größe': 'é\n', 'text': 'a\nb\n'}`
	for name, save := range map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	} {
		main := "#!jinja|yaml\n{% import_yaml './d.yaml' as d %}\ngröße: {{ d.k | json }}\ntext: |\n  a\n  b\n"
		result, err := renderSLS(t, save(main), files{"app/d.yaml": save("k: |\n  é\nz: 1\n")})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := value.Repr(result.Data); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestErrorsNameTheSource(t *testing.T) {
	others := files{
		"bad.yaml":   "{% for i in range(3) %}\nk{{ i }}: 1\n{% endfor %}\nk1: 2\n",
		"lib.jinja":  "{% macro broken() %}\nb: [\n  c: d: e\n{% endmacro %}\n{% macro fails() %}{{ 1 // 0 }}{% endmacro %}",
		"open.jinja": "\n{% if x %}",
	}
	for _, c := range []struct{ source, at, cause, line string }{
		{"a: 1\né: {{ nope }}\n", "app/web.sls:2:7", "'nope' is undefined", "é: {{ nope }}"},
		{"a: {{ grains.nope.x }}\n", "app/web.sls:1:14", "no attribute 'nope'", "a: {{ grains.nope.x }}"},
		{"a: {{ 1 | uper }}\n", "app/web.sls:1:11", "did you mean 'upper'", "a: {{ 1 | uper }}"},
		{"#jinja2: {}\n\n{{ nope }}\n", "app/web.sls:3:4", "undefined", "{{ nope }}"},
		{"{% for i in range(9) %}\nk{{ i }}: 1\n{% endfor %}\nk3: 2\n", "app/web.sls:4:1", "k3", "k3: 2"},
		{"a: 1\nb: {{ 'x: y' }}\n", "app/web.sls:2:4", "rendered as\n    b: x: y", "b: {{ 'x: y' }}"},
		{"\n{% import_yaml 'bad.yaml' as d %}", "bad.yaml:4:1", "reached from app/web.sls:2:4", "k1: 2"},
		{"{% load_json as d %}\n[1,\n oops]{% endload %}", "app/web.sls:3:2", "JSON", " oops]{% endload %}"},
		{"{% import 'lib.jinja' as l %}{{ l.broken() }}", "lib.jinja:3:7", "YAML", "  c: d: e"},
		{"{% import 'lib.jinja' as l %}\n{{ l.fails() }}", "lib.jinja:5:25", "reached from app/web.sls:2:6", "{% macro fails() %}{{ 1 // 0 }}{% endmacro %}"},
		{"{% include 'open.jinja' %}", "open.jinja:2:4", "never closed", "{% if x %}"},
		{"{% include '../../etc/passwd' %}", "app/web.sls:1:4", "not found", "{% include '../../etc/passwd' %}"},
		{"a:\n  - b: |\n      {{ 'x\\ny' }}\n  - c: 1\n", "app/web.sls:3:7", "add | indent(6)", "      {{ 'x\\ny' }}"},
		{"a:\n  - b:\n      {{ {'x': 1, 'y': 2} | yaml(False) }}\n  - c: 1\n", "app/web.sls:3:7", "add | indent(6)", "      {{ {'x': 1, 'y': 2} | yaml(False) }}"},
		{"a:\n  {{ 'x: 1\\nb: 2' }}\nc: d: e\n", "app/web.sls:3:5", "mapping values", "c: d: e"},
		{"a: 'b\nc: 1\n", "app/web.sls:1:4", "never closed", "a: 'b"},
		{"#!json\n{\n,}", "app/web.sls:3:1", "JSON", ",}"},
		{"#!py\n", "app/web.sls:1:1", "'py' is not supported", "#!py"},
		{"a: 1\nb: \xe9\n", "app/web.sls:2:4", "not UTF-8", "b: \xe9"},
		{"#!yaml|jinja\na: 1\n", "app/web.sls", "needs text", ""},
		{"#!yaml|gpg\na: 1\n", "app/web.sls", "no keys", ""},
	} {
		_, err := renderSLS(t, c.source, others)
		fault, ok := errors.AsType[*render.Error](err)
		if !ok || fault.String() != c.at || fault.Source != c.line || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q: got %v\nwant %s, %q, in the line %q", c.source, err, c.at, c.cause, c.line)
		}
	}
}

func TestErrorText(t *testing.T) {
	_, err := renderSLS(t, "{% include 'part.jinja' %}\n", files{"part.jinja": "port: {{ 'p' + 1 }}"})
	const want = `part.jinja:1:14: can only concatenate str (not "int") to str; use ~ to join them as text
    port: {{ 'p' + 1 }}
                 ^
  reached from app/web.sls:1:4`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestASyntaxErrorIsNotReachedFromItsOwnFile(t *testing.T) {
	if _, err := renderSLS(t, "\n{% if %}", nil); err == nil || strings.Contains(err.Error(), "reached from") {
		t.Errorf("got %v", err)
	}
}

func TestMissingFile(t *testing.T) {
	r := render.Renderer{Files: files{"a.sls": "{% include 'b' %}"}}
	if _, err := r.Render(t.Context(), render.Input{Path: "b"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if _, err := r.Render(t.Context(), render.Input{Path: "a.sls"}); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing import must not pass for a missing file, but gave %v", err)
	}
}

func TestDecryptedTextIsNeverShown(t *testing.T) {
	r := render.Renderer{Decrypt: func(data any) (any, error) { return strings.ReplaceAll(data.(string), "CIPHER", "sesame"), nil }}
	result, err := r.Render(t.Context(), render.Input{Path: "a", Source: []byte("#!gpg|yaml\na: CIPHER\n")})
	if err != nil || value.Repr(result.Data) != `{'a': 'sesame'}` {
		t.Fatalf("got %v, %v", result, err)
	}
	_, err = r.Render(t.Context(), render.Input{Path: "a", Source: []byte("#!gpg|yaml\na: CIPHER: b\n")})
	if err == nil || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v", err)
	}
}

func TestText(t *testing.T) {
	r := render.Renderer{Opts: value.MapOf("jinja_env", value.MapOf("trim_blocks", true))}
	for source, want := range map[string]string{
		"#!py\r\n{% if true %}\r\n{{ port }}\r\n{% endif %}x\r\n": "#!py\n80\nx\n",
		"\ufeff{{ port }}":   "\ufeff80",
		"\xff\x00{{ port }}": "\xff\x00{{ port }}",
		" \n":                " \n",
		"#jinja2: {\"newline_sequence\": \"\\r\\n\"}\na\nb": "a\r\nb",
	} {
		got, err := r.Text(t.Context(), render.Input{Path: "f", Source: []byte(source), Context: value.MapOf("port", 80)})
		if err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestCheckRunsNothing(t *testing.T) {
	var r render.Renderer
	if err := r.Check(t.Context(), render.Input{Source: []byte("{{ raise(nope) }}")}); err != nil {
		t.Error(err)
	}
	if err := r.Check(t.Context(), render.Input{Source: []byte("{% for %}")}); err == nil {
		t.Error("a syntax error passed")
	}
}

func TestOrigin(t *testing.T) {
	result, err := renderSLS(t, "{% for n in [1, 2] %}\nk{{ n }}:\n  - x\n  - {{ n }}\n{% endfor %}\n{% include 'more' %}\n", files{"more": "\nz: {a: 1}"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path  []any
		want  string
		found bool
	}{
		{[]any{"k2"}, "app/web.sls:2:1", true},
		{[]any{"k2", int64(1)}, "app/web.sls:4:5", true},
		{[]any{"z", "a"}, "more:2:5", true},
		{[]any{"z", "b"}, "more:2:1", false},
	} {
		if at, found := result.Origin(c.path...); at.String() != c.want || found != c.found {
			t.Errorf("%v: got %v, %v; want %s, %v", c.path, at, found, c.want, c.found)
		}
	}
}

func TestWarnings(t *testing.T) {
	result, err := renderSLS(t, `#jinja2: {"autoescape": true}
{% for secret in ['a #1', 'b #2'] %}
cut{{ loop.index }}: {{ secret }}
{% endfor %}
country: {{ 'no' }}
fine: {{ 'word' }}
number: {{ '80' }}
quoted: '{{ 'no' }}'
encoded: {{ 'no' | yaml_encode }}
block: |
  key: {{ 'no' }}
time: 16:10
mode: 0644
`, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, w := range result.Warnings() {
		got = append(got, fmt.Sprint(w.Kind, " ", w.Line))
	}
	if want := []string{"jinja-option 0", "interpolation 3", "interpolation 5", "base-60 12"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
