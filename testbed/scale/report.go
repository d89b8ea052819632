//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// report prints figures as they come, and remembers the targets that were missed.
type report struct {
	out    io.Writer
	missed []string
}

func (r *report) heading(format string, args ...any) { fmt.Fprintf(r.out, "\n"+format+"\n", args...) }

func (r *report) note(what, format string, args ...any) {
	fmt.Fprintf(r.out, "  %-46s %s\n", what, fmt.Sprintf(format, args...))
}

// judge notes a figure that has a target.
func (r *report) judge(met bool, what, format string, args ...any) {
	verdict := "met"
	if !met {
		verdict, r.missed = "MISSED", append(r.missed, what)
	}
	r.note(what, "%s: %s", fmt.Sprintf(format, args...), verdict)
}

// within judges a time.
func (r *report) within(limit time.Duration, what string, took time.Duration) {
	r.judge(took <= limit, what, "%v; at most %v", short(took), limit)
}

func (r *report) verdict() error {
	if len(r.missed) == 0 {
		return nil
	}
	return fmt.Errorf("missed: %s", strings.Join(r.missed, "; "))
}

// short rounds a time to three digits.
func short(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d.Abs()/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func timed(task func() error) (time.Duration, error) {
	began := time.Now()
	err := task()
	return time.Since(began), err
}
