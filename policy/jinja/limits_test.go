package jinja_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
)

func TestLimits(t *testing.T) {
	const (
		double = "{% set ns = namespace(v=[1]) %}{% for i in range(60) %}{% set ns.v = [ns.v, ns.v] %}{% endfor %}"
		cycle  = "{% set l = [] %}{% do l.append(l) %}"
	)
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for template, want := range map[string]string{
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}":                     "recursion is deeper",
		"{% include 'self' %}":                                                "recursion is deeper",
		"{% import 'self' as s %}":                                            "recursion is deeper",
		"{% extends 'self' %}":                                                "recursion is deeper",
		"{% block b %}{{ self.b() }}{% endblock %}":                           "recursion is deeper",
		"{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}":             "recursion is deeper",
		cycle + "{{ l | flatten }}":                                           "recursion is deeper",
		cycle + "{{ l | json }}":                                              "nested more than",
		cycle + "{{ l | pprint }}{{ [l] < [[l]] }}{{ l | yaml }}":             "nested more than",
		"{{ " + strings.Repeat("(", 9999) + strings.Repeat(")", 9999) + " }}": "nested more than",
		"{{ 1" + strings.Repeat(" + 1", 9999) + " }}":                         "nested more than",
		"{% set ns = namespace(g=[1]) %}{% for i in range(9999) %}{% set ns.g = ns.g | select %}{% endfor %}{{ ns.g | list }}": "recursion is deeper",
		"{% set r = range(9999) %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}":                                    "steps",
		"{% set l = [1] %}{% for i in l %}{% do l.append(i) %}{% endfor %}":                                                    "items",
		"{% set s = 'x' * 999999 %}{% for i in range(99) %}{% do s | float %}{% endfor %}":                                     "steps",
		double + "{{ ns.v }}":                                   "limit",
		double + "{{ ns.v | json }}":                            "steps",
		double + "{{ ns.v | flatten }}":                         "limit",
		"{{ range(10 ** 9) }}":                                  "range is longer",
		"{{ 'x' * 10 ** 12 }}":                                  "text is longer",
		"{{ 'x' | center(10 ** 12) }}":                          "text is longer",
		"{{ '%999999999999s' % 1 }}":                            "text is longer",
		"{{ '{:.999999999f}'.format(1.0) }}":                    "text is longer",
		"{{ ('\n' * 999) | indent(999999, blank=true) }}":       "text is longer",
		"{{ ('x' * 9999).replace('', 'x' * 9999) }}":            "text is longer",
		"{% for i in range(9999) %}{{ 'x' * 999 }}{% endfor %}": "text is longer",
		"{% set l = [] %}{% for i in range(999) %}{% do l.append('x' * 999999) %}{% endfor %}": "memory",
		"{{ [1] * 10 ** 12 }}":                          "items",
		"{{ [1] | batch(10 ** 12, 0) | list }}":         "items",
		"{{ '::/0' | network_hosts }}":                  "items",
		"{{ range(20) | permutations | list }}":         "limit",
		"{{ 9 ** (9 ** 9) }}":                           "bits",
		"{% load_yaml as d %}" + bomb + "{% endload %}": "alias",
	} {
		env := jinja.Env{
			Load:   loader(map[string]string{"self": template}),
			Limits: jinja.Limits{Steps: 300_000, Text: 1 << 20, Items: 20_000, Memory: 16 << 20},
		}
		_, err := env.Render(t.Context(), jinja.File{Name: "self", Text: template})
		if err == nil || !strings.Contains(errors.Unwrap(err).Error(), want) {
			t.Errorf("%.120s: got %v, want %q", template, errors.Unwrap(err), want)
		}
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stop := jinja.Func("stop", func([]any, *value.Map) (any, error) {
		cancel()
		return nil, nil
	})
	env := jinja.Env{Globals: value.MapOf("stop", stop)}
	_, err := env.Render(ctx, jinja.File{Text: "{% for i in range(99999) %}{{ stop() }}{% endfor %}"})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestImportsStayBelowTheRoot(t *testing.T) {
	for _, name := range []string{"../../x", "a/../../x", "/etc/passwd", "./../../x", ""} {
		env := jinja.Env{Globals: value.MapOf("tpldir", "app"), Load: func(asked string) (string, error) {
			t.Errorf("%q was looked up as %q", name, asked)
			return "", nil
		}}
		if _, err := env.Render(t.Context(), jinja.File{Text: "{% include '" + name + "' %}"}); err == nil {
			t.Errorf("%q was found", name)
		}
	}
}
