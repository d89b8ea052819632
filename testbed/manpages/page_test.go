package main

import (
	"reflect"
	"strings"
	"testing"
)

func TestCobrasHelp(t *testing.T) {
	p := parse("brine-job", "Jobs", `Lists jobs:
.all of them

Usage:
  brine job [command]

Aliases:
  job, jobs

Examples:
  brine job list | grep '\.'

Available Commands:
  approvals List what waits
  help      Help

Flags:
  -c, --config-dir DIR   The folder.
      --json             Print JSON.

Use "brine job [command] --help" for more information about a command.
`)
	want := page{
		"brine-job", "Jobs", []string{"brine job [command]"}, []string{"Lists jobs:\n.all of them", "Its names: job, jobs."},
		[]string{`  brine job list | grep '\.'`},
		[]list{
			{"Available Commands", []entry{{"approvals", "List what waits"}, {"help", "Help"}}},
			{"Flags", []entry{{"-c, --config-dir DIR", "The folder."}, {"--json", "Print JSON."}}},
		},
	}
	if !reflect.DeepEqual(p, want) {
		t.Errorf("got %q\nwant %q", p, want)
	}
	for _, line := range []string{`\&.all of them`, `\&brine job list | grep \(aq\e.\(aq`, ".BR brine-job-approvals (1)"} {
		if !strings.Contains(p.roff(), "\n"+line+"\n") {
			t.Errorf("no line %s in:\n%s", line, p.roff())
		}
	}
}

func TestTheHelpOfSaltsTools(t *testing.T) {
	p := parse("salt-key", "Keys", `Usage: salt-key [options]

Manages keys.

Output:
  --out-indent, --output-indent N
                              Indent by N spaces;
                              -1 gives one line.
  -q                          Be quiet.
`)
	want := []entry{{"--out-indent, --output-indent N", "Indent by N spaces; -1 gives one line."}, {"-q", "Be quiet."}}
	if got := p.entries(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !strings.Contains(p.bash(), "'--out-indent --output-indent -q'") {
		t.Errorf("the options are not in:\n%s", p.bash())
	}
}
