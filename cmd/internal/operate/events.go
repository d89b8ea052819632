package operate

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// Events makes `brine events`.
func Events() *cobra.Command {
	var follow bool
	var since int64
	c := &cobra.Command{
		Use:     "events [TAG-GLOB]",
		Short:   "Print the event log, or follow it",
		Long:    "Print the stored events, oldest first, one a line. Each starts with its cursor, from which\n--since carries on without a gap. --follow alone prints only new events.",
		Example: "  brine events 'salt/key'\n  brine events --follow --since 4120 --json 'salt/job/*'",
		Args:    cobra.MaximumNArgs(1),
	}
	c.Flags().BoolVarP(&follow, "follow", "f", false, "Wait for more events.")
	c.Flags().Int64Var(&since, "since", 0, "Start after this `CURSOR`; 0 is before the oldest event kept.")
	return onMaster(c, func(ctx context.Context, s *session, args []string) error {
		if since < 0 {
			return optparse.Usagef("--since takes the cursor of an event, or 0")
		}
		events := s.master.Events(ctx, since, false)
		if follow {
			if !c.Flags().Changed("since") {
				since = client.LatestCursor
			}
			events = remote.FollowEvents(ctx, s.master.Client, since)
		}
		for event, err := range events {
			if err == nil && (len(args) == 0 || glob.Match(args[0], event.Tag)) {
				err = s.printEvent(event)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *session) printEvent(event client.Event) error {
	if s.json {
		return s.encoder().Encode(event)
	}
	data, err := value.Packed(event.PackedData).Unpack()
	text := ""
	if err == nil {
		text, err = outputter.Format("json", data, outputter.Options{Indent: new(-1)})
	}
	if err != nil {
		text = "(" + err.Error() + ")"
	}
	_, err = fmt.Fprintf(s.stdout, "%d\t%s\t%s\t%s\n", event.Cursor, event.Time.Local().Format(time.DateTime), remote.Word(event.Tag), remote.Word(text))
	return err
}
