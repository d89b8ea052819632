//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const layout = "%-48s %12s %12s %8s  %s"

func heading() string { return fmt.Sprintf(layout, "", "Salt", "Brine", "Ratio", "Target") }

// figure is a cost: a time or an amount of memory.
type figure struct {
	amount float64
	unit   string
}

func milliseconds(d time.Duration) figure { return figure{d.Seconds() * 1e3, "ms"} }
func mebibytes(bytes int64) figure        { return figure{float64(bytes) / (1 << 20), "MiB"} }

func (f figure) String() string {
	if f.amount < 10 {
		return fmt.Sprintf("%.3g %s", f.amount, f.unit)
	}
	return fmt.Sprintf("%.0f %s", f.amount, f.unit)
}

// row is one line of the report.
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

func (r row) String() string {
	if r.target == "" {
		return strings.TrimSpace(fmt.Sprintf(layout, r.what, r.salt, r.brine, "", ""))
	}
	verdict := "MISSED"
	if r.met {
		verdict = "met"
	}
	return fmt.Sprintf(layout, r.what, r.salt, r.brine, fmt.Sprintf("%.1f×", r.ratio), r.target+": "+verdict)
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
