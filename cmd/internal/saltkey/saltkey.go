// Package saltkey is the salt-key command: it lists and changes the keys of nodes.
// Start at [Main].
package saltkey

import (
	"cmp"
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
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// section is a state of keys, with Salt's name for it and the words that --list takes.
type section struct {
	state    client.KeyState
	name     string
	prefixes []string
}

var sections = []section{
	{client.KeyPending, "minions_pre", []string{"pre", "un"}},
	{client.KeyRejected, "minions_rejected", []string{"rej"}},
	{client.KeyAccepted, "minions", []string{"acc"}},
	{client.KeyDenied, "minions_denied", []string{"den"}},
}

// local is the section of the masters' own keys.
var local = section{state: "local", name: "local"}

// command is one call of salt-key.
type command struct {
	options
	master *connect.Master
	out    *output.Printer

	stdin          io.Reader
	stdout, stderr io.Writer
}

// Main runs the command and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &command{stdin: stdin, stdout: stdout, stderr: stderr}
	return c.parser().Run(args, stdout, stderr, func(words []string) (err error) {
		// Salt's manual has "salt-key -F master", where the last word does nothing.
		if c.action == actFinger && c.all && slices.Equal(words, []string{"master"}) {
			words = nil
		}
		if len(words) > 0 {
			return optparse.Usagef("unexpected argument '%s'; quote globs, and put commas between ids", words[0])
		}
		if c.action == actGenerate {
			return c.generate()
		}
		if c.master, err = c.connection.Open(stderr); err != nil {
			return err
		}
		defer c.master.Close()
		if c.out, err = c.output.Printer(stdout, c.master.Opts); err != nil {
			return err
		}
		return errors.Join(c.execute(context.Background()), c.out.Close())
	})
}

func (c *command) execute(ctx context.Context) error {
	keys, err := c.master.Keys(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(keys.Nodes, func(a, b client.Key) int { return strings.Compare(strings.ToLower(a.ID), strings.ToLower(b.ID)) })
	switch c.action {
	case actAccept, actReject, actDelete:
		return c.change(ctx, keys.Nodes)
	case actPrint:
		return c.describe(keys.Nodes, func(pem string) (string, error) { return pem, nil })
	case actFinger:
		hash := cmp.Or(c.master.Opts.Text("hash_type"), "sha256")
		return c.describe(append(keys.Nodes, masterKeys(keys.Masters())...), func(pem string) (string, error) { return saltcrypt.Fingerprint(pem, hash) })
	}
	return c.out.Print(idsBySection(keys.Nodes, listed(c.operand), true), "key", 0)
}

// masterKeys names the key that nodes know as their master's: master.pub if all sites share one, and else SITE.pub.
func masterKeys(sites map[string]string) (keys []client.Key) {
	for _, site := range slices.Sorted(maps.Keys(sites)) {
		keys = append(keys, client.Key{ID: site + ".pub", State: local.state, PEM: sites[site]})
	}
	return keys
}

func idsBySection(keys []client.Key, wanted []section, keepEmpty bool) *value.Map {
	listing := value.NewMap(len(wanted))
	for _, s := range wanted {
		ids := value.NewList()
		for _, key := range keys {
			if key.State == s.state {
				ids.Items = append(ids.Items, key.ID)
			}
		}
		if keepEmpty || len(ids.Items) > 0 {
			listing.Set(s.name, ids)
		}
	}
	return listing
}

// matching returns the keys that the operand names.
func (c *command) matching(keys []client.Key) (matched []client.Key) {
	patterns := strings.Split(c.operand, ",")
	for _, key := range keys {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, key.ID) }) {
			matched = append(matched, key)
		}
	}
	return matched
}

// describe prints something about each matching key.
func (c *command) describe(keys []client.Key, detail func(pem string) (string, error)) error {
	matched, listing := c.matching(keys), value.NewMap(0)
	for _, s := range append(slices.Clone(sections), local) {
		details := value.NewMap(0)
		for _, key := range matched {
			if key.State != s.state {
				continue
			}
			text, err := detail(key.PEM)
			if err != nil {
				return fmt.Errorf("read the key of %s: %w", key.ID, err)
			}
			details.Set(key.ID, text)
			listing.Set(s.name, details)
		}
	}
	if err := c.out.Print(listing, "key", 0); err != nil || len(matched) > 0 {
		return err
	}
	return c.noMatch(keys)
}

// noMatch fails unless all keys were asked for, and says what may have been meant.
func (c *command) noMatch(keys []client.Key) error {
	if c.all {
		return nil
	}
	exit := &optparse.Exit{Code: remote.ExitNoMatch}
	if elsewhere := c.matching(keys); len(elsewhere) > 0 {
		exit.Message = fmt.Sprintf("Nothing was changed: the key of %s is %s.", elsewhere[0].ID, elsewhere[0].State)
		if state := elsewhere[0].State; !c.alreadyDone(state) {
			exit.Message += fmt.Sprintf(" Add --include-%s to %s it.", state, c.action)
		}
	} else {
		ids := make([]string, len(keys))
		for i, key := range keys {
			ids[i] = key.ID
		}
		exit.Message = fmt.Sprintf("No key matches '%s'%s", c.operand, suggest.Or(c.operand, ids, "`salt-key -L` lists them"))
	}
	if c.quiet {
		exit.Message = ""
	}
	return exit
}
