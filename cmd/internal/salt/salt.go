// Package salt is the salt command: it runs a function on nodes and prints their results.
// Start at [Main].
package salt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// Main runs the command and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return run(ctx, args, stdin, stdout, stderr)
}

// command is one call of salt.
type command struct {
	options
	master *connect.Master
	out    *output.Printer
	stderr io.Writer
	roster *rosterOptions // nil unless it is salt-ssh
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &command{stderr: stderr}
	return c.run(ctx, c.parser(), args, stdin, stdout)
}

func (c *command) run(ctx context.Context, p *optparse.Parser, args []string, stdin io.Reader, stdout io.Writer) int {
	stderr := c.stderr
	return p.Run(args, stdout, stderr, func(words []string) (err error) {
		if words, err = c.input.Words(words, stdin); err != nil {
			return err
		}
		if len(words) < 2 && !c.doc && !c.preview {
			fmt.Fprint(stdout, p.Help())
		}
		if words, err = c.complete(words); err != nil {
			return err
		}
		if err = c.checkCombination(); err != nil {
			return err
		}
		if c.master, err = c.connection.Open(stderr); err != nil {
			return err
		}
		defer c.master.Close()
		c.configure(c.master.Opts)
		if c.out, err = c.output.Printer(stdout, c.master.Opts); err != nil {
			return err
		}
		return errors.Join(c.execute(ctx, words), c.out.Close())
	})
}

func (c *command) execute(ctx context.Context, words []string) error {
	if c.roster != nil {
		return c.executeOnRoster(ctx, words)
	}
	if c.preview {
		c.showArguments(words[min(2, len(words)):])
		return c.showTargets(ctx, c.targeting.Selector(words[0]))
	}
	request, kwargs, err := c.request(words[0], words[1], words[2:])
	if err != nil {
		return err
	}
	c.warnOfTimes(words[2:])
	return c.send(ctx, request, kwargs)
}

// send runs a request as one job, or in batches.
func (c *command) send(ctx context.Context, request client.JobRequest, kwargs *value.Map) error {
	c.out.Filter(kwargs)
	if c.batch.given() || c.safeLimit > 1 {
		picked, err := c.match(ctx, request.Selector)
		if err != nil {
			refusal := remote.Refusal(ctx, c.master.Client, request.Selector, c.out, err)
			if c.batch.given() && !c.static && client.HasCode(err, client.CodeNoMatch) {
				c.out.Linef("No minions matched the target.") // Salt's batches say it twice
			}
			return refusal
		}
		if !c.batch.given() && len(picked.Matched) >= c.safeLimit {
			c.note("\nNOTICE: Too many minions targeted, switching to batch execution.")
			c.batch = c.safeSize
		}
		if c.batch.given() {
			return c.runBatches(ctx, request)
		}
	}
	return c.runJob(ctx, request)
}

func (c *command) runJob(ctx context.Context, request client.JobRequest) error {
	job, err := c.submit(ctx, request)
	if err != nil {
		return remote.Refusal(ctx, c.master.Client, request.Selector, c.out, err)
	}
	awaited := remote.Awaited(job)
	if c.async {
		c.out.Linef("Executed command with job ID: %s", job.JID)
		if c.nameSkipped(ctx, job); awaited != nil {
			fmt.Fprintln(c.stderr, awaited)
		}
		return nil
	} else if awaited != nil {
		return &optparse.Exit{Code: 1, Message: awaited.Error()}
	}
	f := c.follower(ctx, job.Size())
	defer f.Close()
	c.announce(job.JID)
	f.Follow(job.JID)
	r := c.newReport(request.Function)
	if err := f.Each(r.add); err != nil {
		return err
	}
	return r.finish()
}

// nameSkipped warns of the targets that a job which nobody follows will never reach.
func (c *command) nameSkipped(ctx context.Context, job client.Job) {
	skipped := job.Counts[client.Unreachable]
	if skipped == 0 || c.hideTimeout {
		return
	}
	full, err := c.master.Job(ctx, job.JID)
	if err != nil {
		c.warn("%d of the targets are not connected: see `brine job show %s`", skipped, job.JID)
	}
	for _, id := range slices.Sorted(maps.Keys(full.Targets)) {
		if target := full.Targets[id]; target.State == client.Unreachable {
			why, _ := remote.Outcome{Target: target, JID: job.JID}.Value()
			c.warn("%s: %s", id, why)
		}
	}
}

// submit starts a job. If it is interrupted, it says that the job may exist.
func (c *command) submit(ctx context.Context, request client.JobRequest) (client.Job, error) {
	job, err := c.master.SubmitJob(ctx, request)
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted before the master answered; `brine job list` shows whether the job started")
	}
	for _, notice := range job.Notices {
		c.warn("NOTICE: %s", notice)
	}
	return job, err
}

func (c *command) follower(ctx context.Context, expected int) *remote.Follower {
	f := remote.NewFollower(ctx, c.master.Client, c.master.Patience(c.timeout), c.out, c.stderr)
	f.Expected = expected
	return f
}

func (c *command) announce(jid string) {
	if title := "Executing job with jid " + jid; c.verbose {
		c.note("%s\n%s\n", title, strings.Repeat("-", len(title)))
	} else if c.showJID {
		c.note("jid: %s", jid)
	}
}

// note prints a remark among the results, or aside if they are to be one document.
func (c *command) note(format string, args ...any) {
	if c.static {
		c.warn(format, args...)
	} else {
		c.out.Linef(format, args...)
	}
}

func (c *command) warn(format string, args ...any) {
	fmt.Fprintln(c.stderr, outputter.Plain(fmt.Sprintf(format, args...)))
}

// match lists the nodes that a selector picks; none is an error.
func (c *command) match(ctx context.Context, selector client.Selector) (client.Preview, error) {
	preview, err := remote.Match(ctx, c.master.Client, selector)
	if len(preview.Undecided) > 0 {
		c.warn("Left out because their grains or pillar are not known: %s", strings.Join(preview.Undecided, " "))
	}
	return preview, err
}

func (c *command) showTargets(ctx context.Context, selector client.Selector) error {
	picked, err := c.match(ctx, selector)
	if len(picked.Matched) > 0 && len(picked.Strangers) > 0 {
		c.warn("Left out because they have no accepted key: %s", strings.Join(picked.Strangers, " "))
	}
	if client.HasCode(err, client.CodeNoMatch) || client.HasCode(err, client.CodeInvalid) {
		err = remote.NoReturn(selector, err)
	} else if err != nil {
		return err
	}
	return errors.Join(err, c.out.Print(value.From(picked.Matched), "", 0))
}
