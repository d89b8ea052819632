package main

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brinemesh/brine/testbed/manual"
)

// ownCommands yields a command and all below it, but for Salt's tools.
func ownCommands(c *cobra.Command) iter.Seq[*cobra.Command] {
	all := []*cobra.Command{c}
	for _, sub := range c.Commands() {
		if _, isTool := findTool(sub.Name()); !isTool && !sub.Hidden {
			all = slices.AppendSeq(all, ownCommands(sub))
		}
	}
	return slices.Values(all)
}

func toolHelp(t tool) string {
	var help strings.Builder
	t.main([]string{"--help"}, nil, &help, &help)
	return help.String()
}

// parse reads a command line as the program would, and runs nothing. It returns the command's name.
func parse(words []string) (string, error) {
	if len(words) > 1 && words[0] == "brine" {
		if _, isTool := findTool(words[1]); isTool {
			words = words[1:]
		}
	}
	if t, isTool := findTool(words[0]); isTool {
		var complaint strings.Builder // a tool reads its options in order, and stops at --help
		if t.main(append(slices.Clone(words[1:]), "--help"), nil, new(strings.Builder), &complaint) != 0 {
			return t.name, errors.New(complaint.String())
		}
		return t.name, nil
	}
	root := rootCommand()
	c, args, err := root.Find(expandPlural(root, words[1:]))
	if err != nil {
		return "", err
	}
	c.InitDefaultHelpFlag()
	if err := c.ParseFlags(args); err != nil || c.Flags().Changed("help") {
		return c.CommandPath(), err
	}
	if c.Args == nil && c.HasSubCommands() && c.Flags().NArg() > 0 {
		return "", errors.New("there is no such command")
	}
	return c.CommandPath(), errors.Join(c.ValidateArgs(c.Flags().Args()), c.ValidateRequiredFlags(), c.ValidateFlagGroups())
}

// parseAll parses each call of Brine in a script, and returns the commands' names.
func parseAll(t *testing.T, where, script string) (names []string) {
	t.Helper()
	programs := []string{"brine"}
	for _, tool := range tools {
		programs = append(programs, tool.name)
	}
	for _, words := range manual.Calls(t, script, programs...) {
		name, err := parse(words)
		if err != nil {
			t.Errorf("%s: %q: %v", where, words, err)
		}
		names = append(names, name)
	}
	return names
}

func TestEveryHelpHasAnExampleOfItsOwnThatParses(t *testing.T) {
	examples := map[string]string{}
	for c := range ownCommands(rootCommand()) {
		if examples[c.CommandPath()] = c.Example; c.Short == "" {
			t.Errorf("%s has no summary", c.CommandPath())
		}
	}
	for _, tool := range tools {
		_, rest, _ := strings.Cut(toolHelp(tool), "\nExamples:\n")
		examples[tool.name], _, _ = strings.Cut(rest, "\n\n")
	}
	for name, example := range examples {
		if !slices.ContainsFunc(parseAll(t, name, example), func(called string) bool { return strings.HasPrefix(called, name) }) {
			t.Errorf("%s has no example that calls it", name)
		}
	}
}

func TestAWrongExampleIsNoticed(t *testing.T) {
	for _, line := range []string{"brine job lsit", "brine job show", "brine lock --ttl soon", "brine statu", "salt --no-such x", "brine ssh -i x"} {
		if _, err := parse(strings.Fields(line)); err == nil {
			t.Errorf("%s parses", line)
		}
	}
}

func TestFlagsAgree(t *testing.T) {
	// The event log is read from a cursor, and the audit log from a time.
	varying := []string{"since"}
	printsNoData := regexp.MustCompile(`^brine( (dev|master|relay|version|help|completion.*))?$`)
	forms := map[string]string{}
	for c := range ownCommands(rootCommand()) {
		if !printsNoData.MatchString(c.CommandPath()) && !c.HasSubCommands() && c.Flags().Lookup("json") == nil {
			t.Errorf("%s lacks --json", c.CommandPath())
		}
		c.Flags().VisitAll(func(f *pflag.Flag) {
			value, help := pflag.UnquoteUsage(f)
			if !c.HasParent() || c.Parent().Name() == "completion" {
				return
			}
			if value != strings.ToUpper(value) || !strings.HasSuffix(help, ".") {
				t.Errorf("%s --%s: write its help as a sentence, with its value's `NAME` in it", c.CommandPath(), f.Name)
			}
			if f.Value.Type() == "duration" {
				t.Errorf("%s --%s: use duration.Into, which also reads 7d", c.CommandPath(), f.Name)
			}
			form := "-" + f.Shorthand + " " + value
			if other, seen := forms[f.Name]; seen && other != form && !slices.Contains(varying, f.Name) {
				t.Errorf("%s --%s is %q, and elsewhere %q", c.CommandPath(), f.Name, form, other)
			}
			forms[f.Name] = form
		})
	}
}
