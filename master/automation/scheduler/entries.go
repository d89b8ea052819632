package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/reaction"
	"github.com/brinemesh/brine/policy/timing"
	"github.com/brinemesh/brine/policy/timing/zoned"
)

// configPrefix begins the names of the entries in Salt's config. No resource's name has a colon.
const configPrefix = "config:"

// entry is a schedule of either kind.
type entry struct {
	name, hash string
	trigger    string // when it runs, in words
	site       string
	enabled    bool
	problem    error

	plan   timing.Plan
	action reaction.Action
	queue  time.Duration
}

func (e entry) runs() bool { return e.enabled && e.problem == nil && e.site == "" }

// entries gives those of Salt's config, and then the resources.
func (s *Scheduler) entries(ctx context.Context) (all []entry, _ error) {
	settings, err := s.config.Revisions.Settings(ctx, s.config.Revisions.Current())
	if err != nil {
		return nil, err
	}
	all = s.inConfig(ctx, settings)
	for _, item := range s.Schedules.List() {
		all = append(all, fromResource(item))
	}
	return all, nil
}

// Check says which of another config's schedules could not run.
func (s *Scheduler) Check(ctx context.Context, settings *saltconf.Master) (problems []error) {
	for _, e := range s.inConfig(ctx, settings) {
		if e.enabled && e.problem != nil {
			problems = append(problems, e.problem)
		}
	}
	return problems
}

func (s *Scheduler) inConfig(ctx context.Context, settings *saltconf.Master) (all []entry) {
	for key, options := range settings.Schedule.All() {
		if name := value.Str(key); timing.IsJob(name) {
			e := s.fromConfig(ctx, name, settings.Schedule, options)
			if e.problem != nil {
				e.problem = fmt.Errorf("%s: schedule '%s': %w", cmp.Or(settings.ScheduleOrigin(name), "the master's config"), name, e.problem)
			}
			all = append(all, e)
		}
	}
	return all
}

func (s *Scheduler) fromConfig(ctx context.Context, name string, schedule *value.Map, options any) entry {
	e := entry{name: configPrefix + name}
	options, e.enabled = timing.Complete(schedule, options)
	var job timing.Job
	if job, e.plan, e.problem = timing.Parse(name, options, nil); e.problem != nil {
		return e
	}
	args, isList := value.Items(job.Args)
	if !isList && job.Args != nil {
		args = []any{job.Args}
	}
	e.action = reaction.Action{Client: reaction.Runner, Function: job.Function, Args: args, Kwargs: job.Kwargs}
	switch e.trigger = job.Trigger(e.plan); {
	case e.trigger == "" && !e.plan.OnStart:
		e.problem = errors.New("say when it runs, with seconds, minutes, hours, days, cron, when or once")
	case job.Returner != nil:
		e.problem = errors.New("returner is not supported here; master_job_cache is given the results of all runners")
	default:
		e.problem = s.config.Doer.Calls.Check(ctx, reaction.Runner, job.Function)
	}
	e.trigger = cmp.Or(e.trigger, "once, at the start")
	return e
}

// TaskOf gives what a schedule runs.
func TaskOf(s client.ScheduleSpec) deeds.Task {
	return deeds.Task{
		Client: s.Client, Function: s.Function, Args: s.Args,
		Group: s.Group, Target: s.Target, TargetType: s.TargetType, Queue: s.Queue, Site: s.Site,
	}
}

func triggerOf(s client.ScheduleSpec) string {
	if s.Every != "" {
		return "every " + string(s.Every)
	}
	return strings.TrimSpace("cron " + s.Cron + " " + s.Zone)
}

func fromResource(item resource.Item[client.ScheduleSpec]) entry {
	spec := item.Spec
	e := entry{
		name: item.Name, hash: item.Hash, trigger: triggerOf(spec), site: spec.Site, enabled: item.Enabled,
		action: TaskOf(spec).Action(), queue: resource.Length(spec.Queue),
	}
	e.action.Args, e.action.Kwargs = saltargs.Parse(spec.Args)
	if e.plan, e.problem = zoned.Plan(string(spec.Every), spec.Cron, spec.Zone, string(spec.Splay)); e.action.Client != reaction.Local {
		e.plan.AtOnce = 1
	}
	return e
}

func (s *Scheduler) defineSchedules() {
	s.Schedules = resource.Define(s.config.Resources, resource.Def[client.ScheduleSpec]{
		Name: client.KindSchedule, About: "Something to run by the clock, once for each slot.", Switch: true,
		Check: s.check,
		Uses: func(ctx context.Context, spec client.ScheduleSpec) ([]client.Ref, error) {
			return s.config.Doer.Uses(ctx, TaskOf(spec))
		},
		Saved: saved,
	})
}

func (s *Scheduler) check(ctx context.Context, name string, spec client.ScheduleSpec) error {
	task := TaskOf(spec)
	switch named := task.Selector().Target != ""; {
	case strings.HasPrefix(name, configPrefix):
		return fmt.Errorf("names that begin with %s are those of Salt's config", configPrefix)
	case task.Local() && !named:
		return errors.New("give a group or a target; for every node, write target: '*'")
	case !task.Local() && named:
		return errors.New("a group or a target is only for functions that run on nodes")
	}
	return cmp.Or(fromResource(resource.Item[client.ScheduleSpec]{Spec: spec}).problem, s.config.Doer.Check(ctx, task))
}

// saved has a schedule's slots count from when it is turned on, or given other times.
func saved(tx *consensus.Tx, change resource.Change[client.ScheduleSpec]) error {
	switch at, _ := positions.Get(tx, change.Name); {
	case change.New == nil:
		deeds.Forget(tx, deeds.Source{Kind: client.KindSchedule, Name: change.Name})
		fallthrough
	case !change.New.Enabled || change.New.Spec.Site != "":
		positions.Delete(tx, change.Name)
	case at.Timing != triggerOf(change.New.Spec):
		positions.Put(tx, change.Name, position{Last: change.By.Time, Timing: triggerOf(change.New.Spec), Calls: at.Calls})
	}
	return nil
}

// List describes every schedule.
func (s *Scheduler) List(ctx context.Context) ([]client.Automation, error) {
	all, err := s.entries(ctx)
	list := make([]client.Automation, len(all))
	for i, e := range all {
		list[i] = client.Automation{
			Name: e.name, Trigger: e.trigger, Function: e.action.Function, Enabled: e.enabled, Site: e.site,
			Counts: s.config.Doer.Counts(deeds.Source{Kind: client.KindSchedule, Name: e.name}),
		}
		if e.problem != nil {
			list[i].Problem = e.problem.Error()
		} else if _, due := s.due(e); e.enabled {
			list[i].Next = due.Wake.UTC()
		}
	}
	return list, err
}

// Warnings names the entries of Salt's config that cannot run.
func (s *Scheduler) Warnings(ctx context.Context) (warnings []string) {
	all, _ := s.entries(ctx) // the status has that error already
	for _, e := range all {
		if e.problem != nil {
			warnings = append(warnings, e.problem.Error())
		}
	}
	return warnings
}
