package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/journal"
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
