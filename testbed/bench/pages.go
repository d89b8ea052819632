//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/master/client"
)

// pageJobs is how many jobs each node has run, so that the results grow with the nodes.
const pageJobs = 100

// page is the requests that one of the console's pages waits for.
type page struct {
	name string
	load func(ctx context.Context, c *crowd) error
}

func pages() []page {
	return []page{
		{"nodes", func(ctx context.Context, c *crowd) error {
			found, err := c.api.SearchNodes(ctx, client.NodeQuery{})
			return expect(err, len(found.Nodes) > 0 && found.Nodes[0].Up && found.Nodes[0].OS != "", "the first node is up, and has grains")
		}},
		{"a node", func(ctx context.Context, c *crowd) error {
			_, factsErr := c.api.NodeFacts(ctx, c.ids[len(c.ids)/2])
			history, err := c.api.NodeHistory(ctx, c.ids[len(c.ids)/2], "")
			return expect(errors.Join(factsErr, err), len(history.Jobs) == 50, "the node has a page of jobs")
		}},
		{"jobs", func(ctx context.Context, c *crowd) error {
			list, err := c.api.Jobs(ctx, client.JobQuery{Calls: true})
			return expect(err, len(list) == 50, "there is a page of jobs")
		}},
		{"a job", func(ctx context.Context, c *crowd) error {
			results, err := c.api.JobResults(ctx, c.lastJob, "")
			return expect(err, len(results.Groups) == 2 && results.Groups[0].Sample.State == client.Failed, "the failures come first")
		}},
	}
}

func expect(err error, holds bool, what string) error {
	if err == nil && !holds {
		return fmt.Errorf("expected that %s", what)
	}
	return err
}

// measurePages times the console's pages on a fleet, and on one with ten times the nodes and results.
func measurePages(ctx context.Context, s *settings) (rows []row, err error) {
	nodes := max(20, s.results/pageJobs)
	small, err := timePages(ctx, s, nodes/10)
	if err != nil {
		return nil, err
	}
	large, err := timePages(ctx, s, nodes)
	for i := range large {
		rows = append(rows, grown(fmt.Sprintf("Page of %s, %d nodes", pages()[i].name, nodes), small[i], large[i], 2))
	}
	return rows, err
}

func timePages(ctx context.Context, s *settings, nodes int) (times []figure, err error) {
	c, err := gatherCrowd(ctx, fmt.Sprintf("%s/%d", s.inside, nodes), nodes)
	if err != nil {
		return nil, err
	}
	defer c.disperse()
	for range pageJobs {
		if err := c.runJob(ctx); err != nil {
			return nil, err
		}
	}
	for _, p := range pages() {
		took, err := medianTime(20*s.rounds, func() error { return p.load(ctx, c) })
		if err != nil {
			return nil, fmt.Errorf("the page of %s: %w", p.name, err)
		}
		times = append(times, milliseconds(took))
	}
	return times, nil
}
