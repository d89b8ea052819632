package lint_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/policy/lint"
)

type tree = map[string]string

func newCall(t *testing.T, files tree) *funcs.Call {
	node := &funcs.Node{
		ID: "web1", Table: funcs.NewTable(builtin.All()), Mine: lint.NoMine{},
		Grains: value.MapOf("id", "web1", "role", "web"), Pillar: value.MapOf("word", "fine", "answer", "no"),
		Files: funcstest.Files{"base": funcstest.Folder(files)},
	}
	return node.Copy().NewCall(t.Context())
}

func outline(r *lint.Report) string {
	var lines []string
	for _, f := range r.Findings() {
		lines = append(lines, fmt.Sprintf("%s:%d:%d %s %s", f.File, f.Line, f.Column, f.Severity, f.Kind))
	}
	return strings.Join(lines, ", ")
}

func TestStates(t *testing.T) {
	const needsB = "a:\n  test.nop:\n    - require: [b]"
	for name, c := range map[string]struct {
		files  tree
		want   string
		status lint.Status // of the SLS a
	}{
		"clean":                            {tree{"a.sls": "a:\n  file.managed:\n    - mode: 0644\n    - makedirs: yes"}, "", lint.OK},
		"an included fault shows once":     {tree{"a.sls": "include: [b]", "b.sls": "b: {{ lost }}"}, "b.sls:1:7 error render", lint.Failed},
		"a requisite in another SLS":       {tree{"a.sls": needsB, "b.sls": "b: test.nop"}, "", lint.OK},
		"a requisite in none":              {tree{"a.sls": needsB}, "a.sls:3:17 error compile", lint.Failed},
		"a requisite behind a failure":     {tree{"a.sls": needsB, "b.sls": "{{ salt['cmd.run']('id') }}: test.nop"}, "a.sls:3:17 warning unchecked, b.sls:1:8 warning unchecked", lint.Unchecked},
		"a requisite that the node lacks":  {tree{"top.sls": "base: {'*': [a]}", "a.sls": needsB, "b.sls": "b: test.nop"}, "a.sls:3:17 error compile", lint.OK},
		"a cycle beside an extend":         {tree{"a.sls": "a: {test.nop: [watch: [a]]}\nextend: {b: {test: []}}", "b.sls": "b: test.nop"}, "a.sls:1:16 error compile", lint.Failed},
		"the top file of another node":     {tree{"top.sls": "base:\n  db1:\n    - b", "a.sls": ""}, "top.sls:3:7 error compile", lint.OK},
		"the pillar of another node":       {tree{"top.sls": "base: {db1: [a]}", "a.sls": "{{ pillar.db }}"}, "a.sls:1:11 warning unchecked", lint.Unchecked},
		"the pillar of this node":          {tree{"top.sls": "base: {web1: [a]}", "a.sls": "{{ pillar.db }}"}, "a.sls:1:11 error render", lint.Failed},
		"a mistyped function":              {tree{"a.sls": "{{ salt['pillar.gett']('x') }}"}, "a.sls:1:8 error render", lint.Failed},
		"a function of the tree's own":     {tree{"a.sls": "{{ salt.site.hosts() }}"}, "a.sls:1:14 warning unchecked", lint.Unchecked},
		"the mine":                         {tree{"a.sls": "{{ salt['mine.get']('*', 'x') }}"}, "a.sls:1:8 warning unchecked", lint.Unchecked},
		"a reactor":                        {tree{"a.sls": "{{ data.id }}"}, "a.sls:1:4 warning unchecked", lint.Unchecked},
		"Python":                           {tree{"a.sls": "#!py\ndef run(): pass"}, "a.sls:1:1 warning unchecked", lint.Unchecked},
		"a time of day":                    {tree{"a.sls": "a:\n  at.present:\n    - timespec: 16:10"}, "a.sls:3:17 warning base-60", lint.OK},
		"a word that is a boolean":         {tree{"a.sls": "a:\n  sysctl.present:\n    - value: off"}, "a.sls:3:14 warning boolean", lint.OK},
		"pillar unquoted":                  {tree{"a.sls": "a:\n  test.nop:\n    - x: {{ pillar.word }}\n    - y: {{ pillar.word | json }}\n    - z: |\n        k: {{ pillar.word }}"}, "a.sls:3:10 warning interpolation", lint.OK},
		"a value that YAML misreads":       {tree{"a.sls": "{% set v = 'a #1' %}\na:\n  test.nop:\n    - x: {{ v }}"}, "a.sls:4:10 warning interpolation", lint.OK},
		"a missing source":                 {tree{"f/x": "", "a.sls": "a:\n  file.managed:\n    - source: salt://g\nb: {file.recurse: [source: [salt://g, salt://f/]]}"}, "a.sls:3:7 warning missing-file", lint.OK},
		"a requisite that is passed over":  {tree{"a.sls": "a:\n  test.nop:\n    - watch_in: [b]"}, "a.sls:3:18 warning no-effect", lint.OK},
		"a misspelt requisite":             {tree{"a.sls": "a:\n  test.nop:\n    - requires: [b]\n    - watch-in: [b]\n    - onchange: [b]\n    - onchanges_any: []\n    - requirements: c\n    - required: true"}, "a.sls:3:7 warning misspelt, a.sls:4:7 warning misspelt, a.sls:5:7 warning misspelt", lint.OK},
		"a faulty template":                {tree{"t": "\n{% if %}", "u": "{% if %}", "a.sls": "a: {file.managed: [source: salt://t, template: jinja]}\nb: {file.managed: [source: salt://u]}"}, "t:2:7 error render", lint.OK},
		"targets that match nothing":       {tree{"top.sls": "base:\n  G@a:b and: [a]\n  role:db: [a]\n  os:x: [match: grain]\n  N@front: [a]\n  web* or I@a:b: [a]", "a.sls": ""}, "top.sls:2:3 warning target, top.sls:3:3 warning target", lint.OK},
		"a skipped file warns of nothing":  {tree{"a.sls": "include: [skipped]", "skipped.sls": "b: {test.nop: [at: 16:10]}"}, "", lint.OK},
		"a skipped file fails an includer": {tree{"a.sls": "include: [skipped]", "skipped.sls": "b: word"}, "skipped.sls:1:1 error compile", lint.Failed},
	} {
		r := &lint.Report{HostFunctions: []string{"cmd.run"}, Skip: func(path string) bool { return path == "skipped.sls" }}
		if err := r.CheckStates(compile.New(newCall(t, c.files)), "base"); err != nil {
			t.Fatal(err)
		}
		if got := outline(r); got != c.want || r.States["a"].Status != c.status {
			t.Errorf("%s: a is %s, want %s\n got %s\nwant %s\n%v", name, r.States["a"].Status, c.status, got, c.want, r.Findings())
		}
	}
}

func TestPillar(t *testing.T) {
	r, c := &lint.Report{}, newCall(t, tree{
		"a/init.sls": "",
		"top.sls":    "base:\n  web1: [a]\n  G@role:db: [a]\n  role:db:\n    - match: grain\n{% if grains['role'] %}{% endif %}",
		"secret.sls": "{% if grains.id == 'db1' %}\npassword: a\n{% elif salt['grains.get']('role') == 'db' %}\npassword: b\n{% endif %}",
		"plain.sls":  "{% if grains.role == 'web' %}\nports: [22:22]\n{% endif %}",
		"other.sls":  "rack: {{ grains.rack }}",
		"yaml.sls":   "a: 1\na: 2",
		"jinja.sls":  "{% if %}",
	})
	if err := r.CheckPillar(c, "base"); err != nil {
		t.Fatal(err)
	}
	r.PillarFailed(errors.Join(errors.New("an SLS is missing")), "base", c.Table)
	want := "jinja.sls:1:7 error render, other.sls:1:17 warning unchecked, plain.sls:2:9 warning base-60, secret.sls:3:1 warning grain-selects, " +
		"top.sls:0:0 error render, top.sls:3:3 warning grain-selects, top.sls:4:3 warning grain-selects, top.sls:6:1 warning grain-selects, yaml.sls:2:1 error render"
	if got := outline(r); got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestPillarTopOfOtherNodes(t *testing.T) {
	r, c := &lint.Report{}, newCall(t, tree{
		"top.sls": "base:\n  db1:\n  - gone\n  - a/b\n  - a.*\n  - ids.{{ grains.id }}\n  db2: [gone, ignore_missing: true]\n  role:db: [a.b]",
		"a/b.sls": "",
	})
	if err := r.CheckPillar(c, "base"); err != nil {
		t.Fatal(err)
	}
	if got, want := outline(r), "top.sls:3:5 error compile, top.sls:8:3 warning target"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}
