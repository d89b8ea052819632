//go:build linux

package main

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/need"
)

func TestMain(m *testing.M) {
	serveIfHost()
	m.Run()
}

// At these sizes no figure means much, so only the answers are judged.
func TestEachPartAtATinySize(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the programs")
	}
	bin := need.Binaries(t)
	t.Setenv("BRINE_BIN", bin)
	for name, last := range map[string]string{
		"fleet":   "A queued job, as all reconnect at once all 20 answered once",
		"relay":   "A queued job, as all reconnect at once all 12 answered once",
		"agents":  "A queued job, as all reconnect at once all 6 answered once",
		"history": "Disk, once large results have replaced them",
		"soak":    "descriptors of relay3",
	} {
		t.Run(name, func(t *testing.T) {
			if !need.OwnNetwork(t) {
				return
			}
			dir, err := os.MkdirTemp("", "scale") // short enough for sockets
			if err != nil {
				t.Fatal(err)
			}
			defer os.RemoveAll(dir)
			var out strings.Builder
			err = parts[name](t.Context(), &settings{
				bin: bin, dir: dir, election: time.Second, link: 5 * time.Second, relays: 2, perRelay: 10, rounds: 1,
				minions: 12, agents: 6, results: 100, soakNodes: minSoakNodes, soakFor: time.Second,
			}, &report{out: &out})
			if err != nil || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), last) {
				t.Fatalf("%v\n%s", err, &out)
			}
		})
	}
}

func TestWrongAnswersAreCaught(t *testing.T) {
	right := func(id string) client.Target {
		return client.Target{ID: id, State: client.Succeeded, Return: []byte("true")}
	}
	for want, targets := range map[string][]client.Target{
		"":                          {{ID: "a", State: client.Sent}, right("a"), {ID: "away", State: client.Unreachable}, right("b")},
		"1 of 2 nodes answered":     {right("a"), {ID: "b", State: client.Running}},
		"b is unreachable":          {right("a"), {ID: "b", State: client.Unreachable}},
		"b is unknown":              {right("a"), {ID: "b", State: client.Unknown}},
		`with the answer "false"`:   {right("a"), {ID: "b", State: client.Succeeded, Return: []byte("false")}},
		"a is away or has answered": {right("a"), right("b"), right("a")},
		"c is away or has answered": {right("a"), right("b"), right("c")},
	} {
		err := checkAnswers(func(yield func(client.Target, error) bool) {
			for _, target := range targets {
				if !yield(target, nil) {
					return
				}
			}
		}, map[string]Node{"a": {}, "b": {}}, ping().answer, func(int) {})
		if (err == nil) != (want == "") || !strings.Contains(errors.Join(err, errors.New("")).Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGrowthIsToldFromNoise(t *testing.T) {
	const rounds, mebibyte = 720, 1 << 20 // an hour
	sawtooth := func(round int) float64 { return float64(round%7) / 7 * 8 * mebibyte }
	heap, goroutines := gauges()[1], gauges()[2]
	for name, c := range map[string]struct {
		gauge   gauge
		reading func(round int) float64
		flat    bool
	}{
		"garbage":                      {heap, func(i int) float64 { return 8*mebibyte + sawtooth(i) }, true},
		"a cache that fills early":     {heap, func(i int) float64 { return float64(min(1+i, rounds/5))*mebibyte + sawtooth(i) }, true},
		"1 KiB for each replaced node": {heap, func(i int) float64 { return 8*mebibyte + sawtooth(i) + float64(i*churn<<10) }, false},
		"bursts of work":               {goroutines, func(i int) float64 { return float64(500 + i%3*i) }, true},
		"one goroutine a minute":       {goroutines, func(i int) float64 { return float64(500 + i/12) }, false},
		"a gauge that is not read":     {goroutines, func(int) float64 { return 0 }, false},
	} {
		series := make([]float64, rounds)
		for i := range series {
			series[i] = c.reading(i)
		}
		if from, to, flat := c.gauge.flat(series); flat != c.flat {
			t.Errorf("%s: from %.0f to %.0f, flat is %v", name, from, to, flat)
		}
	}
}
