package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/master/client"
)

// Trace makes `brine trace`.
func Trace() *cobra.Command {
	timeout := 10 * time.Second
	c := onMaster(&cobra.Command{
		Use:     "trace NODE",
		Short:   "Follow the way to a node, hop by hop",
		Long:    "Follow the way to a node, hop by hop, and send it test.ping. The exit code is 1 if the way is broken.",
		Example: "  brine trace web1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		ctx, cancel := context.WithTimeout(ctx, timeout+masterPatience)
		defer cancel()
		trace, err := s.master.Trace(ctx, client.TraceRequest{Node: args[0], TimeoutSeconds: timeout.Seconds()})
		if lost, ok := errors.AsType[*client.UnreachableError](err); ok {
			trace = client.Trace{Node: args[0], Hops: []client.Hop{
				{Role: "master", Name: lost.URL, State: client.HopBroken, Problem: lost.Err.Error() + ": " + lost.Cure},
				{Role: "node", Name: args[0], State: client.HopUnknown},
			}}
		} else if err != nil {
			return err
		}
		if err := s.show(trace, func(p *page) { describeTrace(p, trace) }); err != nil || trace.Reached {
			return err
		}
		return &optparse.Exit{Code: 1}
	})
	c.Flags().Func("timeout", "Wait this `DURATION` for the node, up to 1m (default 10s).", duration.Into(&timeout))
	return c
}

func describeTrace(p *page, trace client.Trace) {
	p.row("HOP", "NAME", "STATE", "BY", "ROUND TRIP")
	for _, hop := range trace.Hops {
		roundTrip := "-"
		if hop.State == client.HopOK && hop.Transport != "" {
			roundTrip = fmt.Sprintf("%.1f ms from %s", hop.RoundTripMS, cmp.Or(hop.From, "here"))
		}
		p.row(hop.Role, cmp.Or(hop.Name, "-"), hop.State, cmp.Or(hop.Transport, "-"), roundTrip)
	}
	for _, hop := range trace.Hops {
		if hop.State != client.HopBroken {
			continue
		}
		p.row()
		p.row(fmt.Sprintf("The way breaks at %s: %s", cmp.Or(hop.Name, "the "+hop.Role), hop.Problem))
		if !hop.LastHeard.IsZero() {
			p.row("Last heard from: " + remote.Moment(hop.LastHeard, time.Now()))
		}
	}
}
