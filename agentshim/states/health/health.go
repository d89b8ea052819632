// Package health holds the states that judge how a host is doing, and
// process.absent. [All] lists them.
package health

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return []*state.Func{
		state.Define("status.loadavg", "Fail unless a load average is within bounds.", planLoad),
		state.Define("status.process", "Fail unless a process is running.", planProcess),
		state.Define("disk.status", "Fail unless a filesystem's space is within bounds.", planDisk),
		state.Define("process.absent", "Signal the processes that match.", planNoProcess),
	}
}

type bounds struct {
	Maximum any `arg:"maximum" help:"The most that is acceptable."`
	Minimum any `arg:"minimum" help:"The least that is acceptable."`
}

func number(v any) (float64, error) {
	return strconv.ParseFloat(strings.Trim(value.Str(v), " %KB"), 64)
}

// Check implements [state.Checker].
func (b bounds) Check() error {
	for _, bound := range []any{b.Maximum, b.Minimum} {
		if _, err := number(bound); bound != nil && err != nil {
			return fmt.Errorf("the bound '%s' is no number", value.Str(bound))
		}
	}
	return nil
}

func (b bounds) judge(what string, figure float64, unit string) (state.Plan, error) {
	if most, err := number(b.Maximum); err == nil && figure > most {
		return state.Plan{}, state.Failf("%s is above maximum of %v%s at %v%[3]s", what, most, unit, figure)
	}
	if least, err := number(b.Minimum); err == nil && figure < least {
		return state.Plan{}, state.Failf("%s is below minimum of %v%s at %v%[3]s", what, least, unit, figure)
	}
	return state.Settled("%s in acceptable range", what), nil
}

func ask(c *state.Call, function string, args ...any) (*value.Map, error) {
	answer, err := c.Invoke(function, args, nil)
	figures, _ := answer.(*value.Map)
	return figures, err
}

type loadArgs struct {
	Name string `arg:"name,required" help:"One of 1-min, 5-min and 15-min."`
	bounds
}

func planLoad(c *state.Call, a loadArgs) (state.Plan, error) {
	loads, err := ask(c, "status.loadavg")
	load, known := loads.Get(a.Name).(float64)
	if err != nil || !known {
		return state.Plan{}, cmp.Or(err, state.Failf("Requested load average %s not available", a.Name))
	}
	return a.judge("Load avg", load, "")
}

type diskArgs struct {
	Name string `arg:"name,required" help:"A path on the filesystem."`
	bounds
	Absolute bool `arg:"absolute" help:"The bounds are in KB, not in percent."`
	Free     bool `arg:"free" help:"They are for the space that is free, not for what is used."`
}

func planDisk(c *state.Call, a diskArgs) (state.Plan, error) {
	usage, err := ask(c, "ps.disk_usage", a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	what, key := "Disk used space", "used"
	percent, _ := number(usage.Get("percent"))
	if a.Free {
		what, key, percent = "Disk available space", "free", 100-percent
	}
	if bytes, _ := usage.Get(key).(int64); a.Absolute {
		return a.judge(what, float64(bytes>>10), " KB")
	}
	return a.judge(what, percent, " %")
}

type processArgs struct {
	Name string `arg:"name,required" help:"A regular expression for its command line."`
}

func planProcess(c *state.Call, a processArgs) (state.Plan, error) {
	pids, err := c.Invoke("status.pid", []any{a.Name}, nil)
	if err == nil && !value.Truthy(pids) {
		err = state.Failf(`Process signature "%s" not found`, a.Name)
	}
	return state.Settled(`Process signature "%s" was found`, a.Name), err
}

type noProcessArgs struct {
	Name   string `arg:"name,required" help:"Part of its command line."`
	User   any    `arg:"user" help:"Only this user's processes."`
	Signal any    `arg:"signal" help:"Number of the signal; 15 unless given."`
}

func planNoProcess(c *state.Call, a noProcessArgs) (state.Plan, error) {
	const none = "No matching processes running"
	pids, err := c.Invoke("ps.pgrep", []any{a.Name, a.User, true}, nil)
	if pids == nil {
		return state.Settled(none), err
	}
	return state.Plan{Report: state.Report{Comment: fmt.Sprintf("%d processes will be killed", len(value.Listed(pids)))}, Apply: func() (state.Report, error) {
		killed, err := ask(c, "ps.pkill", a.Name, a.User, a.Signal, true)
		if killed == nil {
			return state.Report{Comment: none}, err
		}
		return state.Report{Comment: fmt.Sprintf("Killed %d processes", len(value.Listed(killed.Get("killed")))), Changes: killed}, err
	}}, err
}
