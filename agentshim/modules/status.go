package modules

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

func statusFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("status.uptime", "Tell for how long this host has been up.", uptime),
		funcs.Define("status.loadavg", "Return the load averages.", func(*funcs.Call, funcs.None) (any, error) {
			load, err := numbersIn("/proc/loadavg", 3)
			return value.MapOf("1-min", load[0], "5-min", load[1], "15-min", load[2]), err
		}),
		funcs.Define("status.meminfo", "Return the kernel's memory figures.", meminfo),
		funcs.Define("status.nproc", "Return the number of usable processors.", func(*funcs.Call, funcs.None) (any, error) {
			return runtime.NumCPU(), nil
		}),
		funcs.Define("status.version", "Return the kernel's version line.", func(*funcs.Call, funcs.None) (any, error) {
			text, err := hostfs.Read("/proc/version")
			return strings.TrimSpace(text), err
		}),
	}
}

// numbersIn reads the first n words of a file. It returns n numbers in any case.
func numbersIn(path string, n int) ([]float64, error) {
	numbers := make([]float64, n)
	text, err := hostfs.Read(path)
	for i, word := range strings.Fields(text) {
		if i < n && err == nil {
			numbers[i], err = strconv.ParseFloat(word, 64)
		}
	}
	return numbers, err
}

func uptime(c *funcs.Call, _ funcs.None) (any, error) {
	numbers, err := numbersIn("/proc/uptime", 1)
	up := int64(numbers[0])
	boot := time.Now().UTC().Add(-duration.Seconds(float64(up)))
	figures := value.MapOf("seconds", up, "since_iso", boot.Format("2006-01-02T15:04:05.000000"), "since_t", boot.Unix(),
		"days", up/86400, "time", fmt.Sprintf("%d:%d", up%86400/3600, up%3600/60))
	if sessions, err := hostcmd.Run(c, "who", "-s"); err == nil {
		figures.Set("users", int64(strings.Count(sessions, "\n")+1)) // as in Salt, nobody counts as one
	}
	return figures, err
}

func meminfo(*funcs.Call, funcs.None) (any, error) {
	text, err := os.ReadFile("/proc/meminfo")
	figures := &value.Map{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 {
			figure := value.MapOf("value", words[1])
			if len(words) > 2 {
				figure.Set("unit", words[2])
			}
			figures.Set(strings.TrimSuffix(words[0], ":"), figure)
		}
	}
	return figures, err
}
