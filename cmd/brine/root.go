package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/internal/outputter"
)

// runCommand runs one of Brine's own commands, whose context ends on SIGINT or SIGTERM.
func runCommand(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root, started := rootCommand(), false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := command.ValidateRequiredFlags()
		started = err == nil
		return err
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit := &optparse.Exit{Code: 1}
	if !errors.As(err, &exit) && !started {
		exit.Code = optparse.ExitUsage
	}
	if err.Error() != "" {
		fmt.Fprintln(stderr, "brine:", outputter.Plain(err.Error()))
	}
	if exit.Code == optparse.ExitUsage {
		fmt.Fprintf(stderr, "See `%s --help`.\n", command.CommandPath())
	}
	return exit.Code
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "brine",
		Short:         "A Salt-compatible control plane for fleets spread over many sites",
		Example:       "  brine dev\n  brine salt '*' test.ping\n  brine status",
		Version:       version.Brine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(&cobra.Group{ID: "brine", Title: "Commands:"}, &cobra.Group{ID: "salt", Title: "Salt's tools, which also run through links of these names:"})
	for _, command := range commands() {
		command.GroupID = "brine"
		showUsageOnBadCount(command)
		root.AddCommand(command)
	}
	for _, t := range tools {
		// run has already dispatched a call of the tool; this entry serves `brine help`.
		entry := &cobra.Command{Use: t.name, Short: t.about, GroupID: "salt", Run: func(c *cobra.Command, args []string) { c.HelpFunc()(c, args) }}
		entry.SetHelpFunc(func(c *cobra.Command, _ []string) {
			t.main([]string{"--help"}, c.InOrStdin(), c.OutOrStdout(), c.ErrOrStderr())
		})
		root.AddCommand(entry)
	}
	return root
}

// showUsageOnBadCount replaces cobra's "accepts 1 arg(s)", which does not say what is wanted.
func showUsageOnBadCount(command *cobra.Command) {
	if check := command.Args; check != nil {
		command.Args = func(c *cobra.Command, args []string) error {
			err := check(c, args)
			if err != nil && strings.Contains(err.Error(), "arg(s)") {
				return fmt.Errorf("wrong number of arguments: the form is `%s %s`", c.Parent().CommandPath(), c.Use)
			}
			return err
		}
	}
	for _, sub := range command.Commands() {
		showUsageOnBadCount(sub)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print Brine's version",
		Example: "  brine version",
		Args:    cobra.NoArgs,
		Run: func(c *cobra.Command, _ []string) {
			fmt.Fprintf(c.OutOrStdout(), "brine %s (follows Salt %s)\n", version.Brine(), version.Salt)
		},
	}
}
