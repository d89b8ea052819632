// Package vitals reads how a host is doing: its disks, memory, processes and
// kernel counters. [Funcs] offers that as Salt's disk, ps and status modules.
package vitals

import (
	"context"
	"math"
	"slices"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/policy/funcs"
)

// Funcs returns every function of this package.
func Funcs() []*funcs.Func {
	return slices.Concat(diskFuncs(), psFuncs(), processFuncs(), loadFuncs(), counterFuncs())
}

// plain defines a function without arguments.
func plain(name, doc string, read func(context.Context) (any, error)) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, _ funcs.None) (any, error) { return read(c.Ctx) })
}

// percent has one decimal, as psutil's has.
func percent(part, whole uint64) float64 {
	return math.Round(1000*float64(part)/float64(max(whole, 1))) / 10
}

// MountPoints lists those of every kind of filesystem.
func MountPoints(ctx context.Context) (points []string, _ error) {
	partitions, err := disk.PartitionsWithContext(ctx, true)
	for _, p := range partitions {
		if !slices.Contains(points, p.Mountpoint) {
			points = append(points, p.Mountpoint)
		}
	}
	return points, err
}

// DiskPercent is how much is in use of the space that an ordinary user may fill.
func DiskPercent(ctx context.Context, path string) (float64, error) {
	usage, err := disk.UsageWithContext(ctx, path)
	if err != nil {
		return 0, err
	}
	return percent(usage.Used, usage.Used+usage.Free), nil
}

// MemoryPercent is how much of the memory is not available.
func MemoryPercent(ctx context.Context) (float64, error) {
	m, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return percent(m.Total-m.Available, m.Total), nil
}

// ProcessNames tells which programs are running.
func ProcessNames(ctx context.Context) (map[string]bool, error) {
	pids, err := process.PidsWithContext(ctx)
	names := map[string]bool{}
	for _, pid := range pids {
		if name, err := (&process.Process{Pid: pid}).NameWithContext(ctx); err == nil { // else it has just ended
			names[name] = true
		}
	}
	return names, err
}
