package names_test

import (
	"os"
	"testing"

	"github.com/brinemesh/brine/agentshim/system/names"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

func TestEditsOfTheHostsFile(t *testing.T) {
	path := t.TempDir() + "/hosts"
	node := &funcs.Node{ID: "web1", Table: funcs.NewTable(names.Funcs()), Opts: value.MapOf("hosts.file", path)}
	for line, want := range map[string]string{
		"hosts.add_host ::1 c":       "# top\n::1\t\ta b c\t\t# note\n",
		"hosts.rm_host ::1 b":        "# top\n::1 a # note\n\n",
		"hosts.set_host ::1 'x y'":   "# top\n::1\t\tx y\n\n",
		"hosts.add_host ::1 'x\n y'": "# top\n::1 a # note\n\n::1 b",
	} {
		if err := os.WriteFile(path, []byte("# top\n::1 a # note\n\n::1 b"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := funcstest.Run(t, node, line)
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
	}
}
