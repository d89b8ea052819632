package need

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// insideVariable names, in the child process, the test that it runs.
const insideVariable = "BRINE_TEST_NAMESPACE"

// OwnNetwork runs the test again in a child process whose network has only
// loopback, so that it may use fixed ports and can reach nothing else. It
// returns true in the child, and false in the parent once the child has ended:
//
//	if !need.OwnNetwork(t) {
//		return
//	}
//
// The child also has its own mounts and process ids, so nothing that it starts
// outlives it. Call [Binaries] first to have them built once, by the parent.
func OwnNetwork(t *testing.T) bool {
	t.Helper()
	if inside := os.Getenv(insideVariable); inside != "" && strings.HasPrefix(t.Name()+"/", inside+"/") {
		return true
	}
	Program(t, "ip")
	Program(t, "unshare")
	Root(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	child := Isolated(t.Context(), self, "-test.v", "-test.run="+exactly(t.Name()))
	if deadline, ok := t.Deadline(); ok {
		child.Args = append(child.Args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	child.Env = append(os.Environ(), insideVariable+"="+t.Name())
	out, err := child.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("in its own network: %v\n%s", err, out)
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		Missing(t, "something in its own network:\n%s", out)
	}
	t.Logf("in its own network:\n%s", out)
	return false
}

// Isolated prepares a program to run with loopback as its only network, and with
// its own mounts and process ids. It needs root.
func Isolated(ctx context.Context, argv ...string) *exec.Cmd {
	// The shell stays as process 1, to reap orphans.
	return exec.CommandContext(ctx, "unshare", append([]string{"--net", "--pid", "--mount-proc", "--kill-child",
		"sh", "-c", `ip link set lo up && "$@"; exit`, "sh"}, argv...)...)
}

// exactly returns the -test.run pattern that selects one test.
func exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}
