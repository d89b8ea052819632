package keeper_test

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestGettersHaveSaltsShapes(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		r.call("r1", "net.arp", "{macaddr: 'aa:00:00:00:00:02'}",
			"{'out': [{'interface': 'e1', 'mac': 'AA:00:00:00:00:02', 'ip': '192.0.2.2', 'age': 0.0}], 'result': True, 'comment': ''} exit 0")
		r.call("r1", "net.arp", "e9", "{'out': [], ")
		r.call("r1", "net.cli", "one, two", `{'out': {'one': 'hostname a\n', 'two': 'hostname a\n'}, `)
		r.call("r1", "net.cli", "", "give from 1 to")
		r.call("r1", "net.config", "flash", "source must be")
		r.call("r1", "net.lldp", "", "{'out': {}, 'result': False, 'comment': 'the mem driver does not support lldp", "exit 1")
		r.call("r1", "net.facts", "{force_reconnect: true}", "unsupported argument 'force_reconnect'")
	})
}

func TestTextFSM(t *testing.T) {
	files := map[string]string{
		"fsm/index":    "Template, Hostname, Platform, Command\n\nname.fsm, .*, mem, sh[[ow]]\n",
		"fsm/name.fsm": "Value NAME (\\S+)\n\nStart\n  ^hostname ${NAME} -> Record\n",
	}
	run(t, files, func(r *rig) {
		r.add("r1", pillarOf("a"))
		defer time.Sleep(time.Minute) // the clock of the regular expressions runs out
		const rows = "[{'name': 'a'}]"
		r.call("r1", "net.cli", "sh, {textfsm_parse: true, textfsm_template: 'salt://fsm/name.fsm'}", "'sh': "+rows, "'comment': ''")
		r.call("r1", "net.cli", "sh, {textfsm_parse: true, textfsm_template_dict: {sh: 'salt://fsm/name.fsm'}}", "'sh': "+rows)
		r.call("r1", "net.cli", "sh, other, {textfsm_parse: true, textfsm_path: 'salt://fsm/'}", "'sh': "+rows, `'other': 'hostname a\n'`, "has no template")
		r.call("r1", "net.cli", "sh, {textfsm_parse: true}", "give textfsm_template")
		r.call("r1", "textfsm.extract", "'salt://fsm/name.fsm', hostname a", "'out': "+rows)
		r.call("r1", "textfsm.extract", "'salt://fsm/index', hostname a", "'result': False", "salt://fsm/index")
		r.call("r1", "textfsm.index", "show, {output: hostname a, textfsm_path: 'salt://fsm'}", "'out': "+rows)
	})
}

func TestACandidateGathersChanges(t *testing.T) {
	run(t, map[string]string{"y.conf": "\ufeffy\r\n"}, func(r *rig) {
		r.add("r1", pillarOf("a"))
		r.call("r1", "net.load_config", "{text: w, test: true}",
			`{'result': True, 'comment': 'Configuration discarded.', 'already_configured': False, 'loaded_config': '', 'diff': '+w\n'}`)
		r.call("r1", "net.load_config", "{text: w, commit: false}", "'result': True")
		r.call("r1", "net.discard_config", "", "'result': True")
		r.call("r1", "net.config_changed", "", "[False, 'Configuration was not changed")
		r.call("r1", "net.load_config", "{text: x, commit: false}", "'result': True")
		r.call("r1", "net.load_config", "'salt://y.conf', {commit: false}", "'result': True")
		if r.call("r1", "net.compare_config", "", `'out': '+x\n+y\n'`); r.Router("a").Has("x") {
			t.Error("a candidate reached the device")
		}
		r.call("r1", "net.commit", "", "{'out': None, 'result': True, 'comment': ''}")
		r.call("r1", "net.compare_config", "", "'out': ''")
		r.call("r1", "net.load_config", "{text: x}", "'comment': 'Already configured.', 'already_configured': True")
		r.call("r1", "net.load_config", "{text: z, replace: true}", `'diff': '-hostname a\n-x\n-y\n+z\n'`)
		r.call("r1", "net.rollback", "", "'result': True")
		if got := r.Router("a").Now().Running; !slices.Equal(got, []string{"hostname a", "x", "y"}) {
			t.Errorf("the router has %q", got)
		}
	})
}

func TestALineBreakInAValueStartsNoCommand(t *testing.T) {
	run(t, map[string]string{"d.j2": "one\ndescription {{ v }}\n"}, func(r *rig) {
		r.add("r1", pillarOf("a")+`note: "x\nshutdown"`)
		const refused, taken = "would start another command", "'result': True"
		r.call("r1", "net.load_template", `'salt://d.j2', {v: "x\nshutdown"}`, "d.j2:2:", refused)
		r.call("r1", "state.single", "netconfig.managed, n, {template_source: 'description {{ pillar.note }}'}", refused)
		if got := r.Router("a").Now().Running; len(got) != 1 {
			t.Errorf("the router has %q", got)
		}
		for _, c := range []struct{ source, v, want string }{
			{`description {{ v }}`, `"\nshutdown"`, refused},
			{`description {{ v | upper }}{{ '\n' }}`, `"x\ny"`, refused},
			{`description "{{ v }}"`, `"x\ny"`, refused},
			{`neighbor {{ v }} shutdown`, `"x\n"`, refused},
			{`{% macro m(d) %}description {{ d }}{% endmacro %}{{ m(v) }}`, `"x\ny"`, refused},
			{`banner motd ^{{ v }}^`, `"x^\ny"`, refused},
			{`banner motd ^{{ v }}^`, `"x\ny"`, taken},
			{`description {{ v }}`, `"x?\n"`, taken},
			{` {{ v }}`, `"x\ny"`, taken},
			{`description {{ v | safe }}`, `"x\ny"`, taken},
			{`server {{ v | join('\nserver ') }}`, `[x, z]`, taken},
			{`<location>{{ v }}</location>`, `"x\ny"`, taken},
		} {
			source := strings.ReplaceAll(c.source, "'", "''")
			r.call("r1", "net.load_template", "{test: true, template_source: '"+source+"', v: "+c.v+"}", c.want)
		}
	})
}

func TestTimedCommits(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		r.call("r1", "net.load_config", "{text: kept, revert_in: 2m}", "'commit_id': '00000000000000000001'", "salt r1 net.confirm_commit")
		r.call("r1", "net.confirm_commit", "'00000000000000000001'", "confirmed.", "exit 0")
		r.call("r1", "net.load_config", "{text: dropped, commit_in: 5}", "net.cancel_commit")
		r.call("r1", "net.cancel_commit", "'00000000000000000003'", "cancelled.", "exit 0")
		r.call("r1", "net.load_config", "{text: later, commit_in: 5}", "'result': True")
		r.call("r1", "net.load_config", "{text: reverted, revert_in: 1}", "'result': True")
		r.call("r1", "net.load_config", "{text: x, commit_in: 1, revert_in: 2}", "cannot have a time to revert")
		r.call("r1", "net.confirm_commit", "9", "is not waiting", "exit 1")
		time.Sleep(10 * time.Minute)
		if got := r.Router("a").Now().Running; !slices.Equal(got, []string{"hostname a", "kept", "later"}) {
			t.Errorf("the router has %q", got)
		}
	})
}

func TestNetconfigManaged(t *testing.T) {
	files := map[string]string{
		"top.sls": "base: {'os:mem': [{match: grain}, net]}",
		"net.sls": `
lines:
  netconfig.managed:
    - template_name: [salt://a.j2, salt://b.j2]
    - defaults: {one: 1, two: 1}
    - context: {two: 2}
    - three: 3
after:
  test.succeed_with_changes: [{onchanges: [lines]}]`,
		"a.j2":     "a {{ one }}{{ two }}{{ three }} {{ pillar.colour }}",
		"b.j2":     "b {{ grains.model }} {{ salt['net.facts']().out.hostname }}",
		"dry.sls":  "dry: {netconfig.managed: [{template_source: dry}, {test: true}]}",
		"bad.sls":  `bad: {netconfig.managed: [{template_source: "fine\nbad"}]}`,
		"mako.sls": "mako: {netconfig.managed: [{template_source: x}, {template_engine: mako}]}",
		"both.sls": "{p: {netconfig.managed: [{template_source: p}, {parallel: true}]}, q: {netconfig.managed: [{template_source: q}, {parallel: true}]}}",
	}
	run(t, files, func(r *rig) {
		r.add("r1", pillarOf("a")+"colour: red")
		r.call("r1", "state.apply", "{test: true}", "'result': None", `Configuration diff:\n\n+a 123 red`)
		r.call("r1", "state.apply", "dry", "'result': None", "+dry")
		r.call("r1", "state.apply", "bad", "'result': False", "refused `bad`", "exit 2")
		r.call("r1", "state.apply", "mako", "only jinja", "exit 1")
		if got := r.Router("a").Now().Running; len(got) != 1 {
			t.Errorf("the router has %q", got)
		}
		r.call("r1", "state.highstate", "", `'changes': {'diff': '+a 123 red\n+b m1 a\n'}`, "'testing'", "exit 0")
		r.call("r1", "state.highstate", "", "Already configured.", "none of the onchanges", "exit 0")
		r.call("r1", "state.apply", "both", `'+p\n'`, `'+q\n'`, "exit 0")
	})
}
