package setting

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type answerArgs struct {
	Package  string `arg:"package,required" help:"The package that asks."`
	Question string `arg:"question,required" help:"The question."`
	Type     string `arg:"type,required" help:"Its type, such as string, boolean or password."`
	Value    string `arg:"value,required" help:"The answer."`
}

func (a answerArgs) line() (string, error) {
	if len(strings.Fields(a.Package+" "+a.Question+" "+a.Type)) != 3 || strings.ContainsAny(a.Package+a.Question+a.Type+a.Value, "\r\n") {
		return "", fmt.Errorf("the package, question and type of %q must each be one word, and its answer one line", a.Question)
	}
	return a.Package + " " + a.Question + " " + a.Type + " " + a.Value + "\n", nil
}

type answerFileArgs struct {
	Path    string `arg:"path,required" help:"Address of a file, as debconf-get-selections writes them."`
	Saltenv string `arg:"saltenv" default:"base" help:"Environment of a salt:// file."`
}

func debconfFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("debconf.set", "Answer a package's question.", func(c *funcs.Call, a answerArgs) (any, error) {
			line, err := a.line()
			if err != nil {
				return nil, err
			}
			return true, loadAnswers(c, line)
		}),
		funcs.Define("debconf.set_file", "Load a file of answers to packages' questions.", func(c *funcs.Call, a answerFileArgs) (any, error) {
			return true, loadAnswerFile(c, a.Path, a.Saltenv)
		}),
	}
}

func loadAnswers(c *funcs.Call, text string) error {
	_, err := hostcmd.RunWith(c, proc.Command{Argv: []string{"debconf-set-selections"}, Stdin: text})
	return err
}

func loadAnswerFile(c *funcs.Call, source, env string) error {
	path, err := hostcmd.Fetch(c, source, env)
	if err != nil {
		return err
	}
	text, err := hostfs.Read(path)
	if err != nil {
		return err
	}
	return loadAnswers(c, text)
}

type answersArgs struct {
	Name string     `arg:"name,required" help:"The package that asks."`
	Data *value.Map `arg:"data,required" help:"Each question's type and value."`
}

func planAnswers(c *state.Call, a answersArgs) (state.Plan, error) {
	preview, done := &value.Map{}, &value.Map{}
	unchanged, lines := "", ""
	for key := range a.Data.All() {
		question := value.Str(key)
		given := a.Data.Map(question)
		answer := answerArgs{a.Name, question, given.Text("type"), value.Str(given.Get("value"))}
		if answer.Type == "boolean" {
			answer.Value = fmt.Sprint(value.Truthy(given.Get("value")))
		}
		line, err := answer.line()
		if err != nil {
			return state.Plan{}, err
		}
		r, err := hostcmd.Start(c.Call, proc.Command{Argv: []string{"debconf-communicate"}, Stdin: "GET " + question + "\n"})
		if err != nil {
			return state.Plan{}, err
		} else if r.Stdout == strings.TrimSpace("0 "+answer.Value) {
			unchanged = cmp.Or(unchanged, "Unchanged answers: ") + question + " "
			continue
		}
		if lines += line; answer.Type == "password" {
			answer.Value = "(password hidden)"
		}
		preview.Set(question, "New value: "+answer.Value)
		done.Set(question, answer.Value)
	}
	if lines == "" {
		return state.Settled("All specified answers are already set"), nil
	}
	plan := state.Simple(unchanged, unchanged, done, func() error { return loadAnswers(c.Call, lines) })
	plan.Changes = preview
	return plan, nil
}

type answerFileStateArgs struct {
	Name   string `arg:"name" help:"Any word."`
	Source string `arg:"source,required" help:"Address of a file, as debconf-get-selections writes them."`
}

func planAnswerFile(c *state.Call, a answerFileStateArgs) (state.Plan, error) {
	return state.Simple("Debconf selections would have been set.", "Debconf selections were set.", nil,
		func() error { return loadAnswerFile(c.Call, a.Source, c.Env) }), nil
}
