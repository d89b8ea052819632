//go:build linux

package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/wake"
)

// group is a process group, by its id.
type group int

// Fields of /proc/PID/stat, counted from the one after the command's name.
const (
	statGroup       = 2
	statChildUser   = 13
	statChildSystem = 14
	statTick        = 10 * time.Millisecond
)

// members yields the id and the stat fields of each process in the group.
func (g group) members(yield func(pid int, stat []string) bool) {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		data, _ := os.ReadFile(path) // empty if the process has just ended
		stat := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
		if len(stat) > statChildSystem && number(stat[statGroup]) == int64(g) && !yield(int(number(filepath.Base(filepath.Dir(path)))), stat) {
			return
		}
	}
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// cpu is the time that the group has spent so far, its ended children included.
func (g group) cpu() (total time.Duration) {
	for pid, stat := range g.members {
		// The process's CPU clock counts nanoseconds, where stat counts ticks.
		var spent unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|2), &spent) == nil {
			total += time.Duration(spent.Nano())
		}
		ticks := number(stat[statChildUser]) + number(stat[statChildSystem])
		total += time.Duration(ticks) * statTick
	}
	return total
}

// memory is the group's proportional set size: a shared page counts once.
func (g group) memory() int64 { return g.rollup("Pss") }

// rollup sums a field of smaps_rollup.
func (g group) rollup(field string) (total int64) {
	for pid := range g.members {
		data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/smaps_rollup")
		if _, rest, ok := strings.Cut(string(data), "\n"+field+":"); ok {
			total += number(strings.Fields(rest)[0]) << 10
		}
	}
	return total
}

// settle waits, for a minute at most, until the group is nearly idle.
func (g group) settle(ctx context.Context) {
	const pause = 250 * time.Millisecond
	for range time.Minute / pause {
		before := g.cpu()
		if !wake.Sleep(ctx, pause) || g.cpu()-before < pause/25 {
			return
		}
	}
}

// restingMemory is the group's memory once it has had nothing to do for a while.
func (g group) restingMemory(ctx context.Context) int64 {
	g.settle(ctx)
	wake.Sleep(ctx, 10*time.Second)
	return g.memory()
}

// cost is the CPU time that some work costs the group, with whatever it puts off.
func (g group) cost(ctx context.Context, work func() error) (time.Duration, error) {
	g.settle(ctx)
	before := g.cpu()
	err := work()
	g.settle(ctx)
	return g.cpu() - before, err
}
