package operate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

func jobApprovals() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "approvals [JID]",
		Short:   "List what awaits a second person, or show what one approval binds",
		Example: "  brine job approvals\n  brine job approvals " + exampleJID,
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		if len(args) == 1 {
			approval, err := s.master.Approval(ctx, args[0])
			if err != nil {
				return err
			}
			return s.show(approval, func(p *page) { describeApproval(p, approval) })
		}
		waiting, err := s.master.Approvals(ctx)
		if err != nil {
			return err
		}
		return s.show(waiting, func(p *page) {
			p.row("ID", "AGE", "USER", "FUNCTION", "TARGET", "NODES", "WHY")
			for _, a := range waiting {
				why := a.Risk
				if len(a.Findings) > 0 {
					why = clip(a.Findings[0].String(), 60)
				}
				p.row(a.ID, remote.Age(time.Since(a.Created)), a.User, clip(a.Calls[0].Function, 30), clip(a.Target, 30), a.Size, why)
			}
		})
	})
}

func describeApproval(p *page, a client.Approval) {
	p.row("Approval:", a.ID)
	if a.Subject != "" {
		p.row("For:", a.Subject)
	}
	p.row("State:", strings.TrimSuffix(string(a.State)+" by "+a.DecidedBy, " by "))
	if a.Reason != "" {
		p.row("Reason:", a.Reason)
	}
	p.row("User:", a.User)
	for _, call := range a.Calls {
		if args, _ := value.Packed(call.PackedArgs).Unpack(); value.Truthy(args) {
			call.Function += " " + value.Repr(args)
		}
		p.row("Runs:", call.Function)
	}
	p.row("Nodes:", fmt.Sprintf("%d: %s", a.Size, clip(strings.Join(a.Nodes, " "), 2000)))
	p.row("Revision:", a.Revision)
	describeRisk(p, a.Findings, a.Override)
	if a.State == client.AwaitingApproval {
		p.row("Expires:", a.Expires.Local().Format(time.DateTime+" MST"))
	}
}

func describeRisk(p *page, findings []client.Hazard, override string) {
	for _, finding := range findings {
		p.row("Risk:", finding.Risk+": "+finding.String())
	}
	if override != "" {
		p.row("Override:", override)
	}
}

func jobApprove() *cobra.Command {
	return deciding("approve", "Let another user's red job or rollout go ahead", (*client.Client).Approve)
}

func jobReject() *cobra.Command {
	return deciding("reject", "End a job or a rollout that awaits approval", (*client.Client).Reject)
}

func deciding(verb, about string, decide func(c *client.Client, ctx context.Context, id, reason string) (client.Approval, error)) *cobra.Command {
	var reason string
	c := onMaster(&cobra.Command{
		Use:     verb + " JID",
		Short:   about,
		Example: "  brine job " + verb + " " + exampleJID + " --reason 'change 4711'",
		Args:    oneJID,
	}, func(ctx context.Context, s *session, args []string) error {
		approval, err := decide(s.master.Client, ctx, args[0], reason)
		if err != nil {
			return err
		}
		return s.show(approval, func(p *page) { describeApproval(p, approval) })
	})
	c.Flags().StringVar(&reason, "reason", "", "A `TEXT` for the record and the audit log.")
	return c
}
