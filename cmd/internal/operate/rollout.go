package operate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/master/client"
)

// Rollout makes `brine rollout` and its commands.
func Rollout() *cobra.Command {
	return group("rollout", "Run a job in waves, and follow or steer it", rolloutStart(), rolloutList(), rolloutShow(), rolloutWatch(),
		rolloutSteer("pause", "Start no more nodes for now"),
		rolloutSteer("resume", "Go on with a rollout that was paused"),
		rolloutSteer("abort", "Start no more jobs at all; those that have been sent run on"))
}

func oneRollout(c *cobra.Command, args []string) error {
	if len(args) != 1 || strings.Trim(args[0], ".") == "" {
		return optparse.Usagef("%s takes one rollout's id; `brine rollout list` shows them", c.Name())
	}
	return nil
}

func rolloutStart() *cobra.Command {
	var w spread
	c := onMaster(&cobra.Command{
		Use:   "start TARGET FUNCTION [ARGUMENT...]",
		Short: "Run a function in waves",
		Long:  "Run a function in waves. The masters drive them, so they outlive this command; Ctrl-C pauses them.",
		Example: "  brine rollout start 'web*' state.apply nginx --canary 1 --size 25% --health 'service.status nginx'\n" +
			"  brine rollout start -T group shops state.apply --per-site 1 --max-failures 5%",
		Args: cobra.MinimumNArgs(2),
	}, func(ctx context.Context, s *session, args []string) error {
		call, err := callOfWords(args[1:])
		if err != nil {
			return err
		}
		return w.start(ctx, s, client.RolloutRequest{JobRequest: client.JobRequest{Selector: w.selector(args[0]), Call: call}})
	})
	w.declare(c)
	w.declareChecks(c)
	return c
}

func rolloutList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "list", Short: "List rollouts, newest first", Example: "  brine rollout list", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		list, err := s.master.Rollouts(ctx)
		if err != nil {
			return err
		}
		return s.show(list, func(p *page) {
			p.row("ROLLOUT", "AGE", "USER", "FUNCTION", "TARGET", "STATE", "NODES")
			for _, r := range list {
				p.row(r.ID, remote.Age(time.Since(r.Created)), r.User, clip(r.Function, 30), clip(r.Target, 30), r.State, counts(client.Job{Counts: r.Counts}))
			}
		})
	})
}

func rolloutState(r client.Rollout) string {
	return strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", r.State, counts(client.Job{Counts: r.Counts}), r.Reason), ": ")
}

func rolloutShow() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "show ID", Short: "Show a rollout, and where each of its nodes stands", Example: "  brine rollout show " + exampleJID, Args: oneRollout,
	}, func(ctx context.Context, s *session, args []string) error {
		r, err := s.master.Rollout(ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(r, func(p *page) {
			p.row("Rollout:", r.ID)
			p.row("State:", rolloutState(r))
			p.row("Function:", r.Function)
			p.row("Target:", clip(r.Target, 200)+" ("+r.TargetType+")")
			p.row("User:", r.User)
			p.row("Created:", remote.Moment(r.Created, time.Now()))
			p.row("Revision:", r.Revision)
			p.row()
			p.row("NODE", "SITE", "WAVE", "JOB", "STATE")
			for _, n := range r.Nodes {
				p.row(n.ID, n.Site, strings.TrimPrefix(fmt.Sprint(n.Wave), "0"), n.JID, nodeState(n))
			}
		})
	})
}

func nodeState(n client.RolloutNode) string {
	state := string(n.State)
	if n.Stage != "" && n.Stage != "run" {
		state += " at " + n.Stage
	}
	return strings.TrimSuffix(state+": "+n.Reason, ": ")
}

func rolloutWatch() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "watch ID",
		Short:   "Print a rollout's progress, until it ends",
		Long:    "Print a rollout's progress, until it ends. The exit code is 1 unless every node succeeded.",
		Example: "  brine rollout watch " + exampleJID,
		Args:    oneRollout,
	}, func(ctx context.Context, s *session, args []string) error {
		return s.rolloutEnded(remote.FollowRollout(ctx, s.master.Client, args[0], s.stderr, s.printProgress))
	})
}

func rolloutSteer(action, about string) *cobra.Command {
	return onMaster(&cobra.Command{
		Use: action + " ID", Short: about, Example: "  brine rollout " + action + " " + exampleJID, Args: oneRollout,
	}, func(ctx context.Context, s *session, args []string) error {
		r, err := s.master.SteerRollout(ctx, args[0], action)
		if err != nil {
			return err
		}
		return s.show(r, func(p *page) { p.row("Rollout " + r.ID + ": " + rolloutState(r)) })
	})
}
