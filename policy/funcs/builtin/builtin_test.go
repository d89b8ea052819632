package builtin_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/testbed/oracle"
)

func testNode(t *testing.T) *funcs.Node {
	t.Helper()
	text, err := os.ReadFile("testdata/node.yaml")
	if err != nil {
		t.Fatal(err)
	}
	data, err := yaml.Load(string(text))
	if err != nil {
		t.Fatal(err)
	}
	parts := data.(*value.Map)
	return &funcs.Node{
		ID: "web1", Grains: parts.Map("grains"), Pillar: parts.Map("pillar"), Opts: parts.Map("opts"),
		Table: funcs.NewTable(builtin.All()), Files: funcstest.Files{"base": os.DirFS("testdata/tree")},
	}
}

// recorded returns each command line of calls.txt, and what Salt answered.
func recorded(t *testing.T) (lines, answers []string) {
	t.Helper()
	text, err := os.ReadFile("testdata/calls.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if answer, ok := strings.CutPrefix(strings.TrimSpace(line), "| "); ok {
			answers = append(answers, answer)
		} else if line[0] != '#' {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines, answers
}

func TestCalls(t *testing.T) {
	lines, answers := recorded(t)
	for i, line := range lines {
		result, err := funcstest.Run(t, testNode(t), line)
		got, _ := pyjson.Dump(result.Value, pyjson.Options{SortKeys: true})
		if err != nil {
			got = "error"
		}
		if got != answers[i] {
			t.Errorf("%s\n got %s (%v)\nwant %s", line, got, err, answers[i])
		}
	}
}

// callInSalt takes the options, a function's name, its arguments and its keyword arguments.
const callInSalt = `json.dumps((vars(salt).get("functions") or vars(salt).setdefault("functions", salt.loader.minion_mods(
	opts := salt.config.apply_minion_config(x[0]), utils=salt.loader.utils(opts))))[x[1]](*x[2], **x[3]), sort_keys=True, ensure_ascii=False)`

func TestCallsAreAsInSalt(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Salt")
	}
	node := testNode(t)
	tree, _ := filepath.Abs("testdata/tree")
	node.Opts.Update(value.MapOf("grains", node.Grains, "pillar", node.Pillar, "file_client", "local",
		"cachedir", t.TempDir(), "extension_modules", t.TempDir(), "file_roots", value.MapOf("base", []string{tree})))
	lines, answers := recorded(t)
	var calls []any
	for _, line := range lines {
		words, _ := proc.Split(line)
		args, kwargs := saltargs.Parse(words[1:])
		calls = append(calls, []any{node.Opts, words[0], args, kwargs})
	}
	for i, answer := range oracle.Ask(t, callInSalt, calls, "json", "salt.config", "salt.loader") {
		if want := value.Repr(answers[i]); answer.Repr != want && (answer.Error == "" || answers[i] != "error") {
			t.Errorf("%s\nSalt gives %s%s\n recorded %s", lines[i], answer.Repr, answer.Error, want)
		}
	}
}

func TestEveryFunctionIsDeclaredOnceAndDocumented(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range builtin.All() {
		if seen[f.Name] || f.Doc == "" || !strings.Contains(f.Help(), f.Name+"(") {
			t.Errorf("%s is declared twice, or lacks help", f.Name)
		}
		seen[f.Name] = true
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"slsutil.serialize plist {}":                  "serializer 'plist' is not supported",
		"slsutil.serialize yaml {} canonical=True":    "unsupported argument 'canonical'",
		"slsutil.banner width=100000000":              "at most 1000",
		"slsutil.renderer /etc/passwd":                "use a salt:// address",
		"random.get_str 100000000":                    "at most 65536",
		"random.rand_int 2 1":                         "no number from 2 to 1",
		"mine.get '*' network.ip_addrs":               "mine cannot be read",
		"status.time":                                 "no clock",
		"test.cross_test test.nothing":                "'test.nothing' is not available",
		"network.calc_net 192.0.2.1 255.0.255.0":      "not an IP network",
		"hashutil.digest word crc":                    "crc",
		"slsutil.renderer 'string={{ pillar.lost }}'": "lost",
	} {
		if _, err := funcstest.Run(t, testNode(t), line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", line, err, want)
		}
	}
}

func TestTemplatesSeeThePillarUnmaskedAndCanChangeIt(t *testing.T) {
	node := testNode(t)
	result, err := funcstest.Run(t, node, `slsutil.renderer default_renderer=jinja "string=x{% set app = salt.pillar.get('app') %}{{ app.pop('port') }}"`)
	if err != nil || result.Value != "x8080" || node.Pillar.Map("app").Has("port") {
		t.Errorf("got %v, %v, with the pillar %s", result.Value, err, value.Repr(node.Pillar))
	}
}

func TestPillarItemsCompilesAnew(t *testing.T) {
	node := testNode(t)
	node.FreshPillar = func(_ context.Context, pillarenv string, override *value.Map) (*value.Map, error) {
		return value.MapOf("env", pillarenv, "given", override), nil
	}
	result, err := funcstest.Run(t, node, "pillar.items pillarenv=dev 'pillar={a: 1}' unmask=True")
	if got, want := value.Repr(result.Value), "{'env': 'dev', 'given': {'a': 1}}"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestVersionsOnRedHat(t *testing.T) {
	node := testNode(t)
	node.Grains.Set("os_family", "RedHat")
	ascending := []string{"1.0~rc1", "1.0", "1.0^git1", "1.0a", "1.0.1", "1.10", "1:0.1"}
	for i, a := range ascending {
		for _, b := range ascending[i+1:] {
			if order, err := node.NewCall(t.Context()).Invoke("pkg.version_cmp", []any{a, b}, nil); order != int64(-1) {
				t.Errorf("%s against %s: got %v, %v; want -1", a, b, order, err)
			}
		}
	}
}

func TestClockAndRandomText(t *testing.T) {
	node := testNode(t)
	node.Engine.Host.Now = func() time.Time { return time.Date(2024, 2, 29, 13, 0, 0, 0, time.UTC) }
	if result, _ := funcstest.Run(t, node, "dnsutil.serial example.com"); result.Value != "2024022901" {
		t.Errorf("the serial is %v", result.Value)
	}
	result, _ := funcstest.Run(t, node, "random.get_str 200 chars=ab")
	if letters := slices.Compact(slices.Sorted(slices.Values([]byte(result.Value.(string))))); string(letters) != "ab" {
		t.Errorf("drew %q", result.Value)
	}
}
