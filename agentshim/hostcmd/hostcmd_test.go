//go:build unix

package hostcmd

import (
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

func TestEnvironmentBelongsToOneJob(t *testing.T) {
	t.Setenv("GONE", "here")
	node := (&funcs.Node{}).Copy()
	job := node.NewCall(t.Context())
	Setenv(job, "STAGE", "a b")
	Unsetenv(job, "GONE")
	for c, want := range map[*funcs.Call]string{job: "a b/", node.NewCall(t.Context()): "/here"} {
		if got, err := Run(c, "sh", "-c", `echo "$STAGE/$GONE"`); got != want || err != nil {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
	}
	if _, leaked := os.LookupEnv("STAGE"); leaked {
		t.Error("the process has the job's variable")
	}
}

func TestOutcomeKeepsTheExitStatus(t *testing.T) {
	c := (&funcs.Node{}).NewCall(t.Context())
	err := Do(c, "sh", "-c", "echo why >&2; exit 6")
	if ok, rest := Outcome(c, err); ok || rest != nil || err.Error() != "why" || c.Retcode() != 6 {
		t.Errorf("got %v, %v, %v and status %d", ok, rest, err, c.Retcode())
	}
	if _, err := Outcome(c, Do(c, "no-such-tool")); err == nil || !strings.Contains(err.Error(), "'no-such-tool' cannot be found") {
		t.Errorf("a missing tool gave %v", err)
	}
}

func TestNames(t *testing.T) {
	for name, valid := range map[string]bool{"a b;$(c)": true, "é": true, "": false, "-rf": false, "a\nb": false, "a\x00": false} {
		if err := CheckNames(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestSaltsHabits(t *testing.T) {
	for v, want := range map[any]bool{"True": true, "yes": false, "1": true, int64(-1): false, true: true, nil: false} {
		if IsTrue(v) != want {
			t.Errorf("IsTrue(%v) is not %v", v, want)
		}
	}
	got := Detailed("Problem", value.MapOf("errors", []string{"one"})).Error()
	if want := "Problem. Additional info follows:\n\nerrors:\n    - one"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
