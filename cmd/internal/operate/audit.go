package operate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/master/client"
)

// Audit makes `brine audit`.
func Audit() *cobra.Command {
	var q client.AuditQuery
	c := &cobra.Command{
		Use:   "audit",
		Short: "Print who did what, and what was refused",
		Long: "Print the audit log, oldest first, an entry a line. --verify checks its chain of hashes on this\n" +
			"machine, and prints the newest. Keep that elsewhere: --verify --hash shows later that nothing\nup to it was rewritten.",
		Example: "  brine audit --since 24h --action 'job.*'\n  brine audit --refused --limit 20 --json\n  brine audit --verify",
		Args:    cobra.NoArgs,
	}
	flags := c.Flags()
	flags.StringVar(&q.User, "user", "", "Only what this `USER` did; it may be a glob.")
	flags.StringVar(&q.Action, "action", "", "Only actions that match this `GLOB`, such as 'key.*'.")
	flags.StringVar(&q.Object, "object", "", "Only actions on a name or id that matches this `GLOB`.")
	flags.BoolVar(&q.Refused, "refused", false, "Only refusals.")
	flags.IntVar(&q.Limit, "limit", 0, "Only this `NUMBER` of the newest.")
	flags.Func("since", "Only from this `TIME` on: 2027-01-31, 2027-01-31T08:00:00Z, or 2h for that long ago.", momentInto(&q.Since))
	flags.Func("until", "Only before this `TIME`.", momentInto(&q.Until))
	verify := flags.Bool("verify", false, "Check that no entry was changed or taken out.")
	anchor := flags.String("hash", "", "With --verify: a `HASH` that it printed before, which must still be in the chain.")
	return onMaster(c, func(ctx context.Context, s *session, _ []string) error {
		switch {
		case *verify && q != client.AuditQuery{}:
			return optparse.Usagef("--verify checks the whole log, and takes no filter")
		case *verify:
			return s.verifyAudit(ctx, *anchor)
		case *anchor != "":
			return optparse.Usagef("--hash goes with --verify")
		}
		for entry, err := range s.master.Audit(ctx, q) {
			if err == nil {
				err = s.printAudited(entry)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func momentInto(at *time.Time) func(string) error {
	return func(text string) (err error) {
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if *at, err = time.ParseInLocation(layout, text, time.Local); err == nil {
				return nil
			}
		}
		ago, err := duration.Parse(text)
		if err != nil {
			return errors.New("give a time such as 2027-01-31 or 2027-01-31T08:00:00Z, or how long ago, such as 2h")
		}
		*at = time.Now().Add(-ago)
		return nil
	}
}

func (s *session) printAudited(e client.AuditEntry) error {
	if s.json {
		return s.encoder().Encode(e)
	}
	cells := []string{fmt.Sprint(e.Seq), e.Time.Local().Format(time.DateTime), e.User, e.Action, e.Object}
	if e.Refusal != "" {
		cells = append(cells, "REFUSED: "+e.Refusal)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Detail)) {
		cells = append(cells, name+"="+e.Detail[name])
	}
	for i, cell := range cells {
		cells[i] = remote.Word(cell)
	}
	_, err := fmt.Fprintln(s.stdout, strings.Join(cells, "\t"))
	return err
}

func (s *session) verifyAudit(ctx context.Context, anchor string) error {
	var first, last client.AuditEntry
	anchored := anchor == ""
	for entry, err := range s.master.Audit(ctx, client.AuditQuery{}) {
		if err == nil {
			err = entry.Follows(last)
		}
		if err != nil {
			return err
		}
		if first.Seq == 0 {
			first = entry
		}
		last, anchored = entry, anchored || entry.Hash == anchor || entry.Prev == anchor
	}
	if !anchored {
		return fmt.Errorf("none of entries %d to %d has the hash %s: the log was rewritten or restored, or that entry is past retention", first.Seq, last.Seq, anchor)
	}
	return s.show(map[string]any{"first": first.Seq, "last": last.Seq, "hash": last.Hash}, func(p *page) {
		if last.Seq == 0 {
			p.row("The audit log is empty.")
		} else {
			p.row(fmt.Sprintf("Entries %d to %d are intact. The newest has the hash %s", first.Seq, last.Seq, last.Hash))
		}
	})
}
