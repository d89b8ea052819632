package modules

import (
	"fmt"
	"math/big"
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
