package salt

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/waves"
)

// batchSize is a number of nodes, or a share of those that match.
type batchSize string

func (b *batchSize) set(text string) error {
	*b = batchSize(text)
	_, err := waves.ParseSize(text)
	return err
}

func (b batchSize) given() bool { return b != "" }

// batch prints a rollout as Salt prints a batch.
type batch struct {
	*report
	neverSent []string
}

// runBatches has the masters run a job on a few nodes at a time, and follows it.
func (c *command) runBatches(ctx context.Context, request client.JobRequest) error {
	plan := client.RolloutPlan{Size: string(c.batch), Sliding: true, WaitSeconds: c.batchWait, TimeoutSeconds: c.master.Patience(c.timeout).Seconds()}
	if c.failhard {
		plan.MaxFailures = "0"
	}
	started, err := c.master.StartRollout(ctx, client.RolloutRequest{JobRequest: request, Plan: plan})
	if err != nil {
		return err
	} else if c.async {
		c.out.Linef("Executed command with job ID: %s", started.ID)
		c.warn("To follow the batch: brine rollout watch %s", started.ID)
		return nil
	}
	b := &batch{report: c.newReport(request.Function)}
	ended, err := remote.Steward(ctx, c.master.Client, started, c.stderr, b.print)
	if err != nil {
		return err
	}
	if len(b.neverSent) > 0 {
		c.warn("The batch stopped (%s), and the job was never sent to: %s", ended.Reason, strings.Join(b.neverSent, " "))
	}
	if err := b.finish(); err != nil || ended.State == client.Succeeded {
		return err
	}
	return &optparse.Exit{Code: 1}
}

func (b *batch) print(line client.RolloutProgress) error {
	for i := 0; i < len(line.Nodes); i++ {
		switch n := line.Nodes[i]; {
		case n.State == client.Running:
			i += b.printWave(line.Nodes[i:]) - 1
		case n.Result == nil:
			b.neverSent = append(b.neverSent, n.ID)
		case n.Wave == 0:
			b.printAbsent(remote.Outcome{Target: *n.Result})
		default:
			if err := b.add(remote.Outcome{Target: *n.Result, JID: n.JID}); err != nil {
				return err
			}
		}
	}
	return b.out.Flush()
}

// printWave announces the wave of the first of some nodes, and gives its size.
func (b *batch) printWave(nodes []client.RolloutNode) int {
	first := nodes[0]
	if end := slices.IndexFunc(nodes, func(n client.RolloutNode) bool { return n.State != client.Running || n.Wave != first.Wave }); end > 0 {
		nodes = nodes[:end]
	}
	var ids []string
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	if !b.static {
		b.out.Linef("\nExecuting run on %s\n", value.Repr(value.From(ids)))
	}
	b.announce(first.JID)
	return len(ids)
}

func (b *batch) printAbsent(absent remote.Outcome) {
	if b.count(absent); b.static {
		b.held[absent.ID], _ = absent.Value()
		return
	}
	b.out.Linef("Minion %s did not respond. No job will be sent.", absent.ID)
	b.warn("%s was last seen: %s", absent.ID, remote.LastSeen(absent.LastSeen, time.Now()))
}
