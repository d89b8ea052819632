//go:build linux

// Bench runs Salt and Brine in turn on the same work, and prints how their
// figures compare with Brine's targets. docs/performance.md says what each
// figure means. It needs root, to give each benchmark a network of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

type benchmark struct {
	name string
	run  func(context.Context, *settings) ([]row, error)
}

func benchmarks() []benchmark {
	return []benchmark{
		{"ping", comparePing},
		{"stock", compareStock},
		{"salt-api", compareSaltAPI},
		{"fleet", compareFleet},
		{"highstate", compareHighstate},
		{"signin", compareSignIn},
		{"pillar", comparePillar},
		{"compile", compareCompile},
		{"review", compareReview},
		{"agent", compareAgent},
		{"apply", compareApply},
		{"trees", compareTrees},
		{"growth", measureGrowth},
		{"failover", compareFailover},
		{"wan", measureWAN},
		{"file", compareFile},
		{"backlog", measureBacklog},
		{"devices", compareDevices},
		{"reactor", compareReactor},
		{"pages", measurePages},
	}
}

func names() (all []string) {
	for _, b := range benchmarks() {
		all = append(all, b.name)
	}
	return all
}

type settings struct {
	run, bin, env, trees, publish                   string
	minions, rounds, requests, states, sls, results int
	devices, reviewed                               int
	nat, alone, untuned                             bool
	options                                         []any  // of the masters, beyond Salt's defaults
	inside                                          string // the scratch folder, in a benchmark's own process
}

func main() {
	var s settings
	flag.StringVar(&s.run, "run", "", "run only the benchmarks that match this `regexp`: "+strings.Join(names(), ", "))
	flag.StringVar(&s.bin, "brine", "bin", "the `folder` that holds brine")
	flag.StringVar(&s.env, "salt", "3008", "the `release` of Salt")
	flag.BoolVar(&s.alone, "alone", false, "leave Salt out, except from trees")
	flag.BoolVar(&s.untuned, "untuned", false, "leave Salt's master at its default settings")
	flag.StringVar(&s.publish, "publish", "", "put the figures in the table and the chart of the manual in this `folder`")
	flag.IntVar(&s.minions, "minions", 2000, "simulated minions, for fleet and signin")
	flag.BoolVar(&s.nat, "nat", false, "put all the minions behind one address")
	flag.IntVar(&s.rounds, "rounds", 5, "repeats of each timed command; ping makes ten times as many")
	flag.IntVar(&s.requests, "requests", 300, "pillar requests")
	flag.IntVar(&s.states, "states", 2000, "states in the generated tree, for compile and growth")
	flag.StringVar(&s.trees, "trees", "", "a `folder` of checked-out formulas and state trees, for trees")
	flag.IntVar(&s.results, "results", 1_000_000, "results that wait at the relay, for backlog; and that the masters hold, for pages")
	flag.IntVar(&s.devices, "devices", 1000, "simulated switches, for devices")
	flag.IntVar(&s.reviewed, "reviewed", 1000, "nodes, and files in the tree, for review")
	flag.IntVar(&s.sls, "sls", 10, "the most SLS files to compile of each tree")
	flag.StringVar(&s.inside, "inside", "", "used by bench itself")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.main(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s *settings) main(ctx context.Context) error {
	chosen, err := s.check()
	if err != nil {
		return err
	}
	if s.inside != "" {
		return s.runHere(ctx, chosen[0])
	}
	fmt.Printf("Salt %s and Brine, on %d cores. Minions are simulated, unless called real.\n\n%s\n", filepath.Base(s.env), runtime.NumCPU(), heading())
	for _, b := range chosen {
		lines, failure := runApart(ctx, b)
		for _, l := range lines {
			fmt.Println(l)
		}
		if failure == nil && s.publish != "" {
			failure = publish(s.publish, b.name, lines)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", b.name, failure))
		}
	}
	return err
}

// check completes the settings, and returns the benchmarks that they choose.
func (s *settings) check() ([]benchmark, error) {
	pattern, err := regexp.Compile(s.run)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	chosen := slices.DeleteFunc(benchmarks(), func(b benchmark) bool { return !pattern.MatchString(b.name) })
	switch {
	case len(chosen) == 0 || flag.NArg() > 0:
		return nil, errors.New("choose benchmarks with -run; -help names them")
	case min(s.reviewed, s.minions, s.rounds, s.requests, s.states, s.sls, s.results, s.devices) < 1 || s.minions > maxMinions:
		return nil, fmt.Errorf("counts must be at least 1, and -minions at most %d", maxMinions)
	case s.publish != "" && (s.alone || s.untuned):
		return nil, errors.New("the manual compares with a tuned Salt; leave out -publish, or -alone and -untuned")
	case os.Geteuid() != 0:
		return nil, errors.New("network namespaces need root; run `sudo make bench`")
	}
	if s.env, err = need.SaltEnv(s.env); err != nil {
		return nil, err
	}
	if s.bin, err = filepath.Abs(s.bin); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(s.bin, "brine")); err != nil {
		return nil, fmt.Errorf("%w; run `make build`", err)
	}
	return chosen, nil
}

// runApart runs a benchmark in a process with its own network and process ids,
// so that it reaches nothing else and nothing that it starts outlives it.
func runApart(ctx context.Context, b benchmark) ([]line, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	child := need.Isolated(ctx, slices.Concat([]string{self}, os.Args[1:], []string{"-run=^" + b.name + "$", "-inside=" + dir})...)
	child.Stderr = os.Stderr
	out, err := child.Output()
	return parseLines(string(out)), err
}

func (s *settings) runHere(ctx context.Context, b benchmark) error {
	rows, err := b.run(ctx, s)
	if err != nil {
		return err
	}
	for _, r := range rows {
		fmt.Println(r.line(b.name).markdown())
	}
	return nil
}

// side is Salt or Brine, with a root of its own.
type side struct {
	stock.Root
	tool   func(program string) stock.Tool
	tuning []any // options of its master
}

// configure writes the master's config.
func (s side) configure(options ...any) error {
	return s.ConfigureMaster(slices.Concat(s.tuning, options)...)
}

func (s *settings) salt() side {
	var tuning []any
	if !s.untuned { // Salt's manual advises at most one and a half workers for each core, and at least three
		tuning = []any{"worker_threads", max(3, runtime.NumCPU()*3/2)}
	}
	return side{stock.Root(s.inside + "/salt"), func(program string) stock.Tool { return stock.Salt(s.env, program) }, tuning}
}

func (s *settings) brine() side {
	return side{stock.Root(s.inside + "/brine"), func(program string) stock.Tool { return stock.Brine(s.bin, program) }, nil}
}

// inTurn measures Salt and then Brine.
func inTurn[T any](s *settings, measure func(side) (T, error)) (salt, brine T, err error) {
	if !s.alone {
		if salt, err = measure(s.salt()); err != nil {
			return salt, brine, fmt.Errorf("under Salt: %w", err)
		}
	}
	if brine, err = measure(s.brine()); err != nil {
		return salt, brine, fmt.Errorf("under Brine: %w", err)
	}
	return salt, brine, nil
}
