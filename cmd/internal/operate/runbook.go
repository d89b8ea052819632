package operate

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/master/client"
)

// Runbook makes `brine runbook` and its commands.
func Runbook() *cobra.Command {
	var request client.RunbookRequest
	var async bool
	run := onMaster(&cobra.Command{
		Use:     "run NAME [FIELD=VALUE...]",
		Short:   "Fill in a runbook's form, and run it",
		Long:    "Fill in a runbook's form, and run it. `brine get runbook NAME` shows the fields.",
		Example: "  brine runbook run restart service=nginx --node web1",
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		request.Values = map[string]any{}
		for _, word := range args[1:] {
			name, text, ok := strings.Cut(word, "=")
			if request.Values[name] = text; !ok {
				return optparse.Usagef("'%s' is not of the form FIELD=VALUE", word)
			}
		}
		started, err := s.master.RunRunbook(ctx, args[0], request)
		switch {
		case err != nil:
			return err
		case started.Rollout != nil:
			return s.steward(ctx, *started.Rollout, async)
		case async:
			return s.show(started.Job, func(p *page) { p.row(started.Job.JID) })
		case started.Job.State == client.AwaitingApproval:
			return &optparse.Exit{Code: 1, Message: remote.Awaited(*started.Job).Error()}
		}
		return s.watchJob(ctx, started.Job.JID)
	})
	run.Flags().StringArrayVar(&request.Nodes, "node", nil, "Run only on this `NODE`. May be repeated.")
	run.Flags().BoolVar(&async, "async", false, "Print the id of the job or rollout, and do not follow it.")
	return group("runbook", "List and run runbooks: functions with a form", kindList("runbook"), run)
}

// Enrollment makes `brine enrollment` and its commands.
func Enrollment() *cobra.Command {
	return group("enrollment", "Get the first-boot script by which machines join", kindList("enrollment"), enrollmentScript(), onMaster(&cobra.Command{
		Use: "rotate NAME", Short: "Revoke an enrollment's token; the next script has a new one", Example: "  brine enrollment rotate web", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		if err := s.master.RotateEnrollment(ctx, args[0]); err != nil {
			return err
		}
		return s.show(map[string]string{"rotated": args[0]}, func(p *page) { p.row("The token of " + args[0] + " is revoked.") })
	}))
}

func enrollmentScript() *cobra.Command {
	var format string
	c := onMaster(&cobra.Command{
		Use:     "script NAME",
		Short:   "Print an enrollment's script, which holds its token",
		Example: "  brine enrollment script web --format cloud-init >user-data",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		script, err := s.master.EnrollmentScript(ctx, args[0], format)
		if err != nil {
			return err
		} else if s.json {
			return s.show(script, nil)
		}
		fmt.Fprintf(s.stderr, "While the enrollment is on, its token lets in %d more machines until %s.\n",
			max(0, script.MaxNodes-script.Joined), script.Expires.Local().Format(time.DateTime+" MST"))
		_, err = io.WriteString(s.stdout, script.Script)
		return err
	})
	c.Flags().StringVar(&format, "format", client.FormatShell, "The script's `FORMAT`: shell, powershell or cloud-init.")
	return c
}
