// Package saltrun is the salt-run command: it calls a runner on the masters.
// Start at [Main].
package saltrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// command is one call of salt-run.
type command struct {
	connection        connect.Flags
	output            output.Flags
	input             optparse.Input
	doc, quiet, async bool
	timeout           int

	master *connect.Master
	out    *output.Printer
	stderr io.Writer
}

// Main runs the command and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &command{stderr: stderr}
	return c.parser().Run(args, stdout, stderr, func(words []string) (err error) {
		switch words, err = c.input.Words(words, stdin); {
		case err != nil:
			return err
		case c.doc && len(words) > 1:
			return optparse.Usagef("You can only get documentation for one method at one time")
		case !c.doc && len(words) == 0:
			return optparse.Usagef("name a runner; `salt-run -d` lists them")
		}
		if c.master, err = c.connection.Open(stderr); err != nil {
			return err
		}
		defer c.master.Close()
		if c.out, err = c.output.Printer(stdout, c.master.Opts); err != nil {
			return err
		}
		return errors.Join(c.execute(context.Background(), words), c.out.Close())
	})
}

func (c *command) parser() *optparse.Parser {
	p := &optparse.Parser{
		Name:    "salt-run",
		Usage:   "[options] <function> [arguments]",
		About:   "Call a runner: a function of the masters, not of the nodes.",
		Example: "  salt-run manage.status\n  salt-run jobs.list_jobs search_function='state.*'\n  salt-run -d jobs",
	}
	p.Bool(&c.doc, "-d --doc --documentation", "Show the documentation of all runners, or of a module or function.")
	p.Int(&c.timeout, "-t --timeout SECONDS", "How long a runner's jobs wait for a silent node (default 5).")
	p.Bool(&c.quiet, "--quiet", "Do not print the result.")
	p.Bool(new(bool), "--skip-grains", "Always so: runners collect no grains.")
	c.input.Declare(p)
	p.Bool(&c.async, "--async", "Start the runner and say its job id, without waiting for it.")
	p.Refuse("--jid JID", "the masters choose job ids; --async shows it")
	p.Refuse("--enable-profiling --profiling-path", "there is no Python to profile")
	c.output.Declare(p)
	c.connection.Declare(p)
	return p
}

func (c *command) execute(ctx context.Context, words []string) error {
	if c.doc {
		return c.printDocs(ctx, strings.Join(words, ""))
	}
	args, kwargs := saltargs.Parse(words[1:], c.input.NoParse...)
	if words[0] == eventRunner {
		return c.printEvents(ctx, args, kwargs)
	}
	data, result, err := c.call(ctx, words[0], saltargs.Join(args, kwargs))
	if err == nil && result.Pending {
		_, err = fmt.Fprintf(c.stderr, "The runner goes on under the tag %s; `salt-run jobs.lookup_jid %s` shows its result.\n", result.Tag, result.JID)
	} else if err == nil && !c.quiet {
		for line := range strings.Lines(result.Printed) {
			c.out.Linef("%s", remote.Word(strings.TrimSuffix(line, "\n")))
		}
		err = c.out.Print(data, result.Out, 0)
	}
	if err == nil && result.Retcode != 0 {
		err = &optparse.Exit{Code: min(max(result.Retcode, 1), 255)}
	}
	return err
}

func (c *command) call(ctx context.Context, function string, args []any) (data any, result client.RunnerResult, err error) {
	packed, err := value.Pack(value.NewList(args...))
	if err != nil {
		return nil, result, fmt.Errorf("encode the arguments: %w", err)
	}
	request := client.RunnerRequest{Call: client.Call{Function: function, PackedArgs: packed}, TimeoutSeconds: c.timeout, Async: c.async && !c.doc}
	if result, err = c.master.CallRunner(ctx, request); err != nil {
		return nil, result, err
	}
	data, err = value.Packed(result.PackedReturn).Unpack()
	return data, result, err
}

// printDocs shows the runners that topic names: a function, a module, a glob, or if empty all.
func (c *command) printDocs(ctx context.Context, topic string) error {
	data, _, err := c.call(ctx, "doc.runner", nil)
	if err != nil {
		return err
	}
	given, _ := data.(*value.Map)
	docs := map[string]string{eventRunner: c.eventFunc().Help()}
	for name, doc := range given.All() {
		docs[value.Str(name)] = value.Str(doc)
	}
	names, found := slices.Sorted(maps.Keys(docs)), false
	for _, name := range names {
		if topic == "" || glob.Match(topic, name) || strings.HasPrefix(name, strings.TrimSuffix(topic, ".")+".") {
			c.out.Linef("%s:\n%s\n", name, strings.TrimRight(docs[name], "\n "))
			found = true
		}
	}
	if !found {
		return fmt.Errorf("there is no runner named '%s'%s", topic, suggest.Or(topic, names, "`salt-run -d` lists them"))
	}
	return nil
}
