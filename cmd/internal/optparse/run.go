package optparse

import (
	"errors"
	"fmt"
	"io"

	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/internal/outputter"
)

// ExitUsage is the exit code of Salt's tools for a wrong command line.
const ExitUsage = 64

// Exit is an error that ends a tool with a code of its own.
type Exit struct {
	Code    int
	Message string // printed as it is, unless empty
}

func (e *Exit) Error() string { return e.Message }

// Usagef reports a wrong command line.
func Usagef(format string, args ...any) error {
	return &Exit{Code: ExitUsage, Message: fmt.Sprintf(format, args...)}
}

// Run adds --help and --version, parses args, and calls tool with the words
// that are no options. It prints any error and returns the exit code: an
// [Exit]'s own, or else 1.
func (p *Parser) Run(args []string, stdout, stderr io.Writer, tool func(words []string) error) int {
	show := func(text func() string) func(string) error {
		return func(string) error {
			fmt.Fprint(stdout, text())
			return &Exit{}
		}
	}
	p.Section("About")
	p.Func("-h --help", "Show this help.", show(p.Help))
	p.Func("--version", "Show the version.", show(func() string { return version.Line(p.Name) + "\n" }))
	p.Func("-V --versions-report", "Show the versions of Brine and its libraries.", show(version.Report))
	words, err := p.Parse(args)
	if err == nil {
		err = tool(words)
	}
	exit := &Exit{Code: 1}
	switch {
	case err == nil:
		return 0
	case !errors.As(err, &exit):
		fmt.Fprintf(stderr, "%s: error: %s\n", p.Name, Explain(err))
	case exit.Code == ExitUsage && exit.Message != "":
		fmt.Fprintf(stderr, "Usage: %s %s\n\n%[1]s: error: %[3]s\n", p.Name, p.Usage, outputter.Plain(exit.Message))
	case exit.Message != "":
		fmt.Fprintln(stderr, outputter.Plain(exit.Message))
	}
	return exit.Code
}
