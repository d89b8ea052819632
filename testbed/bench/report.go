//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// figure is a cost: a time or an amount of memory.
type figure struct {
	amount float64
	unit   string
}

func milliseconds(d time.Duration) figure { return figure{d.Seconds() * 1e3, "ms"} }
func kibibytes(bytes int64) figure        { return figure{float64(bytes) / (1 << 10), "KiB"} }
func mebibytes(bytes int64) figure        { return figure{float64(bytes) / (1 << 20), "MiB"} }

func (f figure) String() string {
	if f.amount < 10 {
		return fmt.Sprintf("%.3g %s", f.amount, f.unit)
	}
	return fmt.Sprintf("%.0f %s", f.amount, f.unit)
}

// row is one result of a benchmark.
type row struct {
	what, salt, brine string
	ratio             float64
	target            string
	met               bool
}

// compared is a row whose target is that Brine costs some times less than Salt.
func compared(what string, salt, brine figure, times float64) row {
	if salt.amount == 0 {
		return row{what: what, brine: brine.String()}
	}
	ratio := salt.amount / brine.amount
	return row{what, salt.String(), brine.String(), ratio, fmt.Sprintf("at least %g×", times), brine.amount > 0 && ratio >= times}
}

// grown is a row whose target is that Brine's cost grows by some times at most.
func grown(what string, from, to figure, times float64) row {
	ratio := to.amount / from.amount
	return row{fmt.Sprintf("%s, from %v", what, from), "", to.String(), ratio, fmt.Sprintf("at most %g×", times), ratio <= times}
}

func (r row) line(benchmark string) line {
	l := line{benchmark: benchmark, what: r.what, salt: r.salt, brine: r.brine}
	if r.target != "" {
		l.ratio, l.verdict = fmt.Sprintf("%.1f×", r.ratio), r.target+": MISSED"
		if r.met {
			l.verdict = r.target + ": met"
		}
	}
	return l
}

// line is a row as text: on the terminal, and in the manual's table.
type line struct{ benchmark, what, salt, brine, ratio, verdict string }

func heading() line { return line{"Benchmark", "Work", "Salt", "Brine", "Ratio", "Target"} }

func (l line) String() string {
	return strings.TrimSpace(fmt.Sprintf("%-52s %12s %12s %8s  %s", l.what, l.salt, l.brine, l.ratio, l.verdict))
}

func (l line) markdown() string {
	return "| " + strings.Join([]string{l.benchmark, l.what, l.salt, l.brine, l.ratio, l.verdict}, " | ") + " |"
}

// parseLines reads what [line.markdown] wrote of any benchmark, and passes over other text.
func parseLines(text string) (lines []line) {
	for row := range strings.Lines(text) {
		cells := strings.Split(row, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if len(cells) == 8 && slices.Contains(names(), cells[1]) {
			lines = append(lines, line{cells[1], cells[2], cells[3], cells[4], cells[5], cells[6]})
		}
	}
	return lines
}

// medianTime times a task some number of times, after a run that warms caches.
func medianTime(count int, task func() error) (time.Duration, error) {
	times := make([]time.Duration, 1+count)
	for i := range times {
		begun := time.Now()
		if err := task(); err != nil {
			return 0, err
		}
		times[i] = time.Since(begun)
	}
	slices.Sort(times[1:])
	return times[1+count/2], nil
}
