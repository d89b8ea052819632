package impact

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

type files = map[string]string

// changeOf lays edits over some files. The content "" removes one.
func changeOf(t *testing.T, before, edits files) *Change {
	t.Helper()
	after := maps.Clone(before)
	maps.Copy(after, edits)
	maps.DeleteFunc(after, func(_, text string) bool { return text == "" })
	config := Config{Env: "base", Opts: value.MapOf("state_top", "top.sls")}
	var err error
	if config.Before, err = tree.OfFiles(t.Context(), "base", before); err == nil {
		config.After, err = tree.OfFiles(t.Context(), "base", after)
	}
	if err != nil {
		t.Fatal(err)
	}
	return New(t.Context(), config)
}

func nodeOf(id, grains, pillar string) Node {
	load := func(text string) *value.Map {
		data, _ := yaml.Load("{" + text + "}")
		return data.(*value.Map)
	}
	n := Node{ID: id, Grains: load(grains), Pillar: load(pillar)}
	n.Grains.Set("id", id)
	return n
}

// summary has a line for each state, with the lines that differ, and for each problem.
func summary(o Outcome) string {
	var lines []string
	for _, d := range o.States {
		line := d.Function + " " + d.ID
		for changed := range strings.Lines(strings.TrimPrefix(d.Diff, "--- before\n+++ after\n")) {
			if strings.ContainsAny(changed[:1], "+-(") && !strings.HasPrefix(changed[1:], "fun:") {
				line += " " + strings.TrimSpace(changed)
			}
		}
		lines = append(lines, strings.Join(append([]string{line}, d.Uses...), " "))
	}
	return strings.Join(slices.Concat(lines, o.Problems), "\n")
}

const everyoneGetsA = "base: {'*': [a]}"

func TestHowHighstatesDiffer(t *testing.T) {
	web := nodeOf("web1", "os: Debian", "")
	for name, c := range map[string]struct {
		before, edits files
		want          string
	}{
		"an argument":      {files{"a.sls": "x: {cmd.run: [cwd: /a]}"}, files{"a.sls": "x: {cmd.run: [cwd: /b]}"}, "cmd.run x -cwd: /a +cwd: /b"},
		"a name":           {files{"a.sls": "x: {cmd.run: [name: a]}"}, files{"a.sls": "x: {cmd.run: [name: b]}"}, "cmd.run x -name: a +name: b"},
		"new and removed":  {files{"a.sls": "x: test.nop\nz: test.nop"}, files{"a.sls": "y: test.nop\nz: test.nop"}, "test.nop y +name: y\ntest.nop x -name: x"},
		"only a comment":   {files{"a.sls": "x: test.nop"}, files{"a.sls": "x: test.nop # so"}, ""},
		"only the order":   {files{"a.sls": "x: test.nop\ny: test.nop"}, files{"a.sls": "y: test.nop\nx: test.nop"}, "test.nop y (it would run earlier)"},
		"another's branch": {files{"a.sls": "{}"}, files{"a.sls": "{% if grains.os == 'Rocky' %}x: test.nop{% endif %}"}, ""},
		"not in the top":   {files{"a.sls": "{}"}, files{"b.sls": "x: test.nop"}, ""},
		"the top file":     {files{"a.sls": "{}", "b.sls": "x: test.nop"}, files{"top.sls": "base: {'G@os:Debian': [a, b]}"}, "test.nop x +name: x"},
		"a glob":           {files{"a.sls": "include: [b.*]", "b/c.sls": "{}"}, files{"b/d.sls": "x: test.nop"}, "test.nop x +name: x"},
		"a map file": {
			files{"a.sls": "{% from 'm.jinja' import n %}x: {pkg.installed: [name: {{ n }}]}", "m.jinja": "{% set n = 'a' %}"},
			files{"m.jinja": "{% set n = 'b' %}"}, "pkg.installed x -name: a +name: b",
		},
		"what a template imports": {
			files{"a.sls": "x: {file.managed: [source: 'salt://d/t']}", "d/t": "{% from tpldir ~ '/m.jinja' import n %}", "d/m.jinja": "1"},
			files{"d/m.jinja": "2"}, "file.managed x d/m.jinja",
		},
		"a served folder": {files{"a.sls": "x: {file.recurse: [source: 'salt://d']}", "d/t": "1"}, files{"d/u": "2", "de": "3"}, "file.recurse x d/u"},
		"an extension": {
			files{"a.sls": "include: [b]\nextend: {x: {cmd: [cwd: /mine]}}", "b.sls": "x: {cmd.run: [cwd: /a]}"}, files{"b.sls": "x: {cmd.run: [cwd: /b]}"}, "",
		},
		"a lost requisite": {
			files{"a.sls": "include: [b]\ny: {test.nop: [require: [x]]}", "b.sls": "x: test.nop"}, files{"b.sls": "{}"},
			"test.nop x -name: x\nReferenced state does not exist for requisite [require: (id: x)] in state [y] in SLS [a]",
		},
		"a template that needs the node": {
			files{"a.sls": "x: test.nop"}, files{"a.sls": "{{ salt['cmd.run']('id') }}: test.nop"}, "only the node itself can render it: a.sls:1:...",
		},
		"a template that changes pillar for the next": {
			files{"a.sls": "{% do pillar.update({'n': 'x'}) %}include: [b]", "b.sls": "{{ pillar.n }}: test.nop"},
			files{"a.sls": "{% do pillar.update({'n': 'y'}) %}include: [b]"}, "test.nop y +name: y\ntest.nop x -name: x",
		},
	} {
		c.before["top.sls"] = everyoneGetsA
		got := summary(changeOf(t, c.before, c.edits).Compare(web))
		if start, open := strings.CutSuffix(c.want, "..."); got != c.want && (!open || !strings.HasPrefix(got, start)) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestAnUnchangedSLSThatNeedsTheNodeIsNamed(t *testing.T) {
	before := files{"top.sls": "base: {'*': [a, b]}", "a.sls": "{{ salt.cmd.run('id') }}: test.nop", "b.sls": "x: {test.nop: [require: [sls: a]]}"}
	got := changeOf(t, before, files{"b.sls": "x: {test.nop: [require: [sls: a], n: 1]}"}).Compare(nodeOf("web1", "", ""))
	if summary(got) != "test.nop x +n: 1" || !slices.Equal(got.Unread, []string{"a"}) {
		t.Errorf("got %q, and %q unread", summary(got), got.Unread)
	}
}

func TestPillarIsMasked(t *testing.T) {
	node := nodeOf("web1", "os: Debian", `db: {word: "s3cr3t-Zq!", pin: 9713, password: contents, pem: "AAQQ\nBBQQ\n"}`)
	for template, want := range map[string]string{
		"x: {f.m: [contents: 'a {{ pillar.db.word }} {{ grains.os }}']}":        "a <pillar db:word> Debian",
		"x: {f.m: [n: {{ salt['pillar.get']('db:pin') }}]}":                     "n: <pillar db:pin>",
		"x: {f.m: [n: {{ salt['config.get']('db:password') }}, contents: '']}":  "n: <pillar db:password>",
		"x: {f.m: [n: {{ opts.pillar.db.word | base64_encode }}]}":              "n: <hidden>",
		"x: {f.m: [n: '{{ pillar.db.word | upper }}']}":                         "n: <hidden>-<hidden>!",
		"x: {f.m: [n: {{ pillar | json }}]}":                                    "<pillar db:pem>",
		"'{{ pillar.db.word }}': f.m":                                           "f.m <pillar db:word>",
		"x: {f.m: [require: ['{{ pillar.db.word | lower }}']]}":                 "Referenced state does not exist",
		"{{ {}[pillar.db.word] }}":                                              "a.sls:1:",
		"{% do pillar.update({'a': 1}) %}x: {f.m: [n: '{{ pillar.db.word }}']}": "n: <pillar db:word>",
	} {
		change := changeOf(t, files{"top.sls": everyoneGetsA, "a.sls": "{}"}, files{"a.sls": template})
		got := summary(change.Compare(node))
		all := strings.ToLower(got + change.Inspector(node).Inspect("a.sls").Problem)
		if !strings.Contains(got, want) || slices.ContainsFunc([]string{"s3cr3t", "zq", "9713", "qq", "czn"}, func(s string) bool { return strings.Contains(all, s) }) {
			t.Errorf("%s: got %q, want %q in it and no secret", template, all, want)
		}
	}
}

// Each template reads a node in another way. Whatever is shared, each node must get what it would alone.
func TestSharingChangesNoOutcome(t *testing.T) {
	readers := []string{
		"'same'", "grains.os", "grains['id']", "opts.id", "grains.get('rack', 'none')", "'rack' in grains", "grains | length", "pillar.keys() | list | length",
		"salt['pillar.get']('app:port', 1)", "salt['config.get']('os')", "salt['grains.filter_by']({'Debian': 1, 'Rocky': 2}, 'os')",
		"salt['match.glob']('*1')", "salt['match.compound']('G@os:Rocky')", "salt['grains.items']().os", "pillar.get('app', {}).pop('port', 0)",
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		sls := func(id string) string {
			return fmt.Sprintf("%s: {t.n: [a: '{{ %s }}', b: '{{ %s }}']}\n", id, readers[random.IntN(len(readers))], readers[random.IntN(len(readers))])
		}
		if seed%2 == 0 { // in block style, where nodes form classes
			sls = func(id string) string {
				return fmt.Sprintf("%s:\n  t.n:\n    - a: '{{ %s }}'\n    - b:\n      - '{{ %s }}'\n{%% if %s %%}\n%[1]s2: t.n\n{%% endif %%}\n",
					id, readers[random.IntN(len(readers)-1)], readers[random.IntN(5)], readers[random.IntN(len(readers)-1)])
			}
		}
		before := files{
			"top.sls": "base: {'*': [a], 'G@os:Rocky': [c]}", "b.sls": sls("y"), "c.sls": sls("z"),
			"a.sls": sls("x") + "{% if pillar.get('more') %}include: [b]{% endif %}",
		}
		edits := files{[]string{"b.sls", "c.sls"}[random.IntN(2)]: sls("w"), "words": "Debian Rocky"}
		shared := changeOf(t, before, edits)
		for i := range 12 {
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			node := nodeOf(fmt.Sprint("web", i), pick("os: Debian", "os: Rocky", "os: Rocky, rack: r1"), pick("", "more: true", "more: true, app: {port: 80}", "app: {port: 81}"))
			alone := changeOf(t, before, edits)
			// Which words are masked depends on the files read so far.
			for _, c := range []*Change{shared, alone} {
				c.words.offer("all", []byte(fmt.Sprint(before, edits, "0 1 2 3 80 81 port")))
			}
			if got, want := shared.Compare(node), alone.Compare(node); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, %s: got\n%s\nwant\n%s\nwith %q and %q", seed, node.ID, summary(got), summary(want), before, edits)
			}
		}
	}
}

func TestNodesThatAgreeShareTheWork(t *testing.T) {
	sls := "x: {t.n: [os: {{ grains.os }}, a: {{ pillar.get('a', 0) }}, b: {{ salt['pillar.get']('b', 0) }}, c: {{ salt['config.get']('c', 0) }}, " +
		"d: {{ salt['grains.filter_by']({'default': 0}) }}, e: %d]}"
	c := changeOf(t, files{"top.sls": everyoneGetsA, "a.sls": fmt.Sprintf(sls, 1)}, files{"a.sls": fmt.Sprintf(sls, 2)})
	outcomes := map[*Difference]bool{}
	for i := range 50 {
		outcomes[&c.Compare(nodeOf(fmt.Sprint("web", i), fmt.Sprint("os: os", i%2), fmt.Sprint("own: ", i))).States[0]] = true
	}
	if len(outcomes) != 2 {
		t.Errorf("two kinds of node took %d comparisons", len(outcomes))
	}
}

func TestAClassIsCompiledOnlyWhereTheChangeReaches(t *testing.T) {
	const printer = "%s:\n  t.n:\n    - host: {{ grains.id }}\n    - n: %s\n"
	edit := files{"b.sls": fmt.Sprintf(printer, "y", "{{ 2 if grains.id == 'web2' else 1 }}")}
	for rest, want := range map[string]struct {
		renders int // of a.sls
		web2    string
	}{
		"include: [b]":                                                  {1, "t.n y -n: 1 +n: 2"},
		"include: [b]\nextend: {y: {t: [n: 3]}}":                        {3, ""},
		"{% if grains.id != 'web2' %}include: [b]{% endif %}":           {3, ""},
		"{% set me = grains.id %}include: [{{ 'b' if me }}]":            {3, "t.n y -n: 1 +n: 2"},
		"include:\n  - base: {{ 'c' if grains.id == 'web2' else 'b' }}": {3, ""},
		"include: [b]\nz: {t.n: [use: [t: y]]}":                         {3, "t.n y -n: 1 +n: 2\nt.n z -n: 1 +n: 2"},
	} {
		before := files{"top.sls": everyoneGetsA, "a.sls": fmt.Sprintf(printer, "x", "0") + rest, "b.sls": fmt.Sprintf(printer, "y", "1"), "c.sls": "{}"}
		c := changeOf(t, before, edit)
		var got []string
		for _, id := range []string{"web1", "web2", "web3"} {
			got = append(got, summary(c.Compare(nodeOf(id, "", ""))))
		}
		renders := len(c.renders.byKey[renderKey{place: place{"base", "a.sls"}, sls: "a"}].results)
		if !slices.Equal(got, []string{"", want.web2, ""}) || renders != want.renders {
			t.Errorf("%q: got %q with %d renders, want %+v", rest, got, renders, want)
		}
	}
}

func TestFaultsAreThoseOfEveryNode(t *testing.T) {
	for text, want := range map[string]string{
		"{% if %}":                                  "a.sls:1:",
		"x: [":                                      "YAML",
		"- x":                                       "does not render to a dictionary",
		"x: {cmd: [cwd: /]}":                        "No function declared",
		"{% import 'bad' as b %}":                   "bad:1:",
		"{% import 'lost' as b %}":                  "lost",
		"{{ grains.lost }}: t.n":                    "",
		"x: [{{ grains.id }}":                       "",
		"{{ salt['pkg.version']() }}":               "",
		"{{ data.id }}: t.n":                        "",
		"#!py\ndef run(): return {%":                "",
		"include: [elsewhere]":                      "",
		"x: {file.managed: [source: 'salt://bad']}": "",
		"x: {file.managed: [source: 'salt://bad', template: jinja]}": "bad:1:",
	} {
		fault := changeOf(t, files{}, files{"a.sls": text, "bad": "{{"}).Inspector(nodeOf("web1", "", "")).Inspect("a.sls").Fault
		if (fault == nil) != (want == "") || fault != nil && !strings.Contains(fault.Reason, want) {
			t.Errorf("%q: got %+v, want %q", text, fault, want)
		}
	}
	data := changeOf(t, files{}, files{"a.sls": "{% import_yaml 'd.sls' as d %}", "d.sls": "port: 80"})
	if fault := data.Inspector(Node{}).Inspect("d.sls").Fault; fault != nil {
		t.Errorf("an imported file is taken for states: %+v", fault)
	}
}

func TestUsesCoverEveryBranch(t *testing.T) {
	before := files{
		"w/init.sls": "{% if false %}{% import './m.jinja' as m %}\nx: {f.m: [source: 'salt://{{ tpldir }}/f/{{ grains.os }}.conf']}{% endif %}",
		"w/m.jinja":  "{% import_yaml 'w/d.yaml' as d %}", "w/d.yaml": "1", "w/f/Rocky.conf": "1", "w/other": "1",
	}
	got := changeOf(t, before, files{"w/d.yaml": "2", "w/f/Rocky.conf": "", "w/other": "2"}).Inspector(Node{}).Inspect("w/init.sls").Uses
	if want := []string{"w/d.yaml", "w/f/Rocky.conf"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzASecretNeverShows(f *testing.F) {
	f.Add("x:\n  t.n:\n    - a: {{ pillar.word }}\n{% if grains.id %}\n    - require: ['{{ pillar.word }}']{% endif %}")
	f.Add("include: ['{{ pillar.word }}']")
	f.Add("{% import pillar.word as m %}")
	f.Add("{{ pillar.word }}")
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "Zq93kfWx"
		node := nodeOf("web1", "", "word: "+secret)
		change := changeOf(t, files{"top.sls": everyoneGetsA, "a.sls": "{}"}, files{"a.sls": text + "\n"})
		sls := change.Inspector(node).Inspect("a.sls")
		if shown := fmt.Sprint(change.Compare(node), sls.Problem, sls.Fault); strings.Contains(shown, secret) && !strings.Contains(text, secret) {
			t.Errorf("%q shows %s", text, shown)
		}
	})
}
