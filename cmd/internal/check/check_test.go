package check_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/brinemesh/brine/cmd/internal/check"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

func run(t *testing.T, files map[string]string, steps ...step) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", funcstest.Folder(files)); err != nil {
		t.Fatal(err)
	}
	fakemaster.Tool(func(args []string, _ io.Reader, stdout, stderr io.Writer) int {
		c := check.Command()
		c.SilenceErrors, c.SilenceUsage = true, true
		c.SetArgs(args)
		c.SetOut(stdout)
		exit := &optparse.Exit{}
		if err := c.ExecuteContext(t.Context()); err != nil && !errors.As(err, &exit) {
			t.Fatal(err)
		}
		fmt.Fprint(stderr, exit.Message)
		return exit.Code
	}).Check(t, steps...)
}

func TestAnErrorShowsItsFileAndLine(t *testing.T) {
	run(t, map[string]string{"s/a.sls": "{% import 'lib.jinja' as lib %}", "s/lib.jinja": "\n{{ pillar.lost }}", "s/b.sls": "b: test.nop", "p.yaml": "lost: found"},
		step{Args: "s", Code: 1, Out: `s/lib.jinja:2:11: error: 'dict object' has no attribute 'lost' [render]
    {{ pillar.lost }}
              ^
  reached from s/a.sls:1:...
2 SLS: 1 compiled, 1 failed, 0 unchecked; 1 error, 0 warnings.
hint: templates read pillar that this check lacks; give a node's with --pillar
`},
		step{Args: "s --json", Code: 1, Out: `{
  "version": 1,
  "ok": false,
  "errors": 1,...
    "b": {
      "file": "b.sls",
      "status": "ok",
      "count": 1,
      "risk": "none",
      "findings": []
    }...
      "file": "lib.jinja",
      "line": 2,...`},
		step{Args: "s --skip a.*", Out: "1 SLS: 1 compiled, 0 failed, 0 unchecked; 0 errors, 0 warnings.\n"},
		step{Args: "s --pillar p.yaml", Out: "2 SLS: 2 compiled..."},
		step{Args: "s --set allow_undefined=true", Out: "2 SLS: 2 compiled..."},
	)
}

func TestAProjectWithPillarAndFormulas(t *testing.T) {
	run(t, map[string]string{
		"salt/top.sls":       "base: {'web*': [a]}",
		"salt/a.sls":         "include: [formula]\n{{ pillar.user }}-{{ grains.rack }}: user.present",
		"pillar/top.sls":     "base: {'G@rack:r1': [p]}",
		"pillar/p.sls":       "user: www",
		"vendor/formula.sls": "f: {test.nop: [at: 16:10]}",
		"vendor/broken.sls":  "- a",
		"web1.yaml":          "rack: r1",
	},
		step{Args: ". --root vendor --id web1 --grains-file web1.yaml", Out: "pillar/top.sls:1:8: warning: ... [grain-selects]\n...1 SLS: 1 compiled, 0 failed, 0 unchecked; 0 errors, 1 warning.\n"},
		step{Args: "salt --root vendor --id web1 --grains-file web1.yaml --strict", Code: 1, Out: "...1 warning.\n"},
		step{Args: "salt --root vendor --id web1 --grains-file web1.yaml --strict --ignore grain-selects", Out: "...0 warnings.\n"},
		step{Args: "salt --id web1 --grains-file web1.yaml", Code: 1, Out: "...salt/a.sls:1:11: error: Specified SLS formula..."},
	)
}

func TestCommandsRunOnlyIfAskedFor(t *testing.T) {
	run(t, map[string]string{"a.sls": "{{ salt['cmd.run']('echo a') }}: test.nop"},
		step{Args: ".", Out: "...cmd.run needs a real node...1 unchecked..."},
		step{Args: ". --this-host --set grains_blacklist=[fqdn]", Out: "1 SLS: 1 compiled..."},
	)
}

func TestTemplatesSeeWhereAMinionsConfigIs(t *testing.T) {
	run(t, map[string]string{"a.sls": "{{ opts.config_dir }}/x: {file.symlink: [target: {{ opts.conf_file }}]}"},
		step{Args: ".", Out: "1 SLS: 1 compiled..."},
	)
}

func TestWhatCannotBeChecked(t *testing.T) {
	run(t, map[string]string{"s/a.sls": "", "empty/README": "", "list.yaml": "- a"},
		step{Args: "nowhere", Code: 2, Err: "no such file"},
		step{Args: "s/a.sls", Code: 2, Err: "not a directory"},
		step{Args: "empty", Code: 2, Err: "holds no SLS"},
		step{Args: "s --pillar empty", Code: 2, Err: "has no top.sls"},
		step{Args: "s --pillar list.yaml", Code: 2, Err: "not a dict"},
		step{Args: "s --grains-file list.yaml", Code: 2, Err: "found a list"},
		step{Args: "s --ignore render", Code: 2, Err: "no kind of warning"},
		step{Args: "s --set word", Code: 2, Err: "KEY=VALUE"},
	)
}

func TestWhatTheAgentLacks(t *testing.T) {
	run(t, map[string]string{
		"s/fine.sls":         "a: {cmd.run: [cwd: /]}\nb: flag.raised\nc: {module.run: [shop.open: []]}\nd: salt.state\n{# salt['no.call']() #}",
		"s/_states/flag.py":  "",
		"s/_modules/mine.py": "__virtualname__ = 'shop'",
		"s/state.sls":        "a: zpool.present\nb: {module.run: [name: zpool.scrub]}",
		"s/argument.sls":     "a: {cmd.run: [colour: red]}",
		"s/branch.sls":       "{% if false %}{{ salt.zpool.list() }}{% endif %}",
	},
		step{Args: "s", Out: "...4 SLS: 4 compiled, 0 failed, 0 unchecked; 0 errors, 0 warnings.\n"},
		step{Args: "--agent s --ignore extension --skip [abs]*.sls", Out: "...1 SLS: ...\nThe agent can run all that was compiled.\n"},
		step{Args: "--agent s", Code: 1, Out: `s/_modules/mine.py: warning: not checked: ...
s/argument.sls:1:15: error: State 'a' in SLS 'argument' cannot be run: cmd.run does not support the argument 'colour'...
s/branch.sls:1:18: error: the agent lacks the function zpool.list [agent]...
s/state.sls:1:1: error: State 'a' in SLS 'state' cannot be run: zpool.present is not available...
s/state.sls:2:5: error: State 'b' calls zpool.scrub, which the agent lacks [agent]...
4 SLS: 4 compiled, 0 failed, 0 unchecked; 4 errors, 2 warnings.
Keep salt-minion on hosts that use: argument.sls, branch.sls, state.sls
`})
}

func TestRiskIsShownWithItsPlace(t *testing.T) {
	run(t, map[string]string{
		"salt/top.sls": "base: {'*': [a]}", "pillar/top.sls": "base: {'*': [p]}", "pillar/p.sls": "unit: salt-minion",
		"salt/a.sls": "include: [b]\n/tmp/x: file.absent", "salt/b.sls": "\n{{ pillar.unit }}-x:\n  service.dead: [name: {{ pillar.unit }}]",
	},
		step{Args: "salt --strict", Out: `salt/b.sls:3: red: stops or disables the agent: salt-minion [risk]
salt/a.sls:2: yellow: deletes /tmp/x [risk]
Risk: 2 SLS red, 0 yellow.
2 SLS: 2 compiled, 0 failed, 0 unchecked; 0 errors, 0 warnings.
`},
		step{Args: "salt --json", Out: `..."risk": "red",..."level": "red",..."file": "b.sls",..."line": 3,..."reason": "stops ...`},
	)
}
