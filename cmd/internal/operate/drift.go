package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/master/client"
)

// exitDrift tells a script that some node differs.
const exitDrift = 3

// Drift makes `brine drift` and its command.
func Drift() *cobra.Command {
	var a aim
	c := onMaster(&cobra.Command{
		Use:   "drift [TARGET]",
		Short: "Report which nodes differ from their states, in what, and since when",
		Long: "Report which nodes differ from their states, in what, and since when. The report is made from\n" +
			"scheduled previews, and from any `salt TARGET state.apply test=True`. The exit code is 3 if a node differs.",
		Example: "  brine drift\n  brine drift 'web*' --json",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		report, err := s.master.Drift(ctx)
		if err == nil && len(args) > 0 {
			var picked client.Preview
			picked, err = remote.Match(ctx, s.master.Client, a.selector(args[0]))
			other := func(id string) bool { _, found := slices.BinarySearch(picked.Matched, id); return !found }
			report.Nodes = slices.DeleteFunc(report.Nodes, func(d client.Drift) bool { return other(d.ID) })
			report.Unchecked = slices.DeleteFunc(report.Unchecked, other)
		}
		if err == nil {
			err = s.show(report, func(p *page) { describeDrift(p, report) })
		}
		if err == nil && drifted(report) > 0 {
			return &optparse.Exit{Code: exitDrift}
		}
		return err
	})
	a.declare(c)
	c.AddCommand(driftEnforce())
	return c
}

func drifted(report client.DriftReport) (n int) {
	for _, d := range report.Nodes {
		n += min(len(d.Differences), 1)
	}
	return n
}

func describeDrift(p *page, report client.DriftReport) {
	if drifted(report) > 0 {
		p.row("NODE", "SINCE", "CHECKED", "STATE", "WHAT")
	}
	for _, d := range report.Nodes {
		for _, s := range d.Differences {
			what, _, _ := strings.Cut(s.Comment, "\n")
			if s.Failed {
				what = "fails: " + what
			}
			p.row(d.ID, remote.Age(time.Since(s.Since)), remote.Age(time.Since(d.Checked)), clip(strings.TrimSpace(cmp.Or(s.State, s.Preview)+" "+s.Function), 50), clip(what, 100))
		}
		if d.Omitted > 0 {
			p.row(d.ID, "", "", fmt.Sprintf("and %d more", d.Omitted), "")
		}
	}
	p.row(fmt.Sprintf("%d differ, %d do not, %d have had no preview.", drifted(report), len(report.Nodes)-drifted(report), len(report.Unchecked)))
}

func driftEnforce() *cobra.Command {
	var w spread
	c := onMaster(&cobra.Command{
		Use:     "enforce TARGET",
		Short:   "Apply what was previewed, in waves, on the nodes that differ",
		Example: "  brine drift enforce '*' --canary 1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		started, err := s.master.EnforceDrift(ctx, client.EnforceRequest{Selector: w.selector(args[0]), Plan: w.plan})
		if err == nil && len(started) == 0 {
			fmt.Fprintln(s.stderr, "None of those nodes is known to differ.")
		}
		for _, r := range started {
			if err == nil {
				err = s.steward(ctx, r, w.async)
			} else {
				fmt.Fprintf(s.stderr, "Rollout %s goes on: see `brine rollout show %[1]s`\n", r.ID)
			}
		}
		return err
	})
	w.declare(c)
	return c
}
