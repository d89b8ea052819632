package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brinemesh/brine/internal/suggest"
)

// expandPlural makes `brine jobs` into `brine job list`, for each noun that has a list.
func expandPlural(root *cobra.Command, args []string) []string {
	if len(args) == 0 || !strings.HasSuffix(args[0], "s") {
		return args
	}
	noun := strings.TrimSuffix(args[0], "s")
	if list, _, err := root.Find([]string{noun, "list"}); err != nil || list.Name() != "list" {
		return args
	}
	if len(args) > 1 && !strings.HasPrefix(args[1], "-") {
		return slices.Concat([]string{noun}, args[1:])
	}
	return slices.Concat([]string{noun, "list"}, args[1:])
}

// explainBadArguments replaces cobra's "accepts 1 arg(s)" and its like, which do not say what is wanted.
func explainBadArguments(command *cobra.Command) {
	if check := command.Args; check != nil {
		command.Args = func(c *cobra.Command, args []string) error {
			err := check(c, args)
			if err != nil && (strings.Contains(err.Error(), "arg(s)") || strings.HasPrefix(err.Error(), "unknown command") && !c.HasSubCommands()) {
				return fmt.Errorf("wrong number of arguments: the form is `%s %s`", c.Parent().CommandPath(), c.Use)
			}
			return err
		}
	}
	for _, sub := range command.Commands() {
		explainBadArguments(sub)
	}
}

// explainClash rewords cobra's "if any flags in the group [a b c] are set ...; [a b] were all set".
func explainClash(err error) error {
	if err == nil {
		return nil
	}
	_, given, _ := strings.Cut(err.Error(), "; [")
	given, found := strings.CutSuffix(given, "] were all set")
	if !found {
		return err
	}
	return fmt.Errorf("--%s do not go together: give one of them", strings.ReplaceAll(given, " ", " and --"))
}

// explainBadNumber says what a flag takes, in place of strconv's complaint.
func explainBadNumber(bad *pflag.InvalidValueError) error {
	flag := bad.GetFlag()
	_, help := pflag.UnquoteUsage(flag)
	takes := "a whole number"
	if flag.Value.Type() == "uint16" {
		takes = "a number from 0 to 65535"
	}
	return fmt.Errorf("--%s takes %s, not '%s'. %s", flag.Name, takes, bad.GetValue(), help)
}

// explainBadFlag suggests the flag that was meant, also to those who are used to Salt's.
func explainBadFlag(c *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.As(err, new(*strconv.NumError)) && strings.Contains(bad.GetFlag().Value.Type(), "int") {
		return explainBadNumber(bad)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	switch name {
	case "yes", "y":
		return fmt.Errorf("%w; leave it out, as this command asks no question", err)
	case "out", "output", "o":
		name = "json"
	case "test":
		name = "dry-run"
	}
	var known []string
	c.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, f.Name) })
	if meant := suggest.Closest(name, known); meant != "" {
		return fmt.Errorf("%w; did you mean '--%s'?", err, meant)
	}
	return err
}
