//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

// A gauge is something that a server must not gather. It may rise by a share and a little more.
type gauge struct {
	name          string
	share, little float64
	show          func(float64) string
}

func gauges() []gauge {
	bytes := func(n float64) string { return size(int64(n)) }
	count := func(n float64) string { return strconv.Itoa(int(n)) }
	return []gauge{
		{"memory", 0.10, 2 << 20, bytes},
		{"heap", 0.10, 512 << 10, bytes},
		{"goroutines", 0.02, 5, count},
		{"descriptors", 0.02, 3, count},
	}
}

// flat compares the last quarter of a series with the second; the first is for
// warming up. It looks at the low tenth of each, since garbage and work only add.
func (g gauge) flat(series []float64) (from, to float64, flat bool) {
	floor := func(part []float64) float64 { return slices.Sorted(slices.Values(part))[len(part)/10] }
	quarter := len(series) / 4
	from, to = floor(series[quarter:2*quarter]), floor(series[len(series)-quarter:])
	return from, to, from > 0 && to <= from*(1+g.share)+g.little
}

// watched holds each server's series of each gauge.
type watched struct {
	servers servers
	series  map[[2]string][]float64
}

func watch(list servers) watched { return watched{list, map[[2]string][]float64{}} }

// sample reads every gauge, and adds the readings to a CSV file too.
func (w watched) sample(ctx context.Context, path string) error {
	var lines []byte
	for _, s := range w.servers {
		open, errOpen := s.descriptors()
		metrics, err := s.metrics(ctx)
		if err = errors.Join(err, errOpen); err != nil {
			return fmt.Errorf("sample %s: %w", s.name, err)
		}
		for name, reading := range map[string]float64{
			"memory": float64(s.memory()), "heap": metrics["go_memstats_heap_alloc_bytes"], "goroutines": metrics["go_goroutines"], "descriptors": float64(open),
		} {
			key := [2]string{s.name, name}
			w.series[key] = append(w.series[key], reading)
			lines = fmt.Appendf(lines, "%d,%s,%s,%.0f\n", time.Now().Unix(), s.name, name, reading)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

func (w watched) judge(r *report) {
	for _, g := range gauges() {
		for _, s := range w.servers {
			from, to, flat := g.flat(w.series[[2]string{s.name, g.name}])
			r.judge(flat, g.name+" of "+s.name, "%s, then %s; flat", g.show(from), g.show(to))
		}
	}
}
