//go:build linux

package main

import (
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/testbed/sandbox"
)

//go:embed trees.sh
var treesScript string

// compareTrees times salt-call on real trees, counting the SLS files that both sides compile.
func compareTrees(ctx context.Context, s *settings) ([]row, error) {
	if s.trees == "" {
		fmt.Println("Compile real trees: skipped, since -trees names no folder")
		return nil, nil
	}
	dir, err := filepath.Abs(s.trees)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var sum tally
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		times, err := timeTree(ctx, s, filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		sum.add(times)
	}
	if sum.both == 0 {
		return nil, errors.New("no SLS file was compiled by both: give -trees a folder that holds a tree in each subfolder")
	}
	each := func(total time.Duration) figure { return milliseconds(total / time.Duration(sum.both)) }
	what := fmt.Sprintf("Compile a real SLS (%d of Salt's %d)", sum.both, sum.bySalt)
	return []row{compared(what, each(sum.salt), each(sum.brine), 20)}, nil
}

// timeTree uses a sandbox, since templates can run commands.
func timeTree(ctx context.Context, s *settings, tree string) (string, error) {
	box, err := sandbox.New(s.env, s.bin, tree)
	if err != nil {
		return "", err
	}
	defer box.Close()
	command := box.Command(ctx, "bash", "-c", treesScript, "trees.sh", tree, strconv.Itoa(s.sls), s.salt().tool("salt-call")[0], s.brine().tool("salt-call")[0])
	command.Stderr = os.Stderr
	out, err := command.Output()
	return string(out), err
}

type tally struct {
	salt, brine  time.Duration
	bySalt, both int
}

// add takes the output of trees.sh.
func (t *tally) add(times string) {
	for line := range strings.Lines(times) {
		left, right, _ := strings.Cut(strings.TrimSpace(line), " ")
		salt, _ := strconv.ParseInt(left, 10, 64) // zero for a file that did not compile
		brine, _ := strconv.ParseInt(right, 10, 64)
		if salt > 0 {
			t.bySalt++
		}
		if salt > 0 && brine > 0 {
			t.both++
			t.salt += time.Duration(salt) * time.Microsecond
			t.brine += time.Duration(brine) * time.Microsecond
		}
	}
}
