package need

import (
	"bytes"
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
	ip := Program(t, "ip")
	if inside := os.Getenv(insideVariable); inside != "" && strings.HasPrefix(t.Name()+"/", inside+"/") {
		if out, err := exec.Command(ip, "link", "set", "lo", "up").CombinedOutput(); err != nil {
			t.Fatalf("bring up loopback: %v: %s", err, out)
		}
		return true
	}
	Root(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The shell stays as process 1, to reap orphans.
	child := exec.CommandContext(t.Context(), Program(t, "unshare"), "--net", "--pid", "--mount-proc", "--kill-child",
		"sh", "-c", `"$@"; exit`, "sh", self, "-test.v", "-test.run="+exactly(t.Name()))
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

// exactly returns the -test.run pattern that selects one test.
func exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}
