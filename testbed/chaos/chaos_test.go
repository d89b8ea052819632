//go:build linux

//go:debug randseednop=0

package chaos_test

import (
	"flag"
	"fmt"
	"math/rand"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"testing"
	"testing/cryptotest"

	"github.com/brinemesh/brine/testbed/chaos"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/disk"
	"github.com/brinemesh/brine/testbed/need"
)

var (
	seed  = flag.Uint64("seed", 0, "the one seed to play, with its schedule printed")
	seeds = flag.Uint64("seeds", 8, "how many seeds to play")
	first = flag.Uint64("first", 1, "the first of those seeds")
)

func judge(t *testing.T, h *history.History) {
	t.Helper()
	if h == nil {
		return // the run has failed, and said why
	}
	t.Log("summary:", h.Summary())
	for _, v := range h.Check() {
		t.Error(v)
	}
}

func TestSeed(t *testing.T) {
	if *seed == 0 {
		t.Skip("TestSeeds runs it, with -seed")
	}
	// Keys, names and raft's timeouts follow the seed too. Go's scheduler cannot be made to.
	cryptotest.SetGlobalRandom(t, *seed)
	rand.Seed(int64(*seed)) //nolint:staticcheck // raft draws from the global source
	schedule := chaos.Simulated(*seed)
	t.Log(schedule)
	judge(t, chaos.Simulate(t, schedule))
}

// play runs TestSeed in a process of its own, so that a panic or a hang costs one seed.
func play(t *testing.T, program string, seed uint64, env ...string) ([]byte, error) {
	child := exec.CommandContext(t.Context(), program, "-test.run=^TestSeed$", "-test.v", "-test.timeout=10m", fmt.Sprint("-seed=", seed))
	child.Env = append(os.Environ(), append(env, "GOMAXPROCS=1", "GOGC=400", "BRINE_SIM_LOG=1")...)
	return child.CombinedOutput()
}

var (
	summary = regexp.MustCompile(`summary: .*`)
	verdict = regexp.MustCompile(`(?m)\w+ is broken: .*|^(panic|fatal error): .*`)
)

func TestSeeds(t *testing.T) {
	if testing.Short() || *seed != 0 {
		t.Skip("it takes seconds for each seed")
	}
	disk.Need(t)
	for n := *first; n < *first+*seeds; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			out, err := play(t, os.Args[0], n)
			if err == nil && summary.Match(out) {
				t.Logf("%s", summary.Find(out))
				return
			}
			for _, line := range verdict.FindAll(out, 10) {
				t.Logf("%s", line)
			}
			t.Errorf("%v\nits log: %s\nreplay it: make chaos SEED=%d", err, keep(t, n, out), n)
		})
	}
}

// keep saves the log of a seed that failed.
func keep(t *testing.T, seed uint64, log []byte) string {
	path := filepath.Join(need.Repository(t), ".cache", "chaos", fmt.Sprintf("seed-%d.log", seed))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, log, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDeployed(t *testing.T) {
	// It is no flag, since OwnNetwork passes none on.
	seed, err := strconv.ParseUint(os.Getenv("BRINE_CHAOS_DEPLOY"), 10, 64)
	if err != nil {
		t.Skip("it takes minutes: `make chaos-real` runs it")
	}
	disk.Need(t)
	if need.Binaries(t); !need.OwnNetwork(t) {
		return
	}
	schedule := chaos.Deployed(seed)
	t.Log(schedule)
	judge(t, chaos.Deploy(t, schedule))
}

func TestASeedDecidesItsSchedule(t *testing.T) {
	for _, draw := range []func(uint64) chaos.Schedule{chaos.Simulated, chaos.Deployed} {
		one, again, other := draw(1), draw(1), draw(2)
		if other.Seed = one.Seed; !reflect.DeepEqual(one, again) || reflect.DeepEqual(one, other) {
			t.Errorf("seeds 1, 1 and 2 gave\n%v\n%v\n%v", one, again, other)
		}
	}
}
