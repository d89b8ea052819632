package main

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brinemesh/brine/testbed/manual"
)

func TestReferenceOfCommands(t *testing.T) {
	var index, body strings.Builder
	index.WriteString(manual.Table("For", "Commands"))
	root := rootCommand()
	for _, s := range sections() {
		var links []string
		body.WriteString(manual.Heading(2, s.title))
		for _, listed := range s.commands {
			top, _, _ := root.Find([]string{listed.Name()}) // there it knows its path
			first := ""
			for c := range ownCommands(top) {
				if !c.HasSubCommands() || c.HasAvailableFlags() { // else it only holds others
					body.WriteString(describe(c))
					first = cmp.Or(first, c.CommandPath())
				}
			}
			links = append(links, "["+top.Name()+"](#"+strings.ReplaceAll(first, " ", "-")+")")
		}
		index.WriteString(manual.Row(s.title, strings.Join(links, ", ")))
	}
	manual.Generated(t, "commands.md", index.String()+body.String())
}

func describe(c *cobra.Command) string {
	about := cmp.Or(c.Long, c.Short+".")
	text := manual.Heading(3, c.CommandPath()) + "\n`" + c.Parent().CommandPath() + " " + c.Use + "`\n\n" +
		strings.ReplaceAll(manual.Prose(about), "\n  ", "\n    ") + "\n\n```sh\n" + strings.ReplaceAll("\n"+c.Example, "\n  ", "\n")[1:] + "\n```\n"
	rows := ""
	c.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Name == "json" || f.Name == "config-dir" && c.Flags().Lookup("json") != nil {
			return // the page's head has these
		}
		value, help := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "[]"}, f.DefValue) {
			help += " By default `" + f.DefValue + "`."
		}
		rows += manual.Row(manual.Code(name), manual.Prose(help))
	})
	if rows == "" {
		return text
	}
	return text + manual.Table("Flag", "Meaning") + rows
}

func TestReferenceOfSaltsTools(t *testing.T) {
	var page strings.Builder
	for _, tool := range tools {
		page.WriteString(manual.Heading(2, tool.name) + "\n```text\n" + toolHelp(tool) + "```\n")
	}
	manual.Generated(t, "salt-tools.md", page.String())
}

func TestEveryCommandInTheManualParses(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			if block.Language == "sh" {
				parseAll(t, block.Place, block.Text)
			}
		}
	}
}
