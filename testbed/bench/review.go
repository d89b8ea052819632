//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
)

const (
	// highstates is how many Salt compiles in the time that a review may take.
	highstates = 20
	// Each node has the common services, and those of one role.
	commonServices, roleServices = 10, 10
)

// highstateTimer compiles highstates in one process, so that Python's start does not count.
const highstateTimer = `
import sys, time, salt.client, salt.config
opts = salt.config.minion_config(sys.argv[1] + "/minion")
caller = salt.client.Caller(mopts=opts)
caller.cmd("state.show_lowstate")
begun = time.monotonic()
for _ in range(int(sys.argv[2])):
    low = caller.cmd("state.show_lowstate")
    assert len(low) >= int(sys.argv[3]), low
print(time.monotonic() - begun)
`

// writeReviewed writes a tree of about some number of files, of which nine in ten are services.
func writeReviewed(side side, files int) error {
	services := max(files*9/10, commonServices+roleServices)
	roles := services/roleServices - 1
	var top strings.Builder
	top.WriteString("base:\n  '*':\n")
	err := side.Write("salt/map.jinja", serviceMap)
	for i := range services {
		err = errors.Join(err, side.Write(fmt.Sprintf("salt/services/service%d.sls", i), fmt.Sprintf(service, i)))
		if role := i/roleServices - 1; role >= 0 && role < roles && i%roleServices == 0 {
			fmt.Fprintf(&top, "  'G@role:role%d':\n", role)
		}
		if i < (roles+1)*roleServices {
			fmt.Fprintf(&top, "    - services.service%d\n", i)
		}
	}
	for i := range files - services - 2 {
		err = errors.Join(err, side.Write(fmt.Sprintf("salt/files/%d.conf", i), "port {{ port }}\n"))
	}
	tree, _ := fs.Sub(testdata, "testdata/pillar")
	return errors.Join(err, side.Write("salt/top.sls", top.String()), os.CopyFS(side.Join("pillar"), tree))
}

func reviewedGrains(id string, serial, files int) *value.Map {
	grains := simminion.HostGrains(id, serial)
	grains.Set("role", fmt.Sprint("role", serial%max(1, files*9/10/roleServices-1)))
	return grains
}

// compareReview changes a service that every node has. Each SLS prints the
// node's id. Then it does so again with a map file that keeps the id in a variable,
// which could steer anything: each node is then compiled in full, the worst case.
func compareReview(ctx context.Context, s *settings) ([]row, error) {
	var salt time.Duration
	var err error
	if !s.alone {
		if salt, err = timeHighstates(ctx, s); err != nil {
			return nil, fmt.Errorf("under Salt: %w", err)
		}
	}
	brine, err := onSide(ctx, s, s.brine(), s.reviewed, func(ctx context.Context, m *master) ([2]time.Duration, error) { return m.timeReviews(ctx, s) })
	what := fmt.Sprintf("Review for %d nodes; %d highstates in Salt", s.reviewed, highstates)
	return []row{
		compared(what, milliseconds(salt), milliseconds(brine[0]), 1),
		{what: "The same, if no two nodes can share any work", brine: milliseconds(brine[1]).String()},
	}, err
}

func timeHighstates(ctx context.Context, s *settings) (time.Duration, error) {
	side := s.salt()
	err := errors.Join(writeReviewed(side, s.reviewed), side.ConfigureMinion("web1", "file_client", "local", "grains", reviewedGrains("web1", s.reviewed/2, s.reviewed),
		"file_roots", value.MapOf("base", []string{side.Join("salt")}), "pillar_roots", value.MapOf("base", []string{side.Join("pillar")})))
	if err != nil {
		return 0, err
	}
	atLeast := (commonServices + roleServices) * statesPerService
	python := exec.CommandContext(ctx, filepath.Join(s.env, "bin", "python"), "-c", highstateTimer, side.Join("etc"), fmt.Sprint(highstates), fmt.Sprint(atLeast))
	python.Stderr = os.Stderr
	out, err := python.Output()
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strings.TrimSpace(string(out)) + "s")
}

func (m *master) timeReviews(ctx context.Context, s *settings) (times [2]time.Duration, _ error) {
	source := side{Root: stock.Root(m.Join("source"))}
	const commit = "git add -A && git -c user.name=ops -c user.email=ops@example.com commit -qm states"
	project := fmt.Sprintf("{kind: git-project, name: infra, spec: {url: %q, folder: salt, no_timer: true}}", source.Join())
	err := errors.Join(writeReviewed(source, s.reviewed), m.Write("project.yaml", project))
	if err = errors.Join(err, os.CopyFS(m.Join("pillar"), os.DirFS(source.Join("pillar")))); err != nil {
		return times, err
	}
	for i, minion := range m.fleet {
		minion.Grains.Update(reviewedGrains(minion.ID, i, s.reviewed))
	}
	err = m.each(func(minion *simminion.Minion) error { return errors.Join(minion.SignIn(ctx), askPillar(ctx, minion)) })
	run := func(line string) ([]byte, error) {
		command := exec.CommandContext(ctx, "sh", "-ec", line)
		command.Dir, command.Stderr = source.Join(), os.Stderr
		command.Env = append(os.Environ(), "SALT_CONFIG_DIR="+m.Join("etc"), "PATH="+s.bin+":"+os.Getenv("PATH"))
		return command.Output()
	}
	for i, prepare := range []string{"git init -q; brine apply -f ../project.yaml", "echo '{% set host = grains.id %}' >>salt/map.jinja"} {
		if err == nil {
			_, err = run(prepare + "; " + commit + "; brine git sync infra; brine git publish infra\n" +
				"sed -i 's/systemctl /&--quiet /' salt/services/service5.sls; " + commit + "; brine git sync infra")
		}
		if err != nil {
			return times, err
		}
		var review client.Review
		begun := time.Now()
		out, failure := run("brine git review infra --json")
		times[i], err = time.Since(begun), errors.Join(failure, json.Unmarshal(out, &review))
		if err == nil && (len(review.States) != 1 || len(review.Nodes.Affected) != s.reviewed) {
			err = fmt.Errorf("the review has %d states and %d nodes: %.2000s", len(review.States), len(review.Nodes.Affected), out)
		}
		if err == nil {
			_, err = run("brine git publish infra")
		}
	}
	return times, err
}
