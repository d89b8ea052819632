// Package remote is what the commands that run jobs share: Salt's targeting
// options, following jobs to their ends, and the words for a missing result.
// Start at [Targeting] and [NewFollower].
package remote

import (
	"context"
	"errors"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// ExitNoMatch is the exit code for a target that picks no node.
const ExitNoMatch = 2

// Targeting holds the options that say how a target is read.
type Targeting struct {
	kind, delimiter string
}

// Declare adds the options to p. A short one that the tool has taken stays the tool's.
func (t *Targeting) Declare(p *optparse.Parser) {
	p.Section("Targeting (by a glob on the id, unless one of these is given)")
	for _, o := range [...]struct{ short, kind, help string }{
		{"-E", "pcre", "A regular expression on the id."},
		{"-L", "list", "A list of ids, with commas or spaces between."},
		{"-G", "grain", "A grain and a glob, as in os:Deb*."},
		{"-P", "grain_pcre", "A grain and a regular expression."},
		{"-I", "pillar", "A pillar key and a glob."},
		{"-J", "pillar_pcre", "A pillar key and a regular expression."},
		{"-S", "ipcidr", "An address or a subnet."},
		{"-N", "nodegroup", "A group, or a nodegroup of the master's config."},
		{"-C", "compound", "An expression, as in 'G@os:Debian and not db*'."},
	} {
		names := "--" + strings.ReplaceAll(o.kind, "_", "-")
		if !p.Has(o.short) {
			names = o.short + " " + names
		}
		p.Func(names, o.help, func(string) error {
			if t.kind != "" && t.kind != o.kind {
				return errors.New("the options that choose a kind of target are mutually exclusive; give only one")
			}
			t.kind = o.kind
			return nil
		})
	}
	p.String(&t.delimiter, "--delimiter TEXT", "What separates the steps of a grain or pillar key (default ':').")
	p.Refuse("-R --range", "name the nodes with -L or a nodegroup")
	p.Refuse("-H --hosts", "use `brine node list`")
}

// Selector reads a target as the options say.
func (t *Targeting) Selector(target string) client.Selector {
	if t.kind == "list" {
		target = strings.Join(strings.Fields(strings.ReplaceAll(target, ",", " ")), ",")
	}
	return client.Selector{Target: target, TargetType: t.kind, Delimiter: t.delimiter}
}

// List selects nodes by id.
func List(ids []string) client.Selector {
	return client.Selector{Target: strings.Join(ids, ","), TargetType: "list"}
}

// Match resolves a selector and sends nothing. As when submitting, no match is an error.
func Match(ctx context.Context, c *client.Client, selector client.Selector) (client.Preview, error) {
	preview, err := c.Preview(ctx, selector)
	if err == nil && len(preview.Matched) == 0 {
		err = &client.Error{Code: client.CodeNoMatch, Message: preview.Reason}
	}
	return preview, err
}

// Refusal turns a master's refusal of a target into Salt's words and exit
// code, followed by the master's reason. Any other error stays as it is.
func Refusal(ctx context.Context, c *client.Client, selector client.Selector, out *output.Printer, err error) error {
	if client.HasCode(err, client.CodeInvalid) {
		if _, again := c.Preview(ctx, selector); !client.HasCode(again, client.CodeInvalid) {
			return err // the target is sound
		}
	} else if !client.HasCode(err, client.CodeNoMatch) {
		return err
	}
	out.Linef("No minions matched the target. No command was sent, no jid was assigned.")
	return errors.Join(NoReturn(selector, err), out.Print(value.NewMap(0), "", 0))
}

// NoReturn is the error of a command that reached no node, for this reason.
func NoReturn(selector client.Selector, reason error) error {
	return &optparse.Exit{Code: ExitNoMatch, Message: "ERROR: No return received: " + reason.Error() + forgottenOption(selector)}
}

// forgottenOption hints at the option that a glob seems to have been meant for.
func forgottenOption(s client.Selector) string {
	switch {
	case s.TargetType != "":
	case strings.ContainsAny(s.Target, "@ "):
		return "\nFor a compound expression, add -C."
	case strings.Contains(s.Target, ","):
		return "\nFor a list of ids, add -L."
	case strings.Contains(s.Target, ":"):
		return "\nFor a grain, add -G; for pillar, -I."
	}
	return ""
}
