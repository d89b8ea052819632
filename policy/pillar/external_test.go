package pillar

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/saltconf"
)

func TestExternalSources(t *testing.T) {
	tree := files{
		"app.sls": "a: {x: 1, z: {{ pillar.get('z', 'unseen') }}}",

		"/tree/hosts/web1/keys/id":       "host\n",
		"/tree/hosts/db1/password":       "not for web1",
		"/tree/nodegroups/front/keys/id": "group\n",
		"/tree/nodegroups/front/motd":    "{{ grains.role }}\n",
		"/tree/nodegroups/back/password": "not for web1",

		"/stack/cfg":        "first.yml\r{{ minion_id }}/*.yml\nabsent.yml",
		"/stack/first.yml":  "{l: [1], r: [1, 2], m: {k: 1}, o: {k: 1}, from: {{ pillar.a.x }}}",
		"/stack/web1/a.yml": "{l: [{{ stack.from + 1 }}], r: [{__: remove}, 1], m: {__: merge-first, k: 2, n: 2}, o: {__: overwrite, n: 2}}",
		"/stack/role.cfg":   "role.yml",
		"/stack/role.yml":   "role: {{ __salt__['grains.get']('role') }}",
	}
	const a, groups = "a: {x: 1, z: unseen}\n", "\nnodegroups: {front: web*, back: db*}"
	for opts, want := range map[string]string{
		`ext_pillar: [cmd_json: "echo '{\"a\": {\"x\": \"%s\"}}'"]`:                                  "a: {x: web1, z: unseen}",
		`ext_pillar: [cmd_yaml: "echo 'z: %s' | tr w W"]`:                                            a + "z: Web1",
		"ext_pillar_first: true\next_pillar: [cmd_yaml: \"echo '{z: 2, a: {x: 2}}'\"]":               "{a: {x: 1, z: 2}, z: 2}",
		"ext_pillar: [cmd_json: 'true']":                                                             a,
		"ext_pillar: [vault: x]\nexclude_ext_pillar: [vault]":                                        a,
		"ext_pillar: [nodegroups: {pillar_name: groups}]" + groups:                                   a + "groups: [front]",
		"ext_pillar: [extra_minion_data_in_pillar: {include: ['k:a']}]":                              a + "k: {a: 1}",
		"ext_pillar: [file_tree: {root_dir: /tree, keep_newline: ['keys/*']}]" + groups:              a + `keys: {id: "host\n"}` + "\nmotd: '{{ grains.role }}'",
		"ext_pillar: [file_tree: {root_dir: /tree, template: true, render_default: jinja}]" + groups: a + "keys: {id: host}\nmotd: web",
		"ext_pillar: [stack: /stack/cfg]":                                                            a + "l: [1, 2]\nr: [2]\nm: {k: 1, 'n': 2}\no: {'n': 2}\nfrom: 1",
		"ext_pillar: [stack: {'grains:role': {web: /stack/role.cfg, db: /stack/cfg}}]":               a + "role: web",
	} {
		request := web1()
		request.Extra = parse(t, "k: {a: 1, b: 2}")
		t.Run(opts, func(t *testing.T) { check(t, compilerOf(t, opts, tree), request, want) })
	}
}

func TestFailingSourceFailsThePillar(t *testing.T) {
	tree := files{"/stack/out.cfg": "../secret.yml", "/secret.yml": "a: 1", "/stack/odd.cfg": "odd.yml", "/stack/odd.yml": "__: shuffle"}
	for source, want := range map[string]string{
		"cmd_yaml: 'echo a >&2; exit 3'":  "exited with status 3: a",
		"cmd_json: echo half":             "the output of 'echo half'",
		"cmd_json: 'echo [1]'":            "printed a list, not a dict",
		"cmd_json: /no/such/program":      "/no/such/program",
		"cmd_jsno: x":                     "cmd_json",
		"file_tree: {root: /tree}":        "root",
		"stack: relative.cfg":             "must be an absolute path",
		"stack: /stack/out.cfg":           "not below its own folder",
		"stack: /stack/odd.cfg":           "'shuffle' is not one of",
		"stack: {'colour:a': {b: /c}}":    "must be grains:KEY",
		"extra_minion_data_in_pillar: 12": "include must be",
	} {
		checkFails(t, compilerOf(t, "ext_pillar: [{"+source+"}]", tree).Compile(t.Context(), web1()), want)
	}
}

func TestIDsCannotShapeCommandsOrPaths(t *testing.T) {
	c := compilerOf(t, "ext_pillar: [cmd_yaml: 'lookup %s']", nil)
	var ran []string
	c.Run = func(_ context.Context, command proc.Command) (proc.Result, error) {
		ran = append(ran, command.Argv[len(command.Argv)-1])
		return proc.Result{}, nil
	}
	for _, id := range []string{"a;b", "a b", "$(a)", "-a", "../a", "a'b", "*"} {
		checkFails(t, c.Compile(t.Context(), Request{ID: id}), "cannot be put in a command")
	}
	check(t, c, Request{ID: "web-1.example.com"}, "{}")
	if !slices.Equal(ran, []string{"lookup web-1.example.com"}) {
		t.Errorf("ran %q", ran)
	}
	c = compilerOf(t, "ext_pillar: [file_tree: {root_dir: /tree}]", files{"/tree/hosts/db1/password": "plum"})
	for _, id := range []string{".", "..", "", "x/../db1"} {
		check(t, c, Request{ID: id}, "{}")
	}
}

func TestFolders(t *testing.T) {
	got, err := Folders(parse(t, `
pillar_roots: {base: [/pillar/], __env__: [/envs/__env__/pillar]}
ext_pillar:
  - cmd_json: cat /inventory/%s
  - file_tree: {root_dir: /tree}
  - file_tree: {root_dir: ../beside}
  - file_tree: {root_dir: inside}
  - stack: {'opts:id': {a: [/stack/a/cfg]}}
  - file_tree: {}`))
	want := []string{"/beside", "/envs/*/beside", "/envs/*/pillar", "/pillar", "/stack/a", "/tree"}
	if !slices.Equal(got, want) || err == nil || !strings.Contains(err.Error(), "root_dir") {
		t.Errorf("got %q, %v; want %q and an error about root_dir", got, err, want)
	}
}

func TestMasterConfigAllowsEverySource(t *testing.T) {
	for _, name := range saltconf.PillarSources() {
		entries := parse(t, "list: ["+name+": [x]]").Get("list")
		if _, err := saltconf.ReadMaster("", saltconf.Setting{Key: "ext_pillar", Value: entries}); err != nil || newSource(name) == nil {
			t.Errorf("%s cannot be used: %v", name, err)
		}
	}
}
