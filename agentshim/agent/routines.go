package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/beacon"
	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/schedule"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

const (
	tick = time.Second
	// maxUnsent is how many of the beacons' events may wait for a relay.
	maxUnsent = 1024
)

// prepareRoutines checks what the config asks the agent to do by itself, and
// forgets the changes that were not saved to it.
func (a *agent) prepareRoutines(c *funcs.Call) error {
	errs := []error{schedule.Book.Reset(c.Node), beacon.Book.Reset(c.Node)}
	for option, err := range map[string]error{"schedule": schedule.Check(c.Node), "beacons": beacon.Check(c)} {
		if v := c.Opts.Get(option); value.Truthy(v) && c.Opts.Map(option) == nil {
			err = errors.New("it must be a dict")
		}
		if err != nil {
			errs = append(errs, a.conf.Errorf(option, "%v", err))
		}
	}
	if _, ok := startupFunctions[value.Str(c.Opts.Get("startup_states"))]; !ok && value.Truthy(c.Opts.Get("startup_states")) {
		errs = append(errs, a.conf.Errorf("startup_states", "expected highstate, sls or top"))
	}
	return errors.Join(errs...)
}

func (a *agent) startRoutines() {
	unsent := make(chan beacon.Event, maxUnsent)
	a.workers.Go(a.keepSchedule)
	a.workers.Go(func() { a.keepWatch(unsent) })
	a.workers.Go(func() { a.sendBeacons(unsent) })
	if minutes, _ := a.conf.Opts.Get("grains_refresh_every").(int64); minutes != 0 {
		a.workers.Go(func() { a.keepGrains(time.Duration(max(minutes, -minutes)) * time.Minute) })
	}
}

// everyTick calls work until the agent stops, and logs an error when it first appears.
func (a *agent) everyTick(work func() error) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for failing := false; ; {
		err := work()
		if err != nil && !failing {
			a.log.Error("the schedule or the beacons cannot be read", "error", err)
		}
		failing = err != nil
		select {
		case <-ticker.C:
		case <-a.life.Done():
			return
		}
	}
}

func (a *agent) keepSchedule() {
	a.everyTick(func() error {
		node := a.facts.now()
		entries, err := schedule.Book.Read(node)
		if err != nil {
			return err
		}
		for _, run := range a.scheduler.Due(node, entries.All(), time.Now()) {
			options := value.MapOf("schedule", run.Name, "metadata", run.Metadata, "ret_config", run.ReturnConfig, "ret_kwargs", run.ReturnKwargs,
				"ret", strings.Join(append(funcs.Words(run.Returner), funcs.Words(node.Opts.Get("schedule_returner"))...), ","))
			a.workers.Go(func() {
				defer run.Done()
				a.runOwn(run.Function, saltargs.Join(value.Listed(run.Args), run.Kwargs), options, run.ReturnJob != false)
			})
		}
		return nil
	})
}

// startupFunctions gives, for each value of startup_states, the function and the
// option that holds its argument.
var startupFunctions = map[string][2]string{"highstate": {"state.highstate"}, "sls": {"state.sls", "sls_list"}, "top": {"state.top", "top_file"}}

func (a *agent) applyStartupStates() {
	startup, ok := startupFunctions[a.conf.Opts.Text("startup_states")]
	if !ok {
		return
	}
	var args []any
	if startup[1] != "" {
		args = []any{a.conf.Opts.Get(startup[1])}
	}
	a.workers.Go(func() { a.runOwn(startup[0], args, &value.Map{}, true) })
}

// runOwn runs a job that the agent begins itself, and with report has the masters record it.
func (a *agent) runOwn(function string, args []any, options *value.Map, report bool) {
	job := &endpoint.Job{JID: a.nextJID(), Fun: function}
	var errs [2]error
	job.Args, errs[0] = value.Pack(value.NewList(args...))
	job.Options, errs[1] = value.Pack(options)
	ctx, stop := context.WithCancelCause(a.life)
	defer stop(nil)
	var result endpoint.Result
	if err := errors.Join(errors.Join(errs[:]...), a.jobs.add(jobrun.Open{Job: job, Stop: stop})); err != nil {
		result = jobrun.NotRun(job, err)
	} else {
		result = a.work(ctx, job, func() {})
	}
	result.Fun, result.Args, result.Schedule = function, job.Args, options.Text("schedule")
	if report && a.journal.HalfFull() {
		a.log.Warn("the result of a scheduled job was dropped, as too many wait for a relay", "function", function)
	} else if report {
		a.finish(result)
	}
	a.jobs.remove(job.JID)
}

// nextJID makes an id that the agent has not used before.
func (a *agent) nextJID() string {
	for {
		last := a.ownJID.Load()
		if next := max(time.Now().UnixMicro(), last+1); a.ownJID.CompareAndSwap(last, next) {
			return strings.Replace(time.UnixMicro(next).UTC().Format("20060102150405.000000"), ".", "", 1)
		}
	}
}

func (a *agent) keepWatch(unsent chan<- beacon.Event) {
	var set beacon.Set
	defer set.Close()
	dropped := 0
	a.everyTick(func() error {
		node := *a.facts.now()
		entries, err := beacon.Book.Read(&node)
		if err != nil {
			return err
		}
		c, all := node.NewCall(a.life), entries.All()
		if all.Len() > 0 {
			extension.Attach(c)
		}
		for _, event := range set.Look(c, all, time.Now()) {
			select {
			case unsent <- event:
			default:
				if dropped++; dropped&(dropped-1) == 0 { // ever more rarely
					a.log.Warn("events of beacons were dropped, as too many wait for a relay", "dropped", dropped)
				}
			}
		}
		return nil
	})
}

func (a *agent) sendBeacons(unsent <-chan beacon.Event) {
	for {
		select {
		case event := <-unsent:
			if err := a.site.Beacon(a.life, event.Tag, event.Data); err != nil && a.life.Err() == nil {
				a.log.Warn("the event of a beacon was not fired", "tag", event.Tag, "error", err)
			}
		case <-a.life.Done():
			return
		}
	}
}

// keepGrains gathers the grains at an interval, and tells the masters when they have changed.
func (a *agent) keepGrains(interval time.Duration) {
	for wake.Sleep(a.life, interval) {
		before := a.facts.now().Grains
		err := a.facts.refreshGrains(a.life)
		if err == nil && !value.Equal(before, a.facts.now().Grains) {
			err = a.facts.refreshPillar(a.life)
		}
		if err != nil && a.life.Err() == nil {
			a.log.Warn("the grains were not refreshed", "error", err)
		}
	}
}
