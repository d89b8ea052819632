package jinja_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
)

// hopeful takes every branch that may be taken, and always picks the same arm.
type hopeful struct{ arm, failures int }

func (*hopeful) Start(jinja.Progress)                          {}
func (*hopeful) Branch(_ jinja.Site, holds, certain bool) bool { return holds || !certain }
func (h *hopeful) Pick(_ jinja.Site, n int) int                { return h.arm % n }
func (h *hopeful) Failed(*jinja.Error)                         { h.failures++ }

func TestWhatIsUnknownSpreads(t *testing.T) {
	cache := jinja.NewCache()
	for text, want := range map[string][2]string{
		"{{ pillar.known }} {{ pillar.a.b['c'].d() | upper }}":               {"1 ?", "1 ?"},
		"{{ pillar.get('a', 'x') }} {{ pillar.a | d('y') }}":                 {"x y", "? ?"},
		"{{ {'a': 1}.get('b', 'x') }} {{ {'a': 1}.b | d('y') }}":             {"x y", "x y"},
		"{{ {'a': 1, 'b': 2}[pillar.os] }} {{ pillar.a or 'z' }}":            {"1 z", "2 ?"},
		"{% for k, v in pillar.a.items() %}{{ k }}={{ v }}{% endfor %}":      {"?=?", "?=?"},
		"{{ (['a'] + pillar.more) | join(',') }} {{ 'b' ~ lost }}":           {"a,? b?", "a,? b?"},
		"{% set is = pillar.os == 'A' %}{{ 1 if is }}{{ 2 if 1 > 2 }}":       {"1", "1"},
		"{% macro m() %}a{{ 1 / 0 }}b{% endmacro %}{{ m() }}{{ 1 | nope }}":  {"a?b?", "a?b?"},
		"{% macro m(d) %}{{ m(d.x) if d.x else 0 }}{% endmacro %}{{ m(a) }}": {"0", "0"},
	} {
		for arm := range want {
			env := jinja.Env{Guide: &hopeful{arm: arm}, Cache: cache, Globals: value.MapOf("pillar", value.MapOf("known", 1))}
			out, err := env.Render(t.Context(), jinja.File{Text: text})
			if err != nil || strings.ReplaceAll(out.Text, jinja.Unknown, "?") != want[arm] {
				t.Errorf("%s, arm %d: got %v, %v; want %q", text, arm, out, err, want[arm])
			}
		}
	}
}

func TestAGuidedRenderSurvivesFaultsButNotLimits(t *testing.T) {
	guide, cache := &hopeful{}, jinja.NewCache()
	env := jinja.Env{Guide: guide, Cache: cache, Limits: jinja.Limits{Steps: 1000}}
	file := jinja.File{Text: "{% import 'lost' as l %}{{ l.x }}"}
	if out, err := env.Render(t.Context(), file); err != nil || out.Text != jinja.Unknown || guide.failures != 1 {
		t.Errorf("got %v, %v and %d failures", out, err, guide.failures)
	}
	if _, err := (&jinja.Env{Cache: cache}).Render(t.Context(), file); err == nil {
		t.Error("a plain render took the guided program from the cache")
	}
	if _, err := env.Render(t.Context(), jinja.File{Text: "{% for i in range(9999) %}{{ i }}{% endfor %}"}); err == nil {
		t.Error("the limit of steps was passed over")
	}
}
