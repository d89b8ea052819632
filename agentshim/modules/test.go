package modules

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
)

// These are the functions of the module test that need a clock or a host.

const maxFibonacci = 100_000

type sleepArgs struct {
	Length float64 `arg:"length,required" help:"Seconds to wait."`
}

type randomSleepArgs struct {
	Max float64 `arg:"max" default:"60" help:"The most seconds to wait."`
}

func testFuncs() []*funcs.Func {
	versions := funcs.Define("test.versions_report", "Tell what this node runs, and on what.", versionsReport)
	return []*funcs.Func{
		versions, versions.Alias("test.versions"),
		funcs.Define("test.provider", "Return the name of the Salt module that a module follows on this host, or ''.", provider),
		funcs.Define("test.fib", "Return a Fibonacci number, and the seconds that this took.", fibonacci),
		funcs.Define("test.sleep", "Wait, then return True.", sleep),
		funcs.Define("test.rand_sleep", "Wait for a random time, then return True.", func(c *funcs.Call, a randomSleepArgs) (any, error) {
			return sleep(c, sleepArgs{rand.Float64() * a.Max})
		}),
	}
}

func sleep(c *funcs.Call, a sleepArgs) (any, error) {
	wake.Sleep(c.Ctx, duration.Seconds(a.Length))
	return true, c.Ctx.Err()
}

type fibonacciArgs struct {
	N int `arg:"num,required" help:"Which one."`
}

func fibonacci(_ *funcs.Call, a fibonacciArgs) (any, error) {
	if a.N < 0 || a.N > maxFibonacci {
		return nil, fmt.Errorf("num must be between 0 and %d", maxFibonacci)
	}
	began, this, next := time.Now(), big.NewInt(0), big.NewInt(1)
	for range a.N {
		this, next = next, this.Add(this, next)
	}
	return value.Tuple{value.Int(this), time.Since(began).Seconds()}, nil
}

func versionsReport(c *funcs.Call, _ funcs.None) (any, error) {
	return fmt.Sprintf("Salt Version:\n    Salt: %s (followed by Brine)\n\nSystem Versions:\n    go: %s\n    dist: %s\n    machine: %s\n    release: %s\n    system: %s",
		funcs.SaltVersion, runtime.Version(), c.Grains.Text("osfinger"), c.Grains.Text("cpuarch"), c.Grains.Text("kernelrelease"), c.Grains.Text("kernel")), nil
}
