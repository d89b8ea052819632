package vitals

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type patternArgs struct {
	Pattern string `arg:"pattern,required" help:"Part of a process's name."`
	User    string `arg:"user" help:"Only this user's processes."`
}

type grepArgs struct {
	patternArgs
	Full  bool `arg:"full" help:"Look in the whole command line."`
	Regex bool `arg:"pattern_is_regex" help:"The pattern is a regular expression."`
}

type pkillArgs struct {
	patternArgs
	Signal int  `arg:"signal" default:"15" help:"Number of the signal."`
	Full   bool `arg:"full" help:"Look in the whole command line."`
}

type killArgs struct {
	PID    int `arg:"pid,required" help:"The process's id."`
	Signal int `arg:"signal" default:"15" help:"Number of the signal."`
}

type signatureArgs struct {
	Pattern string `arg:"sig,required" help:"A regular expression for the command line."`
}

func psFuncs() []*funcs.Func {
	return []*funcs.Func{
		plain("ps.get_pid_list", "List the ids of all processes.", func(ctx context.Context) (any, error) {
			pids, err := process.PidsWithContext(ctx)
			return listOf(pids), err
		}),
		plain("ps.num_cpus", "Return the number of processors.", func(context.Context) (any, error) { return runtime.NumCPU(), nil }),
		plain("ps.virtual_memory", "Return the figures of the memory, in bytes.", virtualMemory),
		plain("ps.swap_memory", "Return the figures of the swap space, in bytes.", swapMemory),
		funcs.Define("ps.pgrep", "List the ids of matching processes, or return None.", func(c *funcs.Call, a grepArgs) (any, error) {
			pids, err := a.find(c.Ctx)
			if pids == nil {
				return nil, err
			}
			return listOf(pids), err
		}),
		funcs.Define("ps.pkill", "Signal matching processes, but never the agent.", pkill),
		funcs.Define("ps.kill_pid", "Signal a process, and tell whether it exists.", func(_ *funcs.Call, a killArgs) (any, error) { return a.send() }),
		funcs.Define("status.pid", "Return the ids of matching processes, one a line.", func(c *funcs.Call, a signatureArgs) (any, error) {
			pids, err := grepArgs{patternArgs{Pattern: a.Pattern}, true, true}.find(c.Ctx)
			var lines []string
			for _, pid := range pids {
				if pid != os.Getpid() {
					lines = append(lines, fmt.Sprint(pid))
				}
			}
			return strings.Join(lines, "\n"), err
		}),
	}
}

func listOf[N int | int32](pids []N) *value.List {
	list := &value.List{}
	for _, pid := range pids {
		list.Items = append(list.Items, int64(pid))
	}
	return list
}

func virtualMemory(ctx context.Context) (any, error) {
	m, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return nil, err
	}
	return value.MapOf("total", m.Total, "available", m.Available, "percent", percent(m.Total-m.Available, m.Total), "used", m.Used, "free", m.Free,
		"active", m.Active, "inactive", m.Inactive, "buffers", m.Buffers, "cached", m.Cached, "shared", m.Shared, "slab", m.Slab), nil
}

func swapMemory(ctx context.Context) (any, error) {
	s, err := mem.SwapMemoryWithContext(ctx)
	if err != nil {
		return nil, err
	}
	return value.MapOf("total", s.Total, "used", s.Used, "free", s.Free, "percent", percent(s.Used, s.Total), "sin", s.Sin, "sout", s.Sout), nil
}

func (a grepArgs) find(ctx context.Context) (found []int, err error) {
	if !a.Regex {
		a.Pattern = pyre.Escape(a.Pattern)
	}
	re, err := pyre.Compile(a.Pattern, 0)
	if err != nil {
		return nil, err
	}
	pids, err := process.PidsWithContext(ctx)
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		describe := p.NameWithContext
		if a.Full {
			describe = p.CmdlineWithContext
		}
		text, gone := describe(ctx)
		if match, _ := re.Search(text); match == nil || gone != nil {
			continue
		}
		if user, _ := p.UsernameWithContext(ctx); a.User == "" || a.User == user {
			found = append(found, int(pid))
		}
	}
	return found, err
}

func (a killArgs) send() (bool, error) {
	if a.PID <= 0 {
		return false, fmt.Errorf("%d is no process id", a.PID)
	}
	p, err := os.FindProcess(a.PID)
	if err != nil {
		return false, nil // only Windows fails, for a process that does not exist
	}
	if err = p.Signal(syscall.Signal(a.Signal)); errors.Is(err, os.ErrProcessDone) {
		return false, nil
	}
	return err == nil, err
}

func pkill(c *funcs.Call, a pkillArgs) (any, error) {
	if a.Pattern == "" {
		return nil, errors.New("an empty pattern would match every process")
	}
	pids, err := grepArgs{patternArgs: a.patternArgs, Full: a.Full}.find(c.Ctx)
	var killed []int
	for _, pid := range pids {
		if pid == os.Getpid() {
			continue
		}
		sent, failure := killArgs{pid, a.Signal}.send()
		if err = errors.Join(err, failure); sent {
			killed = append(killed, pid)
		}
	}
	if killed == nil {
		return nil, err
	}
	return value.MapOf("killed", listOf(killed)), err
}
