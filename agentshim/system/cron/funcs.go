package cron

import (
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type userArgs struct {
	User string `arg:"user,required" help:"Whose crontab it is."`
}

func (a userArgs) owner() string { return a.User }

type commandArgs struct {
	Command    string `arg:"cmd,required" help:"The command."`
	Identifier string `arg:"identifier,keyword" help:"What tells the job from others."`
}

type setJobArgs struct {
	userArgs
	times
	commandArgs
	notes
}

type setSpecialArgs struct {
	userArgs
	Special string `arg:"special,required" help:"A word such as @reboot."`
	commandArgs
	notes
}

type removeArgs struct {
	userArgs
	commandArgs
	Special string `arg:"special,keyword" help:"Only a job with this word, such as @reboot."`
}

type findArgs struct {
	userArgs
	Identifier string `arg:"identifier" help:"The job's identifier."`
	Command    string `arg:"cmd" help:"Its command, if no identifier is given."`
}

type setEnvArgs struct {
	userArgs
	envArgs
}

// Funcs returns the execution functions of the module cron.
func Funcs() []*funcs.Func {
	list := funcs.Define("cron.list_tab", "Return the parts of a crontab.", listTab)
	remove := editor("cron.rm_job", "Take a job out of a crontab.", func(a removeArgs) edit { return removeJob(a.Command, a.Identifier, a.Special) })
	return []*funcs.Func{
		list, list.Alias("cron.ls"), remove, remove.Alias("cron.rm"), remove.Alias("cron.rm_special"),
		funcs.Define("cron.raw_cron", "Return a crontab as text.", func(c *funcs.Call, a userArgs) (any, error) { return raw(c, a.User) }),
		funcs.Define("cron.get_entry", "Describe one job of a crontab, or return False.", findEntry),
		editor("cron.set_job", "Put a job in a crontab.", func(a setJobArgs) edit {
			return setJob(a.fields(), a.Command, a.Identifier, a.Comment, a.Commented)
		}),
		editor("cron.set_special", "Put a job in a crontab, with a word in place of its time.", func(a setSpecialArgs) edit {
			return setJob([]string{a.Special}, a.Command, a.Identifier, a.Comment, a.Commented)
		}),
		editor("cron.set_env", "Set a variable in a crontab.", func(a setEnvArgs) edit { return setEnv(a.Name, a.Value) }),
		editor("cron.rm_env", "Take a variable out of a crontab.", func(a setEnvArgs) edit { return removeEnv(a.Name) }),
	}
}

func editor[A interface{ owner() string }](name, doc string, change func(A) edit) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, a A) (any, error) {
		outcome, save, err := prepare(c, a.owner(), change(a))
		if save != nil {
			err = save()
		}
		return outcome, err
	})
}

func findEntry(c *funcs.Call, a findArgs) (any, error) {
	text, err := raw(c, a.User)
	for _, e := range parse(text).entries {
		if a.Identifier != "" && e.id == a.Identifier || a.Identifier == "" && e.command == a.Command {
			return e.describe(), err
		}
	}
	return false, err
}

func (e entry) describe() *value.Map {
	shown := value.MapOf("identifier", nil, "cmd", e.command, "comment", nil, "commented", e.disabled)
	if e.id != "" {
		shown.Set("identifier", e.id)
	}
	if e.id+e.comment != "" {
		shown.Set("comment", e.comment)
	}
	if e.special() {
		shown.Set("spec", e.when[0])
		return shown
	}
	for i, key := range []string{"minute", "hour", "daymonth", "month", "dayweek"} {
		shown.Set(key, e.when[i])
	}
	return shown
}

func listTab(c *funcs.Call, a userArgs) (any, error) {
	text, err := raw(c, a.User)
	t := parse(text)
	var timed, special, env []any
	for _, e := range t.entries {
		if e.special() {
			special = append(special, e.describe())
		} else {
			timed = append(timed, e.describe())
		}
	}
	for _, line := range t.env {
		name, setting, _ := strings.Cut(line, "=")
		env = append(env, value.MapOf("name", name, "value", setting))
	}
	return value.MapOf("pre", t.own, "crons", value.NewList(timed...), "special", value.NewList(special...), "env", value.NewList(env...)), err
}
