//go:build linux

// Package usage measures the CPU time and the memory of other processes.
package usage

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

// Group is a process group, by its id.
type Group int

// Fields of /proc/PID/stat, counted from the one after the command's name.
const (
	statGroup       = 2
	statChildUser   = 13
	statChildSystem = 14
	statTick        = 10 * time.Millisecond
)

// members yields the id and the stat fields of each process in the group.
func (g Group) members(yield func(pid int, stat []string) bool) {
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

// Process is the CPU time that one process has spent, and zero once it has gone.
// Its CPU clock counts nanoseconds, where stat counts ticks.
func Process(pid int) time.Duration {
	var spent unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|2), &spent) != nil {
		return 0
	}
	return time.Duration(spent.Nano())
}

// CPU is the time that the group has spent so far, its ended children included.
func (g Group) CPU() (total time.Duration) {
	for pid, stat := range g.members {
		ticks := number(stat[statChildUser]) + number(stat[statChildSystem])
		total += Process(pid) + time.Duration(ticks)*statTick
	}
	return total
}

// Memory is the group's proportional set size: a shared page counts once.
func (g Group) Memory() int64 { return g.Rollup("Pss") }

// Rollup sums a field of smaps_rollup.
func (g Group) Rollup(field string) (total int64) {
	for pid := range g.members {
		data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/smaps_rollup")
		if _, rest, ok := strings.Cut(string(data), "\n"+field+":"); ok {
			total += number(strings.Fields(rest)[0]) << 10
		}
	}
	return total
}

// Settle waits, for a minute at most, until the group is nearly idle.
func (g Group) Settle(ctx context.Context) {
	const pause = 250 * time.Millisecond
	for range time.Minute / pause {
		before := g.CPU()
		if !wake.Sleep(ctx, pause) || g.CPU()-before < pause/25 {
			return
		}
	}
}

// RestingMemory is the group's memory once it has had nothing to do for a while.
func (g Group) RestingMemory(ctx context.Context) int64 {
	g.Settle(ctx)
	wake.Sleep(ctx, 10*time.Second)
	return g.Memory()
}

// Cost is the CPU time that some work costs the group, with whatever it puts off.
func (g Group) Cost(ctx context.Context, work func() error) (time.Duration, error) {
	g.Settle(ctx)
	before := g.CPU()
	err := work()
	g.Settle(ctx)
	return g.CPU() - before, err
}
