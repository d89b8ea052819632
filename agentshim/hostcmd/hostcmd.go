// Package hostcmd runs a host's own tools, such as useradd and apt-get, for
// execution functions: never through a shell, in the C locale, and with the
// environment of the job. Start at [Run].
package hostcmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/policy/funcs"
)

// Start runs a command to its end, whatever its exit status. Its Env adds to
// the job's, and white space is dropped from the end of its output.
func Start(c *funcs.Call, command proc.Command) (proc.Result, error) {
	program := proc.Which(command.Argv[0])
	if program == "" {
		return proc.Result{}, fmt.Errorf("the command '%s' cannot be found; install it", command.Argv[0])
	}
	command.Argv = slices.Concat([]string{program}, command.Argv[1:])
	inherited := slices.DeleteFunc(Environ(c), func(s string) bool { return strings.HasPrefix(s, "NOTIFY_SOCKET=") })
	command.Env = slices.Concat(inherited, []string{"LC_ALL=C", "LANGUAGE=C"}, command.Env)
	command.Dir = cmp.Or(command.Dir, "/")
	r, err := proc.Run(c.Ctx, command)
	r.Stdout, r.Stderr = strings.TrimRightFunc(r.Stdout, unicode.IsSpace), strings.TrimRightFunc(r.Stderr, unicode.IsSpace)
	if r.TimedOut {
		err = fmt.Errorf("%s did not end within %v", program, command.Timeout)
	}
	return r, err
}

// Ask runs a tool whose exit status is an answer, not a failure.
func Ask(c *funcs.Call, argv ...string) (proc.Result, error) {
	return Start(c, proc.Command{Argv: argv})
}

// Holds reports whether a tool's answer is the exit status 0.
func Holds(c *funcs.Call, argv ...string) (bool, error) {
	r, err := Ask(c, argv...)
	return err == nil && r.Status == 0, err
}

// Run runs a tool, and returns its standard output. An exit status other than 0
// is an [*ExitError].
func Run(c *funcs.Call, argv ...string) (string, error) {
	return RunWith(c, proc.Command{Argv: argv})
}

// RunWith is [Run] for a command that needs more than its words.
func RunWith(c *funcs.Call, command proc.Command) (string, error) {
	r, err := Start(c, command)
	if err == nil && r.Status != 0 {
		err = &ExitError{command.Argv[0], r}
	}
	return r.Stdout, err
}

// Do is [Run] without the output.
func Do(c *funcs.Call, argv ...string) error {
	_, err := Run(c, argv...)
	return err
}

// ExitError reports a tool that ran and failed.
type ExitError struct {
	Program string
	proc.Result
}

// Error is what the tool said.
func (e *ExitError) Error() string {
	return cmp.Or(e.Stderr, e.Stdout, fmt.Sprintf("%s exited with status %d", e.Program, e.Status))
}

// Outcome turns an error into the True or False of Salt's functions. A tool's
// failure is logged and becomes the job's exit status; other errors remain.
func Outcome(c *funcs.Call, err error) (bool, error) {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		c.Logger().Error("Command failed", "program", exit.Program, "retcode", exit.Status, "output", exit.Error())
		c.SetRetcode(exit.Status)
		return false, nil
	}
	return err == nil, err
}

// CheckNames refuses a name that a tool would take for an option, or that would
// break a line of a file.
func CheckNames(names ...string) error {
	for _, name := range names {
		if name == "" || name[0] == '-' || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%q is not a valid name: it must not be empty, start with '-' or hold control characters", name)
		}
	}
	return nil
}

// CheckLines refuses texts that would not stay on one line of a file.
func CheckLines(texts ...string) error {
	for _, text := range texts {
		if strings.ContainsAny(text, "\n\r\x00") {
			return fmt.Errorf("%q must be one line", text)
		}
	}
	return nil
}

// Flag is the words if on is set, and else none.
func Flag(on bool, words ...string) []string {
	if !on {
		return nil
	}
	return words
}

// Option is an option with its setting, or nothing if that is empty.
func Option(name, setting string) []string { return Flag(setting != "", name, setting) }
