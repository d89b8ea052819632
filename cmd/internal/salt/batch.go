package salt

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// batchSize is a number of nodes, or a share of those that match.
type batchSize struct {
	nodes   int
	percent float64
}

func (b *batchSize) set(text string) (err error) {
	if *b = (batchSize{}); strings.Contains(text, "%") {
		b.percent, err = strconv.ParseFloat(strings.Trim(text, "%"), 64)
	} else {
		b.nodes, err = strconv.Atoi(text)
	}
	if err != nil || !b.given() {
		return fmt.Errorf("'%s' is neither a number of nodes nor a share such as 25%%", text)
	}
	return nil
}

func (b batchSize) given() bool { return b.nodes > 0 || b.percent > 0 }

func (b batchSize) of(total int) int {
	return max(1, b.nodes, int(min(b.percent, 100)/100*float64(total)))
}

// window runs a job on a few nodes at a time. Each node that ends gives its
// place to the next, and the nodes that start together share a job id.
type window struct {
	*report
	request  client.JobRequest
	follower *remote.Follower
	waiting  []string    // nodes that have not been started
	free     int         // places
	resting  []time.Time // when each place that --batch-wait holds is free again
}

func (c *command) runBatches(ctx context.Context, request client.JobRequest, ids []string) error {
	w := &window{report: c.newReport(request.Fun), request: request}
	if err := w.enrol(ctx, ids); err != nil {
		return err
	}
	w.free = c.batch.of(len(w.waiting))
	w.follower = c.follower(ctx, len(w.waiting))
	defer w.follower.Close()
	err := w.run(ctx)
	if len(w.waiting) > 0 {
		c.warn("The batch stopped, and the job was never sent to: %s", strings.Join(w.waiting, " "))
	}
	if err != nil {
		return err
	}
	return w.finish()
}

// enrol lines up the nodes that are present, and reports the others.
func (w *window) enrol(ctx context.Context, ids []string) error {
	nodes, err := w.master.Nodes(ctx)
	if err != nil {
		return err
	}
	known := make(map[string]client.Node, len(nodes))
	for _, node := range nodes {
		known[node.ID] = node
	}
	for _, id := range ids {
		if known[id].Up {
			w.waiting = append(w.waiting, id)
			continue
		}
		absent := remote.Outcome{Target: client.Target{ID: id, State: client.Unreachable, LastSeen: known[id].LastSeen}}
		if w.count(absent); w.static {
			w.held[id], _ = absent.Value()
			continue
		}
		w.out.Linef("Minion %s did not respond. No job will be sent.", id)
		w.warn("%s was last seen: %s", id, remote.LastSeen(absent.LastSeen, time.Now()))
	}
	return nil
}

func (w *window) run(ctx context.Context) error {
	for halted := false; w.follower.Busy() || len(w.waiting) > 0 && !halted; {
		var alarm <-chan time.Time
		if !halted {
			if err := w.startWave(ctx); err != nil {
				return err
			}
			if len(w.resting) > 0 {
				alarm = time.After(time.Until(w.resting[0]))
			}
		}
		outcome, ok, err := w.follower.Next(alarm)
		if ok {
			err = w.add(outcome)
			halted = halted || w.failhard && outcome.Code() != 0
			w.resting = append(w.resting, time.Now().Add(time.Duration(w.batchWait*float64(time.Second))))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// startWave gives every free place to a waiting node.
func (w *window) startWave(ctx context.Context) error {
	for len(w.resting) > 0 && !w.resting[0].After(time.Now()) {
		w.free, w.resting = w.free+1, w.resting[1:]
	}
	wave := slices.Clone(w.waiting[:min(w.free, len(w.waiting))])
	if len(wave) == 0 {
		return nil
	}
	w.free, w.waiting = w.free-len(wave), w.waiting[len(wave):]
	if !w.static {
		w.out.Linef("\nExecuting run on %s\n", value.Repr(value.From(wave)))
	}
	w.request.Selector = remote.List(wave)
	job, err := w.submit(ctx, w.request)
	if err != nil {
		return fmt.Errorf("start the job on %s: %w", strings.Join(wave, " "), err)
	}
	w.announce(job.JID)
	w.follower.Follow(job.JID)
	w.free += len(wave) - job.Size() // a node whose key has gone since has no outcome
	return nil
}
