package schedule

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/timing"
)

// Saving is the options of every function that changes the schedule.
type Saving struct {
	Persist bool `arg:"persist,keyword" default:"true" help:"Save the schedule to minion.d/_schedule.conf."`
	Offline bool `arg:"offline,keyword" help:"Makes no difference: no agent need be running."`
}

type changeArgs struct {
	Saving
	Test bool `arg:"test,keyword" help:"Only tell what would be done."`
}

type nameArgs struct {
	Name string `arg:"name,required" help:"The job's name."`
}

type oneArgs struct {
	nameArgs
	changeArgs
}

// Definition is a job as functions and states describe it.
type Definition struct {
	Name     string     `arg:"name,required" help:"The job's name."`
	Function string     `arg:"function,keyword" help:"What to run."`
	Args     any        `arg:"job_args,keyword" help:"A list of its arguments."`
	Kwargs   *value.Map `arg:"job_kwargs,keyword" help:"A dict of its keyword arguments."`
	timing.Options
}

type defineArgs struct {
	Definition
	changeArgs
}

type listArgs struct {
	All      bool   `arg:"show_all" help:"Also show the entries that a minion made for itself."`
	Disabled bool   `arg:"show_disabled" default:"true" help:"Also show disabled jobs."`
	Where    string `arg:"where" help:"Only those from opts, or from pillar."`
	YAML     bool   `arg:"return_yaml" default:"true" help:"Return YAML in place of a dict."`
	Offline  bool   `arg:"offline" help:"Makes no difference: no agent need be running."`
}

type enabledArgs struct {
	Name string `arg:"name" help:"A job's name; the whole schedule unless given."`
}

type runArgs struct {
	nameArgs
	Force bool `arg:"force" help:"Run it although it is disabled."`
}

// Funcs returns the functions that need no running agent.
func Funcs() []*funcs.Func {
	all := []*funcs.Func{
		funcs.Define("schedule.list", "List the node's scheduled jobs.", list),
		funcs.Define("schedule.add", "Add a job to the schedule.", add),
		funcs.Define("schedule.modify", "Replace a scheduled job.", modify),
		funcs.Define("schedule.delete", "Remove a job from the schedule.", remove),
		funcs.Define("schedule.purge", "Remove every job from the schedule.", purge),
		funcs.Define("schedule.build_schedule_item", "Return the entry that schedule.add would make.", func(c *funcs.Call, a Definition) (any, error) {
			return a.Entry(c.Node)
		}),
		funcs.Define("schedule.is_enabled", "Tell whether the schedule is on, or return one job.", func(c *funcs.Call, a enabledArgs) (any, error) {
			jobs, err := Jobs(c)
			if a.Name == "" {
				return jobs.Get("enabled") != false, err
			}
			return jobs.Map(a.Name).Clone(), err
		}),
		funcs.Define("schedule.save", "Save the jobs that are not from the pillar.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return standing.Outcome(true, "Schedule (non-pillar items) saved."), Book.Edit(c, true, func(standing.Entries) {})
		}),
	}
	for verb, on := range map[string]bool{"Enable": true, "Disable": false} {
		name := "schedule." + strings.ToLower(verb)
		all = append(all,
			funcs.Define(name, verb+" the whole schedule.", func(c *funcs.Call, a changeArgs) (any, error) { return a.switchAll(c, verb+"d", on) }),
			funcs.Define(name+"_job", verb+" a scheduled job.", func(c *funcs.Call, a oneArgs) (any, error) { return a.switchOne(c, verb+"d", on) }))
	}
	return all
}

// Funcs returns the functions that ask a running scheduler.
func (s *Scheduler) Funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("schedule.run_job", "Run a scheduled job now.", func(c *funcs.Call, a runArgs) (any, error) {
			if jobs, _ := Jobs(c); jobs.Map(a.Name).Get("enabled") == false && !a.Force {
				return standing.Outcome(true, "Job %s is disabled.", a.Name), nil
			}
			return s.ask(c, a.Name, func(slot *slot) *value.Map {
				slot.wanted = true
				return standing.Outcome(true, "Scheduling Job %s on minion.", a.Name)
			})
		}),
		funcs.Define("schedule.show_next_fire_time", "Tell when a scheduled job is next due.", func(c *funcs.Call, a nameArgs) (any, error) {
			return s.ask(c, a.Name, func(slot *slot) *value.Map {
				if slot.due.IsZero() {
					return value.MapOf("result", true, "next_fire_time", nil)
				}
				return value.MapOf("result", true, "next_fire_time", slot.due.Format("2006-01-02T15:04:05"))
			})
		}),
	}
}

// ask waits until the scheduler has met a job that was only just added.
func (s *Scheduler) ask(c *funcs.Call, name string, answer func(*slot) *value.Map) (reply any, err error) {
	for {
		if jobs, err := Jobs(c); err != nil || !jobs.Has(name) || !timing.IsJob(name) {
			return missing(name), err
		}
		if known, fault := s.with(name, func(slot *slot) { reply = answer(slot) }); known {
			return reply, fault
		}
		if !wake.Sleep(c.Ctx, 100*time.Millisecond) {
			return nil, c.Ctx.Err()
		}
	}
}

// Entry returns the job as a schedule holds it, with Salt's defaults.
func (d Definition) Entry(n *funcs.Node) (*value.Map, error) {
	if _, isList := value.Items(d.Args); d.Args != nil && !isList {
		return nil, fmt.Errorf("job_args must be a list, not %s", value.TypeName(d.Args))
	}
	if d.Function == "" || !timing.IsJob(d.Name) {
		return nil, fmt.Errorf("job '%s' needs a function, and a name that is no setting and does not begin with __", d.Name)
	}
	entry := value.MapOf("function", d.Function, "maxrunning", 1, "name", d.Name, "enabled", true, "jid_include", true)
	if d.Args != nil {
		entry.Set("args", d.Args)
	}
	if d.Kwargs != nil {
		entry.Set("kwargs", d.Kwargs)
	}
	options := reflect.ValueOf(d.Options)
	for i, p := range funcs.ParamsOf(options.Type()) {
		if v := options.Field(i).Interface(); v != nil {
			entry.Set(p.Name, v)
		}
	}
	_, _, err := timing.Parse(d.Name, entry, whensOf(n))
	return entry, err
}

// Jobs returns a node's schedule as schedule.list shows it.
func Jobs(c *funcs.Call) (*value.Map, error) { return listArgs{Disabled: true}.jobs(c) }

func (a listArgs) jobs(c *funcs.Call) (*value.Map, error) {
	entries, err := Book.Read(c.Node)
	jobs, ok := map[string]*value.Map{"": entries.All(), "opts": entries.Own, "pillar": entries.Pillar}[a.Where]
	if !ok {
		return nil, fmt.Errorf("where must be opts or pillar, not '%s'", a.Where)
	}
	for _, key := range jobs.Keys() {
		name := value.Str(key)
		job := jobs.Map(name)
		if job == nil || timing.IsSetting(name) {
			continue
		}
		if job.Delete("run"); !job.Has("enabled") {
			job.Set("enabled", true)
		}
		if !timing.IsJob(name) && !a.All || job.Get("enabled") == false && !a.Disabled {
			jobs.Delete(key)
		}
	}
	return jobs, err
}

func list(c *funcs.Call, a listArgs) (any, error) {
	jobs, err := a.jobs(c)
	if err != nil || !a.YAML {
		return jobs, err
	}
	saved := Book.Saved(c.Node)
	for name, entry := range jobs.All() {
		if job, ok := entry.(*value.Map); ok {
			job.Set("saved", saved.Has(name))
		}
	}
	return Book.YAML(jobs)
}

// outcome is a result with changes, given as keys and values in turn.
func outcome(ok bool, comment string, changes ...any) *value.Map {
	return value.MapOf("comment", comment, "result", ok, "changes", value.MapOf(changes...))
}

func missing(name string) *value.Map { return outcome(false, "Job "+name+" does not exist.") }

func add(c *funcs.Call, a defineArgs) (any, error) {
	jobs, err := Jobs(c)
	if err != nil || jobs.Has(a.Name) {
		return outcome(false, "Job "+a.Name+" already exists in schedule."), err
	}
	entry, err := a.Entry(c.Node)
	switch {
	case err != nil:
		return outcome(false, "Failed to add job "+a.Name+" to schedule: "+err.Error()), nil
	case a.Test:
		return outcome(true, "Job: "+a.Name+" would be added to schedule."), nil
	}
	return outcome(true, "Added job: "+a.Name+" to schedule.", a.Name, "added"), Book.Put(c, a.Persist, a.Name, entry)
}

func modify(c *funcs.Call, a defineArgs) (any, error) {
	jobs, err := Jobs(c)
	old := jobs.Map(a.Name)
	if err != nil || old == nil {
		return outcome(false, "Job "+a.Name+" does not exist in schedule."), err
	}
	if a.Function == "" {
		a.Function = old.Text("function")
	}
	entry, err := a.Entry(c.Node)
	change := value.MapOf("old", old, "new", entry)
	switch {
	case err != nil:
		return outcome(false, "Failed to modify job "+a.Name+" in schedule: "+err.Error()), nil
	case value.Equal(old, entry):
		return outcome(true, "Job "+a.Name+" in correct state"), nil
	case a.Test:
		return outcome(true, "Job: "+a.Name+" would be modified in schedule.", a.Name, change), nil
	}
	return outcome(true, "Modified job: "+a.Name+" in schedule.", a.Name, change), Book.Put(c, a.Persist, a.Name, entry)
}

func remove(c *funcs.Call, a oneArgs) (any, error) {
	switch jobs, err := Jobs(c); {
	case err != nil || !jobs.Has(a.Name):
		return missing(a.Name), err
	case a.Test:
		return outcome(true, "Job: "+a.Name+" would be deleted from schedule."), nil
	}
	return outcome(true, "Deleted Job "+a.Name+" from schedule.", a.Name, "removed"), Book.Put(c, a.Persist, a.Name, nil)
}

func purge(c *funcs.Call, a changeArgs) (any, error) {
	jobs, err := Jobs(c)
	comments, changes := []string{}, &value.Map{}
	for _, name := range jobs.Names() {
		if timing.IsJob(name) && a.Test {
			comments = append(comments, "Job: "+name+" would be deleted from schedule.")
		} else if timing.IsJob(name) {
			comments = append(comments, "Deleted job: "+name+" from schedule.")
			changes.Set(name, "removed")
		}
	}
	if err == nil && changes.Len() > 0 {
		err = Book.Edit(c, a.Persist, func(e standing.Entries) {
			for name := range changes.All() {
				e.Own.Delete(name)
				e.Pillar.Delete(name)
			}
		})
	}
	return value.MapOf("comment", comments, "changes", changes, "result", true), err
}

func (a changeArgs) switchAll(c *funcs.Call, done string, on bool) (any, error) {
	if a.Test {
		return outcome(true, "Schedule would be "+strings.ToLower(done)+"."), nil
	}
	err := Book.Edit(c, a.Persist, func(e standing.Entries) { e.Own.Set("enabled", on) })
	return outcome(true, done+" schedule on minion.", "schedule", strings.ToLower(done)), err
}

func (a oneArgs) switchOne(c *funcs.Call, done string, on bool) (any, error) {
	jobs, err := Jobs(c)
	job := jobs.Map(a.Name)
	switch {
	case err != nil || job == nil:
		return missing(a.Name), err
	case a.Test:
		return outcome(true, "Job: "+a.Name+" would be "+strings.ToLower(done)+" in schedule."), nil
	}
	job.Set("enabled", on)
	return outcome(true, done+" Job "+a.Name+" in schedule.", a.Name, strings.ToLower(done)), Book.Put(c, a.Persist, a.Name, job)
}
