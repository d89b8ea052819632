package compile_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

type tree = map[string]string

func newNode(files tree) *funcs.Node {
	node := &funcs.Node{ID: "web1", Table: funcs.NewTable(), Files: funcstest.Files{"base": funcstest.Folder(files)}}
	return node.Copy()
}

// plan compiles the SLS named app.
func plan(t testing.TB, node *funcs.Node) (*compile.Plan, error) {
	t.Helper()
	c := compile.New(node.NewCall(t.Context()))
	high, err := c.Load(c.Select("app"))
	if err != nil {
		return nil, err
	}
	return high.Plan()
}

func mustPlan(t testing.TB, node *funcs.Node) *compile.Plan {
	t.Helper()
	p, err := plan(t, node)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// outline gives each step with what it needs. A preview has a question mark.
func outline(p *compile.Plan) string {
	name := func(s *compile.Step) string { return s.Name + map[bool]string{true: "?"}[s.Preview] }
	var steps []string
	for _, s := range p.Steps {
		text := name(s)
		for _, need := range s.Needs {
			text += fmt.Sprintf(" %v:%s", need.Kind, name(need.Step))
		}
		steps = append(steps, text)
	}
	return strings.Join(steps, ", ")
}

func TestStepsAndTheirNeeds(t *testing.T) {
	for source, want := range map[string]string{
		"a: {test.nop: [require: [b, test: b, test: 'b*']]}\nb: test.nop":          "b, a require:b",
		"a: {file.absent: [watch: [b]]}\nb: test.nop\nc: {cmd.run: [watch: [b]]}":  "b, a require:b, c watch:b",
		"a: {test.nop: [onfail_in: [test: b, test: c]]}\nb: test.nop\nc: test.nop": "a, b onfail:a, c onfail:a",
		"a: {test.nop: [require: [c]]}\nb: {test.nop: [prereq: [a]]}\nc: test.nop": "c, a? require:c, b prereq:a?, a require:c require:b",
		"a: {test.nop: [require_any: [n]]}\nn: {test.nop: [names: [y, x]]}":        "y, x, a require_any:y require_any:x",
		"a: {test.nop: [require: [{test: null}, sls: 'no.*']]}":                    "a",
	} {
		if got := outline(mustPlan(t, newNode(tree{"app.sls": source}))); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestAnSLSStandsForWhatItIncludes(t *testing.T) {
	node := newNode(tree{
		"app.sls":       "include: [{dev: db}, 'web.*']\napp: {test.nop: [require: [sls: db]]}",
		"web/one.sls":   "include: [..app, .two]\none: test.nop",
		"web/two.sls":   "two: test.nop",
		"db/server.sls": "from-the-wrong-environment: test.nop",
	})
	node.Files.(funcstest.Files)["dev"] = funcstest.Folder(tree{"db/init.sls": "include: [.server]", "db/server.sls": "server: test.nop"})
	p := mustPlan(t, node)
	if got, want := outline(p), "server, two, one, app require:server"; got != want || p.Steps[0].Env != "dev" {
		t.Errorf("got %s, the first in %s; want %s, in dev", got, p.Steps[0].Env, want)
	}
}

func TestOptionsAndGrainsThatShapeAPlan(t *testing.T) {
	node := newNode(tree{"app.sls": "z: test.nop\nb: {test.nop: [require: [z]]}\nc: {test.nop: [require_in: [b]]}\nd: pkg.latest"})
	node.Opts.Update(value.MapOf("state_auto_order", false, "disabled_requisites", []string{"require", "require_in"}))
	node.Grains.Set("state_runs_disabled", value.NewList("pkg.*"))
	p := mustPlan(t, node)
	if got := outline(p); got != "b, c, z" || len(p.Disabled) != 1 || p.Disabled[0].Tag() != "pkg_|-d_|-d_|-latest" {
		t.Errorf("got %s, and %v disabled", got, p.Disabled)
	}
}

func TestPlacesFollowJinjaExtendAndNames(t *testing.T) {
	p := mustPlan(t, newNode(tree{
		"macros.jinja": "{% macro state(id) %}\n{{ id }}:\n  file.managed:\n    - user: www\n    - mode: 644\n{% endmacro %}",
		"base.sls":     "{% from 'macros.jinja' import state %}\n{{ state('conf') }}",
		"app.sls": `include: [base]
extend:
  conf:
    file:
      - mode: 600
tools:
  pkg:
    - purged
    - names:
      - vim
      - salt-minion
`}))
	conf, minion := p.Steps[0], p.Steps[2]
	got := fmt.Sprint(conf.Position(), conf.PositionOf("user"), conf.PositionOf("mode"), conf.PositionOf("name"), minion.Position(), minion.PositionOf("name"))
	if want := "macros.jinja:3:3 macros.jinja:4:7 app.sls:5:9 macros.jinja:2:1 app.sls:8:7 app.sls:11:9"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestProblemsNameTheirPlaceAndCause(t *testing.T) {
	for source, want := range map[string][2]string{
		"- a":                                    {"app.sls:1:1", "does not render to a dictionary"},
		"a: {{ lost }}":                          {"app.sls:1:7", "'lost' is undefined"},
		"{% import 'lost' as x %}":               {"app.sls:1:", "lost"},
		"include: other":                         {"app.sls:1:1", "not formed as a list"},
		"include:\n- othre":                      {"app.sls:2:3", "did you mean 'other'?"},
		"include:\n- prod: other":                {"app.sls:2:3", "there is no saltenv 'prod'"},
		"include:\n- ..other":                    {"app.sls:2:3", "beyond top level"},
		"include:\n- 7":                          {"app.sls:2:3", "not the name of an SLS"},
		"include: [other]\nother: test.nop":      {"other.sls:1:1", "conflicting ID is 'other'"},
		"exclude: a":                             {"app.sls:1:1", "not formed as a list"},
		"extend: [a]":                            {"app.sls:1:1", "not a dictionary"},
		"extend:\n  a: {}":                       {"app.sls:2:3", "is empty"},
		"extend:\n  a: {file: [user: www]}":      {"app.sls:2:3", "Cannot extend ID 'a'"},
		"80: test.nop":                           {"app.sls:1:1", "may need to be quoted"},
		"a: word":                                {"app.sls:1:1", "not a dictionary"},
		"a:\n  test.nop:":                        {"app.sls:2:3", "trailing colon"},
		"a:\n  test.nop:\n    name: b":           {"app.sls:2:3", "start each argument with a dash"},
		"a:\n  test: [name: b]":                  {"app.sls:2:3", "No function"},
		"a:\n  test.nop: [other]":                {"app.sls:2:3", "Too many functions"},
		"a:\n  test:\n  - name b":                {"app.sls:3:5", "has whitespace"},
		"a:\n  pkg.latest: []\n  pkg.held: []":   {"app.sls:3:3", "multiple state declarations"},
		"a:\n  test.nop:\n  - names: b":          {"app.sls:3:5", "'names' argument"},
		"a:\n  test.nop:\n  - names:\n    - b:":  {"app.sls:4:7", "a name with a list of arguments"},
		"a:\n  test.nop:\n  - watch: b":          {"app.sls:3:5", "needs to be formed as a list"},
		"a:\n  test.nop:\n  - watch: [[b]]":      {"app.sls:3:13", "single key dictionary"},
		"a:\n  test.nop:\n  - watch: [pkg: 1]":   {"app.sls:3:13", "must have a string"},
		"a:\n  test.nop:\n  - watch: [a.b: c]":   {"app.sls:3:13", "did you mean 'a'?"},
		"a:\n  test.nop:\n  - use_in: [a.b: c]":  {"app.sls:3:14", "did you mean 'a'?"},
		"a:\n  test.nop:\n  - watch_in: [b: c]":  {"app.sls:3:16", "Cannot extend ID 'c'"},
		"a:\n  file.absent:\n  - watch: [b: a]":  {"app.sls:3:13", "did you mean 'file: a'?"},
		"a:\n  test.nop:\n  - onfail: [test: a]": {"app.sls:3:5", "'test: a' (in SLS app) has onfail on 'test: a'"},
	} {
		_, err := plan(t, newNode(tree{"app.sls": source, "other.sls": "other: test.nop"}))
		problems := compile.ProblemsIn(err)
		if len(problems) != 1 || !strings.Contains(err.Error(), want[0]) || !strings.Contains(err.Error(), want[1]) || problems[0].Located().Source == "" {
			t.Errorf("%s\n got %v\nwant one problem at %s with %q and its line", source, err, want[0], want[1])
		}
	}
}

func TestAMalformedTopFileNamesItsLine(t *testing.T) {
	for source, want := range map[string]string{
		"base:\n  web1: [a]\n  db1:\n":          "top.sls:3:3: Malformed topfile",
		"include: [more]\nbase:\n  web1: [a]\n": "more.sls:2:3: The SLS name 404",
	} {
		node := newNode(tree{"top.sls": source, "more.sls": "base:\n  db1: [404]"})
		if _, err := compile.New(node.NewCall(t.Context())).Top(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	chain := tree{"app.sls": "include: [n0]"}
	for i := range compile.MaxIncludeDepth + 1 {
		chain[fmt.Sprintf("n%d.sls", i)] = fmt.Sprintf("include: [n%d]", i+1)
	}
	for want, files := range map[string]tree{
		"nested more than 500 deep": chain,
		"There are 900 more":        {"app.sls": "{% for i in range(1000) %}\na{{ i }}: word\n{% endfor %}"},
		"Requisites join more than": {"app.sls": "a: {test.nop: [names: {{ range(2000) | list }}]}\nb: {test.nop: [names: {{ range(2000) | list }}, require: [a]]}"},
	} {
		if _, err := plan(t, newNode(files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

func TestLoadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c := compile.New(newNode(tree{"app.sls": "a: test.nop"}).NewCall(ctx))
	_, err := c.Load(c.Select("app", "other"))
	if problems := compile.ProblemsIn(err); len(problems) != 1 || !errors.Is(problems[0], context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPlanningLeavesRenderedFilesAsTheyWere(t *testing.T) {
	c := compile.New(newNode(tree{"app.sls": "a: {test.nop: [require: [b]]}\nb: test.nop\nc: {test.nop: [require_in: [a]]}\nextend: {a: {test: [require: [c]]}}"}).NewCall(t.Context()))
	var lows []string
	for range 2 {
		high, _ := c.Load(c.Select("app"))
		p, err := high.Plan()
		if err != nil {
			t.Fatal(err)
		}
		lows = append(lows, value.Repr(p.Low()))
	}
	if lows[0] != lows[1] {
		t.Errorf(" first %s\nsecond %s", lows[0], lows[1])
	}
}

func TestEditorsMakeNoDifference(t *testing.T) {
	const clean = "größe:\n  file.managed:\n    - contents: |\n        eins\n        zwei\n"
	want := value.Repr(mustPlan(t, newNode(tree{"app.sls": clean})).Low())
	for _, saved := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSuffix(clean, "\n")} {
		if got := value.Repr(mustPlan(t, newNode(tree{"app.sls": saved})).Low()); got != want {
			t.Errorf("%q\n got %s\nwant %s", saved, got, want)
		}
	}
}

// busyTree has n groups of states that use each kind of look-up.
func busyTree(n int) tree {
	return tree{"app.sls": fmt.Sprintf(`
service: service.running
{%% for i in range(%d) %%}
model{{ i }}-file: {file.managed: [name: /etc/{{ i }}, watch_in: [service: service]]}
copy{{ i }}: {file.managed: [use: [file: /etc/{{ i }}], require: [file: 'model{{ i }}-*'], require_in: [/etc/{{ i + 1 }}]]}
{%% endfor %%}
extend:
{%% for i in range(%[1]d) %%}
  /etc/{{ i }}: {file: [mode: 600]}
{%% endfor %%}`, n)}
}

func TestWorkGrowsWithTheNumberOfStates(t *testing.T) {
	allocations := func(n int) float64 {
		return testing.AllocsPerRun(1, func() { mustPlan(t, newNode(busyTree(n))) })
	}
	if small, large := allocations(100), allocations(1000); large > 12*small {
		t.Errorf("ten times the states take %.0f allocations, after %.0f", large, small)
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, n := range []int{500, 5000, 50000} {
		b.Run(fmt.Sprint(2*n, "-states"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustPlan(b, newNode(busyTree(n)))
			}
		})
	}
}

func FuzzPlan(f *testing.F) {
	f.Add(busyTree(2)["app.sls"])
	f.Add("a: {test.nop: [names: [b, c: [order: -1]], prereq_in: {test: d}]}\nd: {test: [nop, use: [sls: app]]}\nexclude: [id: e]")
	f.Fuzz(func(t *testing.T, source string) {
		p, err := plan(t, newNode(tree{"app.sls": source}))
		if err != nil {
			if len(compile.ProblemsIn(err).Messages()) == 0 {
				t.Fatalf("an error that lists no problem: %v", err)
			}
			return
		}
		done := map[*compile.Step]bool{}
		for _, s := range p.Steps {
			for _, need := range s.Needs {
				if !done[need.Step] {
					t.Fatalf("%s runs before %s, which it needs", s.Tag(), need.Step.Tag())
				}
			}
			done[s] = true
		}
	})
}
