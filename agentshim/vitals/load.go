package vitals

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/net"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/strftime"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type perCPUArgs struct {
	Each bool `arg:"per_cpu" help:"Return a list, with one item for each processor."`
}

type percentArgs struct {
	Seconds float64 `arg:"interval" default:"0.1" help:"Seconds to measure for."`
	perCPUArgs
}

type bootArgs struct {
	Format string `arg:"time_format" help:"A format of strftime; seconds since 1970 unless given."`
}

type interfaceArgs struct {
	Name string `arg:"interface" help:"An interface; the sum of all unless given."`
}

type deviceArgs struct {
	Name string `arg:"device" help:"A disk; the sum of all unless given."`
}

func loadFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("ps.cpu_percent", "Measure how busy the processors are.", cpuPercent),
		funcs.Define("ps.cpu_times", "Return the seconds that the processors have spent in each way.", cpuTimes),
		funcs.Define("ps.network_io_counters", "Return the counters of the network.", networkCounters),
		funcs.Define("ps.disk_io_counters", "Return the counters of the disks.", diskCounters),
		funcs.Define("ps.boot_time", "Tell when the host started.", func(c *funcs.Call, a bootArgs) (any, error) {
			at, err := host.BootTimeWithContext(c.Ctx)
			if a.Format != "" {
				return strftime.Format(time.Unix(int64(at), 0), a.Format), err
			}
			return at, err
		}),
		plain("ps.total_physical_memory", "Return the bytes of memory.", func(ctx context.Context) (any, error) {
			m, err := mem.VirtualMemoryWithContext(ctx)
			if err != nil {
				return nil, err
			}
			return m.Total, nil
		}),
		plain("ps.get_users", "List who is logged in.", users),
	}
}

// pause gives a number of seconds, of which a day is the most that is measured for.
func pause(seconds float64) time.Duration {
	return duration.Seconds(min(seconds, 86400))
}

func (a perCPUArgs) pick(items []any, err error) (any, error) {
	if a.Each || len(items) == 0 {
		return items, err
	}
	return items[0], err
}

func cpuPercent(c *funcs.Call, a percentArgs) (any, error) {
	percents, err := cpu.PercentWithContext(c.Ctx, pause(a.Seconds), a.Each)
	var rounded []any
	for _, p := range percents {
		rounded = append(rounded, math.Round(10*p)/10)
	}
	return a.pick(rounded, err)
}

func cpuTimes(c *funcs.Call, a perCPUArgs) (any, error) {
	times, err := cpu.TimesWithContext(c.Ctx, a.Each)
	var all []any
	for _, t := range times {
		all = append(all, value.MapOf("user", t.User, "nice", t.Nice, "system", t.System, "idle", t.Idle, "iowait", t.Iowait,
			"irq", t.Irq, "softirq", t.Softirq, "steal", t.Steal, "guest", t.Guest, "guest_nice", t.GuestNice))
	}
	return a.pick(all, err)
}

func networkCounters(c *funcs.Call, a interfaceArgs) (any, error) {
	all, err := net.IOCountersWithContext(c.Ctx, a.Name != "")
	for _, n := range all {
		if a.Name == "" || n.Name == a.Name {
			return value.MapOf("bytes_sent", n.BytesSent, "bytes_recv", n.BytesRecv, "packets_sent", n.PacketsSent, "packets_recv", n.PacketsRecv,
				"errin", n.Errin, "errout", n.Errout, "dropin", n.Dropin, "dropout", n.Dropout), err
		}
	}
	return false, err
}

func diskCounters(c *funcs.Call, a deviceArgs) (any, error) {
	all, err := disk.IOCountersWithContext(c.Ctx)
	if _, known := all[a.Name]; a.Name != "" && !known {
		return false, err
	}
	sum := &value.Map{}
	for name, d := range all {
		if name != a.Name && (a.Name != "" || isPartition(name)) {
			continue
		}
		for key, n := range value.MapOf("read_count", d.ReadCount, "write_count", d.WriteCount, "read_bytes", d.ReadBytes, "write_bytes", d.WriteBytes,
			"read_time", d.ReadTime, "write_time", d.WriteTime, "read_merged_count", d.MergedReadCount, "write_merged_count", d.MergedWriteCount, "busy_time", d.IoTime).All() {
			before, _ := sum.Get(value.Str(key)).(int64)
			more, _ := n.(int64)
			sum.Set(key, before+more)
		}
	}
	return sum, err
}

func isPartition(device string) bool {
	_, err := os.Stat("/sys/class/block/" + device + "/partition")
	return err == nil
}

func users(ctx context.Context) (any, error) {
	sessions, err := host.UsersWithContext(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // nobody has logged in yet
	}
	listed := &value.List{}
	for _, s := range sessions {
		listed.Items = append(listed.Items, value.MapOf("name", s.User, "terminal", s.Terminal, "host", s.Host, "started", float64(s.Started)))
	}
	return listed, err
}
