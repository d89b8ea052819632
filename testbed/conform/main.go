// Conform replays transcripts against Brine, or records them from real Salt.
// It needs root. Its test replays every file in testdata.
//
//	go run ./testbed/conform -brine bin testbed/conform/testdata/language
//	go run ./testbed/conform -record new.cases
//
// docs/develop/testing.md describes the transcripts.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"

	"github.com/brinemesh/brine/testbed/transcript"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conform:", err)
		os.Exit(1)
	}
}

type command struct {
	subject
	only           regexp.Regexp
	record         bool
	out            io.Writer
	passed, failed int
}

func run(ctx context.Context, args []string, out io.Writer) error {
	c := command{out: out}
	flags := flag.NewFlagSet("conform", flag.ExitOnError)
	flags.StringVar(&c.brine, "brine", "", "the `folder` of Brine's programs; without it, Salt is run")
	flags.BoolVar(&c.native, "native", false, "put brine-agent in the stock minions' place")
	flags.StringVar(&c.salt, "salt", newestSalt, "the `release` of Salt to run")
	flags.TextVar(&c.only, "only", regexp.MustCompile(""), "run the cases whose names match this `regexp`")
	flags.BoolVar(&c.record, "record", false, "write Salt's results into the files")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() == 0:
		return errors.New("name .cases files or folders of them, after any flags; -h lists those")
	case c.record && c.brine != "":
		return errors.New("-record takes results from Salt only; leave out -brine")
	case c.native && c.brine == "":
		return errors.New("-native needs -brine")
	}
	files, err := findCases(flags.Args()...)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := c.runFile(ctx, file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	fmt.Fprintf(out, "%d passed, %d failed\n", c.passed, c.failed)
	switch {
	case c.failed > 0:
		return errors.New("results differ")
	case c.passed == 0:
		return errors.New("no case was chosen")
	}
	return nil
}

func (c *command) runFile(ctx context.Context, path string) error {
	suite, err := load(path)
	if err != nil {
		return err
	}
	for _, group := range c.groups(suite, &c.only) {
		if err := c.runGroup(ctx, path, suite, group); err != nil {
			return err
		}
	}
	if c.record {
		return os.WriteFile(path, []byte(suite.String()), 0o644)
	}
	return nil
}

func (c *command) runGroup(ctx context.Context, path string, suite *transcript.Suite, group []*transcript.Case) (err error) {
	s, err := c.open(ctx, suite)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for _, one := range group {
		results, err := s.play(ctx, one)
		if err != nil {
			return err
		}
		if c.record {
			for i, r := range results {
				one.Steps[i] = r.Step
			}
		}
		if report := compare(path, one, results); report != "" {
			fmt.Fprintf(c.out, "FAIL %s\n%s", one.Name, report)
			c.failed++
		} else {
			c.passed++
		}
	}
	return nil
}

// findCases returns the named files, and the .cases files below named folders.
func findCases(roots ...string) (files []string, err error) {
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (path == root || filepath.Ext(path) == ".cases") {
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func load(path string) (*transcript.Suite, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return transcript.Parse(filepath.Base(path), data)
}
