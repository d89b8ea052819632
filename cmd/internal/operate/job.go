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
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

const (
	exampleJID = "20260314092653589793"
	maxPage    = 1000 // jobs in one answer of the API
)

// Job makes `brine job` and its commands.
func Job() *cobra.Command {
	return group("job", "List, inspect, follow, cancel and approve jobs", jobList(), jobShow(), jobWatch(), jobCancel(), jobApprovals(), jobApprove(), jobReject())
}

// oneJID catches a script's unset variable, which would make another route of the API.
func oneJID(c *cobra.Command, args []string) error {
	if len(args) != 1 || strings.Trim(args[0], ".") == "" {
		return optparse.Usagef("%s takes one job id; `brine job list` shows them", c.Name())
	}
	return nil
}

func jobList() *cobra.Command {
	var query client.JobQuery
	c := onMaster(&cobra.Command{
		Use:     "list",
		Short:   "List jobs, newest first",
		Example: "  brine job list\n  brine job list --function 'state.*' --state failed",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		if !slices.Contains([]client.State{"", client.Running, client.Succeeded, client.Failed, client.Cancelled, client.AwaitingApproval, client.Rejected}, query.State) {
			return optparse.Usagef("--state takes running, succeeded, failed, cancelled, awaiting-approval or rejected, not '%s'", query.State)
		}
		if query.Limit < 1 || query.Limit > maxPage {
			return optparse.Usagef("--limit takes 1 to %d; use --before for the next page", maxPage)
		}
		jobs, err := s.master.Jobs(ctx, query)
		if err != nil {
			return err
		}
		return s.show(orEmpty(jobs), func(p *page) {
			p.row("JOB", "AGE", "USER", "FUNCTION", "TARGET", "STATE", "NODES")
			for _, job := range jobs {
				p.row(job.JID, remote.Age(time.Since(job.Created)), job.User, clip(job.Function, 30), clip(job.Target, 30), jobState(job), counts(job))
			}
			if len(jobs) == query.Limit {
				p.row("For older jobs, add: --before " + jobs[len(jobs)-1].JID)
			}
		})
	})
	c.Flags().IntVar(&query.Limit, "limit", 50, "List at most this `NUMBER`.")
	c.Flags().BoolVar(&query.Calls, "calls", false, "Also list the calls of runners and wheel functions.")
	c.Flags().StringVar(&query.Before, "before", "", "List only jobs older than this `JID`.")
	c.Flags().StringVar(&query.Function, "function", "", "List only jobs whose function matches this `GLOB`.")
	c.Flags().StringVar((*string)(&query.State), "state", "", "List only jobs in this `STATE`: running, succeeded, failed, cancelled, awaiting-approval or rejected.")
	return c
}

func jobShow() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "show JID",
		Short:   "Show a job, where each of its nodes stands, and their results",
		Example: "  brine job show " + exampleJID + "\n  brine job show " + exampleJID + " --json | jq .targets.web1.return",
		Args:    oneJID,
	}, func(ctx context.Context, s *session, args []string) error {
		job, err := s.master.Job(ctx, args[0])
		if err != nil {
			return err
		}
		if err := s.show(job, func(p *page) { describeJob(p, job) }); err != nil || s.json {
			return err
		}
		out, err := new(output.Flags).Printer(s.stdout, s.master.Opts)
		if err != nil {
			return err
		}
		for _, id := range slices.Sorted(maps.Keys(job.Targets)) {
			if target := job.Targets[id]; target.State.Returned() && err == nil {
				out.Linef("")
				err = printOutcome(out, remote.Outcome{Target: target, JID: job.JID})
			}
		}
		return errors.Join(err, out.Close())
	})
}

func printOutcome(out *output.Printer, outcome remote.Outcome) error {
	data, outputter := outcome.Value()
	return out.Print(value.MapOf(outcome.ID, data), outputter, outcome.Code())
}

func describeJob(p *page, job client.Job) {
	now := time.Now()
	p.row("Job:", job.JID)
	p.row("State:", jobState(job)+" ("+counts(job)+")")
	p.row("Function:", job.Function)
	if args, _ := value.Packed(job.PackedArgs).Unpack(); value.Truthy(args) {
		p.row("Arguments:", clip(value.Repr(args), 400))
	}
	p.row("Target:", job.Target+" ("+job.TargetType+")")
	p.row("User:", job.User+" (from "+job.Origin+")")
	p.row("Created:", remote.Moment(job.Created, now))
	if job.Counts[client.Queued] > 0 && !job.Expires.IsZero() {
		p.row("Expires:", job.Expires.Local().Format(time.DateTime+" MST"))
	}
	if job.Revision != "" {
		p.row("Revision:", job.Revision)
	}
	describeRisk(p, job.Findings, job.Override)
	if job.Approval != "" {
		p.row("Approval:", "see `brine job approvals "+job.Approval+"`")
	}
	p.row()
	p.row("NODE", "SITE", "SINCE", "STATE")
	for _, id := range slices.Sorted(maps.Keys(job.Targets)) {
		target := job.Targets[id]
		state := string(target.State)
		if (remote.Outcome{Target: target}).Disconnected() {
			state += ", last seen: " + remote.LastSeen(target.LastSeen, now)
		} else if target.Retcode != 0 {
			state += fmt.Sprint(", retcode ", target.Retcode)
		} else if target.Reason != "" {
			state += ": " + target.Reason
		}
		p.row(id, target.Site, remote.Age(now.Sub(target.Updated)), state)
	}
}

func jobWatch() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "watch JID",
		Short:   "Print a job's results as they come, until it ends",
		Long:    "Print a job's results as they come, until it ends. With --json, print a line whenever a\nnode's state changes. The exit code is 1 unless every node succeeded.",
		Example: "  brine job watch " + exampleJID,
		Args:    oneJID,
	}, func(ctx context.Context, s *session, args []string) error { return s.watchJob(ctx, args[0]) })
}

func (s *session) watchJob(ctx context.Context, jid string) error {
	watch := s.watchResults
	if s.json {
		watch = s.watchChanges
	}
	failed, err := watch(ctx, jid)
	if err == nil && failed > 0 {
		err = fmt.Errorf("the job did not succeed on %d of its nodes: see `brine job show %s`", failed, jid)
	}
	return err
}

func (s *session) watchChanges(ctx context.Context, jid string) (failed int, err error) {
	encoder, unsuccessful := s.encoder(), map[string]bool{}
	for target, err := range s.master.WatchJob(ctx, jid, 0) {
		if err == nil {
			err = encoder.Encode(target)
		}
		if err != nil {
			return 0, err
		}
		if unsuccessful[target.ID] = true; target.State == client.Succeeded {
			delete(unsuccessful, target.ID)
		}
	}
	return len(unsuccessful), nil
}

func (s *session) watchResults(ctx context.Context, jid string) (failed int, err error) {
	job, err := s.master.Job(ctx, jid)
	if err != nil {
		return 0, err
	}
	out, err := new(output.Flags).Printer(s.stdout, s.master.Opts)
	if err != nil {
		return 0, err
	}
	f := remote.NewFollower(ctx, s.master.Client, 0, out, s.stderr)
	defer f.Close()
	f.Expected = job.Size()
	f.Follow(jid)
	err = f.Each(func(outcome remote.Outcome) error {
		failed += min(outcome.Code(), 1)
		return printOutcome(out, outcome)
	})
	return failed, errors.Join(err, out.Close())
}

func jobCancel() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "cancel JID",
		Short:   "Withdraw a job from the nodes that have not been sent it",
		Example: "  brine job cancel " + exampleJID,
		Args:    oneJID,
	}, func(ctx context.Context, s *session, args []string) error {
		job, err := s.master.CancelJob(ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(job, func(p *page) {
			p.row(fmt.Sprintf("Job %s: %s (%s).", job.JID, jobState(job), counts(job)))
			if job.Cancelling {
				p.row("The cancellation is pending until each site confirms it. See: brine job watch " + job.JID)
			}
			if job.Counts[client.Sent]+job.Counts[client.Running] > 0 {
				p.row("Nodes that have the job carry on. To stop them: salt TARGET saltutil.kill_job " + job.JID)
			}
		})
	})
}

func jobState(job client.Job) string {
	if job.Cancelling {
		return "cancelling"
	}
	return string(job.State)
}

func counts(job client.Job) string {
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(job.Counts)) {
		if n := job.Counts[state]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	return strings.Join(parts, ", ")
}

func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-3]) + "..."
	}
	return text
}
