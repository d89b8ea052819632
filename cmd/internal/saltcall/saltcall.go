// Package saltcall is salt-call: it runs one function on this host, and prints
// the result. Both brine and brine-agent offer it, each as a [Tool] with what
// that program can do.
package saltcall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/local"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/saltlog"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// exitUnknown is Salt's exit code for a function that does not exist.
const exitUnknown = 255

// Tool is salt-call. The zero Tool renders and looks up, without a master.
type Tool struct {
	// Functions are offered besides those of [local.Table].
	Functions func() []*funcs.Func
	// Connect, if set, serves a call that is not masterless: it gives node the
	// files, pillar and mine of its master, and gives up after patience.
	Connect func(ctx context.Context, node *funcs.Node, conf *saltconf.Minion, patience time.Duration) (Master, error)
}

// Master is a call's connection to its master.
type Master interface {
	// Report records a finished call, in the shape that --metadata prints.
	Report(ctx context.Context, call *value.Map) error
	Close() error
}

// Main runs salt-call and returns its exit code.
func (t Tool) Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &call{Tool: t, stdout: stdout, stderr: stderr}
	parser := c.declare()
	return parser.Run(args, stdout, stderr, func(words []string) (err error) {
		if words, err = c.input.Words(words, stdin); err != nil {
			return err
		}
		if err := c.applySaltfile(parser); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process at once
		return c.run(ctx, words)
	})
}

// call is one run of the tool.
type call struct {
	Tool
	flags
	stdout, stderr io.Writer

	conf    *saltconf.Minion
	log     *slog.Logger
	printer *output.Printer
}

func (c *call) run(ctx context.Context, words []string) (err error) {
	if err := c.check(words); err != nil {
		return err
	}
	table := local.Table()
	if c.Functions != nil {
		table = table.With(c.Functions())
	}
	if c.doc {
		return c.document(table, strings.Join(words, ""))
	}
	if c.conf, err = c.readConfig(); err != nil {
		return err
	}
	var closeLog func()
	if c.log, closeLog, err = saltlog.Open(&c.conf.Config, c.conf.Paths, c.stderr, false); err != nil {
		return err
	}
	defer closeLog()
	if c.printer, err = c.output.Printer(c.stdout, c.conf.Opts); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.printer.Close()) }()
	node, err := local.Host(ctx, c.conf, table, c.log)
	if err != nil {
		return err
	}
	if c.grains {
		return c.printer.Print(value.MapOf("local", node.Grains), "", 0)
	}
	extension.Attach(node.NewCall(ctx))
	if _, ok := node.Table.Lookup(words[0]); !ok {
		return unknown(node.Table, words[0])
	}
	return c.execute(ctx, node, words[0], words[1:])
}

func (c *call) document(table *funcs.Table, prefix string) error {
	var text strings.Builder
	for _, name := range table.Names() {
		if f, _ := table.Lookup(name); strings.HasPrefix(name, prefix) {
			fmt.Fprintf(&text, "%s:\n%s\n", name, f.Help())
		}
	}
	if text.Len() == 0 {
		return unknown(table, prefix)
	}
	_, err := io.WriteString(c.stdout, text.String())
	return err
}

func unknown(table *funcs.Table, name string) error {
	message := (&funcs.UnknownError{Name: name}).Error()
	if near := suggest.Closest(name, table.Names()); near != "" {
		message += " Did you mean '" + near + "'?"
	}
	return &optparse.Exit{Code: exitUnknown, Message: message + "\nhint: `salt-call --local sys.list_functions` lists what this program can run"}
}

// attach gives the node its files and pillar. The master is nil if there is none.
func (c *call) attach(ctx context.Context, node *funcs.Node) (Master, error) {
	switch {
	case isMasterless(c.conf):
		return nil, local.Masterless(ctx, node, c.conf)
	case c.Connect == nil:
		return nil, errors.New("this salt-call cannot reach a master: add --local, or use the salt-call of brine-agent")
	}
	return c.Connect(ctx, node, c.conf, time.Duration(c.timeout)*time.Second)
}

func (c *call) execute(ctx context.Context, node *funcs.Node, function string, words []string) error {
	master, err := c.attach(ctx, node)
	if err != nil {
		return err
	}
	if master != nil {
		defer master.Close()
	}
	job, returners := c.job(function, words), value.MapOf("ret", c.returners)
	if err := node.Returners.Check(node.NewCall(ctx), returners); err != nil {
		return optparse.Usagef("%v", err)
	}
	result, err := node.Run(ctx, job)
	if err != nil {
		return failure(function, err)
	}
	record := c.record(job, words, result)
	node.Returners.Deliver(node.NewCall(ctx), returners, record)
	if master != nil && !c.noReturnEvent {
		if err := master.Report(ctx, record); err != nil {
			c.log.Warn("The master did not record this call", "error", err)
		}
	}
	if c.metadata {
		result.Value, result.Out = record, "nested"
	}
	c.printer.Filter(job.Kwargs)
	if err := c.printer.Print(value.MapOf("local", result.Value), result.Out, result.Retcode); err != nil {
		return err
	}
	switch {
	case result.Retcode == 0:
		return nil
	case c.retcodePassthrough:
		return &optparse.Exit{Code: result.Retcode}
	}
	return &optparse.Exit{Code: 1}
}

func (c *call) job(function string, words []string) funcs.Job {
	jid := strings.Replace(time.Now().UTC().Format("20060102150405.000000"), ".", "", 1)
	job := funcs.Job{Function: function, Published: value.MapOf("fun", function, "pid", os.Getpid(), "jid", jid, "tgt", "salt-call")}
	job.Args, job.Kwargs = saltargs.Parse(words, c.input.NoParse...)
	if c.setMetadata != "" {
		job.Published.Set("metadata", saltargs.Value(c.setMetadata))
	}
	return job
}

func (c *call) record(job funcs.Job, words []string, result funcs.Result) *value.Map {
	record := value.MapOf("jid", job.Published.Get("jid"), "return", result.Value, "retcode", result.Retcode)
	if result.Out != "" {
		record.Set("out", result.Out)
	}
	record.Update(value.MapOf("id", c.conf.ID, "fun", job.Function, "fun_args", words))
	if metadata, ok := job.Published.Lookup("metadata"); ok {
		record.Set("metadata", metadata)
	}
	return record
}

func failure(function string, err error) error {
	message := fmt.Sprintf("Error running '%s': %v", function, err)
	if bad, ok := errors.AsType[*funcs.ArgumentError](err); ok && bad.Func.Name == function {
		message = bad.Error() + "\n\n" + strings.TrimSpace(bad.Func.Help())
	}
	return &optparse.Exit{Code: 1, Message: message}
}
