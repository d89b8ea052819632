package vitals

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// counterFuncs read Linux's /proc.
func counterFuncs() []*funcs.Func {
	define := func(name, doc, path string, read func(into *value.Map, line string)) *funcs.Func {
		return plain(name, doc, func(context.Context) (any, error) {
			text, err := os.ReadFile(path)
			all := &value.Map{}
			for line := range strings.Lines(string(text)) {
				read(all, line)
			}
			return all, err
		})
	}
	return []*funcs.Func{
		define("status.cpustats", "Return the kernel's counters of processor time.", "/proc/stat", readStat),
		define("status.vmstats", "Return the kernel's counters of paging.", "/proc/vmstat", readStat),
		define("status.cpuinfo", "Describe the processor.", "/proc/cpuinfo", readCPU),
		define("status.netdev", "Return the counters of each network interface.", "/proc/net/dev", readInterface),
		define("status.netstats", "Return the kernel's counters of TCP and IP.", "/proc/net/netstat", readProtocol),
		define("status.diskstats", "Return the counters of each disk.", "/proc/diskstats", readDisk),
	}
}

func numbers(words []string) []any {
	all := make([]any, len(words))
	for i, word := range words {
		all[i] = word
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			all[i] = n
		}
	}
	return all
}

// named pairs words with names, as far as both go.
func named(names string, words []string) *value.Map {
	m, all := &value.Map{}, numbers(words)
	for i, name := range strings.Fields(names) {
		if i < len(all) {
			m.Set(name, all[i])
		}
	}
	return m
}

func readStat(into *value.Map, line string) {
	switch words := strings.Fields(line); {
	case len(words) < 2:
	case words[0] == "cpu":
		into.Set("cpu", named("user nice system idle iowait irq softirq steal", words[1:]))
	case words[0] == "intr":
		into.Set("intr", value.MapOf("total", numbers(words)[1], "irqs", numbers(words[2:])))
	case words[0] == "softirq":
		into.Set("softirq", value.MapOf("total", numbers(words)[1], "softirqs", numbers(words[2:])))
	default:
		into.Set(words[0], numbers(words)[1])
	}
}

func readCPU(into *value.Map, line string) {
	name, text, ok := strings.Cut(line, ":")
	if name = strings.TrimSpace(name); name == "flags" {
		into.Set(name, value.From(strings.Fields(text)))
	} else if ok {
		into.Set(name, strings.TrimSpace(text))
	}
}

func readInterface(into *value.Map, line string) {
	if name, rest, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
		counters := named(`rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast
			tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed`, strings.Fields(rest))
		counters.Set("iface", name)
		into.Set(name, counters)
	}
}

func readDisk(into *value.Map, line string) {
	if words := strings.Fields(line); len(words) > 2 {
		into.Set(words[2], named(`major minor device reads_issued reads_merged sectors_read ms_spent_reading writes_completed
			writes_merged sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io`, words))
	}
}

// readProtocol meets two lines for each protocol: the names of its counters, and then those.
func readProtocol(into *value.Map, line string) {
	protocol, rest, _ := strings.Cut(line, ":")
	if names := into.Text(protocol); names != "" {
		into.Set(protocol, named(names, strings.Fields(rest)))
	} else {
		into.Set(protocol, rest)
	}
}
