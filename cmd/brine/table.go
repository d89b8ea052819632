package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// tool is one of Salt's programs.
type tool struct {
	name, about string
	main        func(args []string, stdin io.Reader, stdout, stderr io.Writer) int
}

var tools = []tool{
	{"salt-api", "", refuseSaltAPI},
}

// commands makes Brine's own commands.
func commands() []*cobra.Command {
	return []*cobra.Command{
		versionCommand(),
	}
}

func findTool(name string) (tool, bool) {
	for _, t := range tools {
		if t.name == name {
			return t, true
		}
	}
	return tool{}, false
}

func refuseSaltAPI(_ []string, _ io.Reader, _, stderr io.Writer) int {
	fmt.Fprintln(stderr, "salt-api is not supported by Brine: every master serves Brine's own API on port 4510")
	return 1
}
