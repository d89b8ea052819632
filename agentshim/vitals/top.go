package vitals

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
)

type topArgs struct {
	Count   int     `arg:"num_processes" default:"5" help:"How many to list."`
	Seconds float64 `arg:"interval" default:"3" help:"Seconds to measure for."`
}

type infoArgs struct {
	PID   int `arg:"pid,required" help:"The process's id."`
	Attrs any `arg:"attrs" help:"The facts to return; all unless given."`
}

func processFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("ps.top", "Describe the processes that are busiest.", top),
		funcs.Define("ps.proc_info", "Describe a process.", processInfo),
		plain("status.procs", "Return the user and the command of each process, by its id.", func(ctx context.Context) (any, error) {
			all, err := process.ProcessesWithContext(ctx)
			listed := &value.Map{}
			for _, p := range all {
				user, _ := p.UsernameWithContext(ctx)
				listed.Set(strconv.Itoa(int(p.Pid)), value.MapOf("user", user, "cmd", strings.Join(commandOf(ctx, p), " ")))
			}
			return listed, err
		}),
	}
}

// known drops the error of a fact: a process may end, or hide it, at any time.
func known[T any](fact T, _ error) T { return fact }

func commandOf(ctx context.Context, p *process.Process) []string {
	if words := known(p.CmdlineSliceWithContext(ctx)); len(words) > 0 {
		return words
	}
	return []string{known(p.NameWithContext(ctx))}
}

// factsOf has psutil's names.
func factsOf(ctx context.Context, p *process.Process) *value.Map {
	status := strings.Join(known(p.StatusWithContext(ctx)), "")
	status = cmp.Or(map[string]string{process.Sleep: "sleeping", process.Stop: "stopped", process.Blocked: "disk-sleep"}[status], status)
	facts := value.MapOf("pid", int(p.Pid), "ppid", int(known(p.PpidWithContext(ctx))), "name", known(p.NameWithContext(ctx)),
		"exe", known(p.ExeWithContext(ctx)), "cmdline", known(p.CmdlineSliceWithContext(ctx)), "cwd", known(p.CwdWithContext(ctx)),
		"username", known(p.UsernameWithContext(ctx)), "status", status, "create_time", float64(known(p.CreateTimeWithContext(ctx)))/1000,
		"num_threads", int(known(p.NumThreadsWithContext(ctx))), "cpu_times", &value.Map{}, "memory_info", &value.Map{})
	if t := known(p.TimesWithContext(ctx)); t != nil {
		facts.Set("cpu_times", value.MapOf("user", t.User, "system", t.System, "iowait", t.Iowait))
	}
	if m := known(p.MemoryInfoWithContext(ctx)); m != nil {
		facts.Set("memory_info", value.MapOf("rss", m.RSS, "vms", m.VMS))
	}
	return facts
}

func processInfo(c *funcs.Call, a infoArgs) (any, error) {
	p, err := process.NewProcessWithContext(c.Ctx, int32(a.PID))
	if err != nil || int(p.Pid) != a.PID {
		return nil, fmt.Errorf("there is no process %d", a.PID)
	}
	facts := factsOf(c.Ctx, p)
	if a.Attrs == nil {
		return facts, nil
	}
	chosen := &value.Map{}
	for _, name := range funcs.Words(a.Attrs) {
		if !facts.Has(name) {
			return nil, fmt.Errorf("the attribute '%s' is not supported; there are %s", name, value.Str(value.NewList(facts.Keys()...)))
		}
		chosen.Set(name, facts.Get(name))
	}
	return chosen, nil
}

func top(c *funcs.Call, a topArgs) (any, error) {
	all, err := process.ProcessesWithContext(c.Ctx)
	spent := map[*process.Process]float64{}
	measure := func() {
		for _, p := range all {
			if t := known(p.TimesWithContext(c.Ctx)); t != nil {
				spent[p] = t.User + t.System - spent[p]
			} else {
				spent[p] = 0
			}
		}
	}
	measure()
	wake.Sleep(c.Ctx, pause(a.Seconds))
	measure()
	slices.SortStableFunc(all, func(x, y *process.Process) int { return cmp.Compare(spent[y], spent[x]) })
	listed := &value.List{}
	for _, p := range all[:max(0, min(a.Count, len(all)))] {
		facts := factsOf(c.Ctx, p)
		listed.Items = append(listed.Items, value.MapOf("cmd", commandOf(c.Ctx, p), "user", facts.Get("username"), "status", facts.Get("status"),
			"pid", facts.Get("pid"), "create_time", facts.Get("create_time"), "cpu", facts.Get("cpu_times"), "mem", facts.Get("memory_info")))
	}
	return listed, cmp.Or(err, c.Ctx.Err())
}
