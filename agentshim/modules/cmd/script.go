package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/render"
)

type scriptArgs struct {
	Source string `arg:"source,required" help:"A salt:// address or a path."`
	Args   any    `arg:"args" help:"The script's arguments: a command line, or a list of words."`
	runOptions
	Context *value.Map `arg:"context,keyword" help:"More variables for the template."`
}

type codeArgs struct {
	Lang string `arg:"lang,required" help:"Interpreter, such as python3."`
	Code string `arg:"code,required" help:"Program for it to run."`
	Cwd  string `arg:"cwd" help:"Folder to run in; the user's home unless given."`
	Args any    `arg:"args" help:"The program's arguments: one word, or a list."`
}

func scriptFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("cmd.script", "Fetch a script and run it; return its pid, retcode, stdout and stderr.", runScript),
		funcs.Define("cmd.script_retcode", "Fetch a script and run it; return its exit status.", func(c *funcs.Call, a scriptArgs) (any, error) {
			result, err := runScript(c, a)
			return entry(result, "retcode"), err
		}),
		funcs.Define("cmd.exec_code_all", "Run code in an interpreter; return its pid, retcode, stdout and stderr.", runCode),
		funcs.Define("cmd.exec_code", "Run code in an interpreter; return its standard output.", func(c *funcs.Call, a codeArgs) (any, error) {
			result, err := runCode(c, a)
			return entry(result, "stdout"), err
		}),
	}
}

func entry(result any, key string) any {
	m, _ := result.(*value.Map)
	return m.Get(key)
}

func runScript(c *funcs.Call, a scriptArgs) (any, error) {
	if a.Background {
		return nil, errors.New("bg is not supported for a script, whose file is removed when the call ends; use cmd.run")
	}
	text, err := a.text(c)
	if errors.Is(err, errNoScript) {
		c.SetRetcode(1)
		return value.MapOf("pid", 0, "retcode", 1, "stdout", "", "stderr", "", "cache_error", true), nil
	}
	words := value.Strings(a.Args)
	if err == nil && words == nil && a.Args != nil {
		words, err = proc.SplitArgs(value.Str(a.Args))
	}
	if err != nil {
		return nil, err
	}
	_, owner, err := a.identity(c)
	if err != nil {
		return nil, err
	}
	source, _, _ := strings.Cut(a.Source, "?")
	file, err := writeProgram(a.Cwd, path.Ext(source), text, owner)
	if err != nil {
		return nil, err
	}
	defer os.Remove(file)
	argv := append([]string{file}, words...)
	if !strings.HasPrefix(text, "#!") && !strings.HasPrefix(text, "\x7fELF") {
		argv = proc.ScriptArgv(cmp.Or(a.Shell, proc.DefaultShell()), argv)
	}
	a.Template = ""
	return runner(false, wholeResult)(c, runArgs{value.From(argv), a.runOptions})
}

var errNoScript = errors.New("there is no such script")

func (a scriptArgs) text(c *funcs.Call) (string, error) {
	source, err := builtin.ReadSource(c, a.Source, a.Saltenv)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", errNoScript
	case err != nil || a.Template == "":
		return string(source), err
	case a.Template != "jinja":
		return "", fmt.Errorf("template '%s' is not supported; use jinja", a.Template)
	}
	in := render.Input{Saltenv: a.Saltenv, Path: strings.TrimPrefix(a.Source, "salt://"), Source: append([]byte{}, source...), Context: a.Context}
	return c.Renderer().Text(c.Ctx, in)
}

func runCode(c *funcs.Call, a codeArgs) (any, error) {
	file, err := writeProgram("", "", a.Code, nil)
	if err != nil {
		return nil, err
	}
	defer os.Remove(file)
	argv := append([]string{a.Lang, file}, value.Strings(a.Args)...)
	if word, ok := a.Args.(string); ok {
		argv = append(argv, word)
	}
	return c.Invoke("cmd.run_all", []any{value.From(argv), a.Cwd}, nil)
}

// writeProgram makes a temporary file that only its owner can read and run.
func writeProgram(dir, extension, text string, owner *proc.Identity) (string, error) {
	file, err := os.CreateTemp(dir, "brine-*"+extension)
	if err != nil {
		return "", fmt.Errorf("store the script: %w", err)
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Chmod(0o500)); err == nil && owner != nil {
		err = file.Chown(int(owner.UID), -1)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("store the script: %w", err), os.Remove(file.Name()))
	}
	return file.Name(), nil
}
