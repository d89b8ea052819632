package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/journal"
	"github.com/brinemesh/brine/testbed/manual"
)

func TestABadStartNamesItsCause(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "minion"), []byte("master: 127.0.0.1\nroot_dir: "+dir), 0o600); err != nil {
		t.Fatal(err)
	}
	running, err := journal.Open(filepath.Join(dir, "var/cache/salt/minion/brine"))
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	for args, want := range map[string]string{
		"-c " + dir:              "another process",
		"-c " + dir + "/none":    "no such file",
		"-c " + dir + " -l loud": "log_level: 'loud' is not one of",
		"-c " + dir + " -d":      "service manager",
		"-c " + dir + " start":   "unexpected argument 'start'",
	} {
		var out strings.Builder
		if code := run(t.Context(), strings.Fields(args), &out, &out); code == 0 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit %d, %q", args, code, &out)
		}
	}
}

// answer runs a command line that ends in --help, and so does nothing.
func answer(t *testing.T, argv ...string) string {
	var out strings.Builder
	var code int
	if args, ok := saltCallArgs(argv); ok {
		code = saltCall().Main(args, nil, &out, &out)
	} else {
		code = run(t.Context(), argv[1:], &out, &out)
	}
	if code != 0 {
		t.Errorf("%q: %s", argv, &out)
	}
	return out.String()
}

func TestTheExamplesParse(t *testing.T) {
	_, rest, _ := strings.Cut(answer(t, "brine-agent", "--help"), "\nExamples:\n")
	examples, _, _ := strings.Cut(rest, "\n\n")
	calls := manual.Calls(t, examples, "brine-agent")
	if len(calls) == 0 {
		t.Error("the help has no example")
	}
	for _, words := range calls {
		answer(t, append(words, "--help")...)
	}
}

func TestReferenceOfTheAgentsFlags(t *testing.T) {
	manual.Generated(t, "agent.md", manual.Heading(2, "Flags")+"\n```text\n"+answer(t, "brine-agent", "--help")+"```\n")
}
