package layout

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

func run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), need.Program(t, program), args...)
	cmd.Dir, cmd.Stderr = need.Repository(t), &stderr
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("%s printed %d bytes: %v\n%s", cmd, len(out), err, &stderr)
	}
	return out
}

func TestEveryPackageKeepsTheRules(t *testing.T) {
	list := json.NewDecoder(bytes.NewReader(run(t, "go", "list", "-json=ImportPath,Doc,GoFiles,Imports,Deps", "./...")))
	for list.More() {
		var p Package
		if err := list.Decode(&p); err != nil {
			t.Fatal(err)
		}
		for _, fault := range p.Faults() {
			t.Error(fault)
		}
	}
}

func TestTheTopLevelFoldersAreFixed(t *testing.T) {
	for name := range strings.Lines(string(run(t, "git", "ls-tree", "-d", "--name-only", "HEAD"))) {
		if err := CheckFolder(strings.TrimSpace(name)); err != nil {
			t.Error(err)
		}
	}
	if CheckFolder("util") == nil {
		t.Error("util/ is allowed")
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"relay/spool", module + "policy/target", ""},
		{"relay/spool", module + "relay/clock", ""},
		{"relay/spool", module + "master/client", "relay/spool imports master/client, but relay/ may not import master/"},
		{"cmd/brine", module + "testbed/need", "cmd/brine imports testbed/need, but cmd/ may not import testbed/"},
		{"master/gate", module + "master/jobs", ""},
		{"master/jobs/store", module + "master/gate", "master/jobs/store may not link master/gate"},
		{"master/jobs", module + "master/gateway", ""},
		{"master/client", "internal/abi", ""},
		{"master/client", module + "internal/value", "master/client may not link internal/value"},
		{"cmd/brine", "github.com/hashicorp/raft", ""},
		{"cmd/brine-agent", "github.com/hashicorp/raft", "cmd/brine-agent may not link github.com/hashicorp/raft"},
	} {
		p := Package{ImportPath: module + c.from, Imports: []string{c.to}, Deps: []string{c.to}}
		if got := strings.Join(p.Faults(), "; "); got != c.want {
			t.Errorf("%s importing %s: got %q, want %q", c.from, c.to, got, c.want)
		}
	}
	bare := Package{ImportPath: module + "policy/top", GoFiles: []string{"top.go"}}
	if got := bare.Faults(); !slices.Equal(got, []string{"policy/top has no package comment"}) {
		t.Errorf("without a comment: got %q", got)
	}
}
