package show_test

import (
	"context"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile/show"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

func newNode() *funcs.Node {
	node := &funcs.Node{ID: "web1", Table: funcs.NewTable(show.All()), Files: funcstest.Files{
		"base": funcstest.Folder(map[string]string{
			"top.sls":  "base: {'web*': [a, b], db1: [seen]}",
			"a.sls":    "a: {test.nop: [require: [b]]}",
			"b.sls":    "b: test.nop",
			"seen.sls": "{% do pillar.update(changed=1) %}seen-{{ pillar.env }}-{{ pillar.get('x') }}-{{ opts.get('test') }}: test.nop",
		}),
		"dev": funcstest.Folder(map[string]string{"top.sls": "dev: [broken]", "seen.sls": "dev-{{ pillar.env }}: test.nop"}),
	}}
	node.FreshPillar = func(_ context.Context, env string, _ *value.Map) (*value.Map, error) {
		if env == "broken" {
			return value.MapOf("env", env, "_errors", []string{"no such file"}), nil
		}
		return value.MapOf("env", env), nil
	}
	node.Engine.Decrypt = func(any) (any, error) { return "x: plain", nil }
	return node.Copy()
}

func TestFunctions(t *testing.T) {
	for _, c := range []struct {
		line, want string
		retcode    int
	}{
		{"state.show_top saltenv=base", "{'base': ['a', 'b']}", 0},
		{"state.show_top saltenv=dev", "top.sls:1:1: ", 1},
		{"state.show_states saltenv=base", "['b', 'a']", 0},
		{"state.show_lowstate saltenv=base", "[{'state': 'test', 'name': 'b'", 0},
		{"state.show_highstate saltenv=base", "{'a': {'test': [{'require': ['b']}, 'nop', {'order': 10000}]", 0},
		{"state.show_state_usage saltenv=base", "'base': {'used': ['a', 'b'], 'unused': ['seen', 'top'], 'count_all': 4", 0},
		{"state.show_low_sls a", "Referenced state does not exist", 1},
		{"state.show_low_sls a,b", "'name': 'a'", 0},
		{"state.show_sls sen", "No matching sls found for 'sen' in env 'base'; did you mean 'seen'?", 1},
		{"state.show_sls seen test=True 'pillar={x: 1}' pillarenv=qa", "seen-qa-1-True", 0},
		{"state.show_sls seen pillar=secret pillar_enc=gpg", "seen--plain-None", 0},
		{"state.show_sls seen pillar=word", "must be formatted as a dictionary", 1},
		{"state.show_sls seen saltenv=dev", "'dev-'", 0},
		{"state.show_sls seen pillarenv=broken", "Pillar failed to render with the following messages:\nno such file", 5},
		{"state.show_sls seen pillarenv=broken force=True", "seen-broken", 0},
		{"state.sls_exists a", "True", 0},
		{"state.sls_exists a,none", "False", 0},
		{"state.id_exists a,b a,b", "True", 0},
		{"state.id_exists a,b a", "False", 0},
	} {
		node := newNode()
		result, err := funcstest.Run(t, node, c.line)
		got := value.Repr(result.Value)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || result.Retcode != c.retcode || node.Pillar.Len()+node.Opts.Len() > 0 {
			t.Errorf("%s: got %s, status %d; want %s, status %d, and the node unchanged", c.line, got, result.Retcode, c.want, c.retcode)
		}
	}
}

func TestOptionsThatChooseEnvironments(t *testing.T) {
	node := newNode()
	node.Opts.Set("pillarenv_from_saltenv", true)
	if result, err := funcstest.Run(t, node, "state.id_exists dev-dev seen saltenv=dev"); result.Value != true {
		t.Errorf("with pillarenv_from_saltenv: got %v, %v", result.Value, err)
	}
	node.Opts.Set("lock_saltenv", true)
	if _, err := funcstest.Run(t, node, "state.show_sls seen saltenv=dev"); err == nil {
		t.Error("lock_saltenv let the environment change")
	}
}
