package pillar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

// What Salt does with the same trees is recorded in testbed/conform.

// files holds texts by path, which is in /pillar unless it is absolute.
type files map[string]string

func parse(t testing.TB, text string) *value.Map {
	t.Helper()
	data, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	m, _ := data.(*value.Map)
	return m
}

// compilerOf gives every node the SLS app, unless tree has a top file.
func compilerOf(t testing.TB, opts string, tree files) *Compiler {
	disk := fstest.MapFS{"pillar/top.sls": {Data: []byte("base: {'*': [app]}")}, "pillar/app.sls": {}}
	for name, text := range tree {
		if !strings.HasPrefix(name, "/") {
			name = "/pillar/" + name
		}
		disk[name[1:]] = &fstest.MapFile{Data: []byte(text)}
	}
	c := &Compiler{Opts: parse(t, "pillar_roots: {base: [/pillar]}"), Disk: disk, Table: funcs.NewTable(builtin.All()), Run: proc.Run}
	c.Opts.Update(parse(t, opts))
	return c
}

func web1() Request { return Request{ID: "web1", Site: "lab", Grains: value.MapOf("role", "web")} }

func check(t *testing.T, c *Compiler, request Request, want string) {
	t.Helper()
	got := c.Compile(t.Context(), request)
	if got.Err != nil || !value.Equal(got.Data, parse(t, want)) {
		t.Errorf("got %s, %v\nwant %s", value.Repr(got.Data), got.Err, want)
	}
}

// checkFails wants a failure, and returns what the node is told.
func checkFails(t *testing.T, got Result, want string) string {
	t.Helper()
	shown := strings.Join(value.Strings(got.Data.Get(ErrorsKey)), "\n")
	if got.Err == nil || shown == "" || !strings.Contains(got.Err.Error(), want) {
		t.Errorf("got %.300s and %.500v, want a failure with %q", value.Repr(got.Data), got.Err, want)
	}
	return shown
}

func TestFiles(t *testing.T) {
	two := files{"top.sls": "base: {'*': [app, more]}", "app.sls": "a: {x: 1, l: [1]}", "more.sls": "a: {z: 2, l: [2]}"}
	including := files{"app.sls": "include: [more]\na: 1", "more.sls": "a: 2\nb: 2"}
	for name, c := range map[string]struct {
		opts string
		tree files
		want string
	}{
		"later wins":    {"", two, "a: {x: 1, z: 2, l: [2]}"},
		"lists merge":   {"pillar_merge_lists: true", two, "a: {x: 1, z: 2, l: [1, 2]}"},
		"overwrite":     {"pillar_source_merging_strategy: overwrite", two, "a: {z: 2, l: [2]}"},
		"includer wins": {"", including, "{a: 1, b: 2}"},
		"included wins": {"pillar_includes_override_sls: true", including, "{a: 2, b: 2}"},
		"include loop":  {"", files{"app.sls": "include: [more]\na: 1", "more.sls": "include: [app]\nb: 2"}, "{a: 1, b: 2}"},
		"key and defaults": {"", files{
			"app.sls": "include: [{user: {key: 'users:ann', defaults: {shell: zsh}}}]", "user.sls": "shell: {{ shell }}",
		}, "users: {ann: {shell: zsh}}"},
		"relative and glob": {"", files{
			"top.sls": "base: {'*': [shop]}", "shop/init.sls": "include: [.db, 'x.*']", "shop/db.sls": "db: {{ sls }}", "x/a.sls": "a: 1",
		}, "{db: shop.db, a: 1}"},
		"site and grain": {"", files{
			"top.sls": "base: {'site@lab and G@role:web': [app], 'site@oslo': [absent]}", "app.sls": "role: {{ salt['grains.get']('role') }}",
		}, "role: web"},
		"first root wins": {"pillar_roots: {base: [/first, /pillar]}", files{"/first/app.sls": "a: 1", "app.sls": "a: 2"}, "a: 1"},
	} {
		t.Run(name, func(t *testing.T) { check(t, compilerOf(t, c.opts, c.tree), web1(), c.want) })
	}
}

func TestEnvironmentsAndOverrides(t *testing.T) {
	c := compilerOf(t, "pillar_roots: {base: [/pillar], __env__: [/envs/__env__]}", files{
		"app.sls":           "a: {x: 1, seen: {{ pillar.get('given', 'unseen') }}}",
		"/envs/dev/top.sls": "dev: {'*': [app]}", "/envs/dev/app.sls": "dev: true",
		"/top.sls": "'..': {'*': [secret]}", "/secret.sls": "secret: true",
	})
	check(t, c, Request{ID: "web1", Pillarenv: "dev"}, "dev: true")
	check(t, c, Request{ID: "web1", Pillarenv: ".."}, "{}")
	check(t, c, Request{ID: "web1", Override: parse(t, "{given: 1, a: {x: 2}}")}, "{given: 1, a: {x: 2, seen: unseen}}")
	c.Opts.Set("pillarenv_from_saltenv", true)
	check(t, c, Request{ID: "web1", Saltenv: "dev"}, "dev: true")
}

func TestTemplatesCannotChangeWhatOthersSee(t *testing.T) {
	c := compilerOf(t, "shared: [1]", files{
		"app.sls": "{% do opts.shared.append(2) %}{% do grains.update({'role': 'db'}) %}{% do salt['config.get']('shared').append(3) %}a: {x: 1}",
	})
	request := web1()
	request.Override = parse(t, "a: {z: 2}")
	given := func() string { return value.Repr(value.Tuple{c.Opts, request.Grains, request.Override}) }
	before := given()
	check(t, c, request, "a: {x: 1, z: 2}")
	if given() != before {
		t.Errorf("%s became %s", before, given())
	}
}

func TestFailures(t *testing.T) {
	chain := files{}
	for i := range MaxIncludeDepth + 2 {
		chain[fmt.Sprintf("s%d.sls", i)] = fmt.Sprintf("include: [s%d]", i+1)
	}
	chain["app.sls"] = "include: [s0]"
	for want, tree := range map[string]files{
		"Rendering SLS 'app' failed":              {"app.sls": "a: {{ unset }}"},
		"Specified SLS 'gone'":                    {"app.sls": "include: [gone]"},
		"does not render to a dictionary":         {"app.sls": "[a]"},
		"is not formed as a list":                 {"app.sls": "include: more"},
		"is neither a name":                       {"app.sls": "include: [{more: null, key: a}]"},
		"Rendering Primary Top file failed":       {"top.sls": "base: ["},
		"No matching pillar environment":          {"top.sls": "ghost: {'*': [app]}"},
		"nested more than 100 deep":               chain,
		"secret' in environment 'base' is not":    {"app.sls": "include: [../secret]", "/secret.sls": "a: 1"},
		"secret.yml":                              {"app.sls": "{% include '../secret.yml' %}", "/secret.yml": "a: 1"},
		"cannot be read from here; use a salt://": {"app.sls": "a: {{ salt['cp.get_file_str']('/secret') }}", "/secret": "1"},
	} {
		checkFails(t, compilerOf(t, "", tree).Compile(t.Context(), web1()), want)
	}
}

func TestFailuresNameTheirLineButNotToTheNode(t *testing.T) {
	for want, tree := range map[string]files{
		"app.sls:3:3: Specified SLS 'gone'":  {"app.sls": "include:\n- top\n- gone # hunter2"},
		"top.sls:4:5: Specified SLS 'gone'":  {"top.sls": "base:\n  web1:\n  - app\n  - gone # hunter2"},
		"app.sls:2:1: Include Declaration":   {"app.sls": "a: 1\ninclude: hunter2"},
		"app.sls:1:1: SLS 'app' does not":    {"app.sls": "[hunter2]"},
		"top.sls:3:3: Error encountered":     {"top.sls": "base:\n  web1: [app]\n  db1: # hunter2"},
		"top.sls:2:1: No matching pillar en": {"top.sls": "base: {}\nghost: {'*': [hunter2]}"},
	} {
		got := compilerOf(t, "", tree).Compile(t.Context(), web1())
		if shown := checkFails(t, got, want); strings.Contains(shown, "hunter2") || !strings.Contains(got.Err.Error(), "hunter2") {
			t.Errorf("the node is told %q, and the log %q", shown, got.Err)
		}
	}
}

func TestNodeIsNotShownTheFailingLine(t *testing.T) {
	tree := files{"app.sls": "password: hunter2 {{ unset }}"}
	for opts, shows := range map[string]bool{"": false, "pillar_safe_render_error: false": true} {
		shown := checkFails(t, compilerOf(t, opts, tree).Compile(t.Context(), web1()), "app.sls:1:")
		if strings.Contains(shown, "hunter2") != shows {
			t.Errorf("with %q the node is told: %s", opts, shown)
		}
	}
}

func TestEndedContextNamesTheSourceOnce(t *testing.T) {
	ctx, end := context.WithCancelCause(t.Context())
	c := compilerOf(t, "ext_pillar: [{cmd_json: slow}, {cmd_yaml: next}]", nil)
	c.Run = func(context.Context, proc.Command) (proc.Result, error) {
		end(errors.New("out of time"))
		return proc.Result{}, ctx.Err()
	}
	if shown := checkFails(t, c.Compile(ctx, web1()), "out of time"); shown != "Failed to load ext_pillar cmd_json: out of time" {
		t.Errorf("the node is told: %s", shown)
	}
}

func TestHowFilesWereSavedMakesNoDifference(t *testing.T) {
	clean := files{
		"top.sls":          "base:\n  '*':\n    - app\n",
		"app.sls":          "#!jinja|yaml\n{% import_yaml 'names.yml' as names %}\ninclude:\n  - more\nname: {{ names.city }}\n",
		"more.sls":         "motd: |\n  héllo\n",
		"names.yml":        "city: Tromsø\n",
		"/stack/stack.cfg": "a.yml\nb.yml\n",
		"/stack/a.yml":     "list:\n  - å\n",
		"/stack/b.yml":     "list:\n  - b\ntext: |\n  end\n",
	}
	for name, save := range map[string]func(string) string{
		"clean":            strings.Clone,
		"BOM":              func(s string) string { return "\uFEFF" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	} {
		tree := maps.Clone(clean)
		for path, text := range tree {
			tree[path] = save(text)
		}
		t.Run(name, func(t *testing.T) {
			check(t, compilerOf(t, "ext_pillar: [stack: /stack/stack.cfg]", tree), web1(), `{name: Tromsø, motd: "héllo\n", list: [å, b], text: end}`)
		})
	}
}

func TestDecryptPillar(t *testing.T) {
	c := compilerOf(t, "decrypt_pillar: ['a:b', {c: gpg}, absent]", files{"app.sls": "{a: {b: x, kept: x}, c: x}"})
	checkFails(t, c.Compile(t.Context(), web1()), "Failed to decrypt pillar key 'a:b': no GPG keys")
	c.Decrypt = func(any) (any, error) { return "plain", nil }
	check(t, c, web1(), "{a: {b: plain, kept: x}, c: plain}")
}

// A failure always shows in the data, and explaining agrees with compiling.
func FuzzCompile(f *testing.F) {
	f.Add("base: {'*': [app]}", "include: [{app: {key: 'a:b', defaults: {x: 1}}}, .more, '*']\na: [1]", "a: [{__: remove}, 1]", "a:0")
	f.Add("include: [app]", "base: {'*': [more]}", "{__: merge-first, a: {__: 3}}", "a")
	f.Fuzz(func(t *testing.T, top, app, more, key string) {
		c := compilerOf(t, "ext_pillar: [stack: /pillar/cfg]", files{"top.sls": top, "app.sls": app, "more.sls": more, "cfg": "more.sls"})
		c.Limits.Steps = 10_000
		got, explained := c.Compile(t.Context(), web1()), c.Explain(t.Context(), web1(), key)
		if got.Err != nil && !got.Data.Has(ErrorsKey) {
			t.Errorf("%v is not in %s", got.Err, value.Repr(got.Data))
		}
		if v, found := value.Traverse(got.Data, key, ":"); found != explained.Found || found && value.Repr(v) != value.Repr(explained.Value) {
			t.Errorf("compiled to %s, explained as %+v", value.Repr(v), explained)
		}
	})
}
