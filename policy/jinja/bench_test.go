package jinja_test

import (
	"fmt"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
)

const states = `{% macro owner(user) %}
    - user: {{ user.name }}
    - mode: '{{ user.get('mode', '0750') }}'
{%- endmacro %}
{% set seen = {} %}
{% for user in users if user.name not in seen.keys() %}
{% do seen.update({user.name: loop.index}) %}
home-{{ user.name | lower }}:
  file.directory:
    - name: {{ '/home/' ~ user.name }}
    {{- owner(user) }}
    - groups: {{ user.groups | select | list | json }}
{% endfor %}`

// BenchmarkRender shows that a state costs the same however many there are.
func BenchmarkRender(b *testing.B) {
	for _, count := range []int{200, 2000, 20000} {
		users := value.NewList()
		for i := range count {
			users.Items = append(users.Items, value.MapOf("name", fmt.Sprint("user", i), "groups", []string{"staff", ""}))
		}
		env := jinja.Env{Globals: value.MapOf("users", users), Cache: jinja.NewCache()}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if _, err := env.Render(b.Context(), jinja.File{Text: states}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/state")
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	var env jinja.Env
	b.SetBytes(int64(len(states)))
	for b.Loop() {
		if err := env.Check(b.Context(), jinja.File{Text: states}); err != nil {
			b.Fatal(err)
		}
	}
}
