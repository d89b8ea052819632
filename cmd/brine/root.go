package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/master/client"
)

// runCommand runs one of Brine's own commands, whose context ends on SIGINT or SIGTERM.
func runCommand(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root, started := rootCommand(), false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := cmp.Or(command.ValidateRequiredFlags(), explainClash(command.ValidateFlagGroups()))
		started = err == nil
		return err
	}
	root.SetArgs(expandPlural(root, args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit := &optparse.Exit{Code: 1}
	switch {
	case errors.As(err, &exit):
	case !started:
		exit.Code = optparse.ExitUsage
	case client.HasCode(err, client.CodeNoMatch):
		exit.Code = remote.ExitNoMatch
	}
	if err.Error() != "" {
		fmt.Fprintln(stderr, "brine:", optparse.Explain(err))
	}
	if exit.Code == optparse.ExitUsage {
		fmt.Fprintf(stderr, "See `%s --help`.\n", command.CommandPath())
	}
	return exit.Code
}

const rootHelp = `A Salt-compatible control plane for fleets spread over many sites.

Commands find this machine's master by themselves. For another, set BRINE_URL to
https://HOST:4510, BRINE_TOKEN to an API key, and BRINE_CA to a file from ` + "`brine ca`."

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "brine",
		Short:         "A Salt-compatible control plane for fleets spread over many sites",
		Long:          rootHelp,
		Example:       "  brine dev\n  brine salt '*' test.ping\n  brine status",
		Version:       version.Brine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, s := range sections() {
		root.AddGroup(&cobra.Group{ID: s.title, Title: s.title + ":"})
		for _, command := range s.commands {
			command.GroupID = s.title
			explainBadArguments(command)
			root.AddCommand(command)
		}
	}
	root.AddGroup(&cobra.Group{ID: "salt", Title: "Salt's tools, which also run through links of these names:"})
	for _, t := range tools {
		// run has already dispatched a call of the tool; this entry serves `brine help`.
		entry := &cobra.Command{Use: t.name, Short: t.about, GroupID: "salt", Run: func(c *cobra.Command, args []string) { c.HelpFunc()(c, args) }}
		entry.SetHelpFunc(func(c *cobra.Command, _ []string) {
			t.main([]string{"--help"}, c.InOrStdin(), c.OutOrStdout(), c.ErrOrStderr())
		})
		if t.name == saltSSH {
			entry.Aliases = []string{shortSSH}
		}
		root.AddCommand(entry)
	}
	root.SetFlagErrorFunc(explainBadFlag)
	addOwnHelp(root)
	return root
}

// addOwnHelp adds cobra's commands for help and completion, with examples.
func addOwnHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"}) // both have just been added
	help.Example = "  brine help rollout start"
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(brine completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = "  brine completion " + shell.Name() + " > brine." + shell.Name()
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
