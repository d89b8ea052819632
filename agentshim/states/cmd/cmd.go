// Package cmd holds the states that run commands and scripts. [All] lists them.
package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	run := state.Define("cmd.run", "Run a command.", planRun)
	script := state.Define("cmd.script", "Fetch a script and run it.", planScript)
	wait := state.Define("cmd.wait", "Run a command if a watched state has changed.", state.Idle[runArgs]).OnWatch(run)
	return []*state.Func{
		run.OnWatch(run), script.OnWatch(script), wait, wait.Alias("cmd.watch"),
		state.Define("cmd.wait_script", "Run a script if a watched state has changed.", state.Idle[scriptArgs]).OnWatch(script),
	}
}

// options are what commands and scripts share.
type options struct {
	Cwd             string `arg:"cwd" help:"Folder to run in; the user's home unless given."`
	User            string `arg:"user" help:"An older name of runas, which Salt ignores. Only root is accepted."`
	Group           any    `arg:"group" help:"Group to run as. The user is the global argument runas."`
	Shell           any    `arg:"shell" help:"Shell to use; that of the grain shell unless given."`
	Env             any    `arg:"env" help:"More environment variables, as a dict or a list of dicts."`
	CleanEnv        bool   `arg:"clean_env" help:"Pass on no variables but those in env."`
	PrependPath     any    `arg:"prepend_path" help:"Folders to put at the start of PATH."`
	Stdin           any    `arg:"stdin" help:"Text for standard input."`
	RawNewlines     bool   `arg:"stdin_raw_newlines" help:"Keep a backslash and n in stdin as they are."`
	Template        string `arg:"template" help:"Render the command or script first; only jinja is supported."`
	Stateful        any    `arg:"stateful" help:"The output says what changed. A list may name a dry run: [{test_name: command}]."`
	Timeout         any    `arg:"timeout" help:"Seconds after which the command and its children are killed."`
	SuccessRetcodes any    `arg:"success_retcodes" help:"Exit statuses that count as 0."`
	SuccessStdout   any    `arg:"success_stdout" help:"Texts that mean success if standard output holds one."`
	SuccessStderr   any    `arg:"success_stderr" help:"Texts that mean success if standard error holds one."`
	IgnoreRetcode   bool   `arg:"ignore_retcode" help:"Do not log a failure. The state fails all the same."`
	HideOutput      bool   `arg:"hide_output" help:"Report no output."`
	RedirectStderr  bool   `arg:"redirect_stderr" help:"Merge standard error into standard output."`
	Rstrip          bool   `arg:"rstrip" default:"true" help:"Drop white space from the end of the output."`
	OutputEncoding  any    `arg:"output_encoding" help:"Encoding of the output: utf-8 or latin-1."`
	OutputLoglevel  any    `arg:"output_loglevel" help:"With quiet, the command is not logged."`
	ResetLocale     bool   `arg:"reset_system_locale" default:"true" help:"Run in the C locale."`
	UseVT           any    `arg:"use_vt" help:"Makes no difference: output is reported when the command ends."`
}

type runArgs struct {
	Name string `arg:"name,required" help:"Command line, for a shell to read."`
	options
	IgnoreTimeout bool `arg:"ignore_timeout" help:"Succeed although the command timed out."`
	Background    bool `arg:"bg" help:"Leave the command running, and report no output."`
}

type scriptArgs struct {
	Name   string `arg:"name,required" help:"The script's address or, beside source, any word and then its arguments."`
	Source string `arg:"source" help:"A salt:// address, a URL or a path."`
	Args   any    `arg:"args" help:"The script's arguments: a command line, or a list of words."`
	options
	Defaults *value.Map `arg:"defaults" help:"Variables for the template."`
	Context  *value.Map `arg:"context" help:"Variables that win over defaults."`
}

// Check implements [state.Checker].
func (o options) Check() error {
	if o.User != "" && o.User != "root" {
		return fmt.Errorf("the argument 'user' has no effect, in Salt either; to run as %s, write runas", o.User)
	}
	if o.Template != "" && o.Template != "jinja" {
		return fmt.Errorf("the template '%s' is not supported; use jinja", o.Template)
	}
	return nil
}

func planRun(c *state.Call, a runArgs) (state.Plan, error) {
	preview := state.Report{Comment: `Command "` + a.Name + `" would have been executed`, Changes: value.MapOf("cmd", a.Name)}
	return a.plan(a.Name, preview, func(line string) (state.Report, error) {
		outcome, err := a.invoke(c, "cmd.run_all", line, value.MapOf("bg", a.Background))
		if a.Background && err == nil {
			outcome.Set("retcode", nil)
		}
		if a.IgnoreTimeout && outcome.Get("retcode") == int64(1) && strings.Contains(outcome.Text("stdout"), "Timed out after") {
			outcome.Set("retcode", int64(0))
		}
		return state.Report{Comment: `Command "` + line + `" run`, Changes: outcome}, err
	})
}

func planScript(c *state.Call, a scriptArgs) (state.Plan, error) {
	context := a.Defaults.Clone()
	context.Update(a.Context)
	return a.plan(a.Name, state.Report{Comment: "Command '" + a.Name + "' would have been executed"}, func(name string) (state.Report, error) {
		source, args := cmp.Or(a.Source, name), a.Args
		if _, rest, found := strings.Cut(name, " "); found && !value.Truthy(args) {
			args = rest
		}
		outcome, err := a.invoke(c, "cmd.script", source, value.MapOf("args", args, "context", context))
		if outcome.Has("cache_error") {
			return state.Report{Comment: "Unable to cache script " + source + " from saltenv '" + c.Env + "'", Changes: outcome}, nil
		}
		return state.Report{Comment: "Command '" + name + "' run", Changes: outcome}, err
	})
}

// plan is the plan to execute a command. The changes that execute reports are
// those of cmd.run_all.
func (o options) plan(command string, preview state.Report, execute func(string) (state.Report, error)) (state.Plan, error) {
	if _, isList := value.Items(o.Env); o.Env != nil && !isList && !isDict(o.Env) {
		return state.Plan{}, state.Failf("Invalidly-formatted 'env' parameter. See documentation.")
	}
	stateful, dryRun := o.statefulness()
	judged := func(command string) func() (state.Report, error) {
		return func() (state.Report, error) {
			report, err := execute(command)
			if err != nil {
				return report, err
			}
			failed := value.Truthy(report.Changes.Get("retcode"))
			if stateful {
				report, err = interpret(report.Changes)
			}
			if err == nil && failed {
				err = errors.New(report.Comment)
			}
			return report, err
		}
	}
	plan := state.Plan{Report: preview, Apply: judged(command)}
	if stateful {
		plan.Report = state.Report{} // only the command can tell what it would change
	}
	if dryRun != "" {
		plan.Probe = judged(dryRun)
	}
	return plan, nil
}

func isDict(v any) bool {
	_, ok := v.(*value.Map)
	return ok
}

// invoke calls a function that runs a command. kwargs are those of its own.
func (o options) invoke(c *state.Call, function, command string, kwargs *value.Map) (*value.Map, error) {
	if info, err := os.Stat(o.Cwd); o.Cwd != "" && (err != nil || !info.IsDir()) {
		return nil, state.Failf(`Desired working directory "%s" is not available`, o.Cwd)
	}
	if !value.Truthy(o.Shell) {
		o.Shell = c.Grains.Get("shell")
	}
	kwargs.Update(value.MapOf(
		"python_shell", true, "saltenv", c.Env, "runas", c.RunAs, "umask", c.Umask, "group", o.Group, "cwd", o.Cwd,
		"shell", o.Shell, "env", o.Env, "clean_env", o.CleanEnv, "prepend_path", o.PrependPath, "reset_system_locale", o.ResetLocale,
		"stdin", o.Stdin, "stdin_raw_newlines", o.RawNewlines, "template", o.Template, "timeout", o.Timeout,
		"success_retcodes", o.SuccessRetcodes, "success_stdout", o.SuccessStdout, "success_stderr", o.SuccessStderr,
		"ignore_retcode", o.IgnoreRetcode, "hide_output", o.HideOutput, "redirect_stderr", o.RedirectStderr, "rstrip", o.Rstrip,
		"output_encoding", o.OutputEncoding, "output_loglevel", o.OutputLoglevel,
	))
	returned, err := c.Invoke(function, []any{command}, kwargs)
	outcome, _ := returned.(*value.Map)
	return outcome, err
}
