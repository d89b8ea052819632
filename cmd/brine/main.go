// Brine is a Salt-compatible control plane: its daemons and its operator's
// commands in one program. Called by the name of one of Salt's tools, through
// a link or as `brine salt-key ...`, it acts as that tool.
package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	os.Exit(run(os.Args, os.Stdin, os.Stdout, os.Stderr))
}

// run looks for a Salt tool first, so that those never pay for the tree of commands.
func run(argv []string, stdin io.Reader, stdout, stderr io.Writer) int {
	name, args := strings.TrimSuffix(filepath.Base(argv[0]), ".exe"), argv[1:]
	if t, ok := findTool(name); ok {
		return t.main(args, stdin, stdout, stderr)
	}
	if len(args) > 0 {
		if t, ok := findTool(args[0]); ok {
			return t.main(args[1:], stdin, stdout, stderr)
		}
	}
	return runCommand(args, stdin, stdout, stderr)
}
