package pillars_test

import (
	"fmt"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// BenchmarkAnswer is one request, on ten Jinja files, with grains that are new each time.
func BenchmarkAnswer(b *testing.B) {
	tree := files{
		"pillar/top.sls":       "base:\n  '*':\n    - app.*\n  'G@role:database':\n    - database\n",
		"pillar/defaults.yaml": "Debian: {prefix: /etc, user: www-data}\nRedHat: {prefix: /opt, user: nginx}\n",
		"pillar/map.jinja":     "{% import_yaml 'defaults.yaml' as all %}{% set os = salt['grains.filter_by'](all) %}",
	}
	for i := range 10 {
		tree[fmt.Sprintf("pillar/app/part%d.sls", i)] = `{% from 'map.jinja' import os %}
{{ sls.split('.') | last }}:
  host: {{ grains.id | upper }}.example.com
  workers: {{ grains.serial % 16 + 1 }}
  sites:
  {%- for n in range(10) %}
    site{{ n }}:
      root: {{ os.prefix }}/sites/{{ n }}
      owner: {{ os.user }}
      port: {{ 8000 + n }}
      tls: {{ n is even }}
  {%- endfor %}
shared:
  {{ sls }}: {{ salt['grains.get']('role', 'none') }}
`
	}
	m := start(b, tree)
	grains := value.MapOf("id", "web1", "role", "web", "os_family", "Debian")
	for i := range 100 {
		grains.Set(fmt.Sprint("grain", i), value.NewList("a value", "and another"))
	}
	serial := 0
	for b.Loop() {
		serial++
		grains.Set("serial", int64(serial))
		packed, _ := value.Pack(grains)
		if answer := m.ask("web1", endpoint.PillarRequest{Grains: packed}, ""); answer.Broken || len(answer.Value) < 5000 {
			b.Fatalf("got %q", answer.Value)
		}
	}
}
