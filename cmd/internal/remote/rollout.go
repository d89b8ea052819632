package remote

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/master/client"
)

const pauseTimeout = 5 * time.Second

// FollowRollout gives each line of a rollout's progress to use, and returns the
// rollout as it ended. Standard error says what holds it up and, on a terminal,
// how far it is. use must flush what it prints.
func FollowRollout(ctx context.Context, c *client.Client, id string, stderr io.Writer, use func(client.RolloutProgress) error) (last client.Rollout, _ error) {
	status := func(string, ...any) {}
	if output.IsTerminal(stderr) {
		status = func(format string, args ...any) { fmt.Fprintf(stderr, "\r\x1b[K"+format, args...) }
	}
	defer status("")
	for line, err := range c.WatchRollout(ctx, id) {
		if err != nil {
			return last, fmt.Errorf("%w; the rollout goes on: see `brine rollout show %s`", err, id)
		}
		status("")
		if err := use(line); err != nil {
			return last, err
		}
		r := line.Rollout
		if r.Reason != last.Reason && r.Reason != "" && r.Ended.IsZero() {
			fmt.Fprintf(stderr, "Rollout %s starts no nodes: %s\n", id, Word(r.Reason))
		}
		last = r
		ended := r.Size() - r.Counts[client.Waiting] - r.Counts[client.Running]
		status("wave %d: %d of %d done, %d running, %d failed", r.Waves, ended, r.Size(), r.Counts[client.Running], ended-r.Counts[client.Succeeded]-r.Counts[client.NotRun])
	}
	return last, nil
}

// Steward is [FollowRollout] for whoever has just started the rollout. It does not
// wait for an approval, and if it is interrupted it pauses the rollout.
func Steward(ctx context.Context, c *client.Client, started client.Rollout, stderr io.Writer, use func(client.RolloutProgress) error) (client.Rollout, error) {
	exit := func(format string) error { return &optparse.Exit{Code: 1, Message: fmt.Sprintf(format, started.ID)} }
	if started.State == client.AwaitingApproval {
		return started, exit("Rollout %s awaits approval, and nothing has run. Another user can run: brine job approve %[1]s\nTo follow it: brine rollout watch %[1]s")
	}
	last, err := FollowRollout(ctx, c, started.ID, stderr, use)
	if ctx.Err() == nil {
		return last, err
	}
	pausing, cancel := context.WithTimeout(context.WithoutCancel(ctx), pauseTimeout)
	defer cancel()
	if _, err := c.SteerRollout(pausing, started.ID, "pause"); err != nil {
		return last, fmt.Errorf("interrupted, and the rollout could not be paused: %w; see `brine rollout show %s`", err, started.ID)
	}
	return last, exit("\nExiting gracefully on Ctrl-c. Rollout %s is paused; nodes that have started run on.\n\nbrine rollout resume %[1]s\nbrine rollout abort %[1]s")
}
