package risk_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/tree/treetest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/policy/risk"
)

type tree = map[string]string

func raterOf(files tree) *risk.Rater {
	return risk.New(funcstest.Files{"base": funcstest.Folder(files)}, risk.Options{})
}

func stateOf(t testing.TB, files tree) *risk.State {
	t.Helper()
	state, err := raterOf(files).State(context.Background(), "base", "a")
	if err != nil {
		t.Fatal(err)
	}
	return state
}

// examples returns the trees of testdata by their headings.
func examples(t testing.TB) map[string]tree {
	data, err := os.ReadFile("testdata/states.txt")
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]tree{}
	for _, example := range strings.Split(string(data), "\n=== ")[1:] {
		heading, body, _ := strings.Cut(example, "\n")
		all[heading] = tree{}
		for part := range strings.SplitSeq("a.sls\n"+body, "\n-- ") {
			path, text, _ := strings.Cut(part, "\n")
			all[heading][path] = text + "\n"
		}
	}
	return all
}

func TestLabelledStates(t *testing.T) {
	for heading, files := range examples(t) {
		words, got := strings.Fields(heading), stateOf(t, files)
		if got.Level.String() != words[0] || got.Unparsable != "" || strings.Contains(words[1], ":") && !strings.HasPrefix(got.Findings[0].String(), words[1]+":") {
			t.Errorf("%s: got %v %v %s", heading, got.Level, got.Findings, got.Unparsable)
		}
	}
}

func jobOf(t *testing.T, line string) risk.Job {
	words, err := proc.Split(line)
	if err != nil {
		t.Fatal(err)
	}
	return risk.Job{Function: words[0], Args: saltargs.Join(saltargs.Parse(words[1:]))}
}

func TestJobs(t *testing.T) {
	rater := raterOf(tree{
		"top.sls": "base:\n  '*': [fine]\n{% if grains.x %}\n  db: [wipe]\n{% endif %}", "other.sls": "base: {'*': [fine]}",
		"fine.sls": "a: test.nop", "wipe.sls": "/dev/sdb: blockdev.formatted", "stop.sls": "{{ pillar.unit }}: service.dead",
		"early.sls": "include: [guard]", "guard.sls": "a: {test.nop: [onlyif: rm /x]}\n/: file.absent", "s.sh": "wipefs -a /dev/sdb",
	})
	for level, lines := range map[risk.Level][]string{
		risk.Red: {
			"state.apply", "state.highstate", "state.apply fine,wipe", "state.sls 'w*'", "state.sls mods=[wipe]", "state.sls_id x wipe",
			"state.apply wipe test=False", `state.apply stop 'pillar={"unit": "salt-minion"}'`, "state.single service.dead salt-minion",
			"state.single fun=file.absent name=/", `state.high '{"/": {"file": ["absent"]}}'`, "state.template_str '/: file.absent'",
			"state.template salt://wipe.sls", `state.low '{state: pkg, fun: purged, name: salt-minion}'`,
			"cmd.run 'mkfs.ext4 /dev/sdb' test=True", "cmd.run_all cmd='rm -rf /'", "cmd.run '[rm, -rf, /]'", "cmd.script salt://s.sh",
			"cmd.exec_code bash 'rm -rf /'", "cmd.powershell 'clear-disk 1'", "service.stop salt-minion", "pkg.purge pkgs=[vim,brine-agent]",
			"disk.wipe /dev/sdb", "file.remove /", "file.write /dev/sda x", "net.cli 'show version' 'write erase'",
			"schedule.add j function=state.apply job_args=[wipe]", "publish.publish '*' service.stop salt-minion",
			"runner.state.orchestrate wipe", "cron.set_job root 1 1 1 1 1 'rm -rf /'",
		},
		risk.Yellow: {
			"state.apply stop", "state.apply early test=True", "state.show_sls early", "system.reboot", "service.stop sshd",
			"cmd.script https://example.com/s", "net.load_config text='no router bgp 1'", "net.load_config text='hostname a' replace=True", "net.cli reload",
		},
		risk.None: {
			"test.ping", "state.apply fine", "state.apply lost", "state.apply wipe test=True", "state.highstate test=True", "state.show_sls wipe",
			"state.top other.sls", "state.apply wipe saltenv=dev", `state.apply stop 'pillar={"unit": "cups"}'`, "state.single file.absent / test=True",
			"cmd.run uptime", "service.restart salt-minion", "pkg.install salt-minion", "disk.usage", "test.echo 'rm -rf /'",
			"net.cli 'show reload'", "net.load_config text='write erase' test=True", "net.load_config text='ntp server 192.0.2.1'",
		},
	} {
		for _, line := range lines {
			if got, err := rater.Job(t.Context(), jobOf(t, line)); got.Level != level || err != nil {
				t.Errorf("%s: got %v, %v; want %v", line, got, err, level)
			}
		}
	}
	for level, job := range map[risk.Level]risk.Job{
		risk.Red:  {Function: "test.ping,cmd.run", Args: []any{value.NewList(), value.NewList("rm -rf /")}},
		risk.None: {Function: "state.apply", Top: map[string][]string{"base": {"fine"}}},
	} {
		if got, err := rater.Job(t.Context(), job); got.Level != level || err != nil {
			t.Errorf("%v: got %v, %v; want %v", job, got, err, level)
		}
	}
	if red, err := rater.RedFiles(t.Context(), "base"); !slices.Equal(red, []string{"early.sls", "guard.sls", "wipe.sls"}) || err != nil {
		t.Errorf("the red files are %v, %v", red, err)
	}
}

func TestTheFilesThatAStateReaches(t *testing.T) {
	files := tree{
		"a.sls":     "{% if grains.x %}{% import 'map.jinja' as m %}{% endif %}\ninclude: [b]\n/d: {file.recurse: [source: salt://d]}",
		"b.sls":     "/c: {file.managed: [source: ['salt://c.{{ grains.id }}'], template: jinja]}",
		"c.web1":    "{% include 'part' %}",
		"map.jinja": "{% import_yaml 'd.yaml' as d %}", "d.yaml": "", "d/one": "", "part": "", "unused": "",
	}
	want := []string{"a.sls", "b.sls", "c.web1", "d.yaml", "d/one", "map.jinja", "part"}
	if got := stateOf(t, files).Files; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnparsable(t *testing.T) {
	for text, want := range map[string]string{
		"\n{% if %}": "a.sls:2:", "a: [": "a.sls:1:", "a: test.nop\na: test.nop": "conflicting ID", "- a": "dictionary",
		"{% if grains.x %}a: [{% endif %}": "", "{{ pillar.a.b }}: test.nop": "", "": "", "#!py\n[": "",
	} {
		got := stateOf(t, tree{"a.sls": text})
		if !strings.Contains(got.Unparsable, want) || (want == "") != (got.Unparsable == "") || want != "" && got.Level == risk.None {
			t.Errorf("%q: got %q, %v; want %q", text, got.Unparsable, got.Level, want)
		}
	}
	if _, err := raterOf(nil).State(t.Context(), "base", "a"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing SLS gives %v", err)
	}
}

// flaky counts reads, and fails them while it is down.
type flaky struct {
	funcs.Files
	reads atomic.Int64
	down  bool
}

func (f *flaky) Read(ctx context.Context, env, path string) ([]byte, error) {
	if f.reads.Add(1); f.down && path == "b.sls" {
		return nil, errors.New("no master answers")
	}
	return f.Files.Read(ctx, env, path)
}

func TestOnlySuccessIsRemembered(t *testing.T) {
	files := &flaky{Files: funcstest.Files{"base": funcstest.Folder(tree{"a.sls": "include: [b]", "b.sls": "/: file.absent"})}, down: true}
	rater := risk.New(files, risk.Options{})
	if _, err := rater.RedFiles(t.Context(), "base"); err == nil {
		t.Fatal("a failure to read was passed over")
	}
	files.down = false
	for range 3 {
		if got, err := rater.Job(t.Context(), jobOf(t, "state.apply a")); got.Level != risk.Red || err != nil {
			t.Fatalf("got %v, %v", got, err)
		}
	}
	if n := files.reads.Load(); n != 3 {
		t.Errorf("%d reads, want one of each file and the one that failed", n)
	}
}

func TestARevisionIsRatedByItsOwnFiles(t *testing.T) {
	var blobs treetest.Blobs
	var raters risk.Raters
	files := tree{"a.sls": "include: [b]", "b.sls": "/c: {file.managed: [source: salt://c, template: jinja]}", "c": "{% include 'd' ignore missing %}"}
	for _, step := range []struct {
		path, text string
		want       risk.Level
	}{
		{"e", "", risk.None},
		{"d", "{{ salt.system.reboot() }}", risk.Yellow},
		{"d", "{{ salt.disk.wipe('/dev/sdb') }}", risk.Red},
		{"e", "other", risk.Red},
		{"b.sls", "", risk.None},
	} {
		files[step.path] = step.text
		rater, err := raters.For(blobs.Build(t, files))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := rater.State(t.Context(), "base", "a"); err != nil || got.Level != step.want {
			t.Errorf("after %+v: got %v, %v", step, got, err)
		}
	}
}

func BenchmarkThousandStates(b *testing.B) {
	files := tree{"map.jinja": "{% set m = salt['grains.filter_by']({'Debian': {'pkg': 'a'}, 'RedHat': {'pkg': 'b'}}, merge=salt['pillar.get']('m')) %}"}
	for i := range 1000 {
		files[fmt.Sprintf("s%d.sls", i)] = "{% from 'map.jinja' import m %}\ninclude: [s0]\n{{ sls }}:\n  pkg.installed: [name: {{ m.pkg }}]\n" +
			"{% if pillar.get('on') %}\n  cmd.run: [name: make -C /srv/{{ sls }}, unless: test -e /done]\n{% endif %}"
	}
	revision := new(treetest.Blobs).Build(b, files)
	for b.Loop() {
		if red, err := risk.New(risk.FilesOf(revision), risk.Options{}).RedFiles(b.Context(), "base"); err != nil || red != nil {
			b.Fatal(red, err)
		}
	}
}

// branching writes nested conditions and loops, with a slot for a state in each body.
func branching(random *rand.Rand, depth int) string {
	text := "@\n"
	for range min(depth, 1+random.IntN(3)) {
		test := fmt.Sprintf([]string{"grains.g == %d", "pillar.get('p%d', false)", "salt['file.file_exists']('/%d')", "not known.k%d"}[random.IntN(4)], random.IntN(3))
		form := []string{"{%% if %s %%}\n%s{%% else %%}\n%s{%% endif %%}\n", "{%% if %s %%}\n%s{%% elif known.k0 %%}\n%s{%% endif %%}\n",
			"{%% for x in pillar.get('l', []) if %s %%}\n%s{%% else %%}\n%s{%% endfor %%}\n"}[random.IntN(3)]
		text += fmt.Sprintf(form, test, branching(random, depth-1), branching(random, depth-1))
	}
	return text
}

func TestRedIsFoundInAnyBranch(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 1))
		bodies := strings.Split("{% set known = {'k0': false, 'k1': true, 'k2': 0} %}\n"+branching(random, 3+int(seed/22)), "@")
		if got := stateOf(t, tree{"a.sls": strings.Join(bodies, "x: test.nop")}); got.Level != risk.None {
			t.Errorf("seed %d: harmless states are %v", seed, got.Findings)
		}
		bodies[random.IntN(len(bodies)-1)] += "/: file.absent\n"
		if got := stateOf(t, tree{"a.sls": strings.Join(bodies, "x: test.nop")}); got.Level != risk.Red {
			t.Errorf("seed %d: got %v", seed, got.Findings)
		}
	}
}

func checkShape(t *testing.T, a, b string) {
	files := tree{"a.sls": a, "b.sls": b}
	got := stateOf(t, files)
	if again := stateOf(t, files); !slices.Equal(got.Findings, again.Findings) {
		t.Errorf("%q: first %v, then %v", a, got.Findings, again.Findings)
	}
	if (got.Level == risk.None) != (len(got.Findings) == 0) || got.Unparsable != "" && got.Level == risk.None {
		t.Errorf("%q: got %+v", a, got)
	}
}

func TestSplicedStatesGiveSoundRatings(t *testing.T) {
	all, random := examples(t), rand.New(rand.NewPCG(3, 4))
	headings := slices.Sorted(maps.Keys(all))
	for range 1500 {
		one, other := all[headings[random.IntN(len(all))]], all[headings[random.IntN(len(all))]]
		a, b := strings.SplitAfter(one["a.sls"], " "), strings.SplitAfter(other["a.sls"], " ")
		a[random.IntN(len(a))] = b[random.IntN(len(b))]
		if text := strings.Join(a, ""); !strings.Contains(text, "range(") { // which is slow by design
			checkShape(t, text, one["b.sls"])
		}
	}
}

func FuzzState(f *testing.F) {
	for _, files := range examples(f) {
		f.Add(files["a.sls"], files["b.sls"])
	}
	f.Fuzz(checkShape)
}
