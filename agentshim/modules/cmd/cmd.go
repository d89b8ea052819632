// Package cmd is Salt's execution module of that name: it runs commands and
// scripts. [All] lists its functions.
package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type runArgs struct {
	Cmd any `arg:"cmd,required" help:"Command line, or a list of words."`
	runOptions
}

type runOptions struct {
	Cwd             string         `arg:"cwd" help:"Folder to run in; the user's home unless given."`
	Stdin           string         `arg:"stdin" help:"Text for standard input."`
	RunAs           string         `arg:"runas" help:"User to run as, with that user's login environment."`
	Group           string         `arg:"group" help:"Group to run as."`
	Shell           string         `arg:"shell" help:"Shell to use; $SHELL unless given."`
	PythonShell     any            `arg:"python_shell,keyword" help:"Whether a shell reads the line. True for jobs, False in templates."`
	Env             any            `arg:"env,keyword" help:"More environment variables, as a dict or a list of dicts."`
	CleanEnv        bool           `arg:"clean_env,keyword" help:"Pass on no variables but those in env."`
	PrependPath     string         `arg:"prepend_path,keyword" help:"Folders to put at the start of PATH."`
	Template        string         `arg:"template,keyword" help:"Render the command or script first; only jinja is supported."`
	Saltenv         string         `arg:"saltenv,keyword" default:"base" help:"Environment from which the template imports."`
	Rstrip          bool           `arg:"rstrip,keyword" default:"true" help:"Drop white space from the end of the output."`
	Umask           string         `arg:"umask,keyword" help:"Umask, in octal."`
	OutputEncoding  string         `arg:"output_encoding,keyword" help:"Encoding of the output: utf-8 or latin-1."`
	OutputLoglevel  string         `arg:"output_loglevel,keyword" default:"debug" help:"With quiet, the command is not logged."`
	HideOutput      bool           `arg:"hide_output,keyword" help:"Return no output."`
	Timeout         float64        `arg:"timeout,keyword" help:"Seconds after which the command and its children are killed."`
	ResetLocale     bool           `arg:"reset_system_locale,keyword" default:"true" help:"Run in the C locale."`
	IgnoreRetcode   bool           `arg:"ignore_retcode,keyword" help:"Do not fail the job if the command fails."`
	RedirectStderr  funcs.Optional `arg:"redirect_stderr,keyword" help:"Merge standard error into standard output."`
	Background      bool           `arg:"bg,keyword" help:"Return at once and leave the command running."`
	RaiseErr        bool           `arg:"raise_err,keyword" help:"Make a failing command an error."`
	UseVT           any            `arg:"use_vt,keyword" help:"Makes no difference: output is returned when the command ends."`
	RawNewlines     bool           `arg:"stdin_raw_newlines,keyword" help:"Keep a backslash and n in stdin as they are."`
	SuccessRetcodes any            `arg:"success_retcodes,keyword" help:"Exit statuses that count as 0."`
	SuccessStdout   any            `arg:"success_stdout,keyword" help:"Texts that mean success if standard output holds one."`
	SuccessStderr   any            `arg:"success_stderr,keyword" help:"Texts that mean success if standard error holds one."`
}

type whichArgs struct {
	Cmd string `arg:"cmd,required" help:"Name of a program."`
}

type whichBinArgs struct {
	Cmds any `arg:"cmds,required" help:"Names of programs."`
}

// All returns every function of this package.
func All() []*funcs.Func { return append(runFuncs(), scriptFuncs()...) }

func runFuncs() []*funcs.Func {
	stdout := func(r proc.Result) any { return r.Stdout }
	return []*funcs.Func{
		funcs.Define("cmd.run", "Run a command and return its output.", runner(true, stdout)),
		funcs.Define("cmd.run_stdout", "Run a command and return its standard output.", runner(false, stdout)),
		funcs.Define("cmd.run_stderr", "Run a command and return its standard error.", runner(false, func(r proc.Result) any { return r.Stderr })),
		funcs.Define("cmd.run_all", "Run a command and return its pid, retcode, stdout and stderr.", runner(false, wholeResult)),
		funcs.Define("cmd.retcode", "Run a command and return its exit status.", runner(true, func(r proc.Result) any { return r.Status })),
		funcs.Define("cmd.shell", "Run a command through a shell, even in a template, and return its output.", func(c *funcs.Call, a runArgs) (any, error) {
			if a.PythonShell == nil {
				a.PythonShell = true
			}
			return runner(true, stdout)(c, a)
		}),
		funcs.Define("cmd.run_bg", "Start a command, leave it running, and return its pid.", func(c *funcs.Call, a runArgs) (any, error) {
			a.Background = true
			return runner(false, func(r proc.Result) any { return value.MapOf("pid", r.PID) })(c, a)
		}),
		funcs.Define("cmd.which", "Return the path of a program, or None.", func(_ *funcs.Call, a whichArgs) (any, error) {
			return firstProgram(a.Cmd), nil
		}),
		funcs.Define("cmd.which_bin", "Return the path of the first program that exists, or None.", func(_ *funcs.Call, a whichBinArgs) (any, error) {
			return firstProgram(funcs.Words(a.Cmds)...), nil
		}),
		funcs.Define("cmd.has_exec", "Tell whether a program exists.", func(_ *funcs.Call, a whichArgs) (any, error) {
			return proc.Which(a.Cmd) != "", nil
		}),
	}
}

func wholeResult(r proc.Result) any {
	return value.MapOf("pid", r.PID, "retcode", r.Status, "stdout", r.Stdout, "stderr", r.Stderr)
}

func firstProgram(names ...string) any {
	for _, name := range names {
		if path := proc.Which(name); path != "" {
			return path
		}
	}
	return nil
}

// runner makes a cmd function that returns one view of the result.
func runner(mergeStderr bool, view func(proc.Result) any) func(*funcs.Call, runArgs) (any, error) {
	return func(c *funcs.Call, a runArgs) (any, error) {
		command, err := a.command(c)
		if err != nil {
			return nil, err
		}
		command.MergeStderr = value.Truthy(a.RedirectStderr.Or(mergeStderr))
		result, err := a.run(c, command)
		if err != nil {
			return nil, err
		}
		if a.HideOutput {
			result.Stdout, result.Stderr = "", ""
		}
		if a.RaiseErr && result.Status != 0 && !a.IgnoreRetcode {
			return nil, errors.New(cmp.Or(result.Stdout, "the command exited with status "+strconv.Itoa(result.Status)))
		}
		return view(result), nil
	}
}

func (a runArgs) run(c *funcs.Call, command proc.Command) (proc.Result, error) {
	decode, err := decoder(a.OutputEncoding)
	if err != nil {
		return proc.Result{}, err
	}
	quiet := a.OutputLoglevel == "quiet"
	if !quiet {
		c.Logger().Info("Executing command", "program", a.program(), "cwd", command.Dir)
	}
	r, err := proc.Run(c.Ctx, command)
	switch {
	case err != nil:
		return r, fmt.Errorf("unable to run command: %w", err)
	case r.TimedOut:
		r = proc.Result{PID: r.PID, Status: 1, Stdout: fmt.Sprintf("%s : Timed out after %v seconds", value.Str(a.Cmd), a.Timeout)}
	case a.succeeded(r):
		r.Status = 0
	}
	r.Stdout, r.Stderr = decode(r.Stdout), decode(r.Stderr)
	if a.Rstrip {
		r.Stdout, r.Stderr = strings.TrimRightFunc(r.Stdout, unicode.IsSpace), strings.TrimRightFunc(r.Stderr, unicode.IsSpace)
	}
	if a.IgnoreRetcode {
		c.SetRetcode(0)
		return r, nil
	}
	c.SetRetcode(r.Status)
	if r.Status != 0 && !quiet {
		c.Logger().Error("Command failed", "program", a.program(), "retcode", r.Status)
	}
	return r, nil
}

// program is all of a command that is logged: its arguments may be secrets.
func (a runArgs) program() string {
	words := value.Strings(a.Cmd)
	if words == nil {
		words = strings.Fields(value.Str(a.Cmd))
	}
	if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") }); i >= 0 {
		return words[i]
	}
	return ""
}

func (a runArgs) succeeded(r proc.Result) bool {
	holds := func(output string, texts any) bool {
		return slices.ContainsFunc(funcs.Words(texts), func(text string) bool { return strings.Contains(output, text) })
	}
	return slices.Contains(funcs.Words(a.SuccessRetcodes), strconv.Itoa(r.Status)) ||
		holds(r.Stdout, a.SuccessStdout) || holds(r.Stderr, a.SuccessStderr)
}

func decoder(encoding string) (func(string) string, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(encoding)) {
	case "", "utf8", "ascii":
		return func(raw string) string { return strings.Map(func(r rune) rune { return r }, raw) }, nil
	case "latin1", "iso88591":
		return func(raw string) string {
			var text strings.Builder
			for _, b := range []byte(raw) {
				text.WriteRune(rune(b))
			}
			return text.String()
		}, nil
	}
	return nil, fmt.Errorf("output_encoding '%s' is not supported; use utf-8 or latin-1", encoding)
}
