package jinja_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
)

// functions is a table of salt functions.
type functions map[string]func(args []any, kwargs *value.Map) (any, error)

func (f functions) Has(name string) bool { return f[name] != nil }
func (f functions) Names() []string      { return slices.Sorted(maps.Keys(f)) }
func (f functions) Call(name string, args []any, kwargs *value.Map) (any, error) {
	return f[name](args, kwargs)
}

// check renders each template, and wants the text or else a part of the error.
func check(t *testing.T, env jinja.Env, cases map[string]string) {
	t.Helper()
	for template, want := range cases {
		out, err := env.Render(t.Context(), jinja.File{Text: template})
		if part, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(errors.Unwrap(err).Error(), part) {
				t.Errorf("%s: got %v, want %s", template, errors.Unwrap(err), want)
			}
		} else if err != nil {
			t.Errorf("%s: %v", template, err)
		} else if out.Text != want {
			t.Errorf("%s: got %q, want %q", template, out.Text, want)
		}
	}
}

func TestSaltFunctions(t *testing.T) {
	echo := func(args []any, kwargs *value.Map) (any, error) {
		return value.Repr(value.Tuple(args)) + value.Repr(kwargs.Clone()), nil
	}
	table := functions{
		"test.arg": echo, "match.filter_by": echo, "cmd.which": echo,
		"test.first": func(args []any, _ *value.Map) (any, error) { return args[0], nil },
		"test.fail":  func([]any, *value.Map) (any, error) { return nil, errors.New("no luck") },
		"user.info":  func([]any, *value.Map) (any, error) { return value.MapOf("uid", 33), nil },
	}
	check(t, jinja.Env{Functions: table}, map[string]string{
		"{{ salt['test.arg'](1, a=2) }} {{ salt.test.arg() }} {{ salt.test['arg']() }}":  "(1,){'a': 2} (){} (){}",
		"{{ salt.test.arg({'a': 1}.keys(), [1 | json], [0, 1] | select) }}":              "(['a'], ['1'], [1]){}",
		"{{ 'test.arg' in salt }} {{ salt['a.b'] is defined }} {{ salt.get('a.b', 1) }}": "True False 1",
		"{{ salt.test.first(1, nope) }}":                                                 "1",
		"{{ salt.test.first(nope) }}":                                                    "error: 'nope' is undefined",
		"{{ salt.test.fail() }}":                                                         "error: salt['test.fail']: no luck",
		"{{ salt['test.agr']() }}":                                                       "error: 'test.agr' is not available",
		"{{ 'www-data' | get_uid }} {{ 'sh' | which }}":                                  "33 ('sh',){}",
		"{{ ifelse(false, 1, 'G@os:X', 2, 3) }}":                                         "({'G@os:X': 2, 'SALT_IFELSE_FUNCTION_DEFAULT': 3},){'default': 'SALT_IFELSE_FUNCTION_DEFAULT'}",
		"{{ 'http://127.0.0.1' | http_query }}":                                          "error: needs the function http.query",
		"{% set a = [salt] %}{{ show_full_context() }}":                                  "{'a': ['<salt object>']}",
	})
}

func TestHost(t *testing.T) {
	host := jinja.Host{
		Now:    func() time.Time { return time.Date(2030, 1, 31, 23, 30, 0, 0, time.FixedZone("", -3600)) },
		Random: zeros{},
		Disk:   fstest.MapFS{"etc/empty": {}, "etc/sub/text": {Data: []byte("é")}, "bin/x": {Data: []byte("a\x00")}},
	}
	check(t, jinja.Env{Host: host}, map[string]string{
		"{{ none | strftime('%F %R') }} {{ 0 | strftime('%F %R') }}":                              "2030-01-31 23:30 1969-12-31 23:00",
		"{{ ['now', 'yesterday', '+2 weeks', '3 hours ago'] | map('strftime', '%d %R') | list }}": "['01 00:30', '31 00:00', '15 00:30', '31 21:30']",
		"{{ [4, 5] | random }} {{ 3 | random_str }} {{ '02' | gen_mac }}":                         "4 AAA 02:00:00:00",
		"{{ 9 | random_hash == '0' | md5 }}":                                                      "True",
		"{{ ['/etc/empty', '/bin/x', '/nope'] | map('is_empty') | list }}":                        "[True, False, False]",
		"{{ ['/etc/sub/text', '/bin/x', '/etc'] | map('is_text_file') | list }}":                  "[True, False, False]",
		"{{ ['/etc/sub/text', '/bin/x', '/etc'] | map('is_bin_file') | list }}":                   "[False, True, False]",
		"{{ '/etc/sub/text' | file_hashsum == 'é' | sha256 }}":                                    "True",
		"{{ '/etc' | list_files }}":                                                               "['/etc', '/etc/empty', '/etc/sub', '/etc/sub/text']",
	})
	check(t, jinja.Env{}, map[string]string{
		"{{ none | strftime }}":            "error: needs a clock",
		"{{ '/etc' | list_files }}":        "error: reads the machine's files",
		"{{ 'localhost' | dns_check(1) }}": "error: dns_check is not supported",
	})
}

// Salt's loader moves tpldir to each file that it loads by a full name.
func TestRelativeImports(t *testing.T) {
	env := jinja.Env{Globals: value.MapOf("tpldir", "app"), Load: loader(map[string]string{
		"app/x": "app", "lib/x": "lib", "lib/where": "{{ tpldir }} {{ tplfile }}",
	})}
	check(t, env, map[string]string{
		"{% include './x' %} {% include '../lib/x' %}":      "app lib",
		"{% import 'lib/where' as w %}{{ w }} {{ tpldir }}": "lib lib/where app",
		"{% import 'lib/where' as w %}{% include './x' %}":  "lib",
		"{% include './where' %}":                           "error: it would be at 'app/where'",
	})
}

func TestRendersShareACache(t *testing.T) {
	cache := jinja.NewCache()
	var group sync.WaitGroup
	for n := range 8 {
		group.Go(func() {
			check(t, jinja.Env{Cache: cache, Globals: value.MapOf("n", n), Syntax: jinja.Syntax{TrimBlocks: n%2 == 0}}, map[string]string{
				"{% set l = [] %}\n{% do l.append(n) %}{{ l }}": fmt.Sprintf("%s[%d]", "\n"[:n%2], n),
			})
		})
	}
	group.Wait()
}
