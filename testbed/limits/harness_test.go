//go:build linux

package limits

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var all = flag.Bool("all", false, "also try the limits that take long to reach")

// The caps of one trial, which has a client, a master and a relay in one process.
const (
	memoryCap = 2 << 30
	timeCap   = 3 * time.Minute // of the processors
	// refusalCap is how much of that the refusal itself may take.
	refusalCap = 20 * time.Second
)

const (
	kiB = 1 << 10
	miB = 1 << 20
	day = 24 * 60 * 60

	insideVariable = "BRINE_TEST_LIMIT"
)

// limit is one trial in the surroundings R.
type limit[R any] struct {
	name string
	// at must be taken, and over, which is at+1 unless set, refused with an error that has want.
	at, over int
	want     string
	try      func(r R, n int) error
	slow     bool
}

// tryEach runs each trial in a process of its own, in surroundings that setUp makes.
func tryEach[R any](t *testing.T, setUp func(*testing.T, func(R)), limits []limit[R]) {
	for _, l := range limits {
		t.Run(l.name, func(t *testing.T) {
			switch {
			case os.Getenv(insideVariable) != "":
				setCaps(t)
				setUp(t, func(r R) { l.run(t, r) })
			case testing.Short() || l.slow && !*all:
				t.Skip("make limits tries it")
			default:
				runApart(t)
			}
		})
	}
}

func (l limit[R]) run(t *testing.T, r R) {
	if err := l.try(r, l.at); err != nil {
		t.Errorf("at %d: %.400v", l.at, err)
	}
	over, before := max(l.over, l.at+1), timeUsed()
	if err := l.try(r, over); err == nil || !strings.Contains(err.Error(), l.want) || len(err.Error()) > 4*kiB {
		t.Errorf("at %d: got %.400v, want a short error with %q", over, err, l.want)
	} else {
		t.Logf("refused: %.250q", err)
	}
	if took := timeUsed() - before; took > refusalCap {
		t.Errorf("the refusal took %v", took)
	}
}

func timeUsed() (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it cannot fail for these
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}

func setCaps(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector needs more than the caps")
	}
	// RLIMIT_DATA counts what can be written to, and so not the address space that Go and bbolt reserve.
	for resource, most := range map[int]uint64{syscall.RLIMIT_DATA: memoryCap, syscall.RLIMIT_CPU: uint64(timeCap.Seconds())} {
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most}); err != nil {
			t.Fatal(err)
		}
	}
}

func runApart(t *testing.T) {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+pattern)
	child.Env = append(os.Environ(), insideVariable+"=1")
	out, err := child.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte(": "+t.Name()+" (")) {
		t.Fatalf("%v\n%.3000s", err, out)
	}
	ended := child.ProcessState
	t.Logf("%d MiB, %.1f s; %s", ended.SysUsage().(*syscall.Rusage).Maxrss/kiB, (ended.UserTime() + ended.SystemTime()).Seconds(), regexp.MustCompile(`refused: .*`).Find(out))
}

func text(n int) string { return strings.Repeat("x", n) }
