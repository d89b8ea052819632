//go:build linux

// Scale runs real masters and relays with many simulated nodes, checks every
// answer, and prints what they cost. docs/sizing.md says what each figure means.
// It needs root, for a network of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/testbed/need"
)

// parts are what -run chooses from.
var parts = map[string]func(context.Context, *settings, *report) error{
	"fleet":   measureFleet,
	"relay":   measureRelay,
	"agents":  measureAgents,
	"history": measureHistory,
	"soak":    soak,
}

type settings struct {
	run, bin                 string
	relays, perRelay, rounds int // of fleet
	minions, agents          int // on one relay
	results                  int
	soakNodes                int
	soakFor, election, link  time.Duration
	nice                     int
	keep                     bool
	dir                      string // the scratch folder, within the namespace
}

func main() {
	serveIfHost()
	var s settings
	flag.StringVar(&s.run, "run", "fleet,relay,agents,history", "the `parts` to run, with commas between: fleet, relay, agents, history, soak")
	flag.StringVar(&s.bin, "brine", "bin", "the `folder` that holds brine")
	flag.IntVar(&s.relays, "relays", 50, "relays, for fleet; it is compared with a tenth as many")
	flag.IntVar(&s.perRelay, "per-relay", 1000, "nodes on each relay, for fleet and history")
	flag.IntVar(&s.rounds, "rounds", 2, "repeats of each timed ping")
	flag.IntVar(&s.minions, "minions", 8000, "minions, for relay")
	flag.IntVar(&s.agents, "agents", 1000, "agents on one relay, for agents")
	flag.IntVar(&s.results, "results", 1_000_000, "stored results, for history")
	flag.IntVar(&s.soakNodes, "soak-nodes", 300, "nodes, for soak; half are agents")
	flag.DurationVar(&s.soakFor, "soak-for", time.Hour, "how long soak runs")
	flag.DurationVar(&s.election, "election-timeout", 2*time.Second, "that of the masters, which share their cores with everything else")
	flag.DurationVar(&s.link, "link-timeout", time.Minute, "that of the relays, each of which may get a fiftieth of the machine")
	flag.IntVar(&s.nice, "nice", 19, "how far relays and nodes give way to the masters, from 0 to 19")
	flag.BoolVar(&s.keep, "keep", false, "keep the servers' folders and logs")
	flag.StringVar(&s.dir, "inside", "", "used by scale itself")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.main(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func (s *settings) main(ctx context.Context) (err error) {
	if err := s.check(); err != nil {
		return err
	}
	if s.dir != "" {
		r := &report{out: os.Stdout}
		return errors.Join(parts[s.run](ctx, s, r), r.verdict())
	}
	fmt.Printf("Real masters and relays, and simulated nodes, on %d cores.\n", runtime.NumCPU())
	for name := range strings.SplitSeq(s.run, ",") {
		if failure := s.runApart(ctx, name); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	return err
}

func (s *settings) check() (err error) {
	switch {
	case flag.NArg() > 0 || slices.ContainsFunc(strings.Split(s.run, ","), func(name string) bool { return parts[name] == nil }):
		return errors.New("choose parts with -run; -help names them")
	case min(s.relays, s.perRelay, s.rounds, s.minions, s.agents, s.results) < 1 || s.relays > maxRelays:
		return fmt.Errorf("counts must be at least 1, and -relays at most %d", maxRelays)
	case s.soakNodes < minSoakNodes || s.soakFor <= 0:
		return fmt.Errorf("-soak-nodes must be at least %d, and -soak-for above zero", minSoakNodes)
	case os.Geteuid() != 0:
		return errors.New("network namespaces need root; run `sudo make scale`")
	}
	if s.bin, err = filepath.Abs(s.bin); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(s.bin, "brine")); err != nil {
		return fmt.Errorf("%w; run `make build`", err)
	}
	return nil
}

// runApart runs a part with its own network and process ids, so that it reaches
// nothing else and nothing that it starts outlives it.
func (s *settings) runApart(ctx context.Context, name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "scale")
	if err != nil {
		return err
	}
	if s.keep {
		fmt.Printf("The folders and logs of %s are in %s.\n", name, dir)
	} else {
		defer os.RemoveAll(dir)
	}
	child := need.Isolated(ctx, slices.Concat([]string{self}, os.Args[1:], []string{"-run=" + name, "-inside=" + dir})...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	return child.Run()
}
