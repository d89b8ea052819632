package top

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/target"
)

// files is a Source of YAML, by "ENV" for a top file and "ENV/SLS" for any other.
type files map[string]string

func (files) Envs() ([]string, error) { return []string{"qa", "base", "dev", "bare"}, nil }

func (f files) States(env string) (names []string, _ error) {
	for key := range f {
		if sls, ok := strings.CutPrefix(key, env+"/"); ok {
			names = append(names, sls)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (f files) Render(env, sls string) (any, bool, error) {
	text, found := f[strings.TrimSuffix(env+"/"+sls, "/")]
	data, err := yaml.Load(text)
	return data, found, err
}

func parse(t testing.TB, text string) *value.Map {
	t.Helper()
	data, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	m, _ := data.(*value.Map)
	return m
}

func web1() target.Node {
	return target.Facts{Name: "web1", GrainData: value.MapOf("os", "Debian"), PillarData: value.MapOf("tier", "gold")}
}

func checkStates(t *testing.T, src files, opts, saltenv, want string) {
	t.Helper()
	got, err := States(t.Context(), src, Options{Opts: parse(t, opts), Saltenv: saltenv, Node: web1()})
	if err != nil || value.Repr(got) != value.Repr(parse(t, want)) {
		t.Errorf("with %q: got %s, %v; want %s", opts, value.Repr(got), err, want)
	}
}

// The wanted values are those of Salt 3008, in its order.
func TestMergingStrategies(t *testing.T) {
	src := files{
		"base": "{base: {'*': [core]}, dev: {'*': [db]}, bare: {'*': [bb]}}",
		"dev":  "{dev: {'*': [dd, db], 'web*': [more]}, base: {'*': [bd]}, bare: {'*': [xd]}}",
		"qa":   "{qa: {'*': [qq]}, base: {'*': [bq]}}",
	}
	const strategy = "top_file_merging_strategy: "
	for opts, want := range map[string]string{
		"":                                  "{base: [core], dev: [db], bare: [bb], qa: [qq]}",
		strategy + "same":                   "{base: [core], qa: [qq], dev: [dd, db, more], bare: [bb]}",
		strategy + "same\ndefault_top: dev": "{base: [core], qa: [qq], dev: [dd, db, more], bare: [xd]}",
		strategy + "merge_all":              "{base: [core, bq, bd], dev: [db, dd, more], bare: [bb, xd], qa: [qq]}",
		strategy + "merge_all\nenv_order: [dev, base]": "{dev: [dd, db, more], base: [bd, core], bare: [xd, bb]}",
		"state_top_saltenv: dev":                       "{dev: [dd, db, more]}",
		"env_order: [qa, dev]":                         "{qa: [qq], dev: [dd, db, more]}",
	} {
		checkStates(t, src, opts, "", want)
	}
	checkStates(t, src, "", "dev", "{dev: [dd, db, more]}")
}

func TestMatchers(t *testing.T) {
	checkStates(t, files{"base": `
base:
  'os:debian': [{match: grain}, grain]
  'tier:gold': [{match: pillar}, pillar]
  'G@os:Debian and not db*': [compound]
  front: [{match: nodegroup}, group]
  'web1 or': [faulty]
  'db*': [other]`}, "nodegroups: {front: web*}", "", "base: [grain, pillar, compound, group]")
}

func TestIncludesSubfiltersAndOtherEnvironments(t *testing.T) {
	checkStates(t, files{
		"base": `
include: ['tops.*']
base:
  '*': [replaced]
  'web*':
    - dev: from_dev
    - nowhere: lost
    - subfilter: {'G@os:Debian': [debian], 'db*': [never]}`,
		"base/tops.a": "base: {'*': [core]}",
	}, "", "", "{base: [core, debian], dev: [from_dev]}")
}

func TestMalformedStateTops(t *testing.T) {
	for text, want := range map[string]string{
		"[a]":                        "is not formed as a dict (got list)",
		"base:":                      "No targets found for saltenv 'base'",
		"include: more":              "The include in the top file",
		"base: {'*': core}":          "are not formed as a list (got str)",
		"base: {'*': ['']}":          "contains an empty sls index",
		"base: {'*': [404]}":         "put it in quotes",
		"base: {'*': [{match: ''}]}": "Improperly formatted top file matcher",
		"base: {'*': [{dev: [a]}]}":  "must name one SLS of dev",
		"7: {'*': [a]}":              "is not formed as a string",
	} {
		_, err := States(t.Context(), files{"base": text}, Options{Node: web1()})
		if _, ok := errors.AsType[*MalformedError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestPillarTopsSpeakForEachOther(t *testing.T) {
	p, errs := LoadPillar(files{
		"base": `
include: [more]
base:
  '*': [{order: 2}, replaced]
  'web*': [{order: '1'}, second, {ignore_missing: true}]
  'w*': [first, second]
  'db*': [never]`,
		"base/more": "dev: {'os:Debian': [{match: grain}, by_grain]}",
		"dev":       "base: {'*': [{order: 2}, last]}",
	}, []string{"base", "dev"})
	if errs != nil {
		t.Fatal(errs)
	}
	base, dev := Choice{"base", []string{"first", "second", "last"}}, Choice{"dev", []string{"by_grain"}}
	same := func(a, b Choice) bool { return a.Env == b.Env && slices.Equal(a.Names, b.Names) }
	for pillarenv, want := range map[string][]Choice{"": {base, dev}, "dev": {dev}, "absent": nil} {
		if got, err := p.Select(web1(), pillarenv, nil); err != nil || !slices.EqualFunc(got, want, same) {
			t.Errorf("in %q: got %v, %v; want %v", pillarenv, got, err, want)
		}
	}
	if !p.Optional("base", "second") || p.Optional("base", "first") || p.Optional("dev", "second") {
		t.Error("ignore_missing should cover only second, in base")
	}
	if got, want := value.Repr(p.Value().Get("dev")), "{'os:Debian': [{'match': 'grain'}, 'by_grain']}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBrokenPillarTopsAreErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a: [":              "Rendering Primary Top file failed",
		"include: [broken]": "Rendering Top file broken failed",
		"base:":             "environment 'base' holds no targets",
		"base: {'*': app}":  "are not formed as a list",
	} {
		_, errs := LoadPillar(files{"base": text, "base/broken": "a: ["}, []string{"base"})
		if len(errs) != 1 || !strings.Contains(errs[0].Error(), want) {
			t.Errorf("%s: got %v, want %q", text, errs, want)
		}
	}
}

// Whatever shape a top file has, every SLS that comes of it is named in text.
func FuzzTop(f *testing.F) {
	f.Add("base: {'*': [a, {match: glob}, {order: 1}, {subfilter: {'w*': [b]}}, {dev: c}]}", "merge_all")
	f.Add("{include: [x], base: {7: [[]], null: {}}, dev: []}", "same")
	f.Add("base: {'*': [{dev: [c]}, {subfilter: {'*': 3}}]}", "merge")
	f.Fuzz(func(t *testing.T, text, strategy string) {
		src := files{"base": text, "dev": text, "base/x": text}
		chosen, _ := States(t.Context(), src, Options{Opts: value.MapOf("top_file_merging_strategy", strategy), Node: web1()})
		for env, names := range chosen.All() {
			for _, name := range names.(*value.List).Items {
				if _, ok := name.(string); !ok {
					t.Errorf("%v has the SLS %s", env, value.Repr(name))
				}
			}
		}
		p, _ := LoadPillar(src, []string{"base", "dev"})
		choices, _ := p.Select(web1(), "", nil)
		for _, choice := range choices {
			if len(choice.Names) == 0 {
				t.Errorf("%s was chosen with no SLS", choice.Env)
			}
		}
	})
}
