package nodedata_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/pillars/pillarstest"
	"github.com/brinemesh/brine/policy/funcs"
)

type echoArgs struct {
	Args   []any      `arg:"args,rest" help:"Anything."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Anything."`
}

func TestRunners(t *testing.T) {
	m := pillarstest.Start(t, pillarstest.Files{
		"pillar/top.sls":   "base: {'web*': [web], '{{ grains.get('role', 'none') }}-*': [other]}",
		"pillar/web.sls":   "colour: {{ grains.get('colour', grains.get('fqdn', 'plain')) }}",
		"dev/top.sls":      "dev: {web2: [flags]}",
		"dev/flags.sls":    "flag: true",
		"pillar/other.sls": "",
	}, funcs.Define("salt.execute", "Return the arguments.", func(_ *funcs.Call, a echoArgs) (any, error) {
		return value.NewList(append(a.Args, a.Kwargs)...), nil
	}))
	const guarded = "{__data__: 1, __saltmine_acl__: 1, allow_tgt: db1}"
	for _, id := range []string{"web1", "web2", "db1"} {
		if err := m.Mine.Put(t.Context(), id, m.Parse("{port: 80, key: "+guarded+"}").(*value.Map), false); err != nil {
			t.Fatal(err)
		}
	}
	run := func(call string) (any, error) {
		words, _ := value.Items(m.Parse("[" + call + "]"))
		if kwargs, ok := words[len(words)-1].(*value.Map); ok {
			words = saltargs.Join(words[:len(words)-1], kwargs)
		}
		args, kwargs := saltargs.Split(words[1:])
		return m.Runners.Call(t.Context(), value.Str(words[0]), args, kwargs)
	}
	for _, step := range [][2]string{
		{"pillar.show_top", "{base: {'web*': [web], 'database-*': [other]}, dev: {web2: [flags]}}"},
		{"pillar.show_top, web9", "{base: {'web*': [web], 'none-*': [other]}, dev: {web2: [flags]}}"},
		{"pillar.show_pillar", "{}"},
		{"pillar.show_pillar, web1, {colour: red}", "colour: red"},
		{"pillar.show_pillar, web9", "colour: web9"},
		{"pillar.show_pillar, web2, {pillarenv: dev}", "flag: true"},
		{"pillar.show_pillar_cache, web1", "web1: {colour: plain}"},
		{"pillar.clear_pillar_cache", "true"},
		{"cache.pillar, 'flag:true', pillar", "web2: {colour: plain, flag: true}"},
		{"cache.grains, '*1'", "{db1: {role: database}, new1: {}, web1: {role: web}}"},
		{"mine.get, 'role:web', 'port,key', grain", "port: {web1: 80, web2: 80}"},
		{"mine.update, 'web*', {clear: true}", "['web*', mine.update, {tgt_type: glob, kwarg: {clear: true, mine_functions: null}}]"},
		{"cache.list, grains", "[db1, new1, web1, web2]"},
		{"cache.fetch, grains, web1", "role: web"},
		{"cache.fetch, grains, 'web*'", "{}"},
		{"cache.store, shop, till, [1]", "null"},
		{"cache.store, shop/north, 7, null", "null"},
		{"cache.store, shopping, bag, 2", "null"},
		{"cache.fetch, shop/, till", "[1]"},
		{"cache.fetch, shop/north, 7", "null"},
		{"cache.list, shop", "[north, till]"},
		{"cache.flush, shop, north", "false"},
		{"cache.flush, shop", "true"},
		{"cache.fetch, shop/north, 7", "{}"},
		{"cache.list, shopping", "[bag]"},
		{"cache.clear_all", "false"},
		{"cache.clear_mine_func, web1, {clear_mine_func_flag: port}", "true"},
		{"cache.clear_mine, web2", "true"},
		{"cache.clear_all, 'role:database', grain", "true"},
		{"cache.mine", "{db1: {}, new1: {}, web1: {key: " + guarded + "}, web2: {}}"},
		{"cache.clear_grains, web1", "true"},
		{"cache.grains", "{db1: {}, new1: {}, web1: {}, web2: {role: web}}"},
	} {
		got, err := run(step[0])
		if err != nil {
			t.Fatalf("%s: %v", step[0], err)
		}
		m.Same(got, step[1])
	}
	for _, call := range []string{
		"cache.grains, 'a and', compound", "mine.get, '*', 3", "cache.clear_mine, '*', globe",
		"cache.fetch, pillar, web1", "cache.store, grains, web1, 1", "cache.flush, /", "cache.flush, shopping, ''",
	} {
		if _, err := run(call); !client.HasCode(err, client.CodeInvalid) {
			t.Errorf("%s: got %v", call, err)
		}
	}
	m.Write(pillarstest.Files{"pillar/top.sls": "base: ["})
	if got, err := run("pillar.show_top"); err != nil || !strings.Contains(value.Repr(got), "Rendering Primary Top file failed") {
		t.Errorf("a broken top file gave %s, %v", value.Repr(got), err)
	}
}
