package pillar

import (
	"fmt"
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/value"
)

func TestExplain(t *testing.T) {
	c := compilerOf(t, `ext_pillar: [file_tree: {root_dir: /tree}, stack: /stack/cfg, cmd_yaml: "echo 'owner: ops'"]`, files{
		"top.sls": "base: {'*': [app, web]}",
		"app.sls": `include:
  - user: {key: 'users:ann'}
app:
{% for i in range(3) %}
  pad{{ i }}: 0
{% endfor %}
  port: 80
  tls: {cert: x}
  hosts: [a]
owner: dev`,
		"user.sls":                 "\nshell: zsh",
		"web.sls":                  "app:\n  port: 8080\n  tls: off",
		"/tree/hosts/web1/keys/id": "k",
		"/stack/cfg":               "a.yml\nb.yml",
		"/stack/a.yml":             "paths: [/etc]",
		"/stack/b.yml":             "\npaths: [/var]",
	})
	for key, want := range map[string][]string{
		"app:port":        {"/pillar/app.sls:7 overridden 80", "/pillar/web.sls:2 set 8080"},
		"app:pad2":        {"/pillar/app.sls:5 set 0"},
		"app:hosts:0":     {"/pillar/app.sls:9 set 'a'"},
		"app:tls:cert":    {"/pillar/app.sls:8 overridden 'x'", "/pillar/web.sls:3 removed False"},
		"users:ann:shell": {"/pillar/user.sls:2 set 'zsh'"},
		"keys:id":         {"/tree/hosts/web1/keys/id:0 set 'k'"},
		"paths":           {"/stack/a.yml:1 merged ['/etc']", "/stack/b.yml:2 merged ['/var']"},
		"owner":           {"/pillar/app.sls:10 overridden 'dev'", ":0 set 'ops'"},
		"absent":          nil,
	} {
		e := c.Explain(t.Context(), web1(), key)
		var got []string
		for _, step := range e.Steps {
			got = append(got, fmt.Sprintf("%s:%d %s %s", step.Position.File, step.Position.Line, step.Effect, value.Repr(step.Value)))
		}
		if e.Failures != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", key, got, e.Failures, want)
		}
	}
	if e := c.Explain(t.Context(), web1(), "users:bob:shell"); e.Found || !slices.Equal(e.Keys, []string{"users:ann"}) {
		t.Errorf("a missing key gave %+v", e)
	}
}
