// Package cron is Salt's cron module, as [Funcs] and [States]. But for cron.file, it
// changes only the part of a crontab below Salt's mark, and writes that as Salt does.
package cron

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// edit changes a crontab, and answers as Salt's functions do: new, updated,
// removed or, if it changed nothing, present or absent.
type edit func(*tab) (string, error)

// prepare tries an edit. save is nil if that changed nothing.
func prepare(c *funcs.Call, user string, change edit) (outcome string, save func() error, err error) {
	text, err := raw(c, user)
	if err != nil {
		return "", nil, err
	}
	t := parse(text)
	if outcome, err = change(&t); err != nil || outcome == "present" || outcome == "absent" {
		return outcome, nil, err
	}
	return outcome, func() error { return install(c, user, t.String()) }, nil
}

// setJob adds or updates a job. Without a comment, an old one stays.
func setJob(when []string, command, id string, comment any, disabled bool) edit {
	return func(t *tab) (string, error) {
		want := entry{when: settle(when, nil), command: strings.TrimSpace(command), id: id, disabled: disabled}
		if err := hostcmd.CheckLines(want.command, id); err != nil {
			return "", err
		} else if slices.ContainsFunc(when, func(field string) bool { return len(strings.Fields(field)) != 1 }) {
			return "", errors.New("each field of the time must be one word")
		}
		outcome, old := "new", entry{}
		if i := t.find(want.command, id); i >= 0 {
			outcome, old = "updated", t.entries[i]
			t.entries = slices.Delete(t.entries, i, i+1)
			want.when, want.comment = settle(when, old.when), old.comment
		}
		if comment != nil {
			want.comment = strings.TrimSpace(value.Str(comment))
		}
		if t.entries = append(t.entries, want); (tab{entries: []entry{old}}).String() == (tab{entries: []entry{want}}).String() {
			return "present", nil
		}
		return outcome, nil
	}
}

func removeJob(command, id, special string) edit {
	return func(t *tab) (string, error) {
		i := t.find(strings.TrimSpace(command), id)
		if i < 0 || special != "" && t.entries[i].when[0] != special {
			return "absent", nil
		}
		t.entries = slices.Delete(t.entries, i, i+1)
		return "removed", nil
	}
}

func removeEnv(name string) edit {
	return func(t *tab) (string, error) {
		before := len(t.env)
		if t.env = slices.DeleteFunc(t.env, func(line string) bool { return strings.HasPrefix(line, name+"=") }); len(t.env) == before {
			return "absent", nil
		}
		return "removed", nil
	}
}

func setEnv(name, setting string) edit {
	return func(t *tab) (string, error) {
		line := name + "=" + cmp.Or(setting, `""`)
		if slices.Contains(t.env, line) {
			return "present", nil
		}
		outcome, err := removeEnv(name)(t)
		t.env = append(t.env, line)
		return map[string]string{"absent": "new", "removed": "updated"}[outcome], cmp.Or(err, hostcmd.CheckLines(line))
	}
}

type times struct {
	Minute   string `arg:"minute" default:"*" help:"Minutes, as crontab has them; or random, or a range such as 5:20 to choose from."`
	Hour     string `arg:"hour" default:"*" help:"Hours."`
	DayMonth string `arg:"daymonth" default:"*" help:"Days of the month."`
	Month    string `arg:"month" default:"*" help:"Months."`
	DayWeek  string `arg:"dayweek" default:"*" help:"Days of the week."`
}

func (t times) fields() []string {
	fields := []string{t.Minute, t.Hour, t.DayMonth, t.Month, t.DayWeek}
	for i, field := range fields {
		fields[i] = strings.ToLower(field)
	}
	return fields
}

type notes struct {
	Commented bool `arg:"commented" help:"Keep the job, but disabled."`
	Comment   any  `arg:"comment" help:"A comment above the job."`
}

type ownerArgs struct {
	User string `arg:"user" default:"root" help:"Whose crontab it is."`
}

type jobStateArgs struct {
	Name string `arg:"name,required" help:"The command."`
	ownerArgs
	Identifier funcs.Optional `arg:"identifier" help:"What tells the job from others; its command unless given."`
	Special    string         `arg:"special" help:"A word such as @reboot, in place of a time."`
	times
	notes
}

func (a jobStateArgs) id() string {
	if id := a.Identifier.Or(false); id == false {
		return strings.TrimSpace(a.Name)
	} else if id != nil {
		return value.Str(id)
	}
	return ""
}

type envArgs struct {
	Name  string `arg:"name,required" help:"Name of the variable."`
	Value string `arg:"value" help:"Its value."`
}

type envStateArgs struct {
	envArgs
	ownerArgs
}

// States returns the states of the module cron.
func States() []*state.Func {
	return []*state.Func{
		state.Define("cron.present", "Put a job in a crontab.", func(c *state.Call, a jobStateArgs) (state.Plan, error) {
			when := a.fields()
			if a.Special != "" {
				when = []string{a.Special}
			}
			return plan(c, "Cron ", a.Name, a.User, setJob(when, a.Name, a.id(), a.Comment, a.Commented))
		}),
		state.Define("cron.absent", "Take a job out of a crontab.", func(c *state.Call, a jobStateArgs) (state.Plan, error) {
			return plan(c, "Cron ", a.Name, a.User, removeJob(a.Name, a.id(), a.Special))
		}),
		state.Define("cron.file", "Replace a whole crontab.", planFile),
		state.Define("cron.env_present", "Set a variable in a crontab.", func(c *state.Call, a envStateArgs) (state.Plan, error) {
			return plan(c, "Cron env ", a.Name, a.User, setEnv(a.Name, a.Value))
		}),
		state.Define("cron.env_absent", "Take a variable out of a crontab.", func(c *state.Call, a envStateArgs) (state.Plan, error) {
			return plan(c, "Cron env ", a.Name, a.User, removeEnv(a.Name))
		}),
	}
}

func plan(c *state.Call, kind, name, user string, change edit) (state.Plan, error) {
	name = strings.TrimSpace(name)
	subject := kind + name
	outcome, save, err := prepare(c.Call, user, change)
	if save == nil {
		settled := state.Simple("", subject+" already "+outcome, nil, func() error { return nil })
		settled.Probe = func() (state.Report, error) {
			return state.Report{Comment: subject + map[string]string{"present": " already present", "absent": " is absent"}[outcome]}, nil
		}
		return settled, err
	}
	verb := strings.Replace(outcome, "new", "added", 1)
	where := map[string]string{"new": " to " + user + "'s crontab", "removed": " from " + user + "'s crontab"}[outcome]
	return state.Simple(subject+" is set to be "+verb, subject+" "+verb+where, value.MapOf(user, name), func() error {
		if err := save(); err != nil {
			return state.Failf("%s for user %s failed to commit with error \n%w", subject, user, err)
		}
		return nil
	}), nil
}
