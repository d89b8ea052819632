package operate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// aim is the flag that says how a target is read.
type aim struct{ targetType string }

func (a *aim) declare(c *cobra.Command) {
	targetTypeFlag(c, &a.targetType)
}

func (a *aim) selector(target string) client.Selector {
	return client.Selector{Target: target, TargetType: a.targetType}
}

// spread holds the flags of the commands that start rollouts.
type spread struct {
	aim
	plan             client.RolloutPlan
	health, override string
	async            bool
}

func (w *spread) declare(c *cobra.Command) {
	w.aim.declare(c)
	f := c.Flags()
	f.StringVar(&w.plan.Size, "size", "10%", "Put this `NUMBER` or share of nodes in a wave.")
	f.StringVar(&w.plan.Canary, "canary", "", "Start with this `NUMBER` or share of nodes, which must all succeed.")
	f.StringVar(&w.plan.PerSite, "per-site", "", "At most this `NUMBER` or share of a site's nodes in a wave.")
	f.StringVar(&w.plan.MaxFailures, "max-failures", "0", "Stop once more than this `NUMBER` or share of nodes has failed.")
	f.BoolVar(&w.plan.Sliding, "sliding", false, "Start a node whenever one has ended, without waiting for its wave.")
	secondsFlag(c, &w.plan.WaitSeconds, "wave-wait", "Rest for this `DURATION` between waves.")
	secondsFlag(c, &w.plan.TimeoutSeconds, "timeout", "Fail a node that is silent for this `DURATION` (default 1m).")
	f.BoolVar(&w.async, "async", false, "Print the rollout's id, and do not follow it.")
}

func (w *spread) declareChecks(c *cobra.Command) {
	c.Flags().StringVar(&w.health, "health", "", "A `CALL` that each node must then pass, such as 'service.status nginx'.")
	secondsFlag(c, &w.plan.HealthSeconds, "health-timeout", "Repeat it for this `DURATION` (default 1m).")
	c.Flags().StringVar(&w.override, "override", "", "An admin's `REASON` to pass locks and windows.")
}

// callOfWords reads a function and its arguments as salt does.
func callOfWords(words []string) (client.Call, error) {
	packed, err := value.Pack(value.NewList(saltargs.Join(saltargs.Parse(words[1:]))...))
	return client.Call{Function: words[0], PackedArgs: packed}, err
}

func (w *spread) start(ctx context.Context, s *session, request client.RolloutRequest) error {
	if request.Plan, request.Override = w.plan, w.override; w.health != "" {
		words, err := proc.Split(w.health)
		if err != nil || len(words) == 0 {
			return optparse.Usagef("--health takes a function and its arguments, with quotes as in a shell")
		}
		health, err := callOfWords(words)
		if request.Health = &health; err != nil {
			return err
		}
	}
	started, err := s.master.StartRollout(ctx, request)
	if err != nil {
		return err
	}
	return s.steward(ctx, started, w.async)
}

// steward follows a rollout that this command has started.
func (s *session) steward(ctx context.Context, started client.Rollout, async bool) error {
	if async {
		return s.show(started, func(p *page) { p.row(started.ID) })
	}
	nodes := "nodes"
	if started.Size() == 1 {
		nodes = "node"
	}
	fmt.Fprintf(s.stderr, "Rollout %s: %s on %d %s\n", started.ID, remote.Word(started.Function), started.Size(), nodes)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	return s.rolloutEnded(remote.Steward(ctx, s.master.Client, started, s.stderr, s.printProgress))
}

// printProgress prints a line for each change, and the result of a node whose job failed.
func (s *session) printProgress(line client.RolloutProgress) error {
	if s.json && (len(line.Nodes) > 0 || line.Done) {
		return s.encoder().Encode(line)
	}
	out, err := new(output.Flags).Printer(s.stdout, s.master.Opts)
	if err != nil {
		return err
	}
	for _, n := range line.Nodes {
		if n.Wave > 0 {
			out.Linef("wave %d: %s: %s", n.Wave, remote.Word(n.ID), remote.Word(nodeState(n)))
		} else {
			out.Linef("%s: %s", remote.Word(n.ID), remote.Word(nodeState(n)))
		}
		if n.Result != nil && n.Result.State == client.Failed && err == nil {
			err = printOutcome(out, remote.Outcome{Target: *n.Result, JID: n.JID})
		}
	}
	return errors.Join(err, out.Close())
}

func (s *session) rolloutEnded(r client.Rollout, err error) error {
	if err != nil {
		return err
	}
	words := "Rollout " + r.ID + " " + remote.Word(rolloutState(r))
	if r.State != client.Succeeded {
		return &optparse.Exit{Code: 1, Message: words}
	}
	_, err = fmt.Fprintln(s.stderr, words)
	return err
}
