// Package saltcp is the salt-cp command: it copies files to nodes, inside jobs.
// Start at [Main].
package saltcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

const (
	exitMissing = 42      // Salt's exit code for a source that does not exist
	maxPlain    = 1 << 20 // bytes that one job carries without --chunked
)

// command is one call of salt-cp.
type command struct {
	connection          connect.Flags
	output              output.Flags
	targeting           remote.Targeting
	chunked, noCompress bool
	timeout             int

	master  *connect.Master
	results map[string]any // by node
	failed  bool
}

// Main runs the command and returns its exit code.
func Main(args []string, _ io.Reader, stdout, stderr io.Writer) int {
	c := &command{results: map[string]any{}}
	return c.parser().Run(args, stdout, stderr, func(words []string) (err error) {
		if len(words) < 3 {
			return optparse.Usagef("Insufficient arguments: give a target, a source and a destination")
		}
		if c.master, err = c.connection.Open(stderr); err != nil {
			return err
		}
		defer c.master.Close()
		out, err := c.output.Printer(stdout, c.master.Opts)
		if err != nil {
			return err
		}
		return errors.Join(c.execute(context.Background(), out, words), out.Close())
	})
}

func (c *command) parser() *optparse.Parser {
	p := &optparse.Parser{
		Name:    "salt-cp",
		Usage:   "[options] '<target>' SOURCE... DEST",
		About:   "Copy files to nodes. Their contents stay in the job history, so use states for\nlarge or secret ones.",
		Example: "  salt-cp 'web*' motd /etc/motd\n  salt-cp --chunked -G os:Debian site /srv/www/",
	}
	p.Bool(&c.chunked, "-C --chunked", "Copy in pieces. This takes folders, and binary and large files, and keeps modes.")
	p.Bool(&c.noCompress, "-n --no-compression", "Do not compress the pieces.")
	p.Int(&c.timeout, "-t --timeout SECONDS", "How long to wait for a silent node (default 5).")
	c.targeting.Declare(p)
	c.output.Declare(p)
	c.connection.Declare(p)
	return p
}

func (c *command) execute(ctx context.Context, out *output.Printer, words []string) (err error) {
	selector, sources, dest := c.targeting.Selector(words[0]), words[1:len(words)-1], words[len(words)-1]
	for i, source := range sources {
		if sources[i], err = filepath.Abs(source); err == nil {
			sources[i], err = filepath.EvalSymlinks(sources[i])
		}
		if errors.Is(err, os.ErrNotExist) {
			return &optparse.Exit{Code: exitMissing, Message: source + " does not exist"}
		} else if err != nil {
			return err
		}
	}
	if c.chunked {
		err = c.copyInChunks(ctx, selector, sources, dest)
	} else {
		err = c.copyWhole(ctx, out, selector, sources, dest)
	}
	if err != nil && len(c.results) == 0 {
		return remote.Refusal(ctx, c.master.Client, selector, out, err)
	}
	if err == nil && c.failed {
		err = &optparse.Exit{Code: 1, Message: "ERROR: Some files were not copied"}
	}
	return errors.Join(err, out.Print(value.From(c.results), "", 0))
}

// copyWhole sends text files in one job.
func (c *command) copyWhole(ctx context.Context, out *output.Printer, selector client.Selector, sources []string, dest string) error {
	files, total := value.NewMap(len(sources)), int64(0)
	for _, source := range sources {
		info, err := os.Stat(source)
		if err != nil {
			return err
		}
		if info.IsDir() {
			out.Linef(`%s is a directory, only files are supported in non-chunked mode. Use "--chunked" command line argument.`, source)
			return &optparse.Exit{Code: 1}
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", source)
		}
		if total += info.Size(); total > maxPlain {
			return fmt.Errorf("the files hold more than %d KiB; add --chunked", maxPlain>>10)
		}
		text, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		if !utf8.Valid(text) {
			return fmt.Errorf("%s is not UTF-8 text; add --chunked", source)
		}
		files.Set(source, string(text))
	}
	return c.send(ctx, selector, "cp.recv", value.MapOf("files", files, "dest", dest), func(o remote.Outcome, result any) {
		written, _ := result.(*value.Map)
		c.results[o.ID], c.failed = result, c.failed || written.Len() == 0
		for _, ok := range written.All() {
			c.failed = c.failed || ok != true
		}
	})
}

// send runs a job and gives each node's result to note. All arguments go by
// keyword, since a minion takes a positional one with "=" in it for a keyword.
func (c *command) send(ctx context.Context, selector client.Selector, function string, kwargs *value.Map, note func(remote.Outcome, any)) error {
	args, err := value.Pack(value.NewList(saltargs.Join(nil, kwargs)...))
	if err != nil {
		return err
	}
	job, err := c.master.SubmitJob(ctx, client.JobRequest{Selector: selector, Call: client.Call{Function: function, PackedArgs: args}})
	if err = cmp.Or(err, remote.Awaited(job)); err != nil {
		return err
	}
	for outcome, err := range remote.Outcomes(ctx, c.master.Client, job.JID, c.master.Patience(c.timeout)) {
		if err != nil {
			return err
		}
		result, _ := outcome.Value()
		note(outcome, result)
	}
	return nil
}
