//go:build linux

package limits

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

// host is a folder in which brine-agent runs as salt-call --local.
type host struct {
	*testing.T
	dir string
}

func onHost(t *testing.T, test func(host)) {
	h := host{t, t.TempDir()}
	h.write("minion", fmt.Sprintf("id: web1\nroot_dir: %s\nfile_roots: {base: [%[1]s/salt]}\npillar_roots: {base: [%[1]s/pillar]}", h.dir))
	test(h)
}

func (h host) write(name, content string) (path string) {
	path = filepath.Join(h.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		h.Fatal(err)
	}
	return path
}

// call gives all that a failed call printed as its error.
func (h host) call(args ...string) error {
	command := exec.CommandContext(h.Context(), filepath.Join(need.Binaries(h), "brine-agent"), append([]string{"--local", "-c", h.dir, "--out=txt"}, args...)...)
	command.Args[0] = "salt-call"
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func (h host) compile(sls string) error {
	h.write("salt/a.sls", sls)
	return h.call("state.show_low_sls", "a")
}

// template tries an SLS in which N stands for the number.
func template(source string) func(host, int) error {
	return func(h host, n int) error { return h.compile(strings.ReplaceAll(source, "N", fmt.Sprint(n))) }
}

func nested(open, inner, end string, n int) string {
	return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
}

// padded gives a text of n bytes that ends in a YAML comment.
func padded(start string, n int) string { return start + "\n#" + text(n-len(start)-3) + "\n" }

func TestOfNodes(t *testing.T) {
	if !testing.Short() {
		t.Setenv("BRINE_BIN", need.Binaries(t))
	}
	t.Run("templates", func(t *testing.T) { tryEach(t, onHost, ofTemplates) })
	t.Run("states", func(t *testing.T) { tryEach(t, onHost, ofStates) })
}

var ofTemplates = []limit[host]{
	{name: "size", at: 16 * miB, want: "16 MiB", try: func(h host, n int) error { return h.compile("{#" + text(n-5) + "#}\n") }},
	{name: "tokens", at: 330_000, over: 360_000, want: "tokens", slow: true, try: func(h host, n int) error { return h.compile("#" + strings.Repeat("{{1}}", n)) }},
	{name: "nesting", at: 240, over: 251, want: "nested more than", try: func(h host, n int) error { return h.compile(nested("{% if 1 %}", "", "{% endif %}", n)) }},
	{name: "steps", at: 900, over: 2001, want: "steps", slow: true, try: template("{% set r = range(10000) %}{% for i in range(N) %}{% for j in r %}{% endfor %}{% endfor %}")},
	{name: "recursion", at: 240, over: 251, want: "recursion", try: template("{% macro m(n) %}{{ m(n - 1) if n else '' }}{% endmacro %}{{ m(N) }}")},
	{name: "string", at: 32 * miB, want: "text is longer", try: template("{% set s = 'x' * N %}")},
	{name: "list", at: 1 << 20, want: "items", try: template("{% set l = [1] * N %}")},
	{name: "range", at: 100_000, want: "range is longer", try: template("{% set r = range(N) %}")},
	{name: "integer", at: 16_383, want: "bits", try: template("{% set i = 2 ** N %}")},
	{name: "memory", at: 500, over: 513, want: "memory", slow: true, try: template("{% set l = [] %}{% for i in range(N) %}{% do l.append('x' * 1048576) %}{% endfor %}")},
	{name: "regular expression", at: 10, over: 60, want: "2s", slow: true, try: template(`{% set m = ('a' * N ~ '!') | regex_match('(?=a)(a+)+$') %}`)},
	{name: "YAML size", at: 32 * miB, want: "32 MiB", try: func(h host, n int) error { return h.compile(padded("#!yaml", n)) }},
	{name: "YAML values", at: 4_000_000, over: 10_000_000, want: "too many values", slow: true, try: template("{% load_yaml as d %}[{{ '{},' * N }}]{% endload %}")},
	{name: "YAML values with a tag", at: 524_000, over: 8_000_000, want: "too many values", slow: true, try: template(
		"{% load_yaml as d %}!!seq [{{ 'a:,' * N }}]{% endload %}")},
	{name: "JSON values", at: 4_000_000, over: 10_000_000, want: "4194304", slow: true, try: template("{% load_json as d %}[{{ '{},' * N }}1]{% endload %}")},
	{name: "YAML nesting", at: 190, over: 201, want: "200", try: func(h host, n int) error { return h.compile("a: {test.nop: [x: " + nested("[", "", "]", n) + "]}") }},
	{name: "YAML aliases", at: 1000, over: 1050, want: "alias", slow: true, try: func(h host, n int) error {
		return h.compile("a: {test.nop: [x: &x [" + strings.Repeat("1,", 1000) + "], y: [" + strings.Repeat("*x ,", n) + "]]}")
	}},
}

var ofStates = []limit[host]{
	{name: "includes", at: 500, want: "500 deep", try: func(h host, n int) error {
		for i := range n {
			h.write(fmt.Sprintf("salt/n%d.sls", i), fmt.Sprintf("include: [n%d]", i+1))
		}
		h.write(fmt.Sprintf("salt/n%d.sls", n), "")
		return h.call("state.show_low_sls", "n0")
	}},
	{name: "requisites", at: 1000, want: "Requisites join more than", slow: true, try: template(
		"a: {test.nop: [names: {{ range(2000) | list }}]}\nb: {test.nop: [names: {{ range(N) | list }}, require: [a]]}")},
	{name: "pillar includes", at: 100, want: "100", try: func(h host, n int) error {
		h.write("minion.d/errors.conf", "pillar_safe_render_error: false")
		h.write("pillar/top.sls", "base: {'*': [n0]}")
		for i := range n {
			h.write(fmt.Sprintf("pillar/n%d.sls", i), fmt.Sprintf("include: [n%d]", i+1))
		}
		h.write(fmt.Sprintf("pillar/n%d.sls", n), "")
		return h.compile("")
	}},
	{name: "file of the tree", at: 64 * miB, want: "64 MiB", slow: true, try: func(h host, n int) error {
		h.write("salt/large", text(n))
		return h.call("--out=quiet", "cp.get_file_str", "salt://large")
	}},
	{name: "edited file", at: 64 * miB, want: "64 MiB", slow: true, try: func(h host, n int) error {
		return h.call("state.single", "file.replace", h.write("large", strings.Repeat(text(63)+"\n", n/64)+text(n%64)), "pattern=absent", "repl=y")
	}},
	{name: "config file", at: 32 * miB, want: "32 MiB", try: func(h host, n int) error {
		h.write("minion.d/large.conf", padded("", n))
		return h.call("test.ping")
	}},
	{name: "config files", at: 9_999, over: 10_001, want: "10000", slow: true, try: func(h host, n int) error {
		for i := range n {
			h.write(fmt.Sprintf("minion.d/%d.conf", i), "")
		}
		return h.call("test.ping")
	}},
	{name: "grains file", at: 32 * miB, want: "32 MiB", slow: true, try: func(h host, n int) error {
		h.write("grains", padded("a: 1", n))
		return h.call("grains.get", "a")
	}},
}
